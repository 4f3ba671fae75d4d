//! Exact sums of `float64` terms, by rounding them to grids.
//!
//! Adding `1.5 × 2^52` steps of a grid rounds a term to that grid, and leaves its multiple in the low bits, which add up
//! as ints. What the rounding left over is exact too, and goes to the next finer grid. Rust never reorders or fuses
//! float operations, so these splits are safe here, though a driver would destroy them.

use super::finding::{Findings, Sum};
use super::strip::{ROWS, Row, Strip, WIDTH};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

pub const FRACTION_BITS: i32 = 52;
pub const BIAS: i32 = 1023;
/// The power of two of the least subnormal.
pub const LEAST: i32 = 1 - BIAS - FRACTION_BITS;
/// The bits that a grid takes. A term of more steps would change the exponent of its sum with the rounder.
const GRID_BITS: i32 = FRACTION_BITS - 1;
/// Beyond this many passes over a strip, it is quicker to add its elements one by one.
const MOST_GRIDS: i32 = 24;

const _: () = assert!((ROWS * WIDTH).ilog2() as i32 + GRID_BITS < 63, "a strip's multiples must add up in an i64");

/// Every term is a multiple of `2^lowest`, and at most `2^top` in magnitude.
#[derive(Clone, Copy)]
pub struct Bits {
    pub lowest: i32,
    pub top: i32,
}

impl Bits {
    fn grids(self) -> i32 {
        (self.top - self.lowest + GRID_BITS - 1) / GRID_BITS
    }

    /// Whether the grids are few, and nothing on the way underflows or overflows.
    pub fn suits_grids(self) -> bool {
        let coarsest = self.lowest + (self.grids() - 1) * GRID_BITS;
        self.lowest >= LEAST && coarsest + FRACTION_BITS < BIAS && self.grids() <= MOST_GRIDS
    }
}

#[inline(always)]
pub fn floats<S: Simd>(simd: S, row: &Row) -> f64x8<S> {
    f64x8::from_bits(u64x8::load_array_ref(simd, row))
}

/// Adds terms that suit the grids to their lanes' `sum`. It uses them up.
#[inline(always)]
pub fn add<S: Simd>(simd: S, terms: &mut [Row], bits: Bits, strip: &Strip, sum: Sum, found: &mut Findings) {
    for grid in (0..bits.grids()).rev().map(|number| bits.lowest + number * GRID_BITS) {
        let rounder_bits = ((grid + FRACTION_BITS + BIAS) as u64) << FRACTION_BITS | 1 << (FRACTION_BITS - 1);
        let rounder = f64x8::splat(simd, f64::from_bits(rounder_bits));
        // Each row adds the rounder's own bits as well, so they are taken off beforehand.
        let mut multiples = u64x8::splat(simd, rounder_bits.wrapping_mul(terms.len() as u64).wrapping_neg());
        if grid == bits.lowest {
            for row in &*terms {
                multiples += (floats(simd, row) + rounder).to_bits();
            }
        } else {
            for row in &mut *terms {
                let term = floats(simd, row);
                let rounded = term + rounder;
                multiples += rounded.to_bits();
                (term - (rounded - rounder)).to_bits().store_array(row);
            }
        }
        strip.for_each_total(multiples.cast_signed(), |lane, multiple| found.add_term(lane, sum, multiple, grid));
    }
}
