//! Counts the rows of each group.

use crate::error::Result;
use crate::table::evaluate::{Evaluated, is_true};
use crate::table::scheduler::GroupState;

#[derive(Default)]
pub struct Sizes {
    /// Whether the count has an input of bools, and covers only the rows where that is true.
    is_narrowed: bool,
    of_groups: Vec<u64>,
}

impl Sizes {
    pub fn new(is_narrowed: bool) -> Self {
        Self { is_narrowed, of_groups: Vec::new() }
    }

    /// Counts some rows, whatever their cells.
    pub fn add(&mut self, rows: usize, groups: &[u32], count: usize) {
        self.of_groups.resize(count, 0);
        match &mut self.of_groups[..] {
            [only] => *only += rows as u64,
            all => groups.iter().for_each(|&group| all[group as usize] += 1),
        }
    }

    pub fn finish(mut self, count: usize) -> Vec<u64> {
        self.of_groups.resize(count, 0);
        self.of_groups
    }
}

impl GroupState for Sizes {
    fn fresh(&self) -> Self {
        Self::new(self.is_narrowed)
    }

    fn group_bytes(&self) -> usize {
        size_of::<u64>()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        if !self.is_narrowed {
            self.add(rows.rows, groups, count);
        } else if let Some(counts) = rows.output(0).map(is_true) {
            let groups = Vec::from_iter(counts.set_indices().map_while(|row| groups.get(row).copied()));
            self.add(counts.count_set_bits(), &groups, count);
        }
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.of_groups.resize(count, 0);
        other.of_groups.into_iter().zip(group_of).for_each(|(more, &group)| self.of_groups[group as usize] += more);
    }
}
