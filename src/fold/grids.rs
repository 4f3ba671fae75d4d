//! Sums `float64` terms exactly, by rounding them to grids. Each split is the error-free extraction of Rump, Ogita and
//! Oishi.
//!
//! Adding `1.5 × 2^52` steps of a grid rounds a term to that grid, and leaves its multiple in the low bits, which add
//! up as ints. What the rounding left over is exact too, and goes to the next finer grid. Rust never reorders or fuses
//! float operations, so these splits are safe here, though a driver would destroy them.

use super::partial::Partials;
use super::strip::{ROWS, Row, Strip, WIDTH};
use super::widening::Magnitudes;
use crate::exact::Monomial;
use crate::shape::FloatFormat;
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

pub const FRACTION_BITS: i32 = 52;
pub const BIAS: i32 = 1023;
/// The power of two of the least subnormal.
pub const LEAST: i32 = 1 - BIAS - FRACTION_BITS;
/// The number of bits that one grid takes. A term of more steps would change the exponent of its sum with the rounder.
pub const GRID_BITS: i32 = FRACTION_BITS - 1;
/// Beyond this many passes over a strip, it is quicker to add its elements one by one.
const MOST_GRIDS: i32 = 24;

const _: () = assert!((ROWS * WIDTH).ilog2() as i32 + GRID_BITS < 63, "a strip's multiples must add up in an i64");

/// Returns the power of two of a magnitude's leading bit. A subnormal gets that of the least normal number.
pub fn exponent(magnitude: u64) -> i32 {
    (magnitude >> FRACTION_BITS).max(1) as i32 - BIAS
}

/// Returns the power of two of the last bit that a format has for a magnitude.
fn last_bit(magnitude: u64, format: FloatFormat) -> i32 {
    (exponent(magnitude) - format.fraction_bits as i32).max(format.least_exponent())
}

/// The range of bits that some terms occupy. Every term is a multiple of `2^lowest`, and at most `2^top` in magnitude.
#[derive(Clone, Copy)]
pub struct BitRange {
    pub lowest: i32,
    pub top: i32,
}

impl BitRange {
    /// Returns the range that finite values of a format with these magnitudes occupy, or `None` if they are all zeros.
    pub fn of(magnitudes: Magnitudes, format: FloatFormat) -> Option<Self> {
        let [largest, smallest] = [magnitudes.largest, magnitudes.smallest].map(f64::to_bits);
        (largest != 0).then(|| Self { lowest: last_bit(smallest, format), top: exponent(largest) + 1 })
    }

    fn grids(self) -> i32 {
        (self.top - self.lowest + GRID_BITS - 1) / GRID_BITS
    }

    /// Whether the range needs few grids, and no step on the way underflows or overflows. Any narrower range then suits
    /// the grids too.
    pub fn suits_grids(self) -> bool {
        self.lowest >= LEAST && self.top + FRACTION_BITS < BIAS && self.grids() <= MOST_GRIDS
    }
}

#[inline(always)]
pub fn floats<S: Simd>(simd: S, row: &Row) -> f64x8<S> {
    f64x8::from_bits(u64x8::load_array_ref(simd, row))
}

/// The totals of a strip's columns, in steps of `2^exponent`. They are right only once every row has been added.
pub struct Grid<S: Simd> {
    exponent: i32,
    rounder: f64x8<S>,
    multiples: u64x8<S>,
}

impl<S: Simd> Grid<S> {
    #[inline(always)]
    pub fn new(simd: S, exponent: i32, strip: &Strip) -> Self {
        let rounder_bits = ((exponent + FRACTION_BITS + BIAS) as u64) << FRACTION_BITS | 1 << (FRACTION_BITS - 1);
        // Each row adds the rounder's own bits as well, so they are taken off beforehand.
        let multiples = u64x8::splat(simd, rounder_bits.wrapping_mul(strip.rows as u64).wrapping_neg());
        Self { exponent, rounder: f64x8::splat(simd, f64::from_bits(rounder_bits)), multiples }
    }

    /// Adds a row of terms, rounded to the grid, and returns what the rounding left over.
    #[inline(always)]
    pub fn add(&mut self, terms: f64x8<S>) -> f64x8<S> {
        let rounded = terms + self.rounder;
        self.multiples += rounded.to_bits();
        terms - (rounded - self.rounder)
    }

    #[inline(always)]
    pub fn report(self, strip: &Strip, sum: Monomial, partials: &mut Partials) {
        let by_column = self.multiples.cast_signed();
        strip.for_each_total(by_column, |lane, multiple| partials.add_term(lane, sum, multiple, self.exponent));
    }
}

/// Adds terms that suit the grids to their lanes' `sum`. The terms are overwritten with remainders on the way.
#[inline(always)]
pub fn add<S: Simd>(simd: S, terms: &mut [Row], bits: BitRange, strip: &Strip, sum: Monomial, partials: &mut Partials) {
    for exponent in (0..bits.grids()).rev().map(|number| bits.lowest + number * GRID_BITS) {
        let mut grid = Grid::new(simd, exponent, strip);
        if exponent == bits.lowest {
            for row in &*terms {
                grid.add(floats(simd, row));
            }
        } else {
            for row in &mut *terms {
                grid.add(floats(simd, row)).to_bits().store_array(row);
            }
        }
        grid.report(strip, sum, partials);
    }
}
