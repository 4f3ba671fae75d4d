//! Folds a strip of floats.

use super::census::Sorted;
use super::extremes;
use super::finding::{Findings, Sum, Wanted};
use super::grids::{self, BIAS, Bits, FRACTION_BITS, exponent, floats, last_bit};
use super::strip::{self, Flags, Portion, Row, Strip, Words};
use super::widening::{self, MAGNITUDE, Magnitudes};
use crate::shape::{DType, FloatFormat};
use fearless_simd::i64x8;
use fearless_simd::prelude::*;

/// Flags what is not finite, and zeros all that takes no part in a sum.
#[inline(always)]
fn screen<S: Simd>(simd: S, rows: &mut [Row], strip: &Strip, missing: Flags) -> Sorted {
    let present = strip.cells().without(&missing);
    let [mut nan, mut inf, mut minus_inf] = [Flags::NONE; 3];
    for (index, row) in rows.iter().enumerate() {
        let values = floats(simd, row);
        nan.0[index] = values.is_nan().to_bitmask() as u8 & present.0[index];
        inf.0[index] = values.simd_eq(f64::INFINITY).to_bitmask() as u8 & present.0[index];
        minus_inf.0[index] = values.simd_eq(f64::NEG_INFINITY).to_bitmask() as u8 & present.0[index];
    }
    let finite = present.without(&nan).without(&inf).without(&minus_inf);
    strip::keep_only(simd, rows, &finite);
    Sorted { finite, missing, nan, inf, minus_inf }
}

/// An int that orders as a float's bits do, with -0.0 below 0.0. It is its own inverse.
#[inline(always)]
fn keys<S: Simd>(bits: i64x8<S>) -> i64x8<S> {
    bits ^ ((bits >> 63) & i64::MAX)
}

fn from_key(key: i64) -> u64 {
    extremes::key(key as u64, DType::Float64) as u64
}

/// For elements that are too far apart for the grids, or too near the ends of the range.
#[inline(never)]
fn add_one_by_one(rows: &[Row], strip: &Strip, sum: Sum, format: FloatFormat, found: &mut Findings) {
    strip.for_each_lane(|lane, columns| {
        for &bits in rows.iter().flat_map(|row| &row[columns.clone()]).filter(|&&bits| bits & MAGNITUDE != 0) {
            let magnitude = bits & MAGNITUDE;
            let (last_wide_bit, last_bit) = (exponent(magnitude) - FRACTION_BITS, last_bit(magnitude, format));
            // Taking off all of the exponent but its last 1 leaves that as the hidden bit.
            let wide = magnitude - (((exponent(magnitude) + BIAS - 1) as u64) << FRACTION_BITS);
            let mantissa = (wide >> (last_bit - last_wide_bit)) as i64;
            match sum {
                Sum::Linear => {
                    found.add_term(lane, sum, if bits == magnitude { mantissa } else { -mantissa }, last_bit)
                }
                Sum::Squares => {
                    let square = i128::from(mantissa).pow(2);
                    found.add_term(lane, sum, square as i64 & i64::MAX, 2 * last_bit);
                    found.add_term(lane, sum, (square >> 63) as i64, 2 * last_bit + 63);
                }
            }
        }
    });
}

/// The square of a narrower float is exact in a `float64`. That of a `float64` is its rounded square and the error.
#[inline(always)]
fn add_squares<S: Simd>(
    simd: S,
    rows: &[Row],
    bits: Bits,
    strip: &Strip,
    format: FloatFormat,
    [rounded, errors]: [&mut [Row]; 2],
    found: &mut Findings,
) {
    let whole = Bits { lowest: 2 * bits.lowest, top: 2 * bits.top };
    // The square of a normal `float64` has at least 105 bits, of which rounding keeps 53.
    let of_rounded = Bits { lowest: whole.lowest + FRACTION_BITS, ..whole };
    let of_errors = Bits { top: whole.top - FRACTION_BITS - 1, ..whole };
    if !(whole.suits_grids() && of_rounded.suits_grids()) {
        return add_one_by_one(rows, strip, Sum::Squares, format, found);
    }
    if format.fraction_bits < FRACTION_BITS as u32 {
        for (row, square) in rows.iter().zip(&mut *rounded) {
            (floats(simd, row) * floats(simd, row)).to_bits().store_array(square);
        }
        return grids::add(simd, rounded, whole, strip, Sum::Squares, found);
    }
    for ((row, square), error) in rows.iter().zip(&mut *rounded).zip(&mut *errors) {
        let values = floats(simd, row);
        (values * values).to_bits().store_array(square);
        values.mul_sub_precise(values, values * values).to_bits().store_array(error);
    }
    grids::add(simd, rounded, of_rounded, strip, Sum::Squares, found);
    grids::add(simd, errors, of_errors, strip, Sum::Squares, found);
}

#[inline(always)]
pub fn fold<S: Simd>(
    simd: S,
    portion: Portion,
    strip: &Strip,
    wanted: Wanted,
    format: FloatFormat,
    scratch: &mut [Words; 3],
    found: &mut Findings,
) {
    let missing = strip.missing(portion);
    let [rows, squares, errors] = scratch.each_mut().map(|words| &mut words.0[..strip.rows]);
    let mut magnitudes = widening::widen(
        simd,
        portion,
        strip,
        wanted.dtype,
        rows,
        #[inline(always)]
        |values| values.to_bits().to_array(),
    );
    let mut sorted = None;
    if missing.is_some() || !magnitudes.largest.is_finite() {
        sorted.insert(screen(simd, rows, strip, missing.unwrap_or(Flags::NONE))).report(strip, found);
        magnitudes = Magnitudes::of(simd, rows);
    }
    if wanted.extremes {
        let finite = sorted.map_or_else(|| strip.cells(), |sorted| sorted.finite);
        strip.report_bounds(strip::key_bounds(simd, rows, &finite, keys), from_key, found);
    }
    let Some(bits) = Bits::of(magnitudes, format) else { return };
    if wanted.squares {
        add_squares(simd, rows, bits, strip, format, [squares, errors], found);
    }
    if wanted.magnitudes {
        rows.as_flattened_mut().iter_mut().for_each(|word| *word &= MAGNITUDE);
    }
    if wanted.linear && bits.suits_grids() {
        grids::add(simd, rows, bits, strip, Sum::Linear, found);
    } else if wanted.linear {
        add_one_by_one(rows, strip, Sum::Linear, format, found);
    }
}
