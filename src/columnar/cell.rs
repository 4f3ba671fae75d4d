//! A single cell, whatever it came from. Only what is rare or small is read a cell at a time.

use super::calendar::Date;
use super::notation::Style;
use super::spelling::{Parsed, Spelling, has_leading_zero, truth};
use crate::exact::{self, EXACT_INTS, Real};
use crate::host::Scalar;
use crate::shape::{DType, Unit};
use arrow_array::types::{Decimal256Type, DecimalType};
use arrow_buffer::i256;
use fearless_simd::{Level, dispatch};
use num_bigint::BigInt;
use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

/// A list, a record, or another value that can only be a key.
#[derive(Clone, Debug)]
pub struct Foreign {
    /// A text that is the same for equal values, and for no others.
    pub identity: String,
    pub shown: String,
    /// The value itself. It is `None` if the value could not be kept, and so cannot be a key either.
    pub value: Option<Arc<dyn ForeignValue>>,
}

/// The value of a [`Foreign`], in the terms of wherever it came from.
pub trait ForeignValue: Any + fmt::Debug + Send + Sync {
    /// Returns whether the value's identity is its JSON.
    fn is_json(&self) -> bool {
        false
    }

    fn is_record(&self, identity: &str) -> bool;

    /// Calls `take` with the name and the cell of each member of a record, or only of the member that `only` names.
    /// With `as_written`, a number that was text is given as that text.
    fn members(&self, identity: &str, only: Option<&str>, as_written: bool, take: &mut dyn FnMut(&str, Cell));
}

impl Foreign {
    pub fn is_json(&self) -> bool {
        self.value.as_ref().is_some_and(|value| value.is_json())
    }

    /// Returns the value, if it is a record.
    pub fn record(&self) -> Option<&dyn ForeignValue> {
        self.value.as_deref().filter(|value| value.is_record(&self.identity))
    }

    pub fn opaque(shown: String) -> Self {
        Self { identity: shown.clone(), shown, value: None }
    }
}

/// A cell as it came.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// An int above `i64::MAX`.
    Large(u64),
    Float(f64),
    Complex(f64, f64),
    /// A filesize or a duration.
    Measure(i64, Unit),
    Date(Date),
    /// The digits of a decimal, and how many of them come after the point.
    Decimal(i256, u32),
    Text(&'a str),
    /// A field of a CSV, which has no type but what it spells.
    Spelled(&'a str, Style),
    Binary(&'a [u8]),
    Foreign(&'a Foreign),
}

impl<'a> Cell<'a> {
    pub fn of_int(value: i64, unit: Option<Unit>) -> Self {
        static TOO_FAR: LazyLock<Foreign> = LazyLock::new(|| Foreign::opaque("a date beyond the year 262,000".into()));
        match unit {
            None => Self::Int(value),
            Some(Unit::Date(dates)) => Date::of_ticks(value, dates).map_or(Self::Foreign(&TOO_FAR), Self::Date),
            Some(unit) => Self::Measure(value, unit),
        }
    }

    pub fn of_unsigned(value: u64) -> Self {
        value.try_into().map_or(Self::Large(value), Self::Int)
    }

    /// Returns the cell, or `None` if it is null.
    pub fn present(self) -> Option<Self> {
        (!matches!(self, Self::Null)).then_some(self)
    }

    /// Returns the cell's date, if it is one. Text that spells a date does not count.
    pub fn date(self) -> Option<Date> {
        if let Self::Date(date) = self { Some(date) } else { None }
    }

    /// Returns whether the cell is the number 0.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Int(0) | Self::Float(0.0))
            || matches!(self, Self::Decimal(digits, _) if digits == i256::ZERO)
    }

    /// Returns what the cell spells, or `None` if it is not text.
    pub fn spelling(self) -> Option<Spelling> {
        match self {
            Self::Text(text) => Some(match Spelling::of(text) {
                // Only a CSV has no other way than text to hold an int above `i64::MAX`.
                Spelling::Large(int) if let Some(float) = exact_float(int) => Spelling::Float(float),
                spelling => spelling,
            }),
            Self::Spelled(text, style) => Some(Parsed::of(text, style).spelling),
            _ => None,
        }
    }

    /// Returns the cell, with text replaced by the number, bool or null that it spells.
    pub fn resolved(self) -> Self {
        self.resolved_as(self.spelling())
    }

    /// Does what [`Self::resolved`] does, for a caller that has the cell's spelling already.
    pub(super) fn resolved_as(self, spelling: Option<Spelling>) -> Self {
        match (spelling, self) {
            (Some(Spelling::Missing), _) => Self::Null,
            (Some(Spelling::Int(value)), _) => Self::Int(value),
            (Some(Spelling::Large(value)), _) => Self::Large(value),
            (Some(Spelling::Float(value) | Spelling::FloatWord(value)), _) => Self::Float(value),
            (Some(Spelling::Words), Self::Spelled(text, style)) if style != Style::TEXT => {
                truth(text).map_or(self, Self::Bool)
            }
            _ => self,
        }
    }

    /// Turns a CSV's empty field into the null that other formats have in its place.
    pub fn without_empty_field(self) -> Self {
        if let Self::Spelled("", _) = self { Self::Null } else { self }
    }

    /// Turns a field of a CSV into a value of its own. That is a number if the field would survive as one, and
    /// otherwise text, as `007` and `5%` are.
    pub fn unspelled(self) -> Self {
        let Self::Spelled(text, style) = self else { return self };
        match Parsed::of(text, style).spelling {
            _ if has_leading_zero(text.as_bytes()) || self.is_formatted() => Self::Text(text),
            Spelling::Int(value) if !text.starts_with('+') && text != "-0" => Self::Int(value),
            Spelling::Float(value) if value.is_finite() && (value != 0.0 || !has_nonzero_mantissa(text)) => {
                Self::Float(value)
            }
            _ => Self::Text(text),
        }
    }

    /// Returns whether the cell is a field whose number has a symbol, a thousands separator or an unusual sign.
    pub fn is_formatted(self) -> bool {
        let Self::Spelled(text, style) = self else { return false };
        Parsed::of(text, style).number().is_some_and(|(numeral, places)| !numeral.is_plain(text.trim(), places))
    }

    /// Returns the cell written out in full, or `None` if it is missing or has no such form.
    pub fn text(self) -> Option<Cow<'a, str>> {
        Some(match self {
            Self::Text(text) | Self::Spelled(text, _) => text.into(),
            Self::Foreign(foreign) if foreign.is_json() => foreign.identity.as_str().into(),
            Self::Null | Self::Binary(_) | Self::Foreign(_) => return None,
            other => other.to_string().into(),
        })
    }
}

/// Returns whether a number has a digit other than 0 before any exponent.
fn has_nonzero_mantissa(text: &str) -> bool {
    text.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e')).any(|byte| matches!(byte, b'1'..=b'9'))
}

/// Converts an int of 64 bits to a `float64`, or returns `None` if that would round it.
pub fn exact_float(int: impl Into<i128>) -> Option<f64> {
    let int = int.into();
    Some(int as f64).filter(|&float| int.unsigned_abs() <= EXACT_INTS || float as i128 == int)
}

pub fn big(digits: i256) -> BigInt {
    BigInt::from_signed_bytes_le(&digits.to_le_bytes())
}

/// `float64` holds the powers of ten up to this one.
const EXACT_POWER: u32 = 22;

/// Returns the [`nearest_float`] of each decimal. If the digits and the power of ten are all exact as floats, one
/// vectorized division does it.
pub fn nearest_floats(digits: &[i64], scale: u32) -> Vec<f64> {
    let magnitudes = dispatch!(Level::new(), _ => digits.iter().fold(0, |any, digits| any | digits.unsigned_abs()));
    if u128::from(magnitudes) > EXACT_INTS || scale > EXACT_POWER {
        return digits.iter().map(|&digits| nearest_float(digits.into(), scale)).collect();
    }
    let (power, mut floats) = (10u128.pow(scale) as f64, vec![0.0; digits.len()]);
    dispatch!(Level::new(), _ => {
        floats.iter_mut().zip(digits).for_each(|(float, &digits)| *float = digits as f64 / power)
    });
    floats
}

/// Returns the `float64` that is nearest to a decimal.
pub fn nearest_float(digits: i256, scale: u32) -> f64 {
    let (Some(digits), Some(power)) = (digits.to_i128(), 10u128.checked_pow(scale)) else {
        return Real::whole(big(digits)).divided_by_power_of_ten(scale).to_f64();
    };
    exact::signed(exact::nearest_quotient(digits.unsigned_abs(), power, 0, DType::Float64), digits < 0)
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Large(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(re, im) => Scalar::Complex(re, im).fmt(f),
            Self::Measure(value, Unit::Filesize) => write!(f, "{value}b"),
            Self::Measure(value, _) => write!(f, "{value}ns"),
            Self::Date(date) => date.fmt(f),
            Self::Decimal(digits, scale) => f.write_str(&Decimal256Type::format_decimal(digits, u8::MAX, scale as i8)),
            Self::Text(text) => write!(f, "\"{text:.80}\""),
            Self::Spelled(..) => self.unspelled().fmt(f),
            Self::Binary(bytes) => write!(f, "a binary value of {} bytes", bytes.len()),
            Self::Foreign(value) => write!(f, "{:.80}", value.shown),
        }
    }
}
