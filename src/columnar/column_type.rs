//! The one type of a column, and how its cells are shown.

use super::calendar::DayMonthOrder;
use super::cell::{Cell, nearest_float};
use super::spelling::has_leading_zero;
use super::symbol::Symbol;
use crate::error::{Error, Result};
use crate::remedy::{Message, Remedy};
use crate::shape::{DType, DateKind, DateType, Unit, mixed_units};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnType {
    /// The type of the column's cells as numbers, or the reason why they are not numbers.
    pub numbers: Result<NumberType, Problem>,
    /// Whether the column is left out when only numbers are wanted. Some such columns can still be reduced: dates, the
    /// bools of a CSV, and a schema's text that spells numbers.
    pub is_non_numeric: bool,
    /// Whether every cell is missing.
    pub is_blank: bool,
    pub shown: Shown,
    /// Whether the column is saved as text, because its numbers came as text that they cannot stand in for.
    pub saved_as_text: bool,
    /// Whether some numbers were written with a leading zero, as codes are, and no schema says that they are text.
    pub has_codes: bool,
    pub is_binary: bool,
    /// Whether the values are categories that a schema has put in an order, which need not be their natural order.
    pub has_own_order: bool,
    /// Whether a cast has stated the type. Otherwise the type follows from the cells, if there are any.
    pub is_stated: bool,
    /// The type that the column's floats were widened from, if they all were. The column meets a plain number in that
    /// type, and its ulps and the edges of its bins are also in that type.
    pub narrow_floats: Option<DType>,
    /// Whether the column has decimals only because every number of a CSV has cents. Another shard of the same data may
    /// have floats.
    pub has_amounts: bool,
    /// The symbol that stood beside the numbers in a text file.
    pub symbol: Option<Symbol>,
    /// Whether every cell that is not missing is a record.
    pub has_records: bool,
    pub spelled_dates: SpelledDates,
}

/// Which cells of a column of text spell dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpelledDates {
    /// The first cell that is present does not spell a date.
    None,
    /// The first cell spells a date and another does not, or else the text has been computed. Each cell is then read by
    /// itself.
    Some,
    /// Every cell that is present spells a date. The dates have this type, and their day and month are in this order.
    All(DateType, DayMonthOrder),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberType {
    pub dtype: DType,
    pub unit: Option<Unit>,
    /// The scale and the width, if the numbers are decimals. `dtype` then only says how results are typed.
    pub decimals: Option<Decimals>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimals {
    /// The number of digits that come after the point.
    pub scale: u32,
    pub width: Width,
}

/// The int type that holds the digits of every decimal of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    Int64,
    /// The decimals have up to 38 digits.
    Int128,
    Int256,
}

/// The form in which a download gives the cells of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Numbers,
    /// Cells are numbers, except that those which would not survive as numbers, such as `007`, are text.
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    NotANumber,
    /// The int would have to be rounded.
    Inexact,
    /// The cell's unit differs from that of the rows above. The unit of those rows comes first, and then the cell's.
    Units(Option<Unit>, Option<Unit>),
    /// The field has two readings, or none, as the message says.
    Notation(Message),
    /// The column has symbols that do not go together, as the text says. No one cell is at fault.
    Symbols(String),
}

impl Problem {
    /// Puts the problem into words. `place` says where the cell is, and `remedy` what to do if it is not a number.
    pub fn explain(&self, place: &str, remedy: Remedy) -> Message {
        let cell = &self.cell;
        match &self.cause {
            Cause::NotANumber => remedy.after(format!("{cell} ({place}) is not a number")),
            Cause::Inexact => Remedy::AllowRounding.after(format!("{cell} ({place}) has no exact float64")),
            &Cause::Units(above, here) => message!("{}: {cell} ({place})", mixed_units(above, here)),
            Cause::Notation(problem) => problem.clone().prefixed(format!("{cell} ({place}) ")),
            Cause::Symbols(clash) => Remedy::KeepOneSymbol.after(format!("{place} {clash}")),
        }
    }
}

impl From<DType> for NumberType {
    fn from(dtype: DType) -> Self {
        Self { dtype, unit: None, decimals: None }
    }
}

impl From<Decimals> for NumberType {
    /// Whole decimals that fit an `int64` have the results of ints.
    fn from(decimals: Decimals) -> Self {
        let are_ints = decimals == Decimals { scale: 0, width: Width::Int64 };
        Self { dtype: if are_ints { DType::Int64 } else { DType::Float64 }, unit: None, decimals: Some(decimals) }
    }
}

impl NumberType {
    /// Returns the type of ints that have a unit.
    pub fn measuring(unit: Unit) -> Self {
        Self { unit: Some(unit), ..DType::Int64.into() }
    }

    pub fn is_date(self) -> bool {
        matches!(self.unit, Some(Unit::Date(_)))
    }

    /// Returns the scale, if the numbers are decimals.
    pub fn scale(self) -> Option<u32> {
        self.decimals.map(|decimals| decimals.scale)
    }

    /// Returns whether kernels take decimals of this scale, provided that their digits fit 64 bits. Kernels have two
    /// words for a power of ten.
    pub fn has_scale_for_kernels(self) -> bool {
        self.dtype == DType::Int64 || self.scale().is_some_and(|scale| (1..=18).contains(&scale))
    }

    /// Returns the type in which kernels and the fold take the numbers.
    pub fn element(self) -> DType {
        if self.decimals.is_some() { DType::Int64 } else { self.dtype }
    }
}

impl From<NumberType> for ColumnType {
    /// Returns the type of a column that was computed.
    fn from(numbers: NumberType) -> Self {
        let has_long_ints = numbers.dtype == DType::Float64 && numbers.scale() == Some(0);
        Self {
            numbers: Ok(numbers),
            is_non_numeric: numbers.is_date(),
            is_blank: false,
            shown: if has_long_ints { Shown::NumbersOrText } else { Shown::Numbers },
            saved_as_text: false,
            has_codes: false,
            is_binary: false,
            has_own_order: false,
            is_stated: false,
            narrow_floats: None,
            has_amounts: false,
            symbol: None,
            has_records: false,
            spelled_dates: SpelledDates::None,
        }
    }
}

impl ColumnType {
    /// Returns whether the column has numbers in some rows, and cannot be reduced because of other rows.
    pub fn is_mixed(&self) -> bool {
        self.numbers.is_err() && !self.is_non_numeric
    }

    /// Returns whether the cells are numbers that cannot be read until the caller says more about them, or leaves some
    /// rows out.
    pub fn is_unsettled(&self) -> bool {
        matches!(self.numbers, Err(Problem { cause: Cause::Notation(_) | Cause::Symbols(_), .. })) && self.is_mixed()
    }

    /// Returns the type of the column's numbers. A column that has none gives `float64`, for a step that ignores the
    /// type.
    pub fn numbers_or_floats(&self) -> NumberType {
        self.numbers.as_ref().copied().unwrap_or(DType::Float64.into())
    }

    pub fn unit(&self) -> Option<Unit> {
        self.numbers.as_ref().ok()?.unit
    }

    /// Returns the scale, if the column holds decimals.
    pub fn scale(&self) -> Option<u32> {
        self.numbers.as_ref().ok()?.scale()
    }

    pub fn holds_dates(&self) -> bool {
        matches!(self.unit(), Some(Unit::Date(_)))
    }

    /// Returns the type of the column's dates, or of the dates that all its text spells.
    pub fn date_type(&self) -> Option<DateType> {
        if let SpelledDates::All(dates, _) = self.spelled_dates { Some(dates) } else { Unit::dates(self.unit()) }
    }

    /// Returns the order in which the column's text has the day and the month.
    pub fn date_order(&self) -> DayMonthOrder {
        if let SpelledDates::All(_, order) = self.spelled_dates { order } else { DayMonthOrder::Unsettled }
    }

    /// Returns whether the column holds instants that each have their own offset, which an array would lose.
    pub fn has_own_offsets(&self) -> bool {
        Unit::dates(self.unit()).is_some_and(|dates| dates.kind == DateKind::Offsets)
    }

    /// Returns whether the cells came as text, whatever they spell.
    pub fn has_text(&self) -> bool {
        self.numbers.is_err() || self.saved_as_text || matches!(self.shown, Shown::Text | Shown::NumbersOrText)
    }

    /// Returns whether an array of the column's numbers would lose nothing of its cells.
    pub fn is_plain(&self) -> bool {
        let has_more = self.saved_as_text
            || self.is_blank
            || self.has_own_order
            || self.has_own_offsets()
            || self.narrow_floats.is_some()
            || self.symbol.is_some();
        self.numbers.as_ref().is_ok_and(|numbers| numbers.decimals.is_none())
            && self.shown == Shown::Numbers
            && !has_more
    }

    /// Returns the type of the column's numbers, or else an error that names the cell at fault.
    pub fn number_type(&self, name: &str) -> Result<NumberType> {
        let place = |problem: &Problem| match problem.cause {
            Cause::Symbols(_) => format!("column `{name}`"),
            _ => format!("column `{name}`, row {}", problem.row),
        };
        self.numbers
            .as_ref()
            .copied()
            .map_err(|problem| Error::Value(problem.explain(&place(problem), Remedy::CorrectColumn)))
    }

    /// Returns a cell as a download gives it.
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
