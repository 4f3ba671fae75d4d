//! Folds elements of 64 bits by groups. Each goes to another lane than its neighbour, so there are no vectors here, and
//! what matters is that a group's sums are small enough for many to stay in the cache.
//!
//! A group adds whole multiples of one power of two, its *step*, which its first element chooses:
//!
//! ```text
//! bit 127         115                 93                 40                  0
//!     ├─ carries ─┼─ larger elements ─┼─ first mantissa ─┼─ smaller elements ─┤
//! ```
//!
//! What does not fit is *spilled*: it is found at once, as a term of its own.

use super::finding::{Census, Fact, Findings, Sum, Wanted};
use super::grids::{BIAS, FRACTION_BITS};
use super::strip::Portion;
use crate::shape::DType;
use std::hint::black_box;
use std::ops::Range;

/// A mantissa is shifted by less than this, so that the shift is a multiplication by an `i64`.
const SHIFTS: u32 = 63;
/// The shift of a group's first element. Normal data strays further below its first value than above it.
const FIRST_SHIFT: u32 = 40;
/// The exponent field of NaN and the infinities.
const SPECIAL: u32 = 0x7ff;
/// The `anchor` of a group that has had nothing but zeros. Every element lies below it.
const NO_ANCHOR: u32 = SPECIAL + 1;
/// The bits of a total that one term takes.
const TERM_BITS: u32 = 62;
/// Up to this many groups stay in a core's own cache.
const CACHED_GROUPS: usize = 1 << 13;
/// The rows whose groups are fetched at a time, if there are more.
const FETCHED_ROWS: usize = 256;

/// None lies in two lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lane {
    /// In steps.
    total: i128,
    cells: u64,
    /// The exponent field of the floats whose last bit is one step. Ints have a step of 1.
    anchor: u32,
}

/// A sum of squared steps, as its low and its high 128 bits.
type Squares = [u128; 2];

pub struct GroupFold {
    wanted: Wanted,
    lanes: Vec<Lane>,
    /// These are empty unless they are wanted.
    squares: Vec<Squares>,
    /// The least and the greatest key.
    extremes: Vec<[i64; 2]>,
    /// Empty until a cell is not finite.
    censuses: Vec<Census>,
}

impl GroupFold {
    pub fn covers(dtype: DType) -> bool {
        matches!(dtype, DType::Float64 | DType::Int64 | DType::Uint64)
    }

    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, lanes: Vec::new(), squares: Vec::new(), extremes: Vec::new(), censuses: Vec::new() }
    }

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        let groups = groups.max(self.lanes.len());
        self.lanes.resize(groups, Lane { total: 0, cells: 0, anchor: NO_ANCHOR });
        self.squares.resize(if self.wanted.squares { groups } else { 0 }, [0; 2]);
        self.extremes.resize(if self.wanted.extremes { groups } else { 0 }, [i64::MAX, i64::MIN]);
    }

    /// Adds each element to its group.
    pub fn add(&mut self, portion: Portion, groups: &[u32], spilled: &mut Findings) {
        // A loop for each case keeps the commonest, a plain sum of floats, to a few instructions.
        let add_usual =
            match (self.wanted.dtype == DType::Float64, self.wanted.is_plain_sum() && portion.missing.is_empty()) {
                (true, true) => Self::add_usual::<true, true>,
                (true, false) => Self::add_usual::<true, false>,
                (false, true) => Self::add_usual::<false, true>,
                (false, false) => Self::add_usual::<false, false>,
            };
        let elements = portion.bytes.as_chunks().0;
        for first in (0..groups.len()).step_by(FETCHED_ROWS) {
            let (mut next, end) = (first, groups.len().min(first + FETCHED_ROWS));
            self.fetch(&groups[first..end]);
            while let Some(odd) = add_usual(self, elements, portion.missing, &groups[..end], next) {
                let is_done = self.see_to(u64::from_le_bytes(elements[odd]), groups[odd] as usize, spilled);
                next = odd + usize::from(is_done);
            }
        }
    }

    /// Brings some groups into the cache. A loop that only reads waits for many of them at once.
    fn fetch(&self, groups: &[u32]) {
        if self.lanes.len() > CACHED_GROUPS {
            let indices = || groups.iter().map(|&group| group as usize);
            black_box(indices().fold(0, |any, group| any ^ self.lanes[group].anchor));
            black_box(indices().map_while(|group| self.squares.get(group)).fold(0, |any, squares| any ^ squares[0]));
            black_box(indices().map_while(|group| self.extremes.get(group)).fold(0, |any, extremes| any ^ extremes[0]));
        }
    }

    /// Adds elements from `first` on, and gives the index of the first that its group has no place for.
    #[inline(never)]
    fn add_usual<const FLOATS: bool, const PLAIN: bool>(
        &mut self,
        elements: &[[u8; 8]],
        missing: &[u8],
        groups: &[u32],
        first: usize,
    ) -> Option<usize> {
        if !missing.is_empty() {
            self.censuses.resize(self.lanes.len(), Census::default());
        }
        let (wanted, lanes, all_squares) = (self.wanted, &mut self.lanes[..], &mut self.squares[..]);
        for (index, (bytes, &group)) in (first..).zip(elements[first..].iter().zip(&groups[first..])) {
            let (bits, group) = (u64::from_le_bytes(*bytes), group as usize);
            let lane = &mut lanes[group];
            if !PLAIN && missing.get(index / 8).is_some_and(|flags| flags >> (index % 8) & 1 == 1) {
                lane.cells += 1;
                self.censuses[group].missing += 1;
                continue;
            }
            let steps = match FLOATS {
                true if let Some(steps) = steps_of_float(bits, lane.anchor) => steps,
                true => return Some(index),
                false if wanted.dtype == DType::Uint64 => bits.into(),
                false => (bits as i64).into(),
            };
            let term = if PLAIN { steps } else { linear_term(steps, wanted) };
            let Some(total) = lane.total.checked_add(term) else { return Some(index) };
            if !PLAIN && wanted.squares {
                let Some(squares) = plus_square(all_squares[group], steps.unsigned_abs()) else { return Some(index) };
                all_squares[group] = squares;
            }
            (lane.total, lane.cells) = (total, lane.cells + 1);
            if !PLAIN && wanted.extremes {
                offer(&mut self.extremes[group], key(bits, wanted.dtype));
            }
        }
        None
    }

    /// Either makes a place for an element in its group, or counts it and finds it by itself. Says whether it did the latter.
    #[cold]
    fn see_to(&mut self, bits: u64, group: usize, spilled: &mut Findings) -> bool {
        let (value, field, anchor) = (f64::from_bits(bits), exponent_field(bits), self.lanes[group].anchor);
        if self.wanted.dtype != DType::Float64 || steps_of_float(bits, anchor).is_some() {
            // The group's sums are full.
            self.spill(group, spilled);
            return false;
        }
        if value.is_normal() && (anchor == NO_ANCHOR || field > anchor) {
            self.spill(group, spilled);
            // No step is finer than a subnormal's, and no shift reaches the field of NaN.
            self.lanes[group].anchor = field.saturating_sub(FIRST_SHIFT).clamp(1, SPECIAL - SHIFTS);
            return false;
        }
        self.lanes[group].cells += 1;
        if !value.is_finite() {
            self.censuses.resize(self.lanes.len(), Census::default());
            let census = &mut self.censuses[group];
            *match value {
                f64::INFINITY => &mut census.inf,
                f64::NEG_INFINITY => &mut census.minus_inf,
                _ => &mut census.nan,
            } += 1;
            return true;
        }
        let mantissa = i128::from(bits & FRACTION | u64::from(field > 0) << FRACTION_BITS);
        let total = linear_term(if value < 0.0 { -mantissa } else { mantissa }, self.wanted);
        let squares = [if self.wanted.squares { mantissa.pow(2) as u128 } else { 0 }, 0];
        report_sums(group, total, squares, last_bit(field.max(1)), spilled);
        if let Some(extremes) = self.extremes.get_mut(group) {
            offer(extremes, key(bits, DType::Float64));
        }
        true
    }

    /// Empties a group's sums.
    fn spill(&mut self, group: usize, spilled: &mut Findings) {
        self.report_sums(group, spilled);
        self.lanes[group].total = 0;
        self.squares.get_mut(group).map(std::mem::take);
    }

    fn report_sums(&self, group: usize, found: &mut Findings) {
        let Lane { total, anchor, .. } = self.lanes[group];
        let step = if self.wanted.dtype == DType::Float64 { last_bit(anchor) } else { 0 };
        report_sums(group, total, self.squares.get(group).copied().unwrap_or_default(), step, found);
    }

    /// All that has not been spilled of some groups.
    pub fn report(&self, groups: Range<usize>, found: &mut Findings) {
        for group in groups {
            found.0.push((group, Fact::Cells(self.lanes[group].cells)));
            found.0.extend(self.censuses.get(group).map(|&census| (group, Fact::Census(census))));
            self.report_sums(group, found);
            if let Some(keys) = self.extremes.get(group).filter(|[least, greatest]| least <= greatest) {
                found.0.push((group, Fact::Extremes(keys.map(|held| key(held as u64, self.wanted.dtype) as u64))));
            }
        }
    }
}

const FRACTION: u64 = (1 << FRACTION_BITS) - 1;

fn exponent_field(bits: u64) -> u32 {
    (bits >> FRACTION_BITS) as u32 & SPECIAL
}

/// The exponent of the last bit of a normal float.
fn last_bit(field: u32) -> i32 {
    field as i32 - BIAS - FRACTION_BITS
}

/// A float as a number of steps, if it is zero, or is normal and within the shifts.
#[inline(always)]
fn steps_of_float(bits: u64, anchor: u32) -> Option<i128> {
    let is_zero = bits << 1 == 0;
    // Zeros come at random, so they take the same path as the rest.
    let shift = std::hint::select_unpredictable(is_zero, 0, exponent_field(bits).wrapping_sub(anchor));
    let mantissa = (bits & FRACTION | u64::from(!is_zero) << FRACTION_BITS) as i64;
    let sign = (bits as i64) >> 63;
    // With the sign on the power of two, the product is one signed multiplication.
    (shift < SHIFTS).then(|| i128::from(mantissa) * i128::from((sign | 1) << shift))
}

#[inline(always)]
fn linear_term(steps: i128, wanted: Wanted) -> i128 {
    match (wanted.linear, wanted.magnitudes) {
        (false, _) => 0,
        (true, false) => steps,
        (true, true) => steps.abs(),
    }
}

/// Adds the square of a number below 2^127, unless that overflows.
#[inline(always)]
fn plus_square([sum_low, sum_high]: Squares, magnitude: u128) -> Option<Squares> {
    let (low, high) = (magnitude & u128::from(u64::MAX), magnitude >> 64);
    let twice_cross = 2 * low * high;
    let (square_low, first_carry) = (low * low).overflowing_add(twice_cross << 64);
    let square_high = high * high + (twice_cross >> 64) + u128::from(first_carry);
    let (sum_low, second_carry) = sum_low.overflowing_add(square_low);
    Some([sum_low, sum_high.checked_add(square_high + u128::from(second_carry))?])
}

#[inline(always)]
fn offer([least, greatest]: &mut [i64; 2], key: i64) {
    (*least, *greatest) = (key.min(*least), key.max(*greatest));
}

/// An int that orders as the elements do, with -0.0 below 0.0. It is its own inverse.
#[inline(always)]
fn key(bits: u64, dtype: DType) -> i64 {
    let signed = bits as i64;
    match dtype {
        DType::Float64 => signed ^ ((signed >> 63) & i64::MAX),
        DType::Uint64 => signed ^ i64::MIN,
        _ => signed,
    }
}

/// Reports a total of steps of `2^step`, and a sum of their squares.
fn report_sums(lane: usize, total: i128, [low, high]: Squares, step: i32, found: &mut Findings) {
    let mut report = |sum: Sum, sign: i64, magnitude: u128, exponent: i32| {
        for shift in (0..u128::BITS - magnitude.leading_zeros()).step_by(TERM_BITS as usize) {
            let multiple = (magnitude >> shift) as i64 & ((1 << TERM_BITS) - 1);
            found.add_term(lane, sum, sign * multiple, exponent + shift as i32);
        }
    };
    report(Sum::Linear, total.signum() as i64, total.unsigned_abs(), step);
    report(Sum::Squares, 1, low, 2 * step);
    report(Sum::Squares, 1, high, 2 * step + 128);
}
