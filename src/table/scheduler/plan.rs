//! A table with its program, and the types that this was bound for.

use super::guess::Guess;
use crate::columnar::{Chunk, GroupIds, Inference};
use crate::gpu::Gpu;
use crate::table::buckets::Buckets;
use crate::table::description::Table;
use crate::table::program::Program;
use std::collections::BTreeMap;
use std::sync::OnceLock;

pub struct Plan {
    pub gpu: Gpu,
    pub table: Table,
    pub program: Program,
    /// The guess for each input whose type is not known yet. Every pass checks it against the rows that it reads.
    pub(super) guesses: BTreeMap<usize, Guess>,
    /// That of the scan when it was bound.
    revision: usize,
    /// Whether they held, once a pass has come to its end.
    pub(super) verdict: OnceLock<bool>,
    /// The rows that each part of that pass had left after the filters.
    pub(super) part_rows: OnceLock<Vec<usize>>,
    /// The keys of all its buckets, once a pass has found them. Later passes start with those groups.
    pub(super) buckets: OnceLock<Vec<Chunk>>,
}

/// What has been read of a part, or of all the parts so far.
#[derive(Default)]
pub struct Tally {
    pub rows_read: usize,
    pub rows_passed: usize,
    /// What the cells have shown of each input whose type is a guess.
    pub inferences: BTreeMap<usize, Inference>,
}

/// A part has fewer rows than these bits count.
const ROW_BITS: u32 = 40;

/// A number that grows with the rows, before it is known how many of them the earlier parts have.
pub(super) fn position(part: usize, row: usize) -> u64 {
    (part as u64) << ROW_BITS | row as u64
}

impl Tally {
    /// Adds the rows that follow.
    pub fn add(&mut self, later: &Self) {
        for (&input, inference) in &later.inferences {
            self.inferences.entry(input).or_default().merge_at(self.rows_read, inference);
        }
        (self.rows_read, self.rows_passed) = (self.rows_read + later.rows_read, self.rows_passed + later.rows_passed);
    }
}

impl Plan {
    pub(super) fn new(gpu: &Gpu, table: Table, program: Program, guesses: BTreeMap<usize, Guess>) -> Self {
        let revision = table.source.scan.revision();
        Self {
            gpu: gpu.clone(),
            table,
            program,
            guesses,
            revision,
            verdict: OnceLock::new(),
            part_rows: OnceLock::new(),
            buckets: OnceLock::new(),
        }
    }

    /// Its buckets, if the empty ones among them are still to be found.
    pub(super) fn unknown_buckets(&self) -> Option<Buckets> {
        self.program.buckets.filter(|_| self.buckets.get().is_none())
    }

    /// Whether the scan has since come to read some cells in another way.
    pub(super) fn is_stale(&self) -> bool {
        self.table.source.scan.revision() != self.revision
    }

    /// The row at which each part starts, and then the number of the rows. A pass must have come to its end.
    pub(super) fn part_starts(&self) -> Vec<usize> {
        let mut starts = vec![0];
        self.part_rows.get().into_iter().flatten().for_each(|rows| starts.push(starts[starts.len() - 1] + rows));
        starts
    }

    /// The row of each position that a pass has given.
    pub fn row_of_position(&self) -> impl Fn(u64) -> usize + use<> {
        let starts = self.part_starts();
        move |position| starts[(position >> ROW_BITS) as usize] + (position % (1 << ROW_BITS)) as usize
    }

    /// Ids that no row has been given yet, if there are keys.
    pub(super) fn new_group_ids(&self) -> Option<GroupIds> {
        let names = Vec::from_iter(self.program.keys.iter().map(|(name, _)| name.clone()));
        (!names.is_empty()).then(|| GroupIds::new(&names, self.table.source.origin.in_file))
    }

    /// Takes note of a pass that has come to its end, and says whether the guesses held. Unless it `has_skipped` rows, their
    /// number and their types are known from now on.
    pub(super) fn conclude(&self, tally: &Tally, has_skipped: bool) -> bool {
        if self.is_stale() {
            return *self.verdict.get_or_init(|| false);
        }
        let (mut known, nothing) = (self.table.source.known(), Inference::default());
        let mut all_hold = true;
        for (input, guess) in &self.guesses {
            let inference = tally.inferences.get(input).unwrap_or(&nothing);
            all_hold &= match has_skipped {
                true => guess.holds_with(inference),
                false => {
                    let location = self.program.inputs[*input].location.clone();
                    guess.agrees_with(known.types.entry(location).or_insert(inference.column_type()))
                }
            };
        }
        known.rows = known.rows.or((!has_skipped).then_some(tally.rows_read));
        *self.verdict.get_or_init(|| all_hold)
    }
}
