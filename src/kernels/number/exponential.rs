//! The exponential function, by range reduction and a Taylor series.
//!
//! `e^x = 2^k × 2^f`, where `k + f = x / ln 2`, `k` is whole, and `f` is a fraction.
//!
//! The series is summed in fixed point, with the words of the result's type: 8 bits more than a `float32` has, or 11
//! more than a `float64`. The errors on the way add up to under an eighth of an ulp. The result is then rounded once,
//! even if it is subnormal.

use super::fraction::{self, LN_2};
use super::real::{self, NAN, Real};
use super::wide;
use cubecl::prelude::*;

/// The constant `1 / ln 2 - 1`, times 2^128.
pub(super) const LOG2_E_FRACTION: u128 = 0x7154_7652_b82f_e177_7d0f_fda0_d23a_7d11;

/// The exponent of the numbers from 2^11 on. Their exponential overflows or vanishes in every type, so this exponent
/// can replace any larger one.
pub(super) const LARGEST_EXPONENT: i32 = 12;

/// The coefficients of `2^f`, which are `(ln 2)^n / n!` from `n = 1` on. Each has 64 bits.
const COEFFICIENTS: [u128; 18] = {
    let (mut all, mut n) = ([LN_2; 18], 1);
    while n < all.len() {
        all[n] = (all[n - 1] >> 64) * (LN_2 >> 64) / (n as u128 + 1);
        n += 1;
    }
    all
};

/// Returns the coefficients that a series of `words` words needs. The first that is left out is below the last bit.
pub(super) fn coefficients(words: usize) -> &'static [u128] {
    if words == 1 { &COEFFICIENTS[..11] } else { &COEFFICIENTS }
}

/// Returns `e^x` for a type of `len` words. The result has one word more, and `x` may have one more too.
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
