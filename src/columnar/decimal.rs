//! Finds the decimals that text and floats stand for.

use super::cell::Cell;
use super::spelling::{Parsed, Spelling};
use crate::error::{Error, Result};
use crate::exact::Decimal;
use crate::remedy::Remedy;
use crate::shape::DType;
use arrow_buffer::i256;

/// Any decimal of this many digits survives as a `float64`.
const SHORT_DIGITS: u32 = 15;
/// A float with more places than this is more likely the result of a division than a rate that someone wrote.
const SHORT_PLACES: u32 = 9;
/// The most digits of a decimal that an operation makes.
pub const MOST_DIGITS: u32 = 38;

/// Returns the digits and the scale of a number that is written as programs write numbers, or `None` if it has too many
/// digits.
fn parse_decimal(number: &str) -> Option<(i256, u32)> {
    let (mantissa, exponent) = number.trim().split_once(['e', 'E']).unwrap_or((number.trim(), "0"));
    let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, places].concat().parse::<i256>().ok()?;
    let scale = places.len() as i64 - exponent.parse::<i32>().ok()? as i64;
    let digits = digits.checked_mul(i256::from_i128(10).checked_pow(u32::try_from((-scale).max(0)).ok()?)?)?;
    let is_held = digits.to_i128()?.unsigned_abs() < 10u128.pow(MOST_DIGITS) && scale <= MOST_DIGITS.into();
    is_held.then_some((digits, scale.max(0) as u32))
}

/// Returns the digits and the scale of a CSV's field that is a number, or `None` if it has too many digits.
pub fn decimal_of_field(text: &str, parsed: &Parsed) -> Option<(i256, u32)> {
    let Some((numeral, places)) = parsed.number() else { return parse_decimal(text) };
    match numeral.digits() {
        Some(digits) if numeral.exponent.is_empty() && places <= MOST_DIGITS as usize => {
            Some((digits.into(), places as u32))
        }
        _ => parse_decimal(&numeral.plainly(places)),
    }
}

/// Returns the digits and the scale of a cell, or `None` if it is missing. Text is read as it is written, and a float
/// gives its shortest decimal in the type `dtype`.
pub fn decimal_of(cell: Cell, dtype: DType) -> Result<Option<(i256, u32)>> {
    let is_number = || !matches!(cell.spelling(), Some(Spelling::Words | Spelling::Unsettled));
    let found = match (cell, cell.resolved()) {
        (_, Cell::Null) => return Ok(None),
        (_, Cell::Float(float)) if !float.is_finite() => return Err(Error::Value(message!("{float} has no decimal"))),
        (Cell::Text(text), _) if is_number() => parse_decimal(text),
        (Cell::Spelled(text, style), _) if is_number() => decimal_of_field(text, &Parsed::of(text, style)),
        (Cell::Float(float), _) if dtype == DType::Float64 => parse_decimal(&format!("{float:e}")),
        (Cell::Float(float), _) => {
            let Decimal { digits, scale } = Decimal::shortest(float, dtype);
            parse_decimal(&format!("{digits}e-{scale}"))
        }
        (_, Cell::Decimal(digits, scale)) => Some((digits, scale)),
        (_, Cell::Int(int) | Cell::Measure(int, _)) => Some((int.into(), 0)),
        (_, Cell::Large(int)) => Some((i256::from_i128(int.into()), 0)),
        (_, Cell::Bool(value)) => Some((i64::from(value).into(), 0)),
        _ => return Err(Error::Value(Remedy::CorrectCell.after(format!("{cell} is not a number")))),
    };
    found.map(Some).ok_or_else(too_many_digits)
}

/// Returns the decimal that a plain float stands for beside other decimals, if it is short enough for a person to have
/// written it.
pub fn short_decimal(float: f64) -> Option<(i256, u32)> {
    let is_short = |digits: i256| digits.as_i128().unsigned_abs() < 10u128.pow(SHORT_DIGITS);
    parse_decimal(&format!("{float:e}")).filter(|&(digits, scale)| is_short(digits) && scale <= SHORT_PLACES)
}

pub fn too_many_digits() -> Error {
    Error::Value(Remedy::DropDigits.after(format!("a decimal would have more than {MOST_DIGITS} digits")))
}
