//! Reductions along any axes.
//!
//! A sum, mean, variance, standard deviation, skewness, kurtosis, slope, norm or dot product is the exact result
//! rounded once to the result type, to nearest with ties to even. It has the same bits on every device and for every
//! layout.
//!
//! [`reduce`] takes one array. An [`Accumulator`] takes many, and other accumulators' [`State`]s.

mod accumulator;
mod cosine;
mod covariance;
mod descriptor;
mod digits;
mod dot;
#[cfg(feature = "files")]
mod folded_column;
mod folded_groups;
#[cfg(feature = "files")]
mod folded_pairs;
mod folding;
mod formulas;
mod groups;
mod lanes;
mod logsumexp;
pub(crate) mod long;
mod matmul;
mod options;
mod pairs;
mod partition;
mod pass;
mod results;
mod shard;
mod sheets;
mod slab;
mod slabs;
mod state;
mod statistic;
mod summary;
mod sweep;
mod task;
mod weights;
mod whole;

pub use accumulator::Accumulator;
pub use covariance::{correlation, covariance};
pub use dot::dot;
pub use formulas::Reduction;
pub use formulas::norm::Order;
pub use groups::Groups;
pub use logsumexp::logsumexp;
pub use matmul::matmul;
pub use options::{AlongAxes, ByGroups, InChunks, Nan, Options, WithoutChunks, WithoutGroups};
pub use state::State;
pub use summary::{Summary, summary};
pub use weights::weighted_mean;

pub(crate) use cosine::Cosine;
pub(crate) use folding::FoldedFile;
pub(crate) use options::DecimalDictionary;
pub(crate) use partition::check_row_groups;
pub(crate) use sheets::{Sheets, sheet_type};
pub(crate) use statistic::Statistic;
pub(crate) use summary::finite_extremes;
pub(crate) use task::{Request, Task};
pub(crate) use whole::has_type;

#[cfg(feature = "files")]
pub(crate) use {
    covariance::{Covariances, relate},
    descriptor::Units,
    dot::factors,
    folded_column::FoldedColumn,
    folded_pairs::FoldedPairs,
    formulas::relation::Relation,
    pairs::{against, paired_types, positions_do_not_merge},
    partition::rows_only,
    weights::{Beside, aligned, axes_of_weights, weighed},
};

#[cfg(feature = "plugin")]
pub(crate) use matmul::matmul_shape;

use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::shape::Axis;

/// Returns the shape of a reduction of an array of this shape.
#[cfg(feature = "files")]
pub(crate) fn result_shape(shape: &[usize], options: &Options) -> Result<Vec<usize>> {
    partition::Partition::new(shape, options).map(|partition| partition.result_shape())
}

/// Applies any reduction to one array, with any options.
///
/// ```
/// use nu_plugin_gpu::reduction::{self, Options, Reduction};
/// use nu_plugin_gpu::gpu;
///
/// let gpu = gpu::open_named(None)?;
/// let x = gpu::upload_array(&gpu, ndarray::array![[[1e16, 1.0], [2.0, 3.0]], [[-1e16, 1.0], [4.0, 5.0]]])?;
/// let sums = reduction::reduce(&gpu, &x, Reduction::Sum, &Options::new().axes([0, -1]))?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &sums)?, ndarray::array![2.0, 14.0].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn reduce<Lanes>(gpu: &Gpu, array: &Array, reduction: Reduction, options: &Options<Lanes>) -> Result<Array> {
    Ok(Statistic::One(reduction).of(gpu, &[array], &options.unmarked())?.remove(0))
}

fn along(axis: Option<Axis>) -> Options {
    Options { axes: axis.map(|axis| vec![axis]), ..Options::new() }
}

/// Returns the exact sum along an axis, or of everything. See [`Reduction::Sum`].
pub fn sum(gpu: &Gpu, array: &Array, axis: Option<Axis>) -> Result<Array> {
    reduce(gpu, array, Reduction::Sum, &along(axis))
}

/// Returns the minimum along an axis, or of everything. See [`Reduction::Min`].
pub fn min(gpu: &Gpu, array: &Array, axis: Option<Axis>) -> Result<Array> {
    reduce(gpu, array, Reduction::Min, &along(axis))
}

/// Returns the maximum along an axis, or of everything. See [`Reduction::Max`].
pub fn max(gpu: &Gpu, array: &Array, axis: Option<Axis>) -> Result<Array> {
    reduce(gpu, array, Reduction::Max, &along(axis))
}

/// Returns the exact mean of the whole array, as an array of rank 0. It is an error if the array is empty.
pub fn mean(gpu: &Gpu, array: &Array) -> Result<Array> {
    reduce(gpu, array, Reduction::Mean, &Options::new())
}

/// Returns the slope of the least-squares line through the points `(x, y)`, exact and rounded once, over the cells
/// where neither is missing. It is NaN if `x` is constant, or if a value is not finite.
///
/// `x` lies along the reduced axes as the weights of [`weighted_mean`] do. If `x` and `y` have the same type, the
/// result is typed as the variance of that type. Otherwise it is a `float64`, and no int is rounded on the way.
///
/// ```
/// use nu_plugin_gpu::gpu;
/// use nu_plugin_gpu::reduction::{self, Options};
///
/// let gpu = gpu::open_named(None)?;
/// let x = gpu::upload_array(&gpu, ndarray::array![1i64 << 60, (1 << 60) + 1, (1 << 60) + 2])?;
/// let y = gpu::upload_array(&gpu, ndarray::array![1.0, 2.0, 5.0])?;
/// let slope = reduction::slope(&gpu, &y, &x, &Options::new())?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &slope)?.first(), Some(&2.0));
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn slope<Lanes>(gpu: &Gpu, y: &Array, x: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    Ok(Statistic::One(Reduction::Slope).of(gpu, &pairs::against(gpu, y, x, options)?.each_ref(), options)?.remove(0))
}
