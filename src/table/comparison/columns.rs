//! Compares two columns a portion at a time: numbers on the device, and other cells on the host.

use super::Compared;
use super::cells::{agree, are_equal, as_number};
use crate::comparison::{Comparer, Comparison, Tolerance};
use crate::elementwise;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};
use crate::table::cells::{Cell, Picked};
use crate::table::column::Column;
use crate::table::frame::Frame;
use crate::table::quantity::Quantity;

pub struct Columns {
    comparer: Comparer,
    is_exact: bool,
    unit: Option<Unit>,
    worst: Option<[Column; 2]>,
    /// Why they cannot be compared. It is no error, because a later row may yet change their types.
    problem: Option<String>,
}

/// Its numbers, unless it is text or dates. Numbers that are saved as text, such as `007`, are text here too.
fn numbers(column: &Column) -> Option<&Quantity> {
    let is_number = |numbers: &&Quantity| !column.kind.is_label || numbers.array.dtype() == DType::Bool;
    column.numbers.as_ref().filter(is_number).filter(|_| !column.kind.saved_as_text)
}

/// In the type that they had in their file.
fn as_they_came(gpu: &Gpu, column: &Column, numbers: &Quantity) -> Result<Array> {
    column.kind.narrow_floats.map_or(Ok(numbers.array.clone()), |dtype| elementwise::cast(gpu, &numbers.array, dtype))
}

/// Two long decimals may differ, and have the same nearest `float64`.
fn has_decimals(column: &Column) -> bool {
    column.kind.numbers.as_ref().is_ok_and(|numbers| numbers.decimals.is_some())
}

/// What a cell is, if it is a list or the like, and either its value is not at hand or a tolerance would be ignored.
fn beyond_equality(cell: Cell<'_>, is_exact: bool) -> Option<&str> {
    let Cell::Foreign(foreign) = cell else { return None };
    (foreign.value.is_none() || !is_exact).then_some(&foreign.shown)
}

impl Columns {
    pub fn new(tolerance: Tolerance) -> Self {
        Self {
            comparer: Comparer::new(tolerance),
            is_exact: tolerance.is_zero(),
            unit: None,
            worst: None,
            problem: None,
        }
    }

    /// Takes some rows of the actual and of the expected column.
    pub fn push(&mut self, gpu: &Gpu, sides: [&Column; 2], first_row: usize, rows: usize) -> Result<()> {
        self.problem = self.problem.take().or_else(|| self.obstacle(sides));
        if self.problem.is_some() {
            return Ok(());
        }
        if let [Some(actual), Some(expected)] = sides.map(numbers) {
            self.unit = actual.unit;
            let arrays = [as_they_came(gpu, sides[0], actual)?, as_they_came(gpu, sides[1], expected)?];
            self.comparer.push(gpu, arrays.each_ref(), first_row)?;
            if self.is_exact && sides.into_iter().any(has_decimals) {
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
            let agrees = agree([(a, &actual.kind), (b, &expected.kind)]);
            // Lists that are at hand and equal are within any tolerance.
            if let Some(what) = [a, b].into_iter().find_map(|cell| beyond_equality(cell, self.is_exact || agrees)) {
                self.problem = Some(Remedy::CompareAsArrays.after(format!("{what} cannot be compared as numbers")));
                break;
            }
            if !agrees && is_open(a, b) {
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
