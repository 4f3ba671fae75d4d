//! Reads out the results of the groups.

use super::short::Lane;
use super::state::{GroupFold, NO_LONG_EXTREMES};
use crate::exact::Monomial;
use crate::fold::extremes::{key, offer};
use crate::fold::partial::{Partial, Partials, Special};
use crate::fold::squares::Squares;
use std::ops::Range;

/// The short sums of a group that has spilled nothing, and whose cells are all finite or missing.
#[derive(Clone, Copy)]
pub struct ShortTotals {
    pub count: u64,
    /// The linear sum, in steps of `2^step`.
    pub total: i128,
    pub step: i32,
    /// The sum of squares, in squared steps, if it is wanted.
    pub squares: Squares,
    /// The lowest and the highest element, as in [`Partial::Extremes`].
    pub extremes: Option<[u64; 2]>,
}

impl GroupFold {
    fn extremes_of(&self, group: usize) -> Option<[u64; 2]> {
        let keys = self.extremes.get(group).filter(|[least, greatest]| least <= greatest)?;
        Some(keys.map(|held| key(held as u64, self.spec.dtype) as u64))
    }

    /// Adds every partial result about some groups to `partials`, except the extremes of their 128-bit ints.
    pub fn report(&self, groups: Range<usize>, partials: &mut Partials) {
        for group in groups.clone() {
            let Lane { total, cells, anchor } = self.lanes[group];
            partials.0.push((group, Partial::Cells(cells)));
            partials.0.extend(self.censuses.get(group).map(|&census| (group, Partial::Census(census))));
            partials.0.extend(self.extremes_of(group).map(|both| (group, Partial::Extremes(both))));
            let squares = self.squares.get(group).copied().unwrap_or_default();
            for (sum, (multiple, exponent)) in self.short.terms(total, squares, self.step(anchor)) {
                partials.add_term(group, sum, multiple, exponent);
            }
            for sums in &self.long_sums {
                sums.pieces(group)
                    .for_each(|(multiple, exponent)| partials.add_term(group, sums.monomial, multiple, exponent));
            }
        }
        let first_key = |group: usize| (group, Monomial::A, Special::Nan);
        let specials = self.specials.range(first_key(groups.start)..first_key(groups.end));
        partials.0.extend(specials.map(|&(group, sum, special)| (group, Partial::Special { sum, special })));
        self.spill
            .of(groups)
            .for_each(|(group, sum, (multiple, exponent))| partials.add_term(group, sum, multiple, exponent));
    }

    pub fn has_long_elements(&self) -> bool {
        !self.long_extremes.is_empty()
    }

    /// Returns the least and the greatest of a group's ints, of 64 bits or of 128, if it has any.
    pub fn long_extremes(&self, group: usize) -> Option<[i128; 2]> {
        let mut both = self.long_extremes.get(group).copied().unwrap_or(NO_LONG_EXTREMES);
        self.extremes_of(group).into_iter().flatten().for_each(|bits| offer(&mut both, (bits as i64).into()));
        Some(both).filter(|[least, greatest]| least <= greatest)
    }

    /// Returns a group's short sums, or `None` if it has spilled a term or has a cell that is NaN or infinite.
    #[cfg(feature = "files")]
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
