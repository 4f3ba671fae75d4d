//! One cell, or the type of a column, as a person reads it.

use super::text::{counted, escaped};
use crate::columnar::{Cell, Column, ColumnType, Meaning, NumberType};
use crate::error::Result;
use crate::plugin::output;
use crate::shape::{DType, Unit};
use nu_protocol::{Config, Span, Value};
use std::sync::LazyLock;

/// No screen shows more characters of one cell than this, and a cell may have millions.
const MOST_CHARACTERS: usize = 1000;

/// How many digits of a float or a filesize are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Digits {
    /// The fewest that tell it from every other float of its type.
    All,
    Significant(usize),
}

/// Writes a finite number with so many significant digits. It has an exponent only if it would otherwise be long.
pub fn rounded(number: f64, digits: usize) -> String {
    let without_trailing_zeros = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{number:.*e}", digits - 1);
    let (fraction, exponent) = scientific.split_once('e').expect("a finite number has an exponent");
    let (exponent, digits) = (exponent.parse::<i32>().expect("an exponent is an int"), digits as i32);
    if (-3..digits.max(6)).contains(&exponent) {
        without_trailing_zeros(&format!("{number:.*}", (digits - 1 - exponent).max(0) as usize))
    } else {
        format!("{}e{exponent}", without_trailing_zeros(fraction))
    }
}

fn float(number: f64, dtype: DType, digits: Digits) -> String {
    let in_full = match dtype.part() {
        DType::Float64 => format!("{number:?}"),
        // Every narrower float is a `float32` too.
        _ => format!("{:?}", number as f32),
    };
    match digits {
        // One that loses nothing is written as its neighbours in a column are.
        Digits::Significant(digits)
            if number.is_finite() && rounded(number, digits).parse() != in_full.parse::<f64>() =>
        {
            rounded(number, digits)
        }
        _ => in_full,
    }
}

/// Writes a value as the shell does, with the items of its lists and records, but with all of each filesize and date.
fn in_the_shell(value: &Value) -> String {
    static CONFIG: LazyLock<Config> = LazyLock::new(|| {
        let mut config = Config::default();
        config.filesize.precision = None;
        config.datetime_format.normal = Some("%+".into());
        config
    });
    plain_text(&value.to_expanded_string(", ", &CONFIG))
}

fn plain_text(text: &str) -> String {
    escaped(&format!("{text:.MOST_CHARACTERS$}"))
}

/// Writes a cell. `dtype` is the type that a float had before it was widened.
pub fn written(cell: Cell, dtype: DType, digits: Digits) -> String {
    match cell {
        Cell::Float(number) => float(number, dtype, digits),
        Cell::Complex(re, im) => {
            let sign = if im.is_sign_negative() { '-' } else { '+' };
            format!("{}{sign}{}i", float(re, dtype, digits), float(im.abs(), dtype, digits))
        }
        // These would look like a missing cell, or like other text.
        Cell::Text(text) if text.is_empty() || text == "null" || text.trim() != text => {
            format!("\"{}\"", plain_text(text))
        }
        Cell::Text(text) | Cell::Spelled(text, _) => plain_text(text),
        Cell::Measure(bytes, Unit::Filesize) if let Digits::Significant(digits) = digits => {
            let nearest: f64 = rounded(bytes as f64, digits).parse().expect("it is a number");
            in_the_shell(&Value::filesize(nearest as i64, Span::unknown()))
        }
        Cell::Measure(..) | Cell::Foreign(_) if let Ok(value) = output::cell(cell, Span::unknown()) => {
            in_the_shell(&value)
        }
        Cell::Binary(bytes) => format!("<{}>", counted(bytes.len(), "byte")),
        other => plain_text(&other.to_string()),
    }
}

/// Writes each cell of a column.
pub fn column_written(column: &Column, digits: Digits) -> Result<Vec<String>> {
    if column.cells.chunks().iter().any(|chunk| matches!(chunk.meaning, Meaning::Lists(_) | Meaning::Records(_)))
        && let Ok(values) = output::column_values(column, false, Span::unknown())
    {
        let nested = |value: &Value| if value.is_nothing() { Cell::Null.to_string() } else { in_the_shell(value) };
        return Ok(values.iter().map(nested).collect());
    }
    let (dtype, mut texts) = (float_type(&column.column_type), Vec::new());
    column.for_each_typed(|cell| {
        // A decimal keeps its digits, though a download gives the nearest float.
        let cell = if let Cell::Decimal(..) = cell { cell } else { column.column_type.show(cell) };
        texts.push(written(cell, dtype, digits));
        Ok(())
    })?;
    Ok(texts)
}

fn float_type(column_type: &ColumnType) -> DType {
    let own = column_type.narrow_floats.unwrap_or(column_type.numbers_or_floats().dtype);
    if own.is_integer() { DType::Float64 } else { own }
}

/// Names a type of numbers, in the words of `gpu open --types` and of the shell.
pub fn number_type_name(numbers: NumberType) -> &'static str {
    match numbers.unit {
        Some(Unit::Date(_)) => "date",
        Some(Unit::Filesize) => "filesize",
        Some(Unit::Duration) => "duration",
        None if numbers.decimals.is_some() => "decimal",
        None => numbers.dtype.name(),
    }
}

/// Names the type of a column.
pub fn type_name(column: &Column) -> &'static str {
    let own = &column.column_type;
    match (&own.numbers, column.cells.iter().find_map(Cell::present)) {
        _ if own.has_records => "record",
        _ if own.is_binary => "binary",
        _ if own.is_mixed() => "mixed",
        (Err(_), Some(Cell::Foreign(_))) => "nested",
        (Ok(numbers), _) if !(own.is_non_numeric && own.has_text()) => {
            number_type_name(NumberType { dtype: own.narrow_floats.unwrap_or(numbers.dtype), ..*numbers })
        }
        _ => "text",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rounded_number_keeps_its_magnitude_and_is_never_zero_unless_it_is() {
        let numbers = [448.0, -1.9609375, 0.00123456, 0.000123456, 99999.9, 999999.9, 12345678.0, 5e-324, 0.0];
        let written = ["448", "-1.96", "0.00123", "1.23e-4", "100000", "1e6", "1.23e7", "4.94e-324", "0"];
        assert_eq!(numbers.map(|number| rounded(number, 3)), written);
    }
}
