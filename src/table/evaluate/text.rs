//! Evaluates operations on raw cells, which are read as the text that was written.

use super::numbers::{bools, is_true};
use crate::columnar::{self, Cell, Chunk, Date, Meaning, NumberType, Spelling, read_date};
use crate::error::{Error, Result};
use crate::shape::{DType, Unit};
use crate::table::program::{DateReading, Text, TextOp};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, BooleanArray, Int64Array, StringViewArray};
use std::borrow::Cow;

/// Returns a cell's text as it was written, or `None` if the cell is missing. `NA` may be a name, so among words only a
/// null or an empty field is missing.
pub fn text_of(cell: Cell<'_>, Text { is_among_numbers }: Text) -> Result<Option<Cow<'_, str>>> {
    match cell {
        Cell::Null | Cell::Spelled("", _) => Ok(None),
        Cell::Foreign(_) => Err(Error::Type(message!("{cell} is not text"))),
        _ if is_among_numbers && matches!(cell.resolved(), Cell::Null) => Ok(None),
        _ => cell.text().map(Some).ok_or_else(|| Error::Type(message!("{cell} is not text"))),
    }
}

/// Applies a function to each raw cell. An entry of a dictionary is passed to it once, and only if a row has that
/// entry.
fn for_each_cell<T: Copy>(chunk: &Chunk, function: impl Fn(Cell) -> Result<Option<T>>) -> Result<Vec<Option<T>>> {
    let chunk = chunk.as_it_came();
    let Some(coded) = chunk.array.as_dictionary_opt::<Int32Type>().filter(|coded| coded.values().len() <= coded.len())
    else {
        return chunk.iter().map(function).collect();
    };
    let mut of_code = vec![None; coded.values().len()];
    let mut of_row = |row: usize, code: usize| match of_code[code] {
        Some(known) => Ok(known),
        None => function(chunk.get(row)).inspect(|&found| of_code[code] = Some(found)),
    };
    let codes = coded.keys().iter().enumerate();
    codes.map(|(row, code)| code.map_or(Ok(None), |code| of_row(row, code as usize))).collect()
}

fn words(texts: StringViewArray) -> Chunk {
    Chunk::new(texts, Meaning::Text)
}

fn date(cell: Cell, how: Text, reading: &DateReading) -> Result<Option<Date>> {
    if let Cell::Date(date) = cell {
        return Ok(Some(date));
    }
    let Some(text) = text_of(cell, how)? else { return Ok(None) };
    let unfit = |format| Error::Value(message!("{} is not a date of the form {format}", Cell::Text(&text)));
    let date = match reading {
        &DateReading::Spelled(order) => read_date(Cell::Text(&text), order),
        DateReading::Format(format) => format.read(&text).ok_or_else(|| unfit(format)),
    };
    if date.is_err() && Spelling::of(&text) == Spelling::Missing { Ok(None) } else { date.map(Some) }
}

fn decimals(chunk: &Chunk) -> Result<Chunk> {
    let dtype = if let Meaning::Floats(dtype) = chunk.meaning { dtype } else { DType::Float64 };
    columnar::at_one_scale(for_each_cell(chunk, |cell| columnar::decimal_of(cell, dtype))?)
}

/// Returns zeros that are missing where the chunk's cells are missing.
pub fn presence(chunk: &Chunk) -> Result<Chunk> {
    let validity = chunk.presence().map_err(|what| Error::Type(message!("{} cannot be read", what.shown)))?;
    Ok(Chunk::new(Int64Array::new(vec![0; chunk.len()].into(), validity), Meaning::Ints(None)))
}

/// Applies an operation on text. `other` is the second input, which may be a single value, or the first input again if
/// there is no second.
pub fn apply(op: &TextOp, [own, other]: [&Chunk; 2], [how, others_how]: [Text; 2], to: NumberType) -> Result<Chunk> {
    let text = |row: usize| text_of(own.as_it_came().get(row), how);
    let others_text = |row: usize| text_of(other.as_it_came().get(row % other.len()), others_how);
    let rows = 0..own.len();
    Ok(match op {
        TextOp::Test(holds, empty_field) => {
            let answers = for_each_cell(own, |cell| match cell {
                Cell::Spelled("", _) => Ok(*empty_field),
                _ => text_of(cell, how)?.map(|text| holds(&text)).transpose(),
            })?;
            let validity = answers.contains(&None).then(|| answers.iter().map(Option::is_some).collect());
            bools(answers.iter().map(|&answer| answer == Some(true)).collect(), validity)
        }
        TextOp::Compare(operation) => {
            let answer =
                |row| text(row)?.zip(others_text(row)?).map(|(a, b)| operation.holds_for_text(&a, &b)).transpose();
            Chunk::new(rows.map(answer).collect::<Result<BooleanArray>>()?, Meaning::Bools)
        }
        TextOp::Fill => {
            let validity = presence(own)?.array;
            let filled = rows.map(|row| if validity.is_valid(row) { text(row) } else { others_text(row) });
            words(filled.collect::<Result<_>>()?)
        }
        TextOp::FillCodes { nan_too } => {
            let filled = |cell| match Cell::resolved(cell) {
                Cell::Null => other.get(0),
                Cell::Float(float) if *nan_too && float.is_nan() => other.get(0),
                _ => cell,
            };
            Chunk::of_mixed(own.as_it_came().iter().map(filled).collect())
        }
        TextOp::Mask => {
            let keeps = is_true(other);
            let masked = rows.map(|row| if keeps.value(row % keeps.len()) { text(row) } else { Ok(None) });
            words(masked.collect::<Result<_>>()?)
        }
        TextOp::ParseDates(reading) => {
            let dates = for_each_cell(own, |cell| date(cell, how, reading))?;
            let to = Unit::dates(to.unit).expect("it gives dates");
            if let Some(far) = dates.iter().flatten().find(|date| date.ticks(to.tick).is_none()) {
                return Err(Error::Value(message!("nanoseconds reach only from 1678 to 2262, and not to {far}")));
            }
            Chunk::of_dates(&dates, to)
        }
        TextOp::ParseDecimals => decimals(own)?,
    })
}
