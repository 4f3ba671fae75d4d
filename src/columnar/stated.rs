//! The types that a caller may state for a column of a file, and the conversion of cells to those types.

use super::calendar::{Date, DateFormat, DayMonthOrder};
use super::cell::{Cell, nearest_float};
use super::chunk::{Chunk, Meaning};
use super::dates::{read_date, read_date_as};
use super::decimal::{decimal_of, decimal_of_field, too_many_digits};
use super::notation::Style;
use super::numbers::{at_one_scale, digits};
use super::spelling::{Parsed, Spelling, truth};
use super::symbol::Symbols;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, DateKind, DateType, Tick};
use arrow_array::{BooleanArray, Float64Array, Int64Array, StringViewArray};
use arrow_buffer::i256;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub enum StatedType {
    Text,
    Decimal,
    Float64,
    Int64,
    Bool,
    /// Dates in the spellings that need no format.
    Date(DayMonthOrder),
    Format(DateFormat),
}

const NAMES: [(&str, StatedType); 6] = [
    ("text", StatedType::Text),
    ("decimal", StatedType::Decimal),
    ("float64", StatedType::Float64),
    ("int64", StatedType::Int64),
    ("bool", StatedType::Bool),
    ("date", StatedType::Date(DayMonthOrder::Unsettled)),
];

/// The pairs of words that a column of bools may have besides `false` and `true`. The word for false comes first.
const BOOL_WORDS: [[&str; 2]; 4] = [["0", "1"], ["no", "yes"], ["n", "y"], ["f", "t"]];

impl FromStr for StatedType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if name.contains('%') {
            return name.parse().map(Self::Format);
        }
        let found = NAMES.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, stated)| stated).ok_or_else(|| {
            let names = Vec::from_iter(Self::names()).join(", ");
            Error::Options(message!(
                "`{name}` is not a column's type; use one of {names}, or a format such as %d/%m/%Y"
            ))
        })
    }
}

fn unfit(cell: Cell, what: &str) -> Error {
    let shown = if let Cell::Spelled(text, _) = cell { Cell::Text(text) } else { cell };
    Error::Value(Remedy::CorrectOrNull.after(format!("{shown} is not {what}")))
}

/// Applies `read` to each cell that is not missing.
fn each<T>(chunk: &Chunk, mut read: impl FnMut(Cell) -> Result<T>) -> Result<Vec<Option<T>>> {
    chunk.iter().map(|cell| cell.resolved().present().map(|_| read(cell)).transpose()).collect()
}

/// Applies `read` to each number that is not missing, and notes its symbol. For a CSV's field, `read` also gets its
/// text and how that was parsed.
fn numbers<T>(
    chunk: &Chunk,
    symbols: &mut Symbols,
    read: impl Fn(Cell, Option<(&str, &Parsed)>) -> Result<T>,
) -> Result<Vec<Option<T>>> {
    let number = |cell: Cell| {
        let Cell::Spelled(text, style) = cell else {
            return cell.resolved().present().map(|_| read(cell, None)).transpose();
        };
        let parsed = Parsed::of(text, style);
        symbols.note(parsed.symbol(), parsed.is_zero_or_missing());
        match (parsed.spelling, parsed.numeral) {
            (Spelling::Missing, _) => Ok(None),
            (Spelling::Unsettled, Some((numeral, fit))) => {
                Err(Error::Value(numeral.objection(fit).prefixed(format!("{} ", Cell::Text(text)))))
            }
            _ => read(cell, Some((text, &parsed))).map(Some),
        }
    };
    chunk.iter().map(number).collect()
}

fn decimal(cell: Cell, field: Option<(&str, &Parsed)>, dtype: DType) -> Result<(i256, u32)> {
    match field {
        Some((text, parsed)) if parsed.number().is_some() => decimal_of_field(text, parsed).ok_or_else(too_many_digits),
        _ if cell.spelling() == Some(Spelling::Words) => Err(unfit(cell, "a number")),
        _ => decimal_of(cell, dtype)?.ok_or_else(|| unfit(cell, "a number")),
    }
}

fn float(cell: Cell, field: Option<(&str, &Parsed)>) -> Result<f64> {
    match cell.resolved_as(field.map(|(_, parsed)| parsed.spelling).or_else(|| cell.spelling())) {
        Cell::Float(float) => Ok(float),
        Cell::Int(int) => Ok(int as f64),
        _ => decimal(cell, field, DType::Float64).map(|(digits, scale)| nearest_float(digits, scale)),
    }
}

fn int(cell: Cell, field: Option<(&str, &Parsed)>) -> Result<i64> {
    let whole = match cell {
        Cell::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        _ => {
            let (own, scale) = decimal(cell, field, DType::Float64)?;
            digits(Cell::Decimal(own, scale), 0).and_then(i256::to_i128)
        }
    };
    whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| unfit(cell, "an int64"))
}

fn bool_of(cell: Cell) -> Result<bool> {
    let text = cell.text().unwrap_or_default();
    let among = |words: &[&str; 2]| words.iter().position(|word| text.trim().eq_ignore_ascii_case(word));
    truth(&text)
        .or_else(|| BOOL_WORDS.iter().find_map(among).map(|place| place == 1))
        .ok_or_else(|| unfit(cell, "a bool"))
}

/// Makes a chunk of dates. It counts nanoseconds if those reach every date, and microseconds otherwise.
fn dates(dates: &[Option<Date>]) -> Chunk {
    let reaches = |date: &Date| date.ticks(Tick::Nanosecond).is_some();
    let tick = if dates.iter().flatten().all(reaches) { Tick::Nanosecond } else { Tick::Microsecond };
    let kind = dates.iter().flatten().map(|date| date.kind).reduce(DateKind::merged);
    Chunk::of_dates(dates, DateType { tick, kind: kind.unwrap_or(DateKind::Day) })
}

fn text(chunk: &Chunk) -> Result<Chunk> {
    Ok(match chunk.meaning {
        Meaning::Spelled(_) => Chunk::of_array(chunk.array.clone(), Meaning::Spelled(Style::TEXT)),
        Meaning::Text | Meaning::Names => chunk.clone(),
        _ => {
            let texts =
                chunk.iter().map(|cell| cell.present().map(|cell| cell.text().ok_or_else(|| unfit(cell, "text"))));
            Chunk::new(texts.map(Option::transpose).collect::<Result<StringViewArray>>()?, Meaning::Text)
        }
    })
}

impl StatedType {
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().map(|(name, _)| name)
    }

    pub fn is_of_numbers(&self) -> bool {
        matches!(self, Self::Decimal | Self::Float64 | Self::Int64)
    }

    /// Converts a chunk to this type. It is an error if a cell is neither missing nor of this type.
    pub fn convert(&self, chunk: &Chunk) -> Result<Chunk> {
        let (chunk, mut symbols) = (chunk.as_it_came(), Symbols::default());
        let dtype = if let Meaning::Floats(dtype) = chunk.meaning { dtype } else { DType::Float64 };
        let converted = match self {
            Self::Text => text(chunk)?,
            Self::Decimal => at_one_scale(numbers(chunk, &mut symbols, |cell, field| decimal(cell, field, dtype))?)?,
            Self::Float64 => {
                Chunk::new(Float64Array::from(numbers(chunk, &mut symbols, float)?), Meaning::Floats(DType::Float64))
            }
            Self::Int64 => Chunk::new(Int64Array::from(numbers(chunk, &mut symbols, int)?), Meaning::Ints(None)),
            Self::Bool => Chunk::new(BooleanArray::from(each(chunk, bool_of)?), Meaning::Bools),
            Self::Date(order) => dates(&each(chunk, |cell| read_date(cell, *order))?),
            Self::Format(format) => {
                let unfit = |cell: Cell| unfit(cell, &format!("a date of the form {format}"));
                dates(&each(chunk, |cell| read_date_as(cell, format).ok_or_else(|| unfit(cell)))?)
            }
        };
        // If the column turns out to have another symbol too, only the spellings say which row has which.
        let spellings = symbols.first.map(|_| Box::new(chunk.clone()));
        Ok(Chunk { symbols, spellings, ..converted })
    }
}
