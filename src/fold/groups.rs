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
//! What does not fit is *spilled*, as a term of its own. Only the first two powers of one input have such short sums. Any other
//! monomial has [`LongSums`].

use super::extremes::{key, offer, widen};
use super::finding::{Census, Fact, Findings, Special, Wanted};
use super::folder::{Folder, Matrix};
use super::grids::{BIAS, FRACTION_BITS};
use super::long_sums::LongSums;
use super::spill::{Spill, terms};
use super::squares::{Squares, plus, plus_square, shifted_left};
use super::strip::Portion;
use super::term::Number;
use crate::exact::{Monomial, Real};
use crate::shape::DType;
use fearless_simd::Level;
use std::collections::BTreeSet;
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
const NO_LONG_EXTREMES: [i128; 2] = [i128::MAX, i128::MIN];
/// Up to this many groups stay in a core's own cache.
const CACHED_GROUPS: usize = 1 << 14;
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

/// The monomials that have short sums.
#[derive(Clone, Copy)]
struct Short {
    /// The one of degree 1, if there is any.
    linear: Option<Monomial>,
    squares: bool,
}

impl Short {
    fn of(Wanted { second, sums, .. }: Wanted) -> Self {
        let has = |monomial: &Monomial| second.is_none() && sums.has(*monomial);
        Self { linear: [Monomial::A, Monomial::ABS_A].into_iter().find(has), squares: has(&Monomial::A2) }
    }

    fn has(self, monomial: Monomial) -> bool {
        self.linear == Some(monomial) || self.squares && monomial == Monomial::A2
    }

    #[inline(always)]
    fn linear_term(self, steps: i128) -> i128 {
        self.linear.map_or(0, |linear| if linear.is_signed() { steps } else { steps.abs() })
    }

    /// The terms of a total of steps of `2^step`, and of a sum of their squares.
    fn terms(self, total: i128, [low, high]: Squares, step: i32) -> impl Iterator<Item = (Monomial, (i64, i32))> {
        let linear = terms(total < 0, total.unsigned_abs(), step).filter_map(move |term| Some((self.linear?, term)));
        let squares = terms(false, low, 2 * step).chain(terms(false, high, 2 * step + 128));
        linear.chain(squares.map(|term| (Monomial::A2, term)))
    }
}

pub struct GroupFold {
    wanted: Wanted,
    short: Short,
    lanes: Vec<Lane>,
    /// These are empty unless they are wanted. The squares are in squared steps.
    squares: Vec<Squares>,
    /// The least and the greatest key.
    extremes: Vec<[i64; 2]>,
    /// Empty until a cell is not finite.
    censuses: Vec<Census>,
    /// Those of ints of 128 bits. It is empty until one has come.
    long_extremes: Vec<[i128; 2]>,
    long_sums: Vec<LongSums>,
    spill: Spill,
    /// The terms that pairs with an infinity have given to each group.
    specials: BTreeSet<(usize, Monomial, Special)>,
}

/// The short sums of a group that has spilled nothing, and whose cells are all finite or missing.
#[derive(Clone, Copy)]
pub struct ShortTotals {
    pub count: u64,
    /// The linear sum is this many steps of `2^step`.
    pub total: i128,
    pub step: i32,
    /// The sum of squares, in squared steps, if it is wanted.
    pub squares: Squares,
    /// The lowest and the highest, as in [`Fact::Extremes`].
    pub extremes: Option<[u64; 2]>,
}

impl GroupFold {
    pub fn new(wanted: Wanted) -> Self {
        let (lanes, squares, extremes, censuses, long_extremes, spill, specials) = Default::default();
        let short = Short::of(wanted);
        let long_sums = wanted.sums.iter().filter(|&sum| !short.has(sum)).map(LongSums::new).collect();
        Self { wanted, short, lanes, squares, extremes, censuses, long_extremes, long_sums, spill, specials }
    }

    /// The memory that a group takes, beside what it spills.
    pub fn group_bytes(&self) -> usize {
        size_of::<Lane>()
            + size_of::<Census>()
            + usize::from(self.short.squares) * size_of::<Squares>()
            + usize::from(self.wanted.extremes) * size_of::<[i64; 2]>()
            + self.long_sums.len() * LongSums::GROUP_BYTES
    }

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        let groups = groups.max(self.lanes.len());
        self.lanes.resize(groups, Lane { total: 0, cells: 0, anchor: NO_ANCHOR });
        self.squares.resize(if self.short.squares { groups } else { 0 }, [0; 2]);
        self.extremes.resize(if self.wanted.extremes { groups } else { 0 }, [i64::MAX, i64::MIN]);
        self.long_sums.iter_mut().for_each(|sums| sums.grow(groups));
    }

    /// Adds each element to its group.
    pub fn add(&mut self, portion: Portion, groups: &[u32]) {
        let (Wanted { dtype, extremes, .. }, short) = (self.wanted, self.short);
        let has_short_squares =
            dtype == DType::Int64 && short.has(Monomial::A) && short.squares && !extremes && portion.has_short_ints();
        // A loop for each case keeps the commonest, a plain sum of floats, to a few instructions.
        let add_usual =
            match (self.wanted.dtype == DType::Float64, self.wanted.is_plain_sum() && portion.missing.is_empty()) {
                _ if has_short_squares => Self::add_short_squares,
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
                let is_done = self.see_to(u64::from_le_bytes(elements[odd]), groups[odd] as usize);
                next = odd + usize::from(is_done);
            }
        }
        if !self.long_sums.is_empty() {
            // The census has counted what takes no part.
            let row = |(index, bytes): (usize, &[u8; 8])| {
                [Number::of(u64::from_le_bytes(*bytes), dtype)
                    .filter(|_| !portion.is_missing(index))
                    .unwrap_or_default(); 2]
            };
            self.add_to_long_sums(&Vec::from_iter(elements.iter().enumerate().map(row)), groups);
        }
    }

    /// Adds each pair of elements to its group. A pair is missing if either is, and otherwise NaN if either is.
    pub fn add_pairs(&mut self, portions: [Portion; 2], groups: &[u32]) {
        let dtypes = [self.wanted.dtype, self.wanted.second.expect("it is a fold of pairs")];
        let row = |(index, &group): (usize, &u32)| {
            let bits = portions.map(|portion| u64::from_le_bytes(portion.bytes.as_chunks().0[index]));
            self.lanes[group as usize].cells += 1;
            match [0, 1].map(|input| Number::of(bits[input], dtypes[input])) {
                _ if portions.iter().any(|portion| portion.is_missing(index)) => {
                    self.census_mut(group as usize).missing += 1
                }
                [Some(a), Some(b)] => return [a, b],
                _ => self
                    .add_special_pair([0, 1].map(|input| Real::from_bits(bits[input], dtypes[input])), group as usize),
            }
            Default::default()
        };
        let rows = Vec::from_iter(groups.iter().enumerate().map(row));
        self.add_to_long_sums(&rows, groups);
    }

    fn add_to_long_sums(&mut self, rows: &[[Number; 2]], groups: &[u32]) {
        self.long_sums.iter_mut().for_each(|sums| sums.add(rows, groups, &mut self.spill));
    }

    #[cold]
    fn add_special_pair(&mut self, pair: [Real; 2], group: usize) {
        if pair.contains(&Real::Nan) {
            return self.census_mut(group).nan += 1;
        }
        self.census_mut(group).inf += 1;
        self.spill_long_sums(pair.each_ref(), group);
    }

    /// The slow way for one row, which takes any numbers.
    fn spill_long_sums(&mut self, row: [&Real; 2], group: usize) {
        for sum in self.long_sums.iter().map(|sums| sums.monomial) {
            let term = sum.of(row);
            self.spill.add(group, sum, term.finite.terms());
            let specials = [(term.nan, Special::Nan), (term.inf, Special::Inf), (term.minus_inf, Special::MinusInf)];
            self.specials
                .extend(specials.into_iter().filter_map(|(is_met, special)| is_met.then_some((group, sum, special))));
        }
    }

    /// Adds every element to the first group, with vectors.
    pub fn add_to_first(&mut self, portion: Portion) {
        let (len, mut found) = (portion.bytes.len() / size_of::<u64>(), Findings::default());
        let row =
            Matrix { first: 0, step: len, rows: 1, columns: len, down_columns: false, first_lane: 0, lane_step: 0 };
        Folder::new(self.wanted, Level::new()).add(portion, row, &mut found);
        self.lanes[0].cells += len as u64;
        for (_, fact) in found.0 {
            match fact {
                Fact::Cells(_) | Fact::Special { .. } => unreachable!("a row of one input gives neither"),
                Fact::Census(census) => self.census_mut(0).add(census),
                Fact::Term { sum, multiple, exponent } => self.spill.add(0, sum, [(multiple, exponent)]),
                Fact::Extremes(both) => {
                    both.into_iter().for_each(|bits| offer(&mut self.extremes[0], key(bits, self.wanted.dtype)))
                }
            }
        }
    }

    /// Adds an int of 128 bits, or a missing cell, to a fold of `int64`.
    pub fn add_long(&mut self, element: Option<i128>, group: usize) {
        self.lanes[group].cells += 1;
        let Some(element) = element else { return self.census_mut(group).missing += 1 };
        self.long_extremes.resize(self.lanes.len(), NO_LONG_EXTREMES);
        offer(&mut self.long_extremes[group], element);
        let squares = if self.short.squares { plus_square([0; 2], element.unsigned_abs()) } else { Some([0; 2]) };
        self.add_sums(group, self.short.linear_term(element), squares.expect("one square fits"), NO_ANCHOR);
        if !self.long_sums.is_empty() {
            self.spill_long_sums([&Real::whole(element); 2], group);
        }
    }

    /// Counts each group's cells up to the number of its rows, with missing ones.
    pub fn pad(&mut self, rows: &[u64]) {
        self.grow(rows.len());
        for (group, &rows) in rows.iter().enumerate() {
            let absent = rows - std::mem::replace(&mut self.lanes[group].cells, rows);
            if absent > 0 {
                self.census_mut(group).missing += absent;
            }
        }
    }

    /// Adds all of another. `group_of` says which of its own groups each of that one's is.
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        for (theirs, (lane, &group)) in other.lanes.iter().zip(group_of).enumerate() {
            if theirs % FETCHED_ROWS == 0 {
                self.fetch(&group_of[theirs..other.lanes.len().min(theirs + FETCHED_ROWS).min(group_of.len())]);
            }
            let group = group as usize;
            self.lanes[group].cells += lane.cells;
            self.add_sums(group, lane.total, other.squares.get(theirs).copied().unwrap_or_default(), lane.anchor);
            if let Some(&extremes) = other.extremes.get(theirs) {
                widen(&mut self.extremes[group], extremes);
            }
            if let Some(&extremes) = other.long_extremes.get(theirs) {
                self.long_extremes.resize(self.lanes.len(), NO_LONG_EXTREMES);
                widen(&mut self.long_extremes[group], extremes);
            }
            if let Some(&census) = other.censuses.get(theirs) {
                self.census_mut(group).add(census);
            }
        }
        for (own, theirs) in self.long_sums.iter_mut().zip(other.long_sums) {
            own.merge(theirs, group_of, &mut self.spill);
        }
        self.spill.merge(other.spill, group_of);
        self.specials
            .extend(other.specials.into_iter().map(|(group, sum, special)| (group_of[group] as usize, sum, special)));
    }

    /// Adds sums that count the steps of an anchor. They meet the group's own in the finer step, if both then fit.
    fn add_sums(&mut self, group: usize, total: i128, squares: Squares, anchor: u32) {
        let (lane, own_squares) = (self.lanes[group], self.squares.get(group).copied().unwrap_or_default());
        if lane.total == 0 && own_squares == [0; 2] {
            // Most groups of a large merge are new.
            self.lanes[group] = Lane { total, anchor, ..lane };
            return self.squares.get_mut(group).into_iter().for_each(|own| *own = squares);
        }
        let finer = lane.anchor.min(anchor);
        let in_finer_steps = |total: i128, squares: Squares, anchor: u32| {
            // Sums of zero may have no anchor.
            let shift = if total == 0 && squares == [0; 2] { 0 } else { anchor - finer };
            let total = (shift < total.unsigned_abs().leading_zeros()).then(|| total << shift)?;
            Some((total, shifted_left(squares, 2 * shift)?))
        };
        let together = || {
            let (own, other) =
                (in_finer_steps(lane.total, own_squares, lane.anchor)?, in_finer_steps(total, squares, anchor)?);
            Some((own.0.checked_add(other.0)?, plus(own.1, other.1)?))
        };
        let Some((total, squares)) = together() else { return self.spill_sums(group, total, squares, anchor) };
        self.lanes[group] = Lane { total, anchor: finer, ..lane };
        self.squares.get_mut(group).into_iter().for_each(|own| *own = squares);
    }

    fn census_mut(&mut self, group: usize) -> &mut Census {
        self.censuses.resize(self.lanes.len(), Census::default());
        &mut self.censuses[group]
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
        let (wanted, short, lanes, all_squares) = (self.wanted, self.short, &mut self.lanes[..], &mut self.squares[..]);
        for (index, (bytes, &group)) in (first..).zip(elements[first..].iter().zip(&groups[first..])) {
            let (bits, group) = (u64::from_le_bytes(*bytes), group as usize);
            let lane = &mut lanes[group];
            if !PLAIN && (Portion { bytes: &[], missing }).is_missing(index) {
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
            let term = if PLAIN { steps } else { short.linear_term(steps) };
            let Some(total) = lane.total.checked_add(term) else { return Some(index) };
            if !PLAIN && short.squares {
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

    /// [`Self::add_usual`] for the sums and the squares of [short ints](Portion::has_short_ints). So few instructions let the processor wait
    /// for many groups at once.
    #[inline(never)]
    fn add_short_squares(
        &mut self,
        elements: &[[u8; 8]],
        _missing: &[u8],
        groups: &[u32],
        first: usize,
    ) -> Option<usize> {
        for (index, (bytes, &group)) in (first..).zip(elements[first..].iter().zip(&groups[first..])) {
            let (int, lane, squares) =
                (i64::from_le_bytes(*bytes), &mut self.lanes[group as usize], &mut self.squares[group as usize][0]);
            let Some(sums) = lane.total.checked_add(int.into()).zip(squares.checked_add((int * int) as u128)) else {
                return Some(index);
            };
            ((lane.total, *squares), lane.cells) = (sums, lane.cells + 1);
        }
        None
    }

    /// Either makes a place for an element in its group, or counts it and finds it by itself. Says whether it did the latter.
    #[cold]
    fn see_to(&mut self, bits: u64, group: usize) -> bool {
        let (value, field, anchor) = (f64::from_bits(bits), exponent_field(bits), self.lanes[group].anchor);
        if self.wanted.dtype != DType::Float64 || steps_of_float(bits, anchor).is_some() {
            // The group's sums are full.
            self.empty(group);
            return false;
        }
        if value.is_normal() && (anchor == NO_ANCHOR || field > anchor) {
            if anchor != NO_ANCHOR {
                self.empty(group);
            }
            // No step is finer than a subnormal's, and no shift reaches the field of NaN.
            self.lanes[group].anchor = field.saturating_sub(FIRST_SHIFT).clamp(1, SPECIAL - SHIFTS);
            return false;
        }
        self.lanes[group].cells += 1;
        if !value.is_finite() {
            let census = self.census_mut(group);
            *match value {
                f64::INFINITY => &mut census.inf,
                f64::NEG_INFINITY => &mut census.minus_inf,
                _ => &mut census.nan,
            } += 1;
            return true;
        }
        let mantissa = i128::from(bits & FRACTION | u64::from(field > 0) << FRACTION_BITS);
        let total = self.short.linear_term(if value < 0.0 { -mantissa } else { mantissa });
        let squares = [if self.short.squares { mantissa.pow(2) as u128 } else { 0 }, 0];
        self.spill_sums(group, total, squares, field.max(1));
        if let Some(extremes) = self.extremes.get_mut(group) {
            offer(extremes, key(bits, DType::Float64));
        }
        true
    }

    /// Spills a group's sums.
    fn empty(&mut self, group: usize) {
        let squares = self.squares.get_mut(group).map(std::mem::take).unwrap_or_default();
        let total = std::mem::take(&mut self.lanes[group].total);
        self.spill_sums(group, total, squares, self.lanes[group].anchor);
    }

    fn spill_sums(&mut self, group: usize, total: i128, squares: Squares, anchor: u32) {
        let all = self.short.terms(total, squares, self.step(anchor));
        all.for_each(|(sum, term)| self.spill.add(group, sum, [term]));
    }

    fn step(&self, anchor: u32) -> i32 {
        if self.wanted.dtype == DType::Float64 { last_bit(anchor) } else { 0 }
    }

    fn extremes_of(&self, group: usize) -> Option<[u64; 2]> {
        let keys = self.extremes.get(group).filter(|[least, greatest]| least <= greatest)?;
        Some(keys.map(|held| key(held as u64, self.wanted.dtype) as u64))
    }

    /// All that is known of some groups, but for their long extremes.
    pub fn report(&self, groups: Range<usize>, found: &mut Findings) {
        for group in groups.clone() {
            let Lane { total, cells, anchor } = self.lanes[group];
            found.0.push((group, Fact::Cells(cells)));
            found.0.extend(self.censuses.get(group).map(|&census| (group, Fact::Census(census))));
            found.0.extend(self.extremes_of(group).map(|both| (group, Fact::Extremes(both))));
            let squares = self.squares.get(group).copied().unwrap_or_default();
            for (sum, (multiple, exponent)) in self.short.terms(total, squares, self.step(anchor)) {
                found.add_term(group, sum, multiple, exponent);
            }
            for sums in &self.long_sums {
                sums.pieces(group)
                    .for_each(|(multiple, exponent)| found.add_term(group, sums.monomial, multiple, exponent));
            }
        }
        let first_key = |group: usize| (group, Monomial::A, Special::Nan);
        let specials = self.specials.range(first_key(groups.start)..first_key(groups.end));
        found.0.extend(specials.map(|&(group, sum, special)| (group, Fact::Special { sum, special })));
        self.spill
            .of(groups)
            .for_each(|(group, sum, (multiple, exponent))| found.add_term(group, sum, multiple, exponent));
    }

    pub fn has_long_elements(&self) -> bool {
        !self.long_extremes.is_empty()
    }

    /// The least and the greatest of a group's ints of any length, if it has any.
    pub fn long_extremes(&self, group: usize) -> Option<[i128; 2]> {
        let mut both = self.long_extremes.get(group).copied().unwrap_or(NO_LONG_EXTREMES);
        self.extremes_of(group).into_iter().flatten().for_each(|bits| offer(&mut both, (bits as i64).into()));
        Some(both).filter(|[least, greatest]| least <= greatest)
    }

    pub fn short_totals(&self, group: usize) -> Option<ShortTotals> {
        let (lane, census) = (self.lanes[group], self.censuses.get(group).copied().unwrap_or_default());
        let is_short =
            census.nan + census.inf + census.minus_inf == 0 && self.spill.of(group..group + 1).next().is_none();
        let extremes = self.extremes_of(group).filter(|_| !self.has_long_elements());
        is_short.then(|| ShortTotals {
            count: lane.cells - census.missing,
            total: lane.total,
            step: self.step(lane.anchor),
            squares: self.squares.get(group).copied().unwrap_or_default(),
            extremes,
        })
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
