//! Decides which cells are the same key.

use crate::columnar::cell::Cell;
use crate::columnar::chunk::{Chunk, Meaning};
use crate::columnar::spelling::Spelling;
use crate::shape::Unit;
use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::i256;
use std::borrow::Cow;

/// Arrow's view of a string holds up to this many bytes itself, after their count.
const INLINE_BYTES: usize = 12;

/// The type of a key. Keys of different classes are never the same. Those of the classes up to `Foreign` can be too
/// long for a word.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Class {
    Text,
    /// A CSV's field as it is written. Looking it up gives the number of the key that the field stands for.
    Spelled,
    Binary,
    Decimal,
    Foreign,
    Null,
    Bool,
    Int,
    Large,
    Float,
    Filesize,
    Duration,
    Date,
}

/// A value that is equal for cells that are the same key, and for no others.
#[derive(PartialEq, Hash)]
pub enum Identity<'a> {
    /// An identity that fits a word. It is laid out as Arrow's view of a string is, with the class in the second byte,
    /// which a short length leaves free.
    Short(u128),
    Long(Class, Cow<'a, [u8]>),
}

impl<'a> Identity<'a> {
    fn short(class: Class, view: u128) -> Self {
        Self::Short(view | (class as u128) << u8::BITS)
    }

    fn of_word(class: Class, word: u64) -> Self {
        Self::short(class, u128::from(word) << u64::BITS)
    }

    #[inline(always)]
    fn of_time((seconds, nanoseconds): (i64, u32)) -> Self {
        Self::short(Class::Date, u128::from(seconds as u64) << u64::BITS | u128::from(nanoseconds) << u32::BITS)
    }

    #[inline(always)]
    fn of_bytes(class: Class, bytes: &'a [u8]) -> Self {
        if bytes.len() <= INLINE_BYTES {
            Self::short(class, inline_view(bytes))
        } else {
            Self::Long(class, bytes.into())
        }
    }

    /// Returns the identity of a cell, which it shares with the cells of its type and value. All NaN are one key, and
    /// so are both zeros.
    pub fn of(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Null => Self::of_word(Class::Null, 0),
            Cell::Bool(value) => Self::of_word(Class::Bool, value.into()),
            Cell::Int(value) => Self::of_word(Class::Int, value as u64),
            Cell::Large(value) => Self::of_word(Class::Large, value),
            Cell::Float(value) => Self::of_word(Class::Float, float_bits(value)),
            Cell::Complex(re, im) => {
                Self::Long(Class::Foreign, [re, im].map(|part| float_bits(part).to_le_bytes()).concat().into())
            }
            Cell::Measure(value, Unit::Filesize) => Self::of_word(Class::Filesize, value as u64),
            Cell::Measure(value, _) => Self::of_word(Class::Duration, value as u64),
            Cell::Date(date) => Self::of_time((date.seconds, date.nanoseconds)),
            Cell::Decimal(digits, scale) => Self::of_decimal(digits, scale),
            Cell::Text(text) => Self::of_bytes(Class::Text, text.as_bytes()),
            Cell::Spelled(text, _) => Self::of(plainly_spelled(text).unwrap_or(Cell::Text(text))),
            Cell::Binary(bytes) => Self::of_bytes(Class::Binary, bytes),
            Cell::Foreign(foreign) => Self::of_bytes(Class::Foreign, foreign.identity.as_bytes()),
        }
    }

    /// Returns the identity of a cell, without reading what a field of a CSV spells.
    pub fn as_written(cell: Cell<'a>) -> Self {
        if let Cell::Spelled(text, _) = cell { Self::of_bytes(Class::Spelled, text.as_bytes()) } else { Self::of(cell) }
    }

    fn of_decimal(mut digits: i256, mut scale: u32) -> Self {
        let ten = i256::from_i128(10);
        while scale > 0 && digits % ten == i256::ZERO {
            (digits, scale) = (digits / ten, scale - 1);
        }
        if let Some(whole) = digits.to_i128().filter(|_| scale == 0).and_then(|digits| u64::try_from(digits).ok()) {
            return Self::of(Cell::of_unsigned(whole));
        }
        match digits.to_i128().and_then(|digits| i64::try_from(digits).ok()) {
            Some(int) if scale == 0 => Self::of_word(Class::Int, int as u64),
            Some(digits) => {
                Self::short(Class::Decimal, u128::from(digits as u64) << u64::BITS | u128::from(scale) << u32::BITS)
            }
            None => Self::Long(Class::Decimal, [&digits.to_le_bytes()[..], &scale.to_le_bytes()].concat().into()),
        }
    }
}

pub fn float_bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits()
}

/// Returns the number that a field spells, if the field is written exactly as that number is printed. Each number has
/// one such spelling, so these fields can be the same keys as typed numbers, and different spellings still never merge.
pub fn plainly_spelled(text: &str) -> Option<Cell<'static>> {
    let number = match Spelling::of(text) {
        Spelling::Int(value) => Cell::Int(value),
        Spelling::Large(value) => Cell::Large(value),
        Spelling::Float(value) if value != 0.0 || value.is_sign_positive() => Cell::Float(value),
        _ => return None,
    };
    (number.to_string() == text).then_some(number)
}

/// Calls `each` with what [`Identity::as_written`] gives for each cell. The usual types of array each have a loop of
/// their own.
#[inline(always)]
pub fn for_each_as_written(chunk: &Chunk, mut each: impl FnMut(Identity)) {
    let array = &*chunk.array;
    let class = if let Meaning::Spelled(_) = chunk.meaning { Class::Spelled } else { Class::Text };
    if let Some(ints) = chunk.plain_ints() {
        for &int in ints {
            each(Identity::of_word(Class::Int, int as u64));
        }
    } else if let Some((ticks, dates)) = chunk.as_dates() {
        for ticks in ticks {
            each(ticks.map_or(Identity::of_word(Class::Null, 0), |ticks| Identity::of_time(dates.tick.split(ticks))));
        }
    } else if let Some(texts) = array.as_string_opt::<i32>() {
        for text in texts {
            each(text.map_or(Identity::of_word(Class::Null, 0), |text| Identity::of_bytes(class, text.as_bytes())));
        }
    } else if let Some(texts) = array.as_string_view_opt() {
        for (row, &view) in texts.views().iter().enumerate() {
            each(match view as u32 as usize {
                _ if texts.is_null(row) => Identity::of_word(Class::Null, 0),
                ..=INLINE_BYTES => Identity::short(class, view),
                _ => Identity::Long(class, texts.value(row).as_bytes().into()),
            });
        }
    } else {
        chunk.iter().map(Identity::as_written).for_each(each);
    }
}

/// Returns Arrow's view of a string of up to [`INLINE_BYTES`] bytes.
#[inline(always)]
fn inline_view(bytes: &[u8]) -> u128 {
    // Two loads that overlap cover any length without a loop, or a store that a wider load must wait for.
    let packed = match (bytes.first_chunk(), bytes.last_chunk(), bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&head), Some(&tail), ..) => {
            u128::from(u64::from_le_bytes(head)) | u128::from(u64::from_le_bytes(tail)) << (8 * (bytes.len() - 8))
        }
        (.., Some(&head), Some(&tail)) => {
            u128::from(u32::from_le_bytes(head)) | u128::from(u32::from_le_bytes(tail)) << (8 * (bytes.len() - 4))
        }
        _ => bytes.iter().rev().fold(0, |packed, &byte| packed << 8 | u128::from(byte)),
    };
    packed << u32::BITS | bytes.len() as u128
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_decimal_is_the_same_key_as_its_int_of_either_type() {
        for (int, digits) in [(Cell::Int(-5), -5), (Cell::Int(5), 5), (Cell::Large(1 << 63), 1 << 63)] {
            assert!(Identity::of(Cell::Decimal(i256::from_i128(100 * digits), 2)) == Identity::of(int), "{int}");
        }
    }
}
