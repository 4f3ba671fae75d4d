//! Queues the morsels of a pass, for a caller that wants the rows themselves.

use super::group_state::GroupState;
use crate::columnar::Chunk;
use crate::error::Result;
use crate::shape::Span;
use crate::table::evaluate::Evaluated;
use std::collections::VecDeque;

/// A state that keeps the morsels themselves, in the order of their rows.
#[derive(Default)]
pub struct Queue(pub VecDeque<QueuedMorsel>);

pub struct QueuedMorsel {
    pub rows: usize,
    /// The chunks, each with its place among the program's outputs.
    pub outputs: Vec<(usize, Chunk)>,
    /// The group of each row. The list is empty if there are no keys.
    pub groups: Vec<u32>,
}

impl QueuedMorsel {
    /// Removes the rows from `first` on, and returns them.
    pub fn split_off(&mut self, first: usize) -> Self {
        let some = |rows| self.outputs.iter().map(|(place, chunk)| (*place, chunk.select(rows))).collect();
        let (kept, outputs) = (some(Span::run(0, first)), some(Span::run(first, self.rows - first)));
        let rest =
            Self { rows: self.rows - first, outputs, groups: self.groups.split_off(first.min(self.groups.len())) };
        (self.rows, self.outputs) = (first, kept);
        rest
    }
}

impl GroupState for Queue {
    const IS_ORDERED: bool = true;

    fn fresh(&self) -> Self {
        Self::default()
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, groups: &[u32], _count: usize) -> Result<()> {
        self.0.push_back(QueuedMorsel { rows, outputs, groups: groups.into() });
        Ok(())
    }

    fn merge(&mut self, mut other: Self, group_of: &[u32], _count: usize) {
        other.0.iter_mut().flat_map(|morsel| &mut morsel.groups).for_each(|group| *group = group_of[*group as usize]);
        self.0.append(&mut other.0);
    }
}
