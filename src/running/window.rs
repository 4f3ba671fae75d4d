use super::extremes::write_extremes;
use super::long;
use super::prefixes::{Prefixes, axis_of, goal_of, lanes_of};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Blank, Gpu, Job, Target};
use crate::layout::{with_axis_last, with_last_axis_at};
use crate::reduction::{Groups, Options, Reduction, check_row_groups};
use crate::shape::Span;

/// Whether a reduction can be taken over windows.
fn has_window(reduction: Reduction) -> bool {
    use Reduction::*;
    matches!(reduction, Sum | Mean | Min | Max | Variance { .. } | Stddev { .. } | Count)
}

/// The shape of a [`window`] without groups.
pub fn window_shape(shape: &[usize], len: usize, options: &Options) -> Result<Vec<usize>> {
    if len == 0 {
        return Err(Error::Options("a window must be at least 1 long".into()));
    }
    let (axis, mut shape) = (axis_of(shape, options)?, shape.to_vec());
    shape[axis] = shape[axis].saturating_sub(len - 1);
    Ok(shape)
}

/// The sum, mean, min, max, variance, standard deviation or count of each run of `len` neighbours along one axis, by
/// default the first. That axis is `len - 1` shorter, or else empty. Each result is what the reduction gives for its
/// run alone.
///
/// Groups are of the places along axis 0. The runs then lie within them, and come group after group.
pub fn window(gpu: &Gpu, array: &Array, reduction: Reduction, len: usize, options: &Options) -> Result<Array> {
    array.check_device(gpu)?;
    if !has_window(reduction) {
        return Err(Error::Options(message!("the {} cannot be taken over windows", reduction.name())));
    }
    let (shape, axis) = (window_shape(array.shape(), len, options)?, axis_of(array.shape(), options)?);
    if let Some(groups) = &options.groups {
        return within_groups(gpu, array, reduction, len, groups, options);
    }
    if let Some(ranked) = &options.ranked[0] {
        return Ok(with_last_axis_at(
            &long::run(gpu, &with_axis_last(array, axis), ranked, reduction, Some(len), options)?,
            axis,
        ));
    }
    let (lanes, layout) = lanes_of(array, axis, shape[axis]);
    let goal = goal_of(array, reduction, len.min(array.shape()[axis]), options)?;
    let may_be_missing = goal.fewest as usize > if goal.recipe.elements.may_skip() { 0 } else { len };
    let mut job = Job::new(gpu, lanes.len())?;
    let blank = Blank::new(gpu, goal.out, layout.len(), may_be_missing)?;
    let (target, is_extreme) =
        (Target::new(&blank, layout.clone()), matches!(reduction, Reduction::Min | Reduction::Max));
    if layout.len() > 0 && is_extreme {
        write_extremes(&mut job, &lanes, reduction, goal, len, &target)?;
    } else if layout.len() > 0 {
        Prefixes::of_totals(gpu, &lanes, reduction, goal, Some(len), options)?
            .write(&mut job, &lanes, None, &target)?;
    }
    let mut report = job.finish()?.unless_overflow(reduction.name(), goal.out)?;
    // Long extremes are written by jobs of their own.
    report.nulls |= is_extreme && may_be_missing;
    Ok(with_last_axis_at(&Array::written(gpu, blank, &layout.shape, report), axis))
}

/// The rows are put in order of group, and the runs that cross from one
/// to the next are dropped.
fn within_groups(
    gpu: &Gpu,
    array: &Array,
    reduction: Reduction,
    len: usize,
    groups: &Groups,
    options: &Options,
) -> Result<Array> {
    check_row_groups(array.shape(), groups, options)?;
    let (of_rows, sizes, options) = (groups.of_rows(), groups.sizes(), &Options { groups: None, ..options.clone() });
    let mut order = Vec::from_iter((0..of_rows.len()).filter(|&row| sizes[of_rows[row] as usize] >= len as u64));
    order.sort_by_key(|&row| of_rows[row]);
    let (sorted, group_at) = (gpu::take(gpu, array, &order)?, |place: usize| of_rows[order[place]] as usize);
    let starts = (0..order.len().saturating_sub(len - 1)).filter(|&start| group_at(start) == group_at(start + len - 1));
    let starts: Vec<usize> = starts.collect();
    match window(gpu, &sorted, reduction, len, options) {
        // It may have been a run that is dropped.
        Err(Error::Overflow { .. }) if !starts.is_empty() => {
            let of_group = |own: &[usize]| {
                let rows = sorted.viewed(sorted.layout.sliced(0, Span::run(own[0], own.len() + len - 1)));
                window(gpu, &rows, reduction, len, options)
            };
            gpu::joined(gpu, starts.chunk_by(|&a, &b| group_at(a) == group_at(b)).map(of_group).collect::<Result<_>>()?)
        }
        all => gpu::take(gpu, &all?, &starts),
    }
}
