//! Rounds numbers that fit 128 bits. Big integers would take a hundred times as long, which matters for each row or
//! group.

use super::real::Real;
use crate::shape::{DType, FloatFormat};
use half::{bf16, f16};

/// Every whole number up to this is a `float64`.
pub const EXACT_INTS: u128 = 1 << f64::MANTISSA_DIGITS;
/// The largest divisor that still leaves a quotient with two bits beyond the last bit of a `float64`.
const LARGEST_QUICK_DIVISOR: u128 = 1 << 71;

/// Rounds `magnitude × 2^exponent` to nearest with ties to even, and returns the float's bits. The magnitude must not
/// be zero.
pub(super) fn round(magnitude: u128, exponent: i64, format: FloatFormat) -> u64 {
    let (least, bits) = (i64::from(format.least_exponent()), i64::from(u128::BITS - magnitude.leading_zeros()));
    let last_bit = (exponent + bits - i64::from(format.precision())).max(least);
    let mantissa = match last_bit - exponent {
        dropped @ ..=0 => magnitude << -dropped,
        dropped if dropped > bits => 0,
        dropped => {
            let (with_half, is_above_half) =
                (magnitude >> (dropped - 1), magnitude.trailing_zeros() < dropped as u32 - 1);
            let truncated = with_half >> 1;
            truncated + u128::from(with_half % 2 == 1 && (is_above_half || truncated % 2 == 1))
        }
    };
    // The hidden bit, and a carry out of the mantissa, each add 1 to the exponent field.
    let field = (last_bit - least).min(format.special().into()) as u64;
    ((field << format.fraction_bits) + mantissa as u64).min(format.first_special())
}

/// Returns the value of a float type that is nearest to `magnitude × 2^exponent`.
pub fn nearest(magnitude: u128, exponent: i32, dtype: DType) -> f64 {
    let format = dtype.float_format().expect("it is a float type");
    let bits = if magnitude == 0 { 0 } else { round(magnitude, exponent.into(), format) };
    match dtype {
        DType::Float64 => f64::from_bits(bits),
        DType::Float32 => f32::from_bits(bits as u32).into(),
        DType::Float16 => f16::from_bits(bits as u16).into(),
        DType::Bfloat16 => bf16::from_bits(bits as u16).into(),
        _ => Real::from_bits(bits, dtype).to_f64(),
    }
}

/// Returns the value of a float type that is nearest to `dividend / divisor × 2^exponent`. The divisor must not be
/// zero.
#[inline]
pub fn nearest_quotient(dividend: u128, divisor: u128, exponent: i32, dtype: DType) -> f64 {
    if dividend.max(divisor) <= EXACT_INTS && exponent == 0 && dtype == DType::Float64 {
        // Both numbers are exact, so the division is the only rounding.
        return dividend as i64 as f64 / divisor as i64 as f64;
    }
    if dividend == 0 || divisor > LARGEST_QUICK_DIVISOR {
        let quotient = Real::scaled(dividend.into(), exponent.into()).over(&Real::whole(divisor));
        return quotient.rounded_to(dtype).expect("it is a float type").to_f64();
    }
    let shift = dividend.leading_zeros();
    let quotient = (dividend << shift) / divisor;
    let is_inexact = quotient * divisor != dividend << shift;
    nearest(quotient | u128::from(is_inexact), exponent - shift as i32, dtype)
}

/// Gives a magnitude a sign. A NaN is left without one.
#[inline]
pub fn signed(magnitude: f64, is_negative: bool) -> f64 {
    if is_negative && !magnitude.is_nan() { -magnitude } else { magnitude }
}

/// Returns the value of a float type that is nearest to a `float64`. Every NaN becomes the same NaN.
#[cfg(feature = "files")]
#[inline(always)]
pub fn narrowed(value: f64, dtype: DType) -> f64 {
    match dtype {
        _ if value.is_nan() => f64::NAN,
        DType::Float64 => value,
        DType::Float32 => f64::from(value as f32),
        _ => {
            // An infinity decodes as 2^1024, which no type reaches.
            let (mantissa, exponent, sign) = num_traits::Float::integer_decode(value);
            signed(nearest(mantissa.into(), exponent.into(), dtype), sign < 0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn floats() -> impl Strategy<Value = DType> {
        prop::sample::select(DType::ALL)
            .prop_filter("it is a real float", |dtype| !dtype.is_integer() && !dtype.is_complex())
    }

    proptest! {
        #[test]
        fn a_quotient_is_that_of_big_integers(
            (dividend, divisor) in any::<(u128, u128)>(),
            shifts in [0..128u32, 0..128u32],
            exponent in prop_oneof![Just(0), -1300..1100],
            dtype in floats(),
        ) {
            let (dividend, divisor) = (dividend >> shifts[0], (divisor >> shifts[1]).max(1));
            let exact = Real::scaled(dividend.into(), exponent.into()).over(&Real::whole(divisor));
            let found = nearest_quotient(dividend, divisor, exponent, dtype);
            prop_assert_eq!(Real::from_f64(found).to_bits(dtype), exact.to_bits(dtype));
        }
    }
}
