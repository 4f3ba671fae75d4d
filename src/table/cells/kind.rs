//! The one type of a column, and how its cells are shown.

use super::cell::{Cell, nearest_float};
use super::spelling::has_leading_zero;
use crate::exact::Decimals;
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};

/// The bits of a long decimal that each of its `float64` terms holds.
pub const TERM_BITS: u32 = 52;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// What its cells are on a device, or why they cannot go there.
    pub numbers: Result<NumberType, Problem>,
    /// Whether it is left out when only numbers are wanted. Some such columns can still be reduced: dates, the bools of a
    /// CSV, and a schema's text that spells numbers.
    pub is_label: bool,
    /// Whether every cell is missing.
    pub is_blank: bool,
    pub shown: Shown,
    /// Whether its numbers were text that they cannot stand in for when the table is saved.
    pub saved_as_text: bool,
    pub is_binary: bool,
    /// Whether its values are categories that a schema has put in an order, which need not be that of the values.
    pub has_own_order: bool,
    /// Whether a decimal has more digits than the 38 that 128 bits always hold.
    pub has_long_decimals: bool,
    /// The type that its `float64` were widened from, if they all were. Ulps, and the edges of bins, are those of that.
    pub narrow_floats: Option<DType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberType {
    pub dtype: DType,
    pub unit: Option<Unit>,
    /// Set if its `float64` are only the nearest to these.
    pub decimals: Option<Decimals>,
}

/// What a download gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Numbers,
    /// The same, but for cells that would not survive as numbers, such as `007`.
    NumbersOrText,
    /// The fields of a CSV are text, and other cells are as they came.
    Text,
    /// Each field of a CSV is what it spells, and other cells are as they came.
    AsTheyCame,
}

/// Why a column is not one of numbers, and the first cell that shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: Cause,
    pub row: usize,
    pub cell: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotANumber,
    /// The int would have to be rounded.
    Inexact,
    /// The cell's unit, the second, differs from that of the rows above.
    Units(Option<Unit>, Option<Unit>),
}

impl Problem {
    /// `place` says where the cell is, and `remedy` what to do if it is not a number.
    pub fn explain(&self, place: &str, remedy: Remedy) -> String {
        let cell = &self.cell;
        match self.cause {
            Cause::NotANumber => remedy.after(format!("{cell} ({place}) is not a number")),
            Cause::Inexact => Remedy::AllowRounding.after(format!("{cell} ({place}) has no exact float64")),
            Cause::Units(above, here) => format!("{}: {cell} ({place})", mixed_units(above, here)),
        }
    }
}

impl NumberType {
    pub fn is_date(self) -> bool {
        matches!(self.unit, Some(Unit::Date(_)))
    }
}

impl Kind {
    /// That of a column that was computed.
    pub fn computed(dtype: DType, unit: Option<Unit>) -> Self {
        let numbers = NumberType { dtype, unit, decimals: None };
        Self {
            numbers: Ok(numbers),
            is_label: numbers.is_date(),
            is_blank: false,
            shown: Shown::Numbers,
            saved_as_text: false,
            is_binary: false,
            has_own_order: false,
            has_long_decimals: false,
            narrow_floats: None,
        }
    }

    /// A cell as a download gives it.
    pub fn show<'a>(&self, cell: Cell<'a>) -> Cell<'a> {
        let holds_floats = self.numbers.as_ref().is_ok_and(|numbers| numbers.dtype == DType::Float64);
        match (self.shown, cell) {
            (Shown::Text, Cell::Spelled(text, _)) => Cell::Text(text),
            (Shown::Text | Shown::AsTheyCame, _) => cell.unspelled(),
            (Shown::NumbersOrText, Cell::Spelled(text, _)) if has_leading_zero(text.as_bytes()) => Cell::Text(text),
            _ => match (cell, cell.resolved()) {
                (_, Cell::Null) => Cell::Null,
                (Cell::Text(_), _) if self.shown == Shown::NumbersOrText => cell,
                (_, Cell::Decimal(digits, scale)) if scale > 0 => Cell::Float(nearest_float(digits, scale)),
                (_, Cell::Decimal(digits, _)) if let Some(Ok(int)) = digits.to_i128().map(i64::try_from) => {
                    Cell::Int(int)
                }
                (_, Cell::Int(value)) if holds_floats => Cell::Float(value as f64),
                (_, Cell::Large(value)) if holds_floats => Cell::Float(value as f64),
                (_, number) => number,
            },
        }
    }
}
