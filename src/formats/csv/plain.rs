//! Reads the numbers that are written in the plainest way, as nearly all are. Each function returns just what the
//! general rules would, or `None` for a field that needs those rules.

use super::records::Field;
use crate::columnar::{AMOUNT_PLACES, POWERS_OF_TEN, has_leading_zero};
use crate::exact::EXACT_INTS;
use std::ops::Range;

/// A number with this many digits never overflows an `int64`.
const INT_DIGITS: usize = 18;
/// `float64` holds every whole number with this many digits.
const FLOAT_DIGITS: usize = 15;
pub const CENTS_IN_ONE: i64 = 10i64.pow(AMOUNT_PLACES as u32);
const ONES: u64 = u64::MAX / 0xff;

/// Parses up to eight digits. They are taken as one word (SWAR), since the end of a loop over them would often be
/// mispredicted.
#[inline(always)]
fn eight_digits(text: &[u8], place: Range<usize>) -> Option<u64> {
    let word = match text[..place.end].last_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => text[..place.end].iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    // The first digit is the lowest byte, and the bytes before it become zeros.
    let digits = (word ^ (ONES * u64::from(b'0'))) & u64::MAX.unbounded_shl(8 * (8 - place.len() as u32));
    let any_is_above_nine = (digits | digits.wrapping_add(ONES * (0x7f - 9))) & (ONES << 7) != 0;
    let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (!any_is_above_nine).then_some(fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff)
}

/// Parses up to [`INT_DIGITS`] digits.
#[inline(always)]
fn digits(text: &[u8], mut place: Range<usize>) -> Option<i64> {
    let (mut value, mut weight) = (0, 1);
    while place.len() > 8 {
        value += weight * eight_digits(text, place.end - 8..place.end)?;
        (weight, place.end) = (weight * 100_000_000, place.end - 8);
    }
    Some((value + weight * eight_digits(text, place)?) as i64)
}

/// Parses from one to `most` digits that have no leading zero.
#[inline(always)]
fn whole(text: &[u8], place: Range<usize>, most: usize) -> Option<i64> {
    let is_usual = (1..=most).contains(&place.len()) && !((text[place.start] == b'0') & (place.len() > 1));
    if is_usual { digits(text, place) } else { None }
}

/// Returns the sign of a field, and the range of the rest. Signs come in any order, so a branch on the sign would often
/// be mispredicted.
#[inline(always)]
fn sign_and_rest(text: &[u8], field: Field) -> (i64, Range<usize>) {
    let first = text.get(field.start as usize).copied().unwrap_or_default();
    let is_negative = (first == b'-') & (field.end > field.start);
    let sign_len = std::hint::select_unpredictable(is_negative, 1, 0);
    (1 - 2 * sign_len as i64, field.start as usize + sign_len..field.end as usize)
}

#[inline(always)]
pub fn int(text: &[u8], field: Field) -> Option<i64> {
    let (sign, rest) = sign_and_rest(text, field);
    whole(text, rest, INT_DIGITS).filter(|&int| (int > 0) | (sign > 0)).map(|int| sign * int)
}

/// Parses an amount as cents. Its whole part may have up to [`FLOAT_DIGITS`] digits: a longer one may have no exact
/// `float64`, which matters if its column turns out to have floats.
#[inline(always)]
pub fn cents(text: &[u8], field: Field, decimal_mark: u8) -> Option<i64> {
    let (sign, rest) = sign_and_rest(text, field);
    let (end, cents) = match text[rest.clone()] {
        [.., mark, tenths @ b'0'..=b'9', hundredths @ b'0'..=b'9'] if mark == decimal_mark => {
            (rest.end - AMOUNT_PLACES - 1, 10 * (tenths - b'0') + (hundredths - b'0'))
        }
        _ => (rest.end, 0),
    };
    Some(sign * (whole(text, rest.start..end, FLOAT_DIGITS)? * CENTS_IN_ONE + i64::from(cents)))
}

/// Parses a float of few digits, with some on each side of its mark. The digits and a power of ten are both exact, so
/// their quotient is rounded only once. This is Clinger's fast path.
#[inline(always)]
fn short_float(text: &[u8], field: Field, decimal_mark: u8) -> Option<f64> {
    if (field.end - field.start) as usize > FLOAT_DIGITS + 1 {
        return None;
    }
    let (sign, rest) = sign_and_rest(text, field);
    let mark = rest.start + text[rest.clone()].iter().position(|&byte| byte == decimal_mark)?;
    let power = POWERS_OF_TEN[Some(rest.end - mark - 1).filter(|&places| places > 0)?];
    let all = whole(text, rest.start..mark, FLOAT_DIGITS)? * power as i64 + digits(text, mark + 1..rest.end)?;
    Some(all as f64 / power * sign as f64)
}

#[inline(always)]
pub fn float(text: &[u8], field: Field, decimal_mark: u8) -> Option<f64> {
    if let Some(short) = short_float(text, field, decimal_mark) {
        return Some(short);
    }
    let field = &text[field.start as usize..field.end as usize];
    let value: f64 = if decimal_mark == b'.' {
        fast_float2::parse(field).ok()?
    } else {
        let mut with_point = [0; 32];
        let is_plain = !field.ends_with(b",") && field.iter().all(|byte| matches!(byte, b'0'..=b'9' | b',' | b'-'));
        let with_point = with_point.get_mut(..field.len()).filter(|_| is_plain)?;
        with_point.iter_mut().zip(field).for_each(|(copy, &byte)| *copy = if byte == b',' { b'.' } else { byte });
        fast_float2::parse(with_point).ok()?
    };
    // A long int may have been rounded, and `-0` is the int 0.
    let (bits, exact_below) = (value.to_bits(), (EXACT_INTS as f64).to_bits());
    ((bits << 1 < exact_below << 1) & (bits != (-0f64).to_bits()) & !has_leading_zero(field)).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columnar::{Parsed, Spelling, Style};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn what_they_read_is_what_the_general_rules_give(
            before in "[-5;é]{0,9}",
            written in "-?[0-9]{0,20}|-?[0-9]{0,16}[.,][0-9]{2}|-?[0-9]{0,9}[.,][0-9]{0,12}(e-?[0-9])?|[-0.,9/:é]{0,6}",
            (mark, style) in prop::sample::select(&[(b'.', Style::POINT), (b',', Style::COMMA)]),
        ) {
            let text = format!("{before}{written}");
            let (field, text) = (Field { start: before.len() as u32, end: text.len() as u32 }, text.as_bytes());
            let parsed = Parsed::of(&written, style);
            let as_int = if let Spelling::Int(int) = parsed.spelling { Some(int) } else { None };
            let as_float =
                if let Spelling::Float(float) = parsed.spelling { Some(float) } else { as_int.map(|int| int as f64) };
            let as_cents = parsed.cents().or(as_int.and_then(|int| int.checked_mul(CENTS_IN_ONE)));
            prop_assert!(int(text, field).is_none_or(|own| Some(own) == as_int));
            prop_assert!(cents(text, field, mark).is_none_or(|own| Some(own) == as_cents));
            prop_assert!(float(text, field, mark).is_none_or(|own| Some(own.to_bits()) == as_float.map(f64::to_bits)));
            let is_usual = as_int.is_some_and(|int| int.to_string() == written && int.unsigned_abs() < 10u64.pow(18));
            prop_assert_eq!(int(text, field).is_some(), is_usual);
        }
    }
}
