//! Shifts elements along an axis, and takes the differences of neighbours.

use super::prefixes::axis_of;
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::layout::with_axis_first;
use crate::reduction::{Groups, Options, WithoutChunks, check_row_groups};
use crate::shape::{DType, Span};

/// Returns the row that each row moves to when rows are shifted within their groups, or `None` for a row that falls off
/// the end.
pub fn shifted_places(groups: &Groups, by: i64) -> Vec<Option<usize>> {
    let (of_rows, order) = (groups.of_rows(), groups.order());
    let mut places = vec![None; of_rows.len()];
    for (rank, &row) in order.iter().enumerate() {
        let place = rank.checked_add_signed(by as isize).and_then(|rank| order.get(rank).copied());
        places[row] = place.filter(|&place| of_rows[place] == of_rows[row]);
    }
    places
}

/// Moves the elements forward `by` places along one axis, by default the first, or backward if `by` is negative. The
/// places that they leave are missing. If the options have groups, they divide the places along axis 0, and the
/// elements move within each group.
pub fn shift<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, by: i64, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    array.check_device(gpu)?;
    let axis = axis_of(array.shape(), options)?;
    let (rows, len) = (with_axis_first(array, axis), array.shape()[axis]);
    if let Some(groups) = &options.groups {
        check_row_groups(array.shape(), groups, options)?;
        return gpu::scatter(gpu, array, &shifted_places(groups, by), len);
    }
    let gap = len.min(by.unsigned_abs().try_into().unwrap_or(len));
    let kept = rows.viewed(rows.layout.sliced(0, Span::run(if by < 0 && gap < len { gap } else { 0 }, len - gap)));
    let ends = if by < 0 { [0, gap] } else { [gap, 0] };
    Ok(with_axis_first(&gpu::padded(gpu, &kept, ends)?, axis))
}

/// Returns each element less the one before it, along an axis or within groups as for [`shift`]. The first result is
/// missing. Ints give `int64`, and it is an error if a difference does not fit.
pub fn diff<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    let subtract = |a: &Array, b: &Array| elementwise::apply(gpu, a, Operator::Subtract, b);
    let signed = |ints: &Array| elementwise::cast(gpu, ints, DType::Int64);
    if array.dtype() == DType::Uint64 {
        // A `uint64` need not fit `int64` even where its rise or fall does, so the rise and the fall are found before
        // the cast.
        let before = shift(gpu, array, 1, options)?;
        let greater = elementwise::at_least(gpu, array, &before)?;
        let size = |lesser| {
            signed(&subtract(&greater, lesser)?)
                .map_err(|error| if error.is_about_values() { Error::overflow("difference", "int64") } else { error })
        };
        return subtract(&size(&before)?, &size(array)?);
    }
    let numbers = if array.dtype().is_integer() && array.dtype() != DType::Int64 { &signed(array)? } else { array };
    subtract(numbers, &shift(gpu, numbers, 1, options)?)
}
