//! Real numbers with a few words of digits and a 32-bit exponent.
//!
//! An inexact result is truncated and has its last bit set, which is known as a sticky bit or rounding to odd. So long
//! as two bits lie between that bit and the place of the final rounding, rounding the result gives what rounding the
//! exact value would.

use super::wide::{self, Wide};
use cubecl::prelude::*;

/// The first of the three kinds of number. They rise in severity, so `max` gives the worse of two.
pub const FINITE: u32 = 0;
pub const INFINITE: u32 = 1;
pub const NAN: u32 = 2;
/// The exponent of infinities and NaN. Zero has the exponent `-FAR`. Both lie beyond any other exponent, so these
/// numbers need no special case when they are ordered.
pub const FAR: i32 = 1 << 28;

/// The number `0.digits × 2^exponent`. The top bit of the digits is set unless the number is zero.
#[derive(CubeType)]
pub struct Real {
    pub negative: bool,
    pub digits: Wide,
    pub exponent: i32,
    pub kind: u32,
}

/// Returns `magnitude × 2^scale` with `len` words of digits, unless `kind` makes it an infinity or NaN.
#[cube]
pub fn new(negative: bool, magnitude: &Wide, scale: i32, kind: u32, #[comptime] len: usize) -> Real {
    let words = comptime!(magnitude.len());
    let zeros = wide::leading_zeros(magnitude);
    let digits = wide::leading(&wide::shift_left(magnitude, zeros, words), len);
    let exponent = scale + comptime!(32 * words as i32) - i32::reinterpret(zeros);
    let top = wide::top(&digits);
    Real {
        negative,
        digits: wide::with_top(&digits, top | (wide::bit(kind != FINITE) << 31)),
        exponent: select(kind != FINITE, FAR, select(top == 0, comptime!(-FAR), exponent)),
        kind,
    }
}

#[cube]
pub fn from_count(count: &Wide, #[comptime] len: usize) -> Real {
    new(false, count, 0i32, FINITE, len)
}

#[cube]
pub fn zero(#[comptime] len: usize) -> Real {
    Real {
        negative: false.runtime(),
        digits: wide::zero(len),
        exponent: comptime!(-FAR).runtime(),
        kind: FINITE.runtime(),
    }
}

#[cube]
pub fn one(#[comptime] len: usize) -> Real {
    from_count(&wide::filled(1u32, 1usize), len)
}

/// Returns an infinity or NaN, as `kind` says.
#[cube]
pub fn special(negative: bool, kind: u32, #[comptime] len: usize) -> Real {
    new(negative, &wide::zero(1usize), 0i32, kind, len)
}

#[cube]
pub fn is_zero(a: &Real) -> bool {
    wide::top(&a.digits) == 0
}

#[cube]
pub fn with_sign(a: &Real, negative: bool) -> Real {
    Real { negative, digits: a.digits.clone(), exponent: a.exponent, kind: a.kind }
}

#[cube]
pub fn copied(a: &Real) -> Real {
    with_sign(a, a.negative)
}

#[cube]
pub fn negated(a: &Real) -> Real {
    with_sign(a, !a.negative)
}

/// Returns `a × 2^power`. The power must be far smaller than [`FAR`].
#[cube]
pub fn scaled(a: &Real, power: i32) -> Real {
    let exponent = select(is_zero(a), a.exponent, select(a.kind == FINITE, a.exponent + power, a.exponent));
    Real { negative: a.negative, digits: a.digits.clone(), exponent, kind: a.kind }
}

#[cube]
pub fn choose(condition: bool, a: &Real, b: &Real) -> Real {
    Real {
        negative: select(condition, a.negative, b.negative),
        digits: wide::choose(condition, &a.digits, &b.digits),
        exponent: select(condition, a.exponent, b.exponent),
        kind: select(condition, a.kind, b.kind),
    }
}

/// Returns whether `|a| < |b|`.
#[cube]
fn smaller(a: &Real, b: &Real) -> bool {
    select(a.exponent == b.exponent, wide::less(&a.digits, &b.digits), a.exponent < b.exponent)
}

/// Returns whether `a < b`. Neither number may be NaN.
#[cube]
pub fn less(a: &Real, b: &Real) -> bool {
    let same_sign = select(a.negative, smaller(b, a), smaller(a, b));
    let not_both_zero = (wide::top(&a.digits) | wide::top(&b.digits)) != 0;
    select(a.negative == b.negative, same_sign, select(a.negative, not_both_zero, false))
}

#[cube]
pub fn add(a: &Real, b: &Real) -> Real {
    let len = comptime!(a.digits.len());
    let swaps = smaller(a, b);
    let large = choose(swaps, b, a);
    let small = choose(swaps, a, b);
    let subtracts = a.negative != b.negative;
    // Both operands move down one bit, to make room for a carry.
    let aligned = wide::shift_right_jammed(&small.digits, u32::reinterpret(large.exponent - small.exponent) + 1);
    let total = wide::add_signed(&wide::shift_out(&large.digits, 1u32), &aligned, subtracts);
    let cancels = select(subtracts, wide::is_zero(&total), false);
    let kind = select(select(subtracts, small.kind != FINITE, false), NAN, max(a.kind, b.kind));
    new(select(cancels, false, large.negative), &total, large.exponent + comptime!(1 - 32 * len as i32), kind, len)
}

/// Returns the kind of a product, from the kinds of its factors. Zero times an infinity is NaN.
#[cube]
pub fn kind_of_product(a: u32, b: u32, has_zero: bool) -> u32 {
    let worst = max(a, b);
    select(select(has_zero, worst != FINITE, false), NAN, worst)
}

/// Returns the kind of a sum, from whether its terms include a NaN, a positive infinity and a negative infinity.
#[cube]
pub fn kind_of_sum(has_nan: bool, has_inf: bool, has_minus_inf: bool) -> u32 {
    select(
        select(select(has_inf, has_minus_inf, false), true, has_nan),
        NAN,
        select(has_inf != has_minus_inf, INFINITE, FINITE),
    )
}

#[cube]
pub fn multiply(a: &Real, b: &Real) -> Real {
    let len = comptime!(a.digits.len());
    let has_zero = min(wide::top(&a.digits), wide::top(&b.digits)) == 0;
    let kind = kind_of_product(a.kind, b.kind, has_zero);
    let scale = a.exponent + b.exponent - comptime!(64 * len as i32);
    new(a.negative != b.negative, &wide::multiply(&a.digits, &b.digits), scale, kind, len)
}

/// The number of bits of a quotient that one turn finds. With more bits, a turn's estimate could be short by more than
/// one.
const TURN_BITS: u32 = 14;

/// Divides two numbers whose top bits are set, by long division. Returns the first `bits` bits of the quotient, from
/// its units down, followed by a bit that is set if the quotient is inexact.
#[cube]
fn quotient(a: &Wide, b: &Wide, #[comptime] bits: u32, #[comptime] len: usize) -> Wide {
    let words = comptime!(a.len() + 1);
    let turns = comptime!(bits.div_ceil(TURN_BITS));
    let divisor = wide::slice(b, 0usize, words);
    // The divisor's top is rounded up, so that the estimate is never too large.
    let divisor_top = (wide::top(b) >> TURN_BITS) + 1;
    let mut remainder = wide::shift_in(&wide::slice(a, 0usize, words), comptime!((bits - 1) % TURN_BITS), 0u32);
    let mut so_far = wide::zero(len);
    for _ in 0..turns.runtime() {
        let estimate = wide::word_at(&wide::slice(&remainder, comptime!(words - 2), 2usize), TURN_BITS) / divisor_top;
        let rest = wide::subtract(&remainder, &wide::multiply(&wide::filled(estimate, 1usize), b));
        let is_short = !wide::less(&rest, &divisor);
        let least = wide::choose(is_short, &wide::subtract(&rest, &divisor), &rest);
        let next = wide::shift_in(&so_far, TURN_BITS, (estimate + wide::bit(is_short)) << comptime!(32 - TURN_BITS));
        wide::assign(&mut remainder, &wide::shift_in(&least, TURN_BITS, 0u32));
        wide::assign(&mut so_far, &next);
    }
    wide::jammed(&wide::shift_in(&so_far, 1u32, 0u32), wide::ored(&remainder))
}

/// Returns `a / b`, with enough digits to be rounded to `precision` bits.
#[cube]
pub fn divide(a: &Real, b: &Real, #[comptime] precision: u32) -> Real {
    let bits = comptime!(precision + 2);
    let len = comptime!((bits + 1).div_ceil(32) as usize);
    let digits = quotient(&a.digits, &b.digits, bits, len);
    let undefined = select(is_zero(b), is_zero(a), min(a.kind, b.kind) != FINITE);
    let unbounded = max(a.kind, wide::bit(is_zero(b)));
    let kind = select(select(undefined, true, b.kind == NAN), NAN, unbounded);
    let magnitude = wide::choose(b.kind == FINITE, &digits, &wide::zero(len));
    new(a.negative != b.negative, &magnitude, a.exponent - b.exponent - comptime!(bits as i32), kind, len)
}

/// Returns the square root, with enough digits to be rounded to `precision` bits. It finds one bit in each turn, by the
/// digit-by-digit method. An inexact `a` needs `2 × precision + 4` bits.
#[cube]
pub fn sqrt(a: &Real, #[comptime] precision: u32) -> Real {
    let bits = comptime!(precision + 1);
    let len = comptime!((bits + 3).div_ceil(32) as usize);
    let odd = a.exponent & 1;
    let mut unread = wide::shift_right_jammed(&a.digits, u32::reinterpret(odd));
    let mut remainder = wide::zero(len);
    let mut root = wide::zero(len);
    for _ in 0..bits.runtime() {
        let widened = wide::shift_in(&remainder, 2u32, wide::top(&unread));
        let trial = wide::shift_in(&root, 2u32, 0x4000_0000u32);
        let goes = !wide::less(&widened, &trial);
        let next_root = wide::shift_in(&root, 1u32, wide::bit(goes) << 31);
        let next_unread = wide::shift_in(&unread, 2u32, 0u32);
        wide::assign(&mut remainder, &wide::choose(goes, &wide::subtract(&widened, &trial), &widened));
        wide::assign(&mut root, &next_root);
        wide::assign(&mut unread, &next_unread);
    }
    let digits = wide::jammed(&wide::shift_in(&root, 1u32, 0u32), wide::ored(&remainder) | wide::ored(&unread));
    let kind = select(select(a.negative, !is_zero(a), false), NAN, a.kind);
    new(a.negative, &digits, ((a.exponent + odd) >> 1) - comptime!(bits as i32 + 1), kind, len)
}

/// Returns the number with `len` words of digits. Digits that do not fit are jammed into the last bit.
#[cube]
pub fn resized(a: &Real, #[comptime] len: usize) -> Real {
    Real { negative: a.negative, digits: wide::leading(&a.digits, len), exponent: a.exponent, kind: a.kind }
}
