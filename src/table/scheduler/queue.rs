//! The simplest states: none at all, the rows themselves, and the types of the outputs.

use super::worker::GroupState;
use crate::columnar::{Chunk, Inference};
use crate::error::Result;
use crate::shape::Span;
use crate::table::evaluate::Evaluated;
use std::collections::{BTreeMap, VecDeque};

/// A pass that only counts the rows, or infers the types of the inputs, needs no state.
impl GroupState for () {
    fn fresh(&self) {}

    fn update(&mut self, _rows: Evaluated, _groups: &[u32], _count: usize) -> Result<()> {
        Ok(())
    }

    fn merge(&mut self, _other: Self, _group_of: &[u32], _count: usize) {}
}

/// A state that keeps the morsels themselves, in the order of their rows.
#[derive(Default)]
pub struct Queue(pub VecDeque<Waiting>);

pub struct Waiting {
    pub rows: usize,
    /// The chunks, each with its place among the program's outputs.
    pub outputs: Vec<(usize, Chunk)>,
    /// The group of each row. The list is empty if there are no keys.
    pub groups: Vec<u32>,
}

impl Waiting {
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
        self.0.push_back(Waiting { rows, outputs, groups: groups.into() });
        Ok(())
    }

    fn merge(&mut self, mut other: Self, group_of: &[u32], _count: usize) {
        other.0.iter_mut().flat_map(|morsel| &mut morsel.groups).for_each(|group| *group = group_of[*group as usize]);
        self.0.append(&mut other.0);
    }
}

/// A state that infers the type of each output from its cells.
#[derive(Default)]
pub struct Inferences {
    rows: usize,
    /// The inference of each output, by its place among the program's outputs.
    pub of_outputs: BTreeMap<usize, Inference>,
}

impl GroupState for Inferences {
    // The order matters because a column's type names the first cell that is not a number.
    const IS_ORDERED: bool = true;

    fn fresh(&self) -> Self {
        Self::default()
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, _groups: &[u32], count: usize) -> Result<()> {
        let of_outputs = outputs.iter().map(|(place, chunk)| (*place, Inference::of(chunk))).collect();
        self.merge(Self { rows, of_outputs }, &[], count);
        Ok(())
    }

    fn merge(&mut self, other: Self, _group_of: &[u32], _count: usize) {
        other
            .of_outputs
            .iter()
            .for_each(|(&place, later)| self.of_outputs.entry(place).or_default().merge_at(self.rows, later));
        self.rows += other.rows;
    }
}
