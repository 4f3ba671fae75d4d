//! Merges the folds of several threads.

use super::state::{GroupFold, NO_LONG_EXTREMES, PREFETCHED_ROWS};
use crate::fold::extremes::merge_extremes;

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
}
