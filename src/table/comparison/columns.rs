//! Compares two columns a portion at a time: numbers on the device, and other cells on the host.

use super::Compared;
use super::cells::{are_equal, as_number, shown};
use crate::comparison::{Comparer, Comparison, Tolerance};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::remedy::Remedy;
use crate::shape::Unit;
use crate::table::cells::{Cell, Foreign, Picked, Shown};
use crate::table::column::Column;
use crate::table::frame::Frame;
use crate::table::quantity::{Quantity, mixed_units};

pub struct Columns {
    comparer: Comparer,
    is_exact: bool,
    unit: Option<Unit>,
    worst: Option<[Column; 2]>,
    /// Why they cannot be compared. It is no error, because a later row may yet change their types.
    problem: Option<String>,
}

/// Its numbers, unless it is text or dates.
fn numbers(column: &Column) -> Option<&Quantity> {
    column.numbers.as_ref().filter(|_| !column.kind.is_label)
}

/// Whether equal numbers may stand for cells that differ, as they do for `007` and `7`, or for two long decimals.
fn has_lookalikes(column: &Column) -> bool {
    column.kind.shown == Shown::NumbersOrText || column.kind.numbers.as_ref().is_ok_and(|own| own.decimals.is_some())
}

/// What a cell is, if its value is not at hand.
fn unread(cell: Cell<'_>) -> Option<&str> {
    if let Cell::Foreign(Foreign { value: None, shown, .. }) = cell { Some(shown) } else { None }
}

impl Columns {
    pub fn new(tolerance: Tolerance) -> Self {
        let is_exact = tolerance == Tolerance::new();
        Self { comparer: Comparer::new(tolerance), is_exact, unit: None, worst: None, problem: None }
    }

    /// Takes some rows of the actual and of the expected column.
    pub fn push(&mut self, gpu: &Gpu, sides: [&Column; 2], first_row: usize, rows: usize) -> Result<()> {
        self.problem = self.problem.take().or_else(|| self.obstacle(sides));
        if self.problem.is_some() {
            return Ok(());
        }
        if let [Some(actual), Some(expected)] = sides.map(numbers) {
            self.unit = actual.unit;
            self.comparer.push(gpu, [&actual.array, &expected.array], first_row)?;
            if self.is_exact && sides.into_iter().any(has_lookalikes) {
                let [left, right] = [actual, expected].map(|side| side.array.dtype());
                self.push_cells(gpu, sides, first_row, |a, b| are_equal(as_number(a, left), as_number(b, right)))?;
            }
        } else {
            self.push_cells(gpu, sides, first_row, |_, _| true)?;
        }
        if let Some(row) = self.comparer.worst().and_then(|row| row.checked_sub(first_row)) {
            // A copy, so that the portion is not kept.
            let cell = |column: &Column| Frame::new(rows, vec![column.clone()]).take(gpu, &Picked::At(vec![row]));
            self.worst = Some([cell(sides[0])?.columns.remove(0), cell(sides[1])?.columns.remove(0)]);
        }
        Ok(())
    }

    fn obstacle(&self, sides: [&Column; 2]) -> Option<String> {
        let is_complex = |side: &Quantity| side.array.dtype().is_complex();
        match sides.map(numbers) {
            [Some(actual), Some(expected)] => {
                let may_differ = sides.iter().any(|side| side.kind.is_blank);
                (actual.unit != expected.unit && !may_differ).then(|| mixed_units(actual.unit, expected.unit))
            }
            [Some(side), None] | [None, Some(side)] if is_complex(side) => {
                Some("one side has complex numbers, and the other has no numbers".into())
            }
            // Equality would quietly ignore the tolerance.
            _ if !self.is_exact => {
                sides.iter().find(|side| side.is_faulty())?.quantity().err().map(|error| error.to_string())
            }
            _ => None,
        }
    }

    /// Compares the pairs of cells that `is_open` says the device has not.
    fn push_cells(
        &mut self,
        gpu: &Gpu,
        [actual, expected]: [&Column; 2],
        first_row: usize,
        is_open: impl Fn(Cell, Cell) -> bool,
    ) -> Result<()> {
        let (left, right) = (actual.cells_as_keys(gpu)?, expected.cells_as_keys(gpu)?);
        for ((a, b), row) in left.iter().zip(right.iter()).zip(first_row..) {
            if let Some(unread) = unread(a).or(unread(b)) {
                self.problem = Some(Remedy::CompareAsArrays.after(format!("{unread} cannot be compared")));
                break;
            }
            if !are_equal(shown(a, &actual.kind), shown(b, &expected.kind)) && is_open(a, b) {
                self.comparer.push_mismatch(row);
            }
        }
        Ok(())
    }

    pub fn finish(self, rows: usize) -> Compared {
        match self.problem {
            Some(problem) => Comparison::impossible(problem).into(),
            None => Compared { comparison: self.comparer.finish(&[rows]), unit: self.unit, worst: self.worst },
        }
    }
}
