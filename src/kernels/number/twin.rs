//! The host's twins of `exp` and `ln`, and of the parts of [`real`](super::real) and [`fraction`](super::fraction) that
//! they need, for finite numbers of up to three words.
//!
//! A `#[cube]` function cannot run as plain Rust. Each step here loses exactly the bits that it loses on the device, so
//! a function that is only accurate to 1 ulp still gives the same bits in a table's expression as in an array.

use super::exponential::{self, LARGEST_EXPONENT, LOG2_E_FRACTION};
use super::fraction::LN_2;
use super::logarithm::{self, ROOT_OF_HALF};
use super::real::FAR;
use crate::exact;
use crate::shape::DType;
use num_traits::Float;

/// The number `0.digits × 2^exponent`. The digits are `bits` long, and their top bit is set unless the number is zero.
#[derive(Clone, Copy)]
struct Real {
    negative: bool,
    digits: u128,
    exponent: i32,
    bits: u32,
}

/// Shifts right by any distance, and sets the last bit if any that fall off are set.
fn shift_right_jammed(digits: u128, distance: u32) -> u128 {
    let distance = distance.min(u128::BITS - 1);
    digits >> distance | u128::from(digits.trailing_zeros() < distance)
}

/// Returns `a × b / 2^dropped`, and whether the division lost anything. The factors may have up to 96 bits, and the
/// result must fit 128.
fn product(a: u128, b: u128, dropped: u32) -> (u128, bool) {
    let (low, high) = a.carrying_mul(b, 0);
    (high.unbounded_shl(u128::BITS - dropped) | low >> dropped, low.trailing_zeros() < dropped)
}

/// Returns the top `bits` bits of a fraction that is given times 2^128.
fn constant(fraction: u128, bits: u32) -> u128 {
    fraction >> (u128::BITS - bits)
}

/// Returns `a × fraction`, truncated, in the units of `a`.
fn times_fraction(a: u128, fraction: u128, bits: u32) -> u128 {
    product(a, fraction, bits).0
}

/// Returns `1 + c[0] x + c[1] x² + ...` by Horner's rule. The result has a word more than the fraction `x`.
fn series(x: u128, bits: u32, coefficients: &[u128]) -> Real {
    let step = |sum: u128, &coefficient: &u128| ((sum + constant(coefficient, bits)) * x) >> bits;
    Real::new(false, 1 << bits | coefficients.iter().rev().fold(0, step), -(bits as i32), bits + 32)
}

impl Real {
    /// Returns `magnitude × 2^scale`, with `bits` bits of digits.
    fn new(negative: bool, magnitude: u128, scale: i32, bits: u32) -> Self {
        let zeros = magnitude.leading_zeros();
        let digits = shift_right_jammed(magnitude.unbounded_shl(zeros), u128::BITS - bits);
        Self { negative, digits, exponent: if digits == 0 { -FAR } else { scale + (u128::BITS - zeros) as i32 }, bits }
    }

    /// Converts a finite value of a float type. The digits have as many words as that type.
    fn of(value: f64, dtype: DType) -> Self {
        let (mantissa, scale, sign) = value.integer_decode();
        Self::new(sign < 0, mantissa.into(), scale.into(), 32 * dtype.part_words() as u32)
    }

    /// Returns the value of a float type that is nearest to `self × 2^power`.
    fn nearest(self, power: i32, dtype: DType) -> f64 {
        exact::signed(exact::nearest(self.digits, self.exponent + power - self.bits as i32, dtype), self.negative)
    }

    /// Returns the same number with one more word of digits.
    fn widened(self) -> Self {
        Self { digits: self.digits << 32, bits: self.bits + 32, ..self }
    }

    fn plus(self, other: Self) -> Self {
        let is_smaller = (self.exponent, self.digits) < (other.exponent, other.digits);
        let (large, small) = if is_smaller { (other, self) } else { (self, other) };
        let distance = ((large.exponent - small.exponent) as u32 + 1).min(self.bits - 1);
        let (halved, aligned) = (large.digits >> 1, shift_right_jammed(small.digits, distance));
        let total = if self.negative == other.negative { halved + aligned } else { halved - aligned };
        Self::new(large.negative && total != 0, total, large.exponent + 1 - self.bits as i32, self.bits)
    }

    fn times(self, other: Self) -> Self {
        let dropped = (2 * self.bits).saturating_sub(u128::BITS);
        let (leading, is_inexact) = product(self.digits, other.digits, dropped);
        let scale = self.exponent + other.exponent - (2 * self.bits - dropped) as i32;
        Self::new(self.negative != other.negative, leading | u128::from(is_inexact), scale, self.bits)
    }

    /// Returns the quotient, with one word of digits less. The divisor must not be zero.
    fn over(self, divisor: Self) -> Self {
        let (bits, turns) = (self.bits - 32, self.bits - 33);
        // Each half of the turns leaves the remainder within 128 bits.
        let half = (turns - 1) / 2;
        let (mut quotient, mut remainder) = (0, self.digits);
        for _ in 0..2 {
            let part = (remainder << half) / divisor.digits;
            (quotient, remainder) = ((quotient << half) + part, (remainder << half) - part * divisor.digits);
        }
        let scale = self.exponent - divisor.exponent - turns as i32;
        Self::new(self.negative != divisor.negative, quotient << 1 | u128::from(remainder != 0), scale, bits)
    }
}

/// Computes [`exponential::exp`] on the host, for one value of a float type, and rounds it to that type.
pub fn exp_on_host(x: f64, dtype: DType) -> f64 {
    if x.is_nan() {
        return f64::NAN;
    }
    let x = Real::of(x.clamp(f64::MIN, f64::MAX), dtype);
    let (bits, long) = (x.bits, x.bits + 32);
    let distance = (32 - x.exponent.min(LARGEST_EXPONENT)) as u32;
    let magnitude = shift_right_jammed(x.digits << 32, distance.min(long - 1));
    let power = (magnitude + times_fraction(magnitude, constant(LOG2_E_FRACTION, long), long)) as i128;
    let power = if x.negative { -power } else { power };
    let mantissa = series(power as u128 & ((1 << bits) - 1), bits, exponential::coefficients(dtype.part_words()));
    mantissa.nearest((power >> bits) as i32, dtype)
}

/// Computes [`logarithm::ln`] on the host, for one value of a float type, and rounds it to that type.
pub fn ln_on_host(x: f64, dtype: DType) -> f64 {
    match x {
        0.0 => return exact::narrowed(f64::NEG_INFINITY, dtype),
        f64::INFINITY => return x,
        _ if x.is_nan() || x < 0.0 => return f64::NAN,
        _ => {}
    }
    let x = Real::of(x, dtype);
    let exponent = i32::from(x.digits >> (x.bits - 32) < ROOT_OF_HALF.into());
    let (m, k) = (Real { exponent, ..x.widened() }, x.exponent - exponent);
    let whole = |value: i32| Real::new(value < 0, value.unsigned_abs().into(), 0, m.bits);

    let s = m.plus(whole(-1)).over(m.plus(whole(1)));
    let square = s.times(s);
    let in_fixed_point = shift_right_jammed(square.digits, (-square.exponent as u32).min(x.bits - 1));
    let mut near_one = series(in_fixed_point, x.bits, logarithm::coefficients(dtype.part_words())).times(s.widened());
    near_one.exponent += i32::from(near_one.digits != 0);

    let ln_2 = Real::new(false, constant(LN_2, m.bits), -(m.bits as i32), m.bits);
    whole(k).times(ln_2).plus(near_one).nearest(0, dtype)
}
