//! Cumulative statistics (inclusive scans), whose result at each element covers that element and all before it.

use super::long;
use super::prefixes::{Prefixes, axis_of, spec_of};
use crate::elementwise;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::kernels::state::ResultSpec;
use crate::layout::{with_axis_last, with_last_axis_at};
use crate::reduction::{Nan, Options, Reduction, WithoutChunks, check_row_groups};

/// Checks the arguments, and returns the axis that the reduction runs along and the spec of its results.
fn axis_and_spec(gpu: &Gpu, array: &Array, reduction: Reduction, options: &Options) -> Result<(usize, ResultSpec)> {
    array.check_device(gpu)?;
    let axis = axis_of(array.shape(), options)?;
    let spec = spec_of(array, reduction, array.shape()[axis], options)?;
    options.groups.iter().try_for_each(|groups| check_row_groups(array.shape(), groups, options))?;
    Ok((axis, spec))
}

/// Returns the sum of each element and all before it along one axis, by default the first, typed as a sum. It is an
/// error if any of those sums overflows an int.
///
/// A missing cell stays missing, and a NaN that is skipped adds nothing. If the options have groups, they divide the
/// places along axis 0, and the sum runs within each group.
pub fn cumsum<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    let (axis, spec) = axis_and_spec(gpu, array, Reduction::Sum, options)?;
    let lanes = with_axis_last(array, axis);
    let sums = match &options.dictionaries[0] {
        Some(dictionary) => long::run(gpu, &lanes, dictionary, Reduction::Sum, None, options)?,
        None => Prefixes::along(gpu, &lanes, options.groups.as_ref(), spec, array.is_masked(), &|lanes| {
            Prefixes::of_totals(gpu, lanes, Reduction::Sum, spec, None, options)
        })?,
    };
    Ok(with_last_axis_at(&sums, axis))
}

fn extreme_so_far(gpu: &Gpu, array: &Array, reduction: Reduction, options: &Options) -> Result<Array> {
    let (axis, spec) = axis_and_spec(gpu, array, reduction, options)?;
    let prefixes = |_: &Array| Ok(Prefixes::of_extreme(reduction, spec, true));
    let lanes = with_axis_last(array, axis);
    Prefixes::along(gpu, &lanes, options.groups.as_ref(), spec, array.is_masked(), &prefixes)
        .map(|extremes| with_last_axis_at(&extremes, axis))
}

/// Returns the least of each element and all before it, along an axis or within groups as for [`cumsum`]. A missing
/// cell stays missing. NaN is skipped by default, and is the result only until there is a number.
pub fn cummin<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    extreme_so_far(gpu, array, Reduction::Min, &options.unmarked())
}

/// Returns the greatest of each element and all before it. Axes, groups, missing cells and NaN are as for [`cummin`].
pub fn cummax<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    extreme_so_far(gpu, array, Reduction::Max, &options.unmarked())
}

/// Replaces each missing cell by the last value before it, along an axis or within groups as for [`cumsum`]. If the
/// options skip NaN, each NaN is replaced too. A cell that has no value before it stays as it is.
pub fn fill_forward<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    let fills_nan = options.nan == Some(Nan::Skip) && !array.dtype().is_integer();
    let options =
        &Options { out_dtype: None, ..options.clone().nan(if fills_nan { Nan::Skip } else { Nan::Propagate }) };
    array.dtype().check_real("forward fill")?;
    let (axis, spec) = axis_and_spec(gpu, array, Reduction::Max, options)?;
    if !array.is_masked() && !fills_nan {
        return Ok(array.clone());
    }
    let lanes = with_axis_last(array, axis);
    let filled = Prefixes::along(gpu, &lanes, options.groups.as_ref(), spec, true, &|_| Ok(Prefixes::of_latest(spec)))?;
    let filled = with_last_axis_at(&filled, axis);
    if fills_nan { elementwise::fill(gpu, &filled, array) } else { Ok(filled) }
}
