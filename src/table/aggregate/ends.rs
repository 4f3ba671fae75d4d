//! Finds the first or the last cell of each group, even if that cell is missing.

use super::kept_rows::KeptRows;
use crate::columnar::Column;
use crate::error::Result;
use crate::table::evaluate::{Evaluated, is_true};
use crate::table::program::Output;
use crate::table::scheduler::GroupState;

pub struct Ends {
    is_last: bool,
    /// Whether there is a second input of bools, so that only the rows where that is true count.
    is_narrowed: bool,
    /// For each group, how near its best cell is to the wanted end, and that cell's place in `kept`. A nearness of 0
    /// means that the group has had no row.
    best: Vec<(u64, usize)>,
    kept: KeptRows,
}

impl Ends {
    pub fn new(is_last: bool, is_narrowed: bool) -> Self {
        Self { is_last, is_narrowed, best: Vec::new(), kept: KeptRows::new(1) }
    }

    fn drop_displaced(&mut self) {
        let groups = self.best.len();
        let found = self.best.iter_mut().filter(|(nearness, _)| *nearness > 0);
        self.kept.drop_displaced(found.map(|(_, place)| place), groups);
    }

    pub fn finish(mut self, input: &Output, count: usize) -> Column {
        self.best.resize(count, (0, 0));
        let missing = self.kept.len();
        let places =
            Vec::from_iter(self.best.iter().map(|&(nearness, place)| if nearness > 0 { place } else { missing }));
        self.kept.into_columns([input], &places).remove(0)
    }
}

impl GroupState for Ends {
    fn fresh(&self) -> Self {
        Self::new(self.is_last, self.is_narrowed)
    }

    fn group_bytes(&self) -> usize {
        size_of::<(u64, usize)>() + self.kept.row_bytes()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.best.resize(count, (0, 0));
        let counts = rows.output(1).map(is_true);
        let mut winners = Vec::new();
        // The rows are visited from the wanted end, so at most one of each group wins.
        for step in 0..rows.rows {
            let row = if self.is_last { rows.rows - 1 - step } else { step };
            let position = rows.position + row as u64;
            let nearness = if self.is_last { position + 1 } else { !position };
            let best = &mut self.best[groups.get(row).map_or(0, |&group| group as usize)];
            if nearness > best.0 && counts.as_ref().map_or(!self.is_narrowed, |counts| counts.value(row)) {
                *best = (nearness, self.kept.len() + winners.len());
                winners.push(row);
            }
        }
        self.kept.push(&rows, &winners);
        self.drop_displaced();
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.best.resize(count, (0, 0));
        for ((nearness, place), &group) in other.best.into_iter().zip(group_of) {
            let best = &mut self.best[group as usize];
            *best = if nearness > best.0 { (nearness, self.kept.len() + place) } else { *best };
        }
        self.kept.append(other.kept);
        self.drop_displaced();
    }
}
