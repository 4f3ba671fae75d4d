use super::long;
use super::prefixes::{Prefixes, axis_of, goal_of, lanes_of};
use crate::error::Result;
use crate::gpu::{self, Array, Blank, Gpu, Job, Report, Target};
use crate::layout::{with_axis_last, with_last_axis_at};
use crate::reduction::{Options, Reduction, check_row_groups};
use crate::shape::{Layout, unravel};

/// The sum of each element and all before it along one axis, by default the first, typed as a sum. It is an error if
/// any of them overflows an int.
///
/// A missing cell stays missing, and a NaN that is skipped adds nothing. Groups are of the places along axis 0, and the
/// sum then runs within each.
pub fn cumsum(gpu: &Gpu, array: &Array, options: &Options) -> Result<Array> {
    array.check_device(gpu)?;
    let axis = axis_of(array.shape(), options)?;
    let (lanes, layout) = lanes_of(array, axis, array.shape()[axis]);
    let goal = goal_of(array, Reduction::Sum, array.shape()[axis], options)?;
    options.groups.iter().try_for_each(|groups| check_row_groups(array.shape(), groups, options))?;
    if let Some(ranked) = &options.ranked[0] {
        return Ok(with_last_axis_at(
            &long::run(gpu, &with_axis_last(array, axis), ranked, Reduction::Sum, None, options)?,
            axis,
        ));
    }
    if array.len() == 0 {
        return Ok(Array::written(gpu, Blank::new(gpu, goal.out, 0, false)?, array.shape(), Report::default()));
    }
    let of_lanes = |lanes: &Array, layout: &Layout| {
        let mut job = Job::new(gpu, lanes.len())?;
        let blank = Blank::new(gpu, goal.out, layout.len(), array.is_masked())?;
        let prefixes = Prefixes::of_totals(gpu, lanes, Reduction::Sum, goal, None, options)?;
        prefixes.write(&mut job, lanes, options.groups.as_ref(), &Target::new(&blank, layout.clone()))?;
        let report = job.finish()?.unless_overflow("cumulative sum", goal.out)?;
        Ok(Array::written(gpu, blank, &layout.shape, report))
    };
    if options.groups.is_none() {
        return Ok(with_last_axis_at(&of_lanes(&lanes, &layout)?, axis));
    }
    // Slabs of groups take turns to write a sheet's results, which must therefore lie in one piece, as those of one
    // column do.
    let (rows, kept) = layout.shape.split_last().expect("it has the axis");
    let of_column = |column: usize| {
        let own = lanes.layout.at(&unravel(column, kept));
        of_lanes(&lanes.viewed(own), &Layout::packed(&[*rows]))
    };
    let joined = gpu::joined(gpu, (0..kept.iter().product()).map(of_column).collect::<Result<_>>()?)?;
    Ok(with_last_axis_at(&joined.viewed(layout), axis))
}
