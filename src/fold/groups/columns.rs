//! Serves the fold of a table's columns, which counts its memory, and also adds pairs, ints of 128 bits, and elements
//! that are all of one group.

use super::long::LongSums;
use super::short::{Lane, NO_ANCHOR};
use super::state::{GroupFold, NO_LONG_EXTREMES};
use crate::exact::Real;
use crate::fold::extremes::{key, offer};
use crate::fold::matrix::{Matrix, MatrixFold};
use crate::fold::partial::{Census, Partial, Partials, Special};
use crate::fold::squares::{Squares, plus_square};
use crate::fold::strip::ElementSlice;
use crate::fold::term::Number;
use fearless_simd::Level;

impl GroupFold {
    /// Returns the bytes that one group takes, not counting what it spills.
    pub fn group_bytes(&self) -> usize {
        size_of::<Lane>()
            + size_of::<Census>()
            + usize::from(self.short.squares) * size_of::<Squares>()
            + usize::from(self.spec.extremes) * size_of::<[i64; 2]>()
            + self.long_sums.len() * LongSums::GROUP_BYTES
    }

    /// Adds each pair of elements to its group. A pair is missing if either is, and otherwise NaN if either is.
    pub fn add_pairs(&mut self, slices: [ElementSlice; 2], groups: &[u32]) {
        let dtypes = [self.spec.dtype, self.spec.second.expect("it is a fold of pairs")];
        let row = |(index, &group): (usize, &u32)| {
            let bits = slices.map(|slice| u64::from_le_bytes(slice.bytes.as_chunks().0[index]));
            self.lanes[group as usize].cells += 1;
            match [0, 1].map(|input| Number::of(bits[input], dtypes[input])) {
                _ if slices.iter().any(|slice| slice.is_missing(index)) => self.census_mut(group as usize).missing += 1,
                [Some(a), Some(b)] => return [a, b],
                _ => self
                    .add_special_pair([0, 1].map(|input| Real::from_bits(bits[input], dtypes[input])), group as usize),
            }
            Default::default()
        };
        let rows = Vec::from_iter(groups.iter().enumerate().map(row));
        self.add_to_long_sums(&rows, groups);
    }

    #[cold]
    fn add_special_pair(&mut self, pair: [Real; 2], group: usize) {
        if pair.contains(&Real::Nan) {
            return self.census_mut(group).nan += 1;
        }
        self.census_mut(group).inf += 1;
        self.spill_long_sums(pair.each_ref(), group);
    }

    /// Spills the long sums' terms for one row. This is slow, but takes any numbers.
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
    pub fn add_to_first(&mut self, slice: ElementSlice) {
        let (len, mut partials) = (slice.bytes.len() / size_of::<u64>(), Partials::default());
        let row =
            Matrix { first: 0, step: len, rows: 1, columns: len, down_columns: false, first_lane: 0, lane_step: 0 };
        MatrixFold::new(self.spec, Level::new()).add(slice, row, &mut partials);
        self.lanes[0].cells += len as u64;
        for (_, partial) in partials.0 {
            match partial {
                Partial::Cells(_) | Partial::Special { .. } => unreachable!("a row of one input gives neither"),
                Partial::Census(census) => self.census_mut(0).add(census),
                Partial::Term { sum, multiple, exponent } => self.spill.add(0, sum, [(multiple, exponent)]),
                Partial::Extremes(both) => {
                    both.into_iter().for_each(|bits| offer(&mut self.extremes[0], key(bits, self.spec.dtype)))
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
}
