//! Converts between exact numbers and the bits of elements.

use super::real::Real;
use super::words;
use crate::shape::{DType, FloatFormat, Kind};
use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};

/// Returns `magnitude × 2^power`, truncated toward zero.
fn shifted(magnitude: &BigUint, power: i64) -> BigUint {
    if power >= 0 { magnitude << power } else { magnitude >> -power }
}

/// Rounds a positive number to a float format, and returns the float's bits. The number's leading 128 bits decide the
/// result, once the last of them is made a sticky bit that says whether any set bits follow.
fn round(magnitude: &BigUint, exponent: i64, format: FloatFormat) -> u64 {
    let dropped = magnitude.bits().saturating_sub(u128::BITS.into());
    let leading = (magnitude >> dropped).to_u128().expect("they were counted");
    words::round(leading | u128::from(magnitude.trailing_zeros() < Some(dropped)), exponent + dropped as i64, format)
}

impl Real {
    /// Decodes the bits of a real type, or of one part of a complex type.
    pub fn from_bits(bits: u64, dtype: DType) -> Self {
        let Some(format) = dtype.float_format() else {
            let spare = 64 - 8 * dtype.bytes();
            return if dtype.kind() == Kind::Signed {
                Self::whole((bits << spare) as i64 >> spare)
            } else {
                Self::whole(bits << spare >> spare)
            };
        };
        let (negative, unsigned) = (bits & format.sign() != 0, bits & (format.sign() - 1));
        if unsigned >= format.first_special() {
            let is_infinite = format.has_infinity && unsigned == format.first_special();
            return if is_infinite { Self::Infinite { negative } } else { Self::Nan };
        }
        // Subnormals share the scale of the lowest normal numbers. The exponent field's last 1 stays, as the hidden
        // bit.
        let scale = (unsigned >> format.fraction_bits).saturating_sub(1);
        let magnitude = (unsigned - (scale << format.fraction_bits)).into();
        Self::Finite { negative, magnitude, exponent: scale as i64 + i64::from(format.least_exponent()) }
    }

    /// Encodes the number, as the reverse of [`Self::from_bits`]. A float type rounds it. An int type truncates it
    /// toward zero, and gives `None` if it is out of range.
    pub fn to_bits(&self, dtype: DType) -> Option<u64> {
        let Some(format) = dtype.float_format() else { return self.to_int_bits(dtype) };
        let unsigned = match self {
            Self::Nan => format.quiet_nan(),
            Self::Infinite { .. } => format.first_special(),
            Self::Finite { magnitude, .. } if magnitude.is_zero() => 0,
            Self::Finite { magnitude, exponent, .. } => round(magnitude, *exponent, format),
        };
        Some(unsigned | if self.is_negative() && unsigned != format.quiet_nan() { format.sign() } else { 0 })
    }

    pub fn from_f64(value: f64) -> Self {
        Self::from_bits(value.to_bits(), DType::Float64)
    }

    /// Returns the nearest `float64`.
    pub fn to_f64(&self) -> f64 {
        f64::from_bits(self.to_bits(DType::Float64).expect("any number has a nearest float"))
    }

    fn to_int_bits(&self, dtype: DType) -> Option<u64> {
        let Self::Finite { negative, magnitude, exponent } = self else { return None };
        // Any higher power is out of range too, unless the number is zero.
        let whole = shifted(magnitude, (*exponent).min(64)).to_i128()?;
        let value = if *negative { -whole } else { whole };
        let bits = if dtype == DType::Bool { 1 } else { 8 * dtype.bytes() };
        let lowest = if dtype.kind() == Kind::Signed { -1 << (bits - 1) } else { 0 };
        (lowest..lowest + (1 << bits)).contains(&value).then_some(value as u64 & u64::MAX >> (64 - bits))
    }

    /// Returns the number as [`Self::to_bits`] converts it to a type, or `None` if it is out of range.
    pub fn rounded_to(&self, dtype: DType) -> Option<Self> {
        Some(Self::from_bits(self.to_bits(dtype)?, dtype))
    }

    /// Returns whether a type holds the number without rounding.
    pub fn is_exact_in(&self, dtype: DType) -> bool {
        self.rounded_to(dtype).is_some_and(|held| held == *self || held.order(self).is_some_and(|order| order.is_eq()))
    }
}

/// Returns the little-endian bytes of an element, given its real part and any imaginary part. Returns `None` if a part
/// is out of range.
pub fn encode(parts: &[Real], dtype: DType) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(dtype.bytes());
    for part in parts {
        bytes.extend(&part.to_bits(dtype.part())?.to_le_bytes()[..dtype.part().bytes()]);
    }
    bytes.resize(dtype.bytes(), 0);
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn roots_quotients_and_casts_are_the_processors(bits: u64, divisor in 1..u32::MAX) {
            let (value, real) = (f64::from_bits(bits), Real::from_bits(bits, DType::Float64));
            prop_assume!(!value.is_nan());
            let quotient = real.divided_by(divisor.into());
            prop_assert_eq!(quotient.to_bits(DType::Float64), Some((value / f64::from(divisor)).to_bits()));
            prop_assert_eq!(real.to_bits(DType::Float32), Some((value as f32).to_bits().into()));
            let root = Real::from_bits(value.abs().to_bits(), DType::Float64).sqrt();
            prop_assert_eq!(root.to_bits(DType::Float64), Some(value.abs().sqrt().to_bits()));
        }
    }

    #[test]
    fn an_int_is_cut_toward_zero_and_must_be_in_range() {
        assert_eq!(Real::whole(-257).divided_by(2).to_bits(DType::Int8), Some(0x80));
        assert_eq!(Real::whole(-129).to_bits(DType::Int8), None);
        assert_eq!(Real::whole(u64::MAX).to_bits(DType::Uint64), Some(u64::MAX));
        assert_eq!(Real::scaled(1.into(), 1 << 20).to_bits(DType::Uint64), None);
    }
}
