//! The natural logarithm, by the series of the inverse hyperbolic tangent.
//!
//! `ln x = k ln 2 + ln m`, where `x = 2^k × m` and `m` lies between `√½` and `√2`. With `s = (m - 1) / (m + 1)`,
//!
//! ```text
//! ln m = 2s × (1 + s²/3 + s⁴/5 + ...)
//! ```
//!
//! `m - 1` is exact and `s` keeps its own exponent, so a result near 0 is as good as any other.

use super::fraction::{self, LN_2};
use super::real::{self, FINITE, INFINITE, NAN, Real};
use super::wide;
use cubecl::prelude::*;

/// The top word of `√½`.
pub(super) const ROOT_OF_HALF: u32 = 0xb504_f334;

/// The coefficients of the series: `1/3`, `1/5` and so on, times 2^128.
const COEFFICIENTS: [u128; 11] = {
    let (mut all, mut n) = ([0; 11], 0);
    while n < all.len() {
        all[n] = u128::MAX / (2 * n as u128 + 3);
        n += 1;
    }
    all
};

/// Returns the coefficients that a series of `words` words needs. `s²` is below 2^-5, so the first term that is left
/// out is below the last bit.
pub(super) fn coefficients(words: usize) -> &'static [u128] {
    if words == 1 { &COEFFICIENTS[..5] } else { &COEFFICIENTS }
}

/// Returns `ln m` for an `m` between `√½` and `√2`. The series is summed with one word less than `m` has.
#[cube]
fn near_one(m: &Real) -> Real {
    let len = comptime!(m.digits.len());
    let words = comptime!(len - 1);
    let one = real::one(len);
    let s = real::divide(&real::add(m, &real::negated(&one)), &real::add(m, &one), comptime!(32 * words as u32 - 3));
    let square = real::multiply(&s, &s);
    let in_fixed_point = wide::shift_right_jammed(&square.digits, u32::reinterpret(-square.exponent));
    let series = fraction::series(&in_fixed_point, comptime!(coefficients(words)), false);
    real::scaled(&real::multiply(&series, &real::resized(&s, len)), 1i32)
}

/// Returns `ln x` for a type of `words` words. The result has one word more, and `x` may have one more too.
#[cube]
pub fn ln(x: &Real, #[comptime] words: usize) -> Real {
    let len = comptime!(words + 1);
    let exponent = select(wide::top(&x.digits) < ROOT_OF_HALF, 1i32, 0i32);
    let m = Real { negative: false.runtime(), digits: wide::leading(&x.digits, len), exponent, kind: FINITE.runtime() };
    let k = x.exponent - exponent;
    let doublings = real::new(k < 0, &wide::filled(u32::reinterpret(max(k, -k)), 1usize), 0i32, FINITE, len);
    let ln_2 = real::new(false, &fraction::constant(LN_2, len), comptime!(-32 * len as i32), FINITE, len);
    let usual = real::add(&real::multiply(&doublings, &ln_2), &near_one(&m));

    let is_zero = real::is_zero(x);
    let kind = select(is_zero, INFINITE, select(x.negative, NAN, x.kind));
    real::choose(kind == FINITE, &usual, &real::special(is_zero, kind, len))
}
