//! The decimals that text and floats stand for.

use crate::error::Error;
use crate::remedy::Remedy;
use arrow_buffer::i256;

/// Any decimal of so many digits survives as a `float64`.
const SHORT_DIGITS: u32 = 15;
/// A float with more places than this is more likely the result of a division than a rate that someone wrote.
const SHORT_PLACES: u32 = 9;
/// The most digits of a decimal that an operation makes.
pub const MOST_DIGITS: u32 = 38;

/// The digits and the scale of a number as it is written, with either decimal mark, unless it has too many.
pub fn parse_decimal(number: &str) -> Option<(i256, u32)> {
    let (mantissa, exponent) = number.trim().split_once(['e', 'E']).unwrap_or((number.trim(), "0"));
    let (whole, places) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let digits = [whole, places].concat().parse::<i256>().ok()?;
    let scale = places.len() as i64 - exponent.parse::<i32>().ok()? as i64;
    let digits = digits.checked_mul(i256::from_i128(10).checked_pow(u32::try_from((-scale).max(0)).ok()?)?)?;
    let is_held = digits.to_i128()?.unsigned_abs() < 10u128.pow(MOST_DIGITS) && scale <= MOST_DIGITS.into();
    is_held.then_some((digits, scale.max(0) as u32))
}

/// The decimal that a plain float is beside other decimals, if it is as short as one that someone has written.
pub fn short_decimal(float: f64) -> Option<(i256, u32)> {
    let is_short = |digits: i256| digits.as_i128().unsigned_abs() < 10u128.pow(SHORT_DIGITS);
    parse_decimal(&format!("{float:e}")).filter(|&(digits, scale)| is_short(digits) && scale <= SHORT_PLACES)
}

pub fn too_many_digits() -> Error {
    Error::Value(Remedy::DropDigits.after(format!("a decimal would have more than {MOST_DIGITS} digits")))
}
