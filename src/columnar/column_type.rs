//! The one type of a column, and how its cells are shown.

use super::calendar::Order;
use super::cell::{Cell, nearest_float};
use super::spelling::has_leading_zero;
use super::symbol::Symbol;
use crate::error::{Error, Result};
use crate::remedy::{Message, Remedy};
use crate::shape::{DType, DateKind, DateType, Unit, mixed_units};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnType {
    /// What its cells are as numbers, or why they are not.
    pub numbers: Result<NumberType, Problem>,
    /// Whether it is left out when only numbers are wanted. Some such columns can still be reduced: dates, the bools of a
    /// CSV, and a schema's text that spells numbers.
    pub is_non_numeric: bool,
    /// Whether every cell is missing.
    pub is_blank: bool,
    pub shown: Shown,
    /// Whether its numbers were text that they cannot stand in for when the table is saved.
    pub saved_as_text: bool,
    /// Whether some of those have a leading zero, as codes do, and no schema says that they are text.
    pub has_codes: bool,
    pub is_binary: bool,
    /// Whether its values are categories that a schema has put in an order, which need not be that of the values.
    pub has_own_order: bool,
    /// Whether a cast has stated its type. Otherwise that follows from the cells, if there are any.
    pub is_stated: bool,
    /// The type that its `float64` were widened from, if they all were. It meets a plain number in that type, and its
    /// ulps and the edges of its bins are those of that.
    pub narrow_floats: Option<DType>,
    /// Whether it has decimals only because every number of a CSV has cents. Another shard of the same data may have floats.
    pub has_amounts: bool,
    /// What stood beside its numbers in a text file.
    pub symbol: Option<Symbol>,
    /// Whether every cell that is not missing is a record.
    pub has_records: bool,
    pub spelled_dates: SpelledDates,
}

/// Which cells of a column of text spell dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpelledDates {
    /// The first does not.
    None,
    /// The first does and another does not, or else the text has been computed. Each cell is then read by itself.
    Some,
    All(DateType, Order),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberType {
    pub dtype: DType,
    pub unit: Option<Unit>,
    /// If it is set, `dtype` only says how results are typed.
    pub decimals: Option<Decimals>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimals {
    /// The digits that come after the point.
    pub scale: u32,
    pub width: Width,
}

/// What holds the digits of every decimal of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    Int64,
    /// Up to 38 digits.
    Int128,
    Int256,
}

/// What a download gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Numbers,
    /// Numbers, but text for cells that would not survive as numbers, such as `007`.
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
    /// The cell's unit, the second, differs from that of the rows above.
    Units(Option<Unit>, Option<Unit>),
    /// The field has two readings, or none, as this says.
    Notation(Message),
    /// The column has symbols that do not go together, as this says. No one cell is at fault.
    Symbols(String),
}

impl Problem {
    /// `place` says where the cell is, and `remedy` what to do if it is not a number.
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
    /// Ints that measure something.
    pub fn measuring(unit: Unit) -> Self {
        Self { unit: Some(unit), ..DType::Int64.into() }
    }

    pub fn is_date(self) -> bool {
        matches!(self.unit, Some(Unit::Date(_)))
    }

    /// The scale of its decimals, if it has any.
    pub fn scale(self) -> Option<u32> {
        self.decimals.map(|decimals| decimals.scale)
    }

    /// Whether kernels take its decimals, if their digits fit 64 bits. They have two words for a power of ten.
    pub fn has_scale_for_kernels(self) -> bool {
        self.dtype == DType::Int64 || self.scale().is_some_and(|scale| (1..=18).contains(&scale))
    }

    /// The type in which kernels and the fold take its numbers.
    pub fn element(self) -> DType {
        if self.decimals.is_some() { DType::Int64 } else { self.dtype }
    }
}

impl From<NumberType> for ColumnType {
    /// The type of a column that was computed.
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
    /// Whether it has numbers in some rows, and cannot be reduced because of others.
    pub fn is_mixed(&self) -> bool {
        self.numbers.is_err() && !self.is_non_numeric
    }

    /// Whether its cells are numbers that cannot be read until more is said, or some rows are left out.
    pub fn is_unsettled(&self) -> bool {
        matches!(self.numbers, Err(Problem { cause: Cause::Notation(_) | Cause::Symbols(_), .. })) && self.is_mixed()
    }

    /// The type of its numbers. A column that has none gives `float64`, for a step that ignores the type.
    pub fn numbers_or_floats(&self) -> NumberType {
        self.numbers.as_ref().copied().unwrap_or(DType::Float64.into())
    }

    pub fn unit(&self) -> Option<Unit> {
        self.numbers.as_ref().ok()?.unit
    }

    /// The scale of its decimals, if it has any.
    pub fn scale(&self) -> Option<u32> {
        self.numbers.as_ref().ok()?.scale()
    }

    pub fn holds_dates(&self) -> bool {
        matches!(self.unit(), Some(Unit::Date(_)))
    }

    /// The type of its dates, or of those that all its text spells.
    pub fn date_type(&self) -> Option<DateType> {
        if let SpelledDates::All(dates, _) = self.spelled_dates { Some(dates) } else { Unit::dates(self.unit()) }
    }

    /// That in which its text has the day and the month.
    pub fn date_order(&self) -> Order {
        if let SpelledDates::All(_, order) = self.spelled_dates { order } else { Order::Unsettled }
    }

    /// Whether it holds instants that an array would lose the offsets of.
    pub fn has_own_offsets(&self) -> bool {
        Unit::dates(self.unit()).is_some_and(|dates| dates.kind == DateKind::Offsets)
    }

    /// Whether its cells came as text, whatever they spell.
    pub fn has_text(&self) -> bool {
        self.numbers.is_err() || self.saved_as_text || matches!(self.shown, Shown::Text | Shown::NumbersOrText)
    }

    /// Whether its cells have nothing to add to an array of its numbers.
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

    /// The type of its numbers, or else an error that names a cell of the column.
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
