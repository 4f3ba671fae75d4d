//! Folds a strip of floats.

use super::census::Classified;
use super::extremes;
use super::grids::{self, floats};
use super::partial::{FoldSpec, Partials};
use super::powers::{self, Part, SPARE_STRIPS};
use super::strip::{self, ElementSlice, Flags, Row, Strip, Words};
use super::term::{Number, Term};
use super::widening::{self, MAGNITUDE, Magnitudes};
use crate::exact::{Monomial, Monomials};
use crate::shape::{DType, FloatFormat};
use fearless_simd::i64x8;
use fearless_simd::prelude::*;

/// Flags each cell by its kind, and zeros every word of `rows` that takes no part in a sum.
#[inline(always)]
fn classify<S: Simd>(simd: S, rows: &mut [Row], strip: &Strip, missing: Flags) -> Classified {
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
    Classified { finite, missing, nan, inf, minus_inf }
}

/// Maps the bits of floats to ints that order as the floats do, with -0.0 below 0.0. The mapping is its own inverse.
#[inline(always)]
fn keys<S: Simd>(bits: i64x8<S>) -> i64x8<S> {
    bits ^ ((bits >> 63) & i64::MAX)
}

fn from_key(key: i64) -> u64 {
    extremes::key(key as u64, DType::Float64) as u64
}

/// Reports each element's term separately. This is the fallback for elements that are too far apart for the grids, or
/// too near the ends of the range of `float64`.
#[inline(never)]
fn add_one_by_one(rows: &[Row], strip: &Strip, sum: Monomial, partials: &mut Partials) {
    strip.for_each_lane(|lane, columns| {
        let elements = rows.iter().flat_map(|row| &row[columns.clone()]);
        for number in elements.filter_map(|&bits| Number::of(bits, DType::Float64)) {
            Term::of(sum, [number; 2])
                .pieces()
                .for_each(|(multiple, exponent)| partials.add_term(lane, sum, multiple, exponent));
        }
    });
}

/// Adds the wanted sums and extremes of a strip of floats to `partials`, with a census if any cell is not finite.
#[inline(always)]
pub fn fold<S: Simd>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    spec: FoldSpec,
    format: FloatFormat,
    [rows, spare @ ..]: &mut [Words; 1 + SPARE_STRIPS],
    partials: &mut Partials,
) {
    let missing = strip.missing(slice);
    let (rows, mut spare) = (&mut rows.0[..strip.rows], spare.each_mut().map(|words| &mut words.0[..strip.rows]));
    let mut magnitudes = widening::widen(
        simd,
        slice,
        strip,
        spec.dtype,
        rows,
        #[inline(always)]
        |values| values.to_bits().to_array(),
    );
    let mut classified = None;
    if missing.is_some() || !magnitudes.largest.is_finite() {
        classified.insert(classify(simd, rows, strip, missing.unwrap_or(Flags::NONE))).report(strip, partials);
        magnitudes = Magnitudes::of(simd, rows);
    }
    if spec.extremes {
        let finite = classified.map_or_else(|| strip.cells(), |classified| classified.finite);
        strip.report_bounds(strip::key_bounds(simd, rows, &finite, keys), from_key, partials);
    }
    let Some(elements) = Part::of(magnitudes, format) else { return };
    let suits_grids = |sum: &Monomial| elements.suits_grids(sum.degree());
    spec.sums.iter().filter(|sum| !suits_grids(sum)).for_each(|sum| add_one_by_one(rows, strip, sum, partials));
    let sums = Monomials::from_iter(spec.sums.iter().filter(suits_grids));
    if sums.degree() > 1 {
        powers::add(simd, (rows, elements), strip, sums, &mut spare, partials);
    }
    if sums.has(Monomial::ABS_A) {
        for (row, magnitudes) in rows.iter().zip(&mut *spare[0]) {
            *magnitudes = row.map(|word| word & MAGNITUDE);
        }
        grids::add(simd, spare[0], elements.bits, strip, Monomial::ABS_A, partials);
    }
    // The plain sum comes last, because it overwrites the rows.
    if sums.has(Monomial::A) {
        grids::add(simd, rows, elements.bits, strip, Monomial::A, partials);
    }
}
