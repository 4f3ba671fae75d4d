//! Infers the types of a program's outputs from their cells.

use super::group_state::GroupState;
use crate::columnar::Inference;
use crate::error::Result;
use crate::table::evaluate::Evaluated;
use std::collections::BTreeMap;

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
