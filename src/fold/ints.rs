//! Folds a strip of ints or bools. Every type is widened to 64 bits.

use super::census::Classified;
use super::partial::{FoldSpec, Partials};
use super::spill::terms;
use super::strip::{self, ElementSlice, Flags, Row, Strip, Words, in_words};
use super::term::{Number, Term};
use crate::exact::{MAX_DEGREE, Monomial};
use crate::shape::{DType, Kind};
use fearless_simd::prelude::*;
use fearless_simd::{i64x8, u8x16, u16x8, u32x8, u64x2, u64x8};
use std::convert::identity;

const LOW_HALF: u64 = u32::MAX as u64;

/// The width and the sign of the terms of a sum, which decide whether they must be added in halves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TermWidth {
    /// The terms have up to 32 bits, with or without a sign.
    Narrow,
    Signed,
    Unsigned,
}

impl TermWidth {
    fn of(bytes: usize, signed: bool) -> Self {
        match (bytes, signed) {
            (..=4, _) => Self::Narrow,
            (_, true) => Self::Signed,
            (_, false) => Self::Unsigned,
        }
    }
}

/// Widens eight bytes to 16 bits each.
#[inline(always)]
fn from_bytes<S: Simd>(simd: S, bytes: u64) -> u16x8<S> {
    u64x2::splat(simd, bytes).bitcast::<u8x16<S>>().widen().0
}

#[inline(always)]
fn from_words<S: Simd>(words: u32x8<S>) -> Row {
    let (low, high) = words.widen();
    low.combine(high).to_array()
}

/// Widens a strip's elements into `rows`. Signed ints are sign-extended, and bools become 0 or 1.
#[inline(always)]
fn load<S: Simd>(simd: S, slice: ElementSlice, strip: &Strip, dtype: DType, rows: &mut [Row]) {
    match dtype.bytes() {
        1 => strip.read(
            slice,
            rows,
            #[inline(always)]
            |bytes| from_words(in_words(from_bytes(simd, u64::from_ne_bytes(bytes)))),
        ),
        2 => strip.read(
            slice,
            rows,
            #[inline(always)]
            |halves| from_words(in_words(u16x8::load_array(simd, halves))),
        ),
        4 => strip.read(
            slice,
            rows,
            #[inline(always)]
            |words| from_words(u32x8::load_array(simd, words)),
        ),
        _ => strip.read(slice, rows, identity),
    }
    if dtype.kind() == Kind::Signed && dtype.bytes() < 8 {
        // Flipping the sign bit and taking it off again spreads it over the bits above.
        let sign = 1 << (8 * dtype.bytes() - 1);
        for row in &mut *rows {
            ((u64x8::load_array_ref(simd, row) ^ sign) - sign).store_array(row);
        }
    }
    if dtype == DType::Bool {
        for row in rows {
            u64x8::load_array_ref(simd, row).min(1).store_array(row);
        }
    }
}

/// Returns the low and the high totals of some terms by column, each with the power of two that it counts in. Terms
/// of 64 bits are added in halves, whose totals cannot overflow.
#[inline(always)]
fn totals<S: Simd>(
    simd: S,
    rows: &[Row],
    width: TermWidth,
    term: impl Fn(u64x8<S>) -> u64x8<S>,
) -> [(i64x8<S>, i32); 2] {
    let (mut low, mut high) = (u64x8::splat(simd, 0), i64x8::splat(simd, 0));
    if width == TermWidth::Narrow {
        for row in rows {
            low += term(u64x8::load_array_ref(simd, row));
        }
    } else {
        let high_bits = if width == TermWidth::Signed { -1 } else { LOW_HALF as i64 };
        for row in rows {
            let words = term(u64x8::load_array_ref(simd, row));
            low += words & LOW_HALF;
            high += (words.cast_signed() >> 32) & high_bits;
        }
    }
    [(low.cast_signed(), 0), (high, 32)]
}

#[inline(always)]
fn report<S: Simd>(totals: [(i64x8<S>, i32); 2], strip: &Strip, sum: Monomial, scale: i32, partials: &mut Partials) {
    for (by_column, exponent) in totals {
        strip.for_each_total(by_column, |lane, multiple| partials.add_term(lane, sum, multiple, scale + exponent));
    }
}

/// Adds up a power element by element, for powers whose terms are too long for a vector's words.
#[inline(never)]
fn add_one_by_one(rows: &[Row], strip: &Strip, sum: Monomial, dtype: DType, partials: &mut Partials) {
    strip.for_each_lane(|lane, columns| {
        let mut by_word = [0i128; MAX_DEGREE];
        for number in rows.iter().flat_map(|row| &row[columns.clone()]).filter_map(|&bits| Number::of(bits, dtype)) {
            let term = Term::of(sum, [number; 2]);
            let sign = if term.negative { -1 } else { 1 };
            by_word.iter_mut().zip(term.words).for_each(|(total, word)| *total += sign * i128::from(word));
        }
        for (total, exponent) in by_word.into_iter().zip((0..).step_by(u64::BITS as usize)) {
            let pieces = terms(total < 0, total.unsigned_abs(), exponent);
            pieces.for_each(|(multiple, exponent)| partials.add_term(lane, sum, multiple, exponent));
        }
    });
}

/// Adds the wanted sums and extremes of a strip of ints or bools to `partials`, with a census if any cell is missing.
#[inline(always)]
pub fn fold<S: Simd>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    spec: FoldSpec,
    words: &mut Words,
    partials: &mut Partials,
) {
    let (rows, signed) = (&mut words.0[..strip.rows], spec.dtype.kind() == Kind::Signed);
    load(simd, slice, strip, spec.dtype, rows);
    let classified = strip.missing(slice).map(|missing| {
        let [nan, inf, minus_inf] = [Flags::NONE; 3];
        Classified { finite: strip.cells().without(&missing), missing, nan, inf, minus_inf }
    });
    if let Some(classified) = &classified {
        strip::keep_only(simd, rows, &classified.finite);
        classified.report(strip, partials);
    }
    if spec.extremes {
        // Flipping its top bit makes an unsigned int order as a signed one.
        let flip = if signed { 0 } else { i64::MIN };
        let present = classified.map_or_else(|| strip.cells(), |classified| classified.finite);
        let keys = strip::key_bounds(
            simd,
            rows,
            &present,
            #[inline(always)]
            |words| words ^ flip,
        );
        strip.report_bounds(keys, |key| (key ^ flip) as u64, partials);
    }
    let (size, sums) = (spec.dtype.bytes(), spec.sums);
    for sum in sums.iter().filter(|sum| sum.degree() > 2) {
        add_one_by_one(rows, strip, sum, spec.dtype.widened(), partials);
    }
    if sums.has(Monomial::A) {
        report(totals(simd, rows, TermWidth::of(size, signed), identity), strip, Monomial::A, 0, partials);
    }
    if signed && (sums.has(Monomial::ABS_A) || sums.has(Monomial::A2)) {
        for row in &mut *rows {
            u64x8::load_array_ref(simd, row).cast_signed().unsigned_abs().store_array(row);
        }
    }
    if sums.has(Monomial::ABS_A) {
        report(totals(simd, rows, TermWidth::of(size, false), identity), strip, Monomial::ABS_A, 0, partials);
    }
    if sums.has(Monomial::A2) {
        // (high × 2^32 + low)² = low² + high × low × 2^33 + high² × 2^64
        let parts = [(0, 0, 0), (32, 0, 33), (32, 32, 64)];
        for &(left, right, scale) in &parts[..if size == 8 { 3 } else { 1 }] {
            let products = totals(
                simd,
                rows,
                TermWidth::of(2 * size, false),
                #[inline(always)]
                |words| ((words >> left) & LOW_HALF) * ((words >> right) & LOW_HALF),
            );
            report(products, strip, Monomial::A2, scale, partials);
        }
    }
}
