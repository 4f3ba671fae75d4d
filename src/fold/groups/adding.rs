//! Adds elements to their groups.

use super::short::{FIRST_SHIFT, FRACTION, NO_ANCHOR, SHIFTS, SPECIAL, exponent_field, steps_of_float};
use super::state::{GroupFold, PREFETCHED_ROWS};
use crate::exact::Monomial;
use crate::fold::extremes::{key, offer};
use crate::fold::grids::FRACTION_BITS;
use crate::fold::partial::{Census, FoldSpec};
use crate::fold::squares::plus_square;
use crate::fold::strip::ElementSlice;
use crate::fold::term::Number;
use crate::shape::DType;

impl GroupFold {
    /// Adds each element to its group.
    pub fn add(&mut self, slice: ElementSlice, groups: &[u32]) {
        let (FoldSpec { dtype, extremes, .. }, short) = (self.spec, self.short);
        let has_short_squares =
            dtype == DType::Int64 && short.has(Monomial::A) && short.squares && !extremes && slice.has_short_ints();
        // Each case has a loop of its own, which keeps the commonest, a plain sum of floats, to a few instructions.
        let add_usual = match (self.spec.dtype == DType::Float64, self.spec.is_plain_sum() && slice.missing.is_empty())
        {
            _ if has_short_squares => Self::add_short_squares,
            (true, true) => Self::add_usual::<true, true>,
            (true, false) => Self::add_usual::<true, false>,
            (false, true) => Self::add_usual::<false, true>,
            (false, false) => Self::add_usual::<false, false>,
        };
        let elements = slice.bytes.as_chunks().0;
        for first in (0..groups.len()).step_by(PREFETCHED_ROWS) {
            let (mut next, end) = (first, groups.len().min(first + PREFETCHED_ROWS));
            self.prefetch(&groups[first..end]);
            while let Some(outlier) = add_usual(self, elements, slice.missing, &groups[..end], next) {
                let is_done = self.add_or_make_room(u64::from_le_bytes(elements[outlier]), groups[outlier] as usize);
                next = outlier + usize::from(is_done);
            }
        }
        if !self.long_sums.is_empty() {
            // A cell that is missing or not finite can count as zero here, since the census has counted it.
            let row = |(index, bytes): (usize, &[u8; 8])| {
                [Number::of(u64::from_le_bytes(*bytes), dtype).filter(|_| !slice.is_missing(index)).unwrap_or_default();
                    2]
            };
            self.add_to_long_sums(&Vec::from_iter(elements.iter().enumerate().map(row)), groups);
        }
    }

    pub(super) fn add_to_long_sums(&mut self, rows: &[[Number; 2]], groups: &[u32]) {
        self.long_sums.iter_mut().for_each(|sums| sums.add(rows, groups, &mut self.spill));
    }

    /// Adds elements from `first` on, and stops at one that does not fit its group's sums. Returns the index of that
    /// element, or `None` if all were added.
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
        let (spec, short, lanes, all_squares) = (self.spec, self.short, &mut self.lanes[..], &mut self.squares[..]);
        for (index, (bytes, &group)) in (first..).zip(elements[first..].iter().zip(&groups[first..])) {
            let (bits, group) = (u64::from_le_bytes(*bytes), group as usize);
            let lane = &mut lanes[group];
            if !PLAIN && (ElementSlice { bytes: &[], missing }).is_missing(index) {
                lane.cells += 1;
                self.censuses[group].missing += 1;
                continue;
            }
            let steps = match FLOATS {
                true if let Some(steps) = steps_of_float(bits, lane.anchor) => steps,
                true => return Some(index),
                false if spec.dtype == DType::Uint64 => bits.into(),
                false => (bits as i64).into(),
            };
            let term = if PLAIN { steps } else { short.linear_term(steps) };
            let Some(total) = lane.total.checked_add(term) else { return Some(index) };
            if !PLAIN && short.squares {
                let Some(squares) = plus_square(all_squares[group], steps.unsigned_abs()) else { return Some(index) };
                all_squares[group] = squares;
            }
            (lane.total, lane.cells) = (total, lane.cells + 1);
            if !PLAIN && spec.extremes {
                offer(&mut self.extremes[group], key(bits, spec.dtype));
            }
        }
        None
    }

    /// Does the work of [`Self::add_usual`] for the sums and the squares of [short ints](ElementSlice::has_short_ints).
    /// The loop has so few instructions that the processor can wait for the memory of many groups at once.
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

    /// Deals with an element that did not fit its group's sums. Returns true if the element has been counted, and
    /// spilled if it is finite. Returns false if the group has only made room, so that the element must be tried again.
    #[cold]
    fn add_or_make_room(&mut self, bits: u64, group: usize) -> bool {
        let (value, field, anchor) = (f64::from_bits(bits), exponent_field(bits), self.lanes[group].anchor);
        if self.spec.dtype != DType::Float64 || steps_of_float(bits, anchor).is_some() {
            // The group's sums are full.
            self.flush(group);
            return false;
        }
        if value.is_normal() && (anchor == NO_ANCHOR || field > anchor) {
            if anchor != NO_ANCHOR {
                self.flush(group);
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

    /// Moves a group's short sums to the spill, and leaves them zero.
    fn flush(&mut self, group: usize) {
        let squares = self.squares.get_mut(group).map(std::mem::take).unwrap_or_default();
        let total = std::mem::take(&mut self.lanes[group].total);
        self.spill_sums(group, total, squares, self.lanes[group].anchor);
    }
}
