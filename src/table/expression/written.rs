//! Numbers whose cells say more than a device can hold.

use super::term::Term;
use crate::gpu::Gpu;
use crate::shape::DType;
use crate::table::cells::{Cell, Chunk, Shown, digits};
use crate::table::column::Typed;
use crate::table::frame::{Frame, Origin};

/// Fills decimals, or codes such as `007`, with a plain int. A device has only their nearest numbers, and would lose the rest.
pub fn filled_as_written(gpu: &Gpu, left: &Term, nan_too: bool, filler: &Term) -> Option<Term> {
    let (Some(filler @ Cell::Int(int)), Ok(numbers), Some(cells)) =
        (filler.single(), &left.column.kind.numbers, &left.column.cells)
    else {
        return None;
    };
    let fits = digits(filler, numbers.decimals.map_or(0, |decimals| decimals.scale)).bits()
        <= f64::MANTISSA_DIGITS.into()
        && (int >= 0 || numbers.dtype != DType::Uint64);
    let has_more_than_numbers = numbers.decimals.is_some() || left.column.kind.shown == Shown::NumbersOrText;
    if !fits || !has_more_than_numbers || left.shape.is_empty() {
        return None;
    }
    let is_gap = |cell: Cell| match cell.resolved() {
        Cell::Float(value) => nan_too && value.is_nan(),
        other => matches!(other, Cell::Null),
    };
    let filled = |chunk: &Chunk| match chunk.iter().any(is_gap) {
        true => {
            Chunk::of_mixed(chunk.as_it_came().iter().map(|cell| if is_gap(cell) { filler } else { cell }).collect())
        }
        false => chunk.clone(),
    };
    let typed = Typed { has_missing: false, ..left.column.with_cells(cells.chunks().iter().map(filled).collect()) };
    Some(Term::of_column(&Frame::lone_column(gpu, typed, Origin::default()), cells.len()))
}
