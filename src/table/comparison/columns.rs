//! Compares two columns a portion at a time: numbers on the device, and other cells on the host.

use super::Compared;
use super::cells::{agree, are_equal, as_number};
use crate::columnar::{Cell, Column, ColumnType, NumberType};
use crate::comparison::{Comparer, Comparison, Tolerance};
use crate::elementwise;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::remedy::{Message, Remedy};
use crate::shape::{DType, Unit, mixed_units};
use crate::table::batch::Batch;

/// The comparison of an actual column with an expected one, over the rows so far.
pub struct ColumnComparer {
    comparer: Comparer,
    is_exact: bool,
    unit: Option<Unit>,
    worst: Option<[Column; 2]>,
    /// The reason why the columns cannot be compared. It is reported as a result, and not as an error.
    problem: Option<Message>,
}

/// Returns the type of a column's numbers, or `None` if it has text or dates. Numbers that are saved as text, such as
/// `007`, count as text here too.
fn numbers(column: &Column) -> Option<NumberType> {
    let ColumnType { numbers, is_non_numeric, saved_as_text, .. } = &column.column_type;
    numbers.as_ref().ok().copied().filter(|own| (!is_non_numeric || own.dtype == DType::Bool) && !saved_as_text)
}

/// Returns the description of a list or a similar cell that cannot be compared: either its value is not at hand, or a
/// test of equality would ignore the tolerance.
fn beyond_equality(cell: Cell<'_>, is_exact: bool) -> Option<&str> {
    let Cell::Foreign(foreign) = cell else { return None };
    (foreign.value.is_none() || !is_exact).then_some(&foreign.shown)
}

impl ColumnComparer {
    pub fn new(tolerance: Tolerance) -> Self {
        Self {
            comparer: Comparer::new(tolerance),
            is_exact: tolerance.is_zero(),
            unit: None,
            worst: None,
            problem: None,
        }
    }

    /// Compares the column at `place` in the next batch of actual rows with that in the next batch of expected rows.
    pub fn push(&mut self, gpu: &Gpu, batches: [&Batch; 2], place: usize) -> Result<()> {
        let (sides, first_row) = (batches.map(|batch| &batch.columns[place]), batches[0].first_row);
        self.problem = self.problem.take().or_else(|| self.obstacle(sides));
        if self.problem.is_some() {
            return Ok(());
        }
        if let [Some(actual), Some(expected)] = sides.map(numbers) {
            let as_they_came = |side: usize| {
                let array = batches[side].quantity(gpu, place)?.values(gpu)?;
                let narrow = sides[side].column_type.narrow_floats;
                narrow.map_or(Ok(array.clone()), |dtype| elementwise::cast(gpu, &array, dtype))
            };
            self.unit = actual.unit;
            self.comparer.push(gpu, [&as_they_came(0)?, &as_they_came(1)?], first_row)?;
            // Two long decimals may differ, and have the same nearest `float64`.
            if self.is_exact && actual.decimals.or(expected.decimals).is_some() {
                self.push_cells(sides, first_row, |a, b| {
                    are_equal(as_number(a, actual.dtype), as_number(b, expected.dtype))
                });
            }
        } else {
            self.push_cells(sides, first_row, |_, _| true);
        }
        if let Some(row) = self.comparer.worst().and_then(|row| row.checked_sub(first_row)) {
            // The cells are copied, so that they do not keep the whole portion in memory.
            self.worst = Some(sides.map(|column| column.with_cells(column.cells.take(&[row]))));
        }
        Ok(())
    }

    /// Returns the reason why the types of two columns cannot be compared, if there is one.
    fn obstacle(&self, sides: [&Column; 2]) -> Option<Message> {
        match sides.map(numbers) {
            [Some(actual), Some(expected)] => {
                let may_differ = sides.iter().any(|side| side.column_type.is_blank);
                (actual.unit != expected.unit && !may_differ).then(|| mixed_units(actual.unit, expected.unit))
            }
            [Some(side), None] | [None, Some(side)] if side.dtype.is_complex() => {
                Some("one side has complex numbers, and the other has no numbers".into())
            }
            // Equality would quietly ignore the tolerance.
            _ if !self.is_exact => {
                sides.iter().find(|side| side.column_type.is_mixed())?.number_type().err().map(Message::from)
            }
            _ => None,
        }
    }

    /// Compares cells on the host. A pair that disagrees is counted only if `is_open` says that the device has not
    /// counted it.
    fn push_cells(&mut self, [actual, expected]: [&Column; 2], first_row: usize, is_open: impl Fn(Cell, Cell) -> bool) {
        for ((a, b), row) in actual.cells.iter().zip(expected.cells.iter()).zip(first_row..) {
            let agrees = agree([(a, &actual.column_type), (b, &expected.column_type)]);
            // Lists that are at hand and equal are within any tolerance.
            if let Some(what) = [a, b].into_iter().find_map(|cell| beyond_equality(cell, self.is_exact || agrees)) {
                self.problem = Some(Remedy::CompareAsArrays.after(format!("{what} cannot be compared as numbers")));
                break;
            }
            if !agrees && is_open(a, b) {
                self.comparer.push_mismatch(row);
            }
        }
    }

    pub fn finish(self, rows: usize) -> Compared {
        match self.problem {
            Some(problem) => Comparison::impossible(problem).into(),
            None => {
                Compared { comparison: self.comparer.finish(&[rows]), unit: self.unit, worst: self.worst, keys: None }
            }
        }
    }
}
