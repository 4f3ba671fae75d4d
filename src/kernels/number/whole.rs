//! Rounds reals to whole numbers, and divides them to a whole quotient and a remainder.

use super::real::{self, FINITE, Real};
use super::wide::{self, Wide};
use cubecl::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Toward {
    Below,
    Above,
    /// Halves go away from zero.
    Nearest,
}

/// Rounds `x` to a whole number. A result of zero keeps the sign of `x`.
#[cube]
pub fn rounded(x: &Real, #[comptime] toward: Toward) -> Real {
    let len = comptime!(x.digits.len());
    let fraction_bits = comptime!(32 * len as i32) - x.exponent;
    // The lowest word is the fraction, and the others are the whole part.
    let fixed =
        wide::shift_right_jammed(&wide::leading(&x.digits, comptime!(len + 1)), u32::reinterpret(fraction_bits));
    let grows = match toward {
        Toward::Below => select(x.negative, min(fixed[0], 1u32), 0u32),
        Toward::Above => select(x.negative, 0u32, min(fixed[0], 1u32)),
        Toward::Nearest => fixed[0] >> 31,
    };
    let magnitude = wide::add_with_carry(&wide::slice(&fixed, 1usize, len), &wide::zero(len), grows);
    real::choose(fraction_bits <= 0, x, &real::new(x.negative, &magnitude, 0i32, FINITE, len))
}

/// The result of a division, such that `a = ±quotient × b + remainder`. The remainder is smaller than `b`, and has the
/// sign of `a`.
#[derive(CubeType)]
pub struct Truncated {
    /// The lowest 64 bits of the quotient's magnitude.
    pub quotient: Wide,
    pub remainder: Real,
    /// Whether the exact quotient is negative and not whole, so that its floor lies one further from zero.
    pub is_above_floor: bool,
}

/// The state of a long division after some turns. The division starts with both numbers' top bits aligned.
#[derive(CubeType)]
struct Division {
    /// The quotient, which gains a bit in each turn. Only its lowest 64 bits are kept.
    quotient: Wide,
    /// The remainder. It is already doubled for the next turn, so it has a word more than the digits.
    remainder: Wide,
}

#[cube]
fn long_division(a: &Wide, b: &Wide, turns: u32) -> Division {
    let mut remainder = a.clone();
    let mut overflow = 0u32;
    let mut quotient = wide::zero(2usize);
    for _ in 0..turns {
        let goes = select(overflow != 0, true, !wide::less(&remainder, b));
        let rest = wide::choose(goes, &wide::subtract(&remainder, b), &remainder);
        let next = wide::shift_in(&quotient, 1u32, wide::bit(goes) << 31);
        overflow = wide::top(&rest) >> 31;
        wide::assign(&mut remainder, &wide::shift_in(&rest, 1u32, 0u32));
        wide::assign(&mut quotient, &next);
    }
    Division { quotient, remainder: wide::joined(&remainder, &wide::filled(overflow, 1usize)) }
}

/// Divides `a` by `b` exactly, which takes a turn for each bit of the quotient. If `b` is zero, or either number is not
/// finite, the remainder is `a`.
#[cube]
pub fn divide(a: &Real, b: &Real) -> Truncated {
    let len = comptime!(a.digits.len());
    let is_defined = select(max(a.kind, b.kind) == FINITE, !real::is_zero(b), false);
    let turns = select(is_defined, max(a.exponent - b.exponent + 1, 0i32), 0i32);
    let division = long_division(&a.digits, &b.digits, u32::reinterpret(turns));
    let rest = real::new(a.negative, &division.remainder, b.exponent - comptime!(32 * len as i32 + 1), FINITE, len);
    let remainder = real::choose(turns == 0, a, &rest);
    let is_above_floor = select(real::is_zero(&remainder), false, a.negative != b.negative);
    Truncated { quotient: division.quotient, remainder, is_above_floor }
}
