//! The sums of the first two powers of one input. A group adds whole multiples of one power of two, its *step*, which
//! its first element chooses:
//!
//! ```text
//! bit 127         115                 93                 40                  0
//!     ├─ carries ─┼─ larger elements ─┼─ first mantissa ─┼─ smaller elements ─┤
//! ```

use crate::exact::Monomial;
use crate::fold::grids::{BIAS, FRACTION_BITS};
use crate::fold::partial::FoldSpec;
use crate::fold::spill::terms;
use crate::fold::squares::Squares;

/// A mantissa is shifted by less than this, so that the shift is a multiplication by an `i64`.
pub const SHIFTS: u32 = 63;
/// The shift of a group's first element. Normal data strays further below its first value than above it.
pub const FIRST_SHIFT: u32 = 40;
/// The exponent field of NaN and the infinities.
pub const SPECIAL: u32 = 0x7ff;
/// The `anchor` of a group that has had nothing but zeros. Every element lies below it.
pub const NO_ANCHOR: u32 = SPECIAL + 1;

/// One group's linear sum and its number of cells. The alignment keeps each within one cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Lane {
    /// The linear sum, in steps.
    pub total: i128,
    pub cells: u64,
    /// The exponent field of the floats whose last bit is one step. Ints have a step of 1.
    pub anchor: u32,
}

/// The monomials that have short sums.
#[derive(Clone, Copy)]
pub struct Short {
    /// The monomial of degree 1, if one is wanted.
    pub linear: Option<Monomial>,
    pub squares: bool,
}

impl Short {
    pub fn of(FoldSpec { second, sums, .. }: FoldSpec) -> Self {
        let has = |monomial: &Monomial| second.is_none() && sums.has(*monomial);
        Self { linear: [Monomial::A, Monomial::ABS_A].into_iter().find(has), squares: has(&Monomial::A2) }
    }

    pub fn has(self, monomial: Monomial) -> bool {
        self.linear == Some(monomial) || self.squares && monomial == Monomial::A2
    }

    #[inline(always)]
    pub fn linear_term(self, steps: i128) -> i128 {
        self.linear.map_or(0, |linear| if linear.is_signed() { steps } else { steps.abs() })
    }

    /// Splits a total of steps of `2^step`, and a sum of their squares, into terms. Each comes with its monomial.
    pub fn terms(self, total: i128, [low, high]: Squares, step: i32) -> impl Iterator<Item = (Monomial, (i64, i32))> {
        let linear = terms(total < 0, total.unsigned_abs(), step).filter_map(move |term| Some((self.linear?, term)));
        let squares = terms(false, low, 2 * step).chain(terms(false, high, 2 * step + 128));
        linear.chain(squares.map(|term| (Monomial::A2, term)))
    }
}

pub const FRACTION: u64 = (1 << FRACTION_BITS) - 1;

pub fn exponent_field(bits: u64) -> u32 {
    (bits >> FRACTION_BITS) as u32 & SPECIAL
}

/// Returns the exponent of the last bit of a normal float with this exponent field.
pub fn last_bit(field: u32) -> i32 {
    field as i32 - BIAS - FRACTION_BITS
}

/// Returns a float as a number of steps, if it is zero, or is normal and lies within [`SHIFTS`] of the anchor.
#[inline(always)]
pub fn steps_of_float(bits: u64, anchor: u32) -> Option<i128> {
    let is_zero = bits << 1 == 0;
    // Zeros come at random, so they take the same path as the rest.
    let shift = std::hint::select_unpredictable(is_zero, 0, exponent_field(bits).wrapping_sub(anchor));
    let mantissa = (bits & FRACTION | u64::from(!is_zero) << FRACTION_BITS) as i64;
    let sign = (bits as i64) >> 63;
    // With the sign on the power of two, the product is one signed multiplication.
    (shift < SHIFTS).then(|| i128::from(mantissa) * i128::from((sign | 1) << shift))
}
