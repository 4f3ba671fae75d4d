//! `e^x = 2^k × 2^f`, where `k + f = x / ln 2`, `k` is whole, and `f` is a fraction.
//!
//! It works in fixed point, with the words of the result's type: 8 bits more than a `float32` has, or 11 more than a
//! `float64`. The errors on the way add up to under an eighth of an ulp, and then it is rounded once, subnormals too.

use super::fraction::{self, LN_2};
use super::real::{self, NAN, Real};
use super::{twin, wide};
use crate::shape::DType;
use cubecl::prelude::*;

/// `1 / ln 2 - 1`, times 2^128.
const LOG2_E_FRACTION: u128 = 0x7154_7652_b82f_e177_7d0f_fda0_d23a_7d11;

/// From 2^11 on, every type overflows or vanishes. So a larger exponent can be replaced by that of such numbers.
const LARGEST_EXPONENT: i32 = 12;

/// `(ln 2)^n / n!` from `n = 1`, the coefficients of `2^f`. Each has 64 bits.
const COEFFICIENTS: [u128; 18] = {
    let (mut all, mut n) = ([LN_2; 18], 1);
    while n < all.len() {
        all[n] = (all[n - 1] >> 64) * (LN_2 >> 64) / (n as u128 + 1);
        n += 1;
    }
    all
};

/// The first that is left out is below the last bit of so many words.
fn coefficients(words: usize) -> &'static [u128] {
    if words == 1 { &COEFFICIENTS[..11] } else { &COEFFICIENTS }
}

/// `e^x` for a type of `len` words, with a word more than that. `x` may have a word more too.
#[cube]
pub fn exp(x: &Real, #[comptime] len: usize, #[comptime] is_wide: bool) -> Real {
    // The top word is the whole part.
    let distance = u32::reinterpret(32 - min(x.exponent, LARGEST_EXPONENT));
    let magnitude = wide::shift_right_jammed(&wide::leading(&x.digits, comptime!(len + 1)), distance);
    let excess = fraction::multiply(&magnitude, &fraction::constant(LOG2_E_FRACTION, comptime!(len + 1)));
    // In two's complement the whole part is the floor, and the fraction is never negative.
    let power = wide::negated_if(x.negative, &wide::add(&magnitude, &excess));
    let mantissa = fraction::series(&wide::slice(&power, 0usize, len), comptime!(coefficients(len)), is_wide);
    let result = real::scaled(&mantissa, i32::reinterpret(wide::top(&power)));
    real::choose(x.kind == NAN, &real::special(false, NAN, comptime!(len + 1)), &result)
}

/// The same for one value of a float type, on the host.
pub fn exp_on_host(x: f64, dtype: DType) -> f64 {
    if x.is_nan() {
        return f64::NAN;
    }
    let x = twin::Real::of(x.clamp(f64::MIN, f64::MAX), dtype);
    let (bits, long) = (x.bits, x.bits + 32);
    let distance = (32 - x.exponent.min(LARGEST_EXPONENT)) as u32;
    let magnitude = twin::shift_right_jammed(x.digits << 32, distance.min(long - 1));
    let power = (magnitude + twin::times_fraction(magnitude, twin::constant(LOG2_E_FRACTION, long), long)) as i128;
    let power = if x.negative { -power } else { power };
    let mantissa = twin::series(power as u128 & ((1 << bits) - 1), bits, coefficients(dtype.part_words()));
    mantissa.nearest((power >> bits) as i32, dtype)
}
