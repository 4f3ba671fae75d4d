//! Reductions along any axes.
//!
//! A sum, mean, variance, standard deviation, norm or dot product is the exact result rounded once to the result
//! type, to nearest with ties to even. It has the same bits on every device and for every layout.

mod count;
mod dot;
mod engine;
mod extreme;
mod grouped;
mod lanes;
mod mean;
mod norm;
mod options;
pub(crate) mod partial;
mod position;
mod product;
mod sum;
mod summary;
mod task;
mod truth;
mod variance;

pub use dot::{dot, matmul};
pub use options::{Nan, Options, Order, Reduction};
pub use summary::{Summary, summary};

pub(crate) use grouped::Groups;

use crate::error::Result;
use crate::gpu::{Array, Gpu};
use task::{Request, Task};

impl Reduction {
    fn task(self, request: &Request) -> Result<Task> {
        match self {
            Self::Sum => sum::task(request),
            Self::Mean => mean::task(request),
            Self::Min => extreme::task(request, true),
            Self::Max => extreme::task(request, false),
            Self::Variance { sample } => variance::task(request, sample, false),
            Self::Stddev { sample } => variance::task(request, sample, true),
            Self::Norm(order) => norm::task(request, order),
            Self::Product => product::task(request),
            Self::ArgMin => position::task(request, true),
            Self::ArgMax => position::task(request, false),
            Self::Count => count::task(request),
            Self::Any => truth::task(request, false),
            Self::All => truth::task(request, true),
        }
    }
}

/// Any reduction of one array, with any options.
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
pub fn reduce(gpu: &Gpu, array: &Array, reduction: Reduction, options: &Options) -> Result<Array> {
    Ok(lanes::run(gpu, &[array], reduction.name(), options, |request| reduction.task(request))?.remove(0))
}

fn along(axis: Option<usize>) -> Options {
    Options { axes: axis.map(|axis| vec![axis.try_into().unwrap_or(i64::MAX)]), ..Options::new() }
}

/// The exact sum along an axis, or of everything. See [`Reduction::Sum`].
pub fn sum(gpu: &Gpu, array: &Array, axis: Option<usize>) -> Result<Array> {
    reduce(gpu, array, Reduction::Sum, &along(axis))
}

/// The minimum along an axis, or of everything. See [`Reduction::Min`].
pub fn min(gpu: &Gpu, array: &Array, axis: Option<usize>) -> Result<Array> {
    reduce(gpu, array, Reduction::Min, &along(axis))
}

/// The maximum along an axis, or of everything. See [`Reduction::Max`].
pub fn max(gpu: &Gpu, array: &Array, axis: Option<usize>) -> Result<Array> {
    reduce(gpu, array, Reduction::Max, &along(axis))
}

/// The exact mean of the whole array, as an array of rank 0. It is an error if the array is empty.
pub fn mean(gpu: &Gpu, array: &Array) -> Result<Array> {
    reduce(gpu, array, Reduction::Mean, &Options::new())
}
