//! Sums floats in one pass that stores nothing, and so keeps pace with memory.
//!
//! Each of the two methods is exact only for a range of magnitudes, and a strip's range is known only once the pass has
//! ended. If the strip lies outside the exact range, nothing is reported, and the caller falls back on the general
//! fold.
//!
//! Floats that are narrower than `float64` add up in a `float64`. A strip of `float64` is split on two grids, which its
//! first row suggests.

use super::grids::{BIAS, BitRange, FRACTION_BITS, GRID_BITS, Grid};
use super::partial::Partials;
use super::strip::{ElementSlice, Strip, TALL_ROWS, WIDTH};
use super::widening;
use crate::exact::Monomial;
use crate::shape::{DType, FloatFormat};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8};

/// The magnitudes in a strip of `float64` may exceed the largest of its first row by a factor of 2 to this power. They
/// may also be as small as 2^-33 of that largest one.
const HEADROOM_BITS: i32 = 16;

const _: () = assert!((TALL_ROWS * WIDTH).ilog2() as i32 + GRID_BITS - 1 < 63, "the multiples must add up in an i64");

/// Adds the sum of a strip without missing cells to `partials`. Returns false, and adds nothing, if the sum may not be
/// exact.
#[inline(always)]
pub fn add<S: Simd>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    dtype: DType,
    format: FloatFormat,
    partials: &mut Partials,
) -> bool {
    if dtype == DType::Float64 {
        add_on_two_grids(simd, slice, strip, format, partials)
    } else {
        add_in_float64(simd, slice, strip, dtype, format, partials)
    }
}

/// Sums floats that are narrower than `float64` in a `float64`. The sum is exact if the bits that they span, and the
/// carry bits that a column's total gains, fit its mantissa.
#[inline(always)]
fn add_in_float64<S: Simd>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    dtype: DType,
    format: FloatFormat,
    partials: &mut Partials,
) -> bool {
    // With two totals in turn, an addition need not wait for the one before.
    let mut totals = [f64x8::splat(simd, 0.0); 2];
    let magnitudes = widening::widen(
        simd,
        slice,
        strip,
        dtype,
        &mut [(); TALL_ROWS],
        #[inline(always)]
        |values| totals = [totals[1], totals[0] + values],
    );
    let Some(bits) = BitRange::of(magnitudes, format) else { return true };
    let gained = strip.rows.div_ceil(totals.len()).next_power_of_two().ilog2() as i32;
    if !magnitudes.largest.is_finite() || bits.top - bits.lowest + gained > FRACTION_BITS + 1 {
        return false;
    }
    let per_step = f64::from_bits(((BIAS - bits.lowest) as u64) << FRACTION_BITS);
    let multiples = (totals[0] * per_step).to_int::<i64x8<S>>() + (totals[1] * per_step).to_int::<i64x8<S>>();
    strip.for_each_total(multiples, |lane, multiple| partials.add_term(lane, Monomial::A, multiple, bits.lowest));
    true
}

/// Sums a strip of `float64` on two grids, which are placed by the magnitudes of its first row.
#[inline(always)]
fn add_on_two_grids<S: Simd>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    format: FloatFormat,
    partials: &mut Partials,
) -> bool {
    let first_row = widening::widen(simd, slice, &strip.part(0..1), DType::Float64, &mut [()], |_| ());
    let Some(top) = BitRange::of(first_row, format).map(|bits| bits.top + HEADROOM_BITS) else { return false };
    let room = BitRange { lowest: top - 2 * GRID_BITS, top };
    if !room.suits_grids() {
        return false;
    }
    let mut coarse = Grid::new(simd, room.lowest + GRID_BITS, strip);
    let mut fine = Grid::new(simd, room.lowest, strip);
    let magnitudes = widening::widen(
        simd,
        slice,
        strip,
        DType::Float64,
        &mut [(); TALL_ROWS],
        #[inline(always)]
        |values| _ = fine.add(coarse.add(values)),
    );
    // An infinity or a NaN is above any top that suits grids. Staying strictly below the top keeps a bit free for the
    // carries of a tall strip.
    let fits = BitRange::of(magnitudes, format).is_some_and(|bits| bits.lowest >= room.lowest && bits.top < room.top);
    if fits {
        coarse.report(strip, Monomial::A, partials);
        fine.report(strip, Monomial::A, partials);
    }
    fits
}
