//! Merges the folds of several threads.

use super::short::Lane;
use super::state::{GroupFold, NO_LONG_EXTREMES, PREFETCHED_ROWS};
use crate::fold::extremes::merge_extremes;
use crate::fold::squares::{Squares, plus};

impl GroupFold {
    /// Gives each group missing cells until it has as many cells as `rows` says.
    pub fn pad(&mut self, rows: &[u64]) {
        self.grow(rows.len());
        for (group, &rows) in rows.iter().enumerate() {
            let absent = rows - std::mem::replace(&mut self.lanes[group].cells, rows);
            if absent > 0 {
                self.census_mut(group).missing += absent;
            }
        }
    }

    /// Adds everything that `other` holds. `group_of` maps each group of `other` to a group of `self`.
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        for (theirs, (lane, &group)) in other.lanes.iter().zip(group_of).enumerate() {
            if theirs % PREFETCHED_ROWS == 0 {
                self.prefetch(&group_of[theirs..other.lanes.len().min(theirs + PREFETCHED_ROWS).min(group_of.len())]);
            }
            let group = group as usize;
            self.lanes[group].cells += lane.cells;
            self.add_sums(group, lane.total, other.squares.get(theirs).copied().unwrap_or_default(), lane.anchor);
            if let Some(&extremes) = other.extremes.get(theirs) {
                merge_extremes(&mut self.extremes[group], extremes);
            }
            if let Some(&extremes) = other.long_extremes.get(theirs) {
                self.long_extremes.resize(self.lanes.len(), NO_LONG_EXTREMES);
                merge_extremes(&mut self.long_extremes[group], extremes);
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

    /// Adds sums that are in the steps of `anchor` to a group. They and the group's own sums are converted to the finer
    /// of the two steps. If they do not then fit, the new sums are spilled.
    pub(super) fn add_sums(&mut self, group: usize, total: i128, squares: Squares, anchor: u32) {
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
}

/// Shifts a sum to the left. Returns `None` if that overflows, or if the shift is 128 bits or more.
fn shifted_left([low, high]: Squares, shift: u32) -> Option<Squares> {
    let fits = shift < u128::BITS && shift <= high.leading_zeros();
    fits.then(|| [low << shift, high << shift | low.unbounded_shr(u128::BITS - shift)])
}
