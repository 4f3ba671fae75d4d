//! Holds a table with its bound program, and records whether the types that were guessed for it have held.

use super::guess::Guess;
use crate::columnar::{Chunk, GroupIds, Inference};
use crate::gpu::Gpu;
use crate::table::buckets::Buckets;
use crate::table::description::Table;
use crate::table::program::Program;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// A table that is ready to be read. All the passes over the table share one plan.
pub struct Plan {
    pub gpu: Gpu,
    pub table: Table,
    pub program: Program,
    /// The guess for each input whose type is not known yet. Every pass checks it against the rows that it reads.
    pub(super) guesses: BTreeMap<usize, Guess>,
    /// The revision of the scan at the time when the table was bound.
    revision: usize,
    /// Whether the guesses held. The first pass that comes to its end sets this.
    pub(super) verdict: OnceLock<bool>,
    /// The number of rows that passed the filters in each part, once a pass has come to its end.
    pub(super) part_rows: OnceLock<Vec<usize>>,
    /// The keys of all the program's buckets, once a pass has found them. Later passes start with those groups.
    pub(super) buckets: OnceLock<Vec<Chunk>>,
}

/// The row counts and the inferred types of one part, or of all the parts so far.
#[derive(Default)]
pub struct Observed {
    pub rows_read: usize,
    pub rows_passed: usize,
    /// The type inference of each input whose type is a guess, by the input's place in the program.
    pub inferences: BTreeMap<usize, Inference>,
}

/// The number of low bits of a [`position`] that hold the row. No part has more rows than they can count.
const ROW_BITS: u32 = 40;

/// Returns a number that orders the rows of a table, and does not need the row counts of the earlier parts.
pub(super) fn position(part: usize, row: usize) -> u64 {
    (part as u64) << ROW_BITS | row as u64
}

impl Observed {
    /// Adds what was observed in the rows that directly follow these.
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

    /// Returns the program's buckets, if no pass has yet found which of them are empty.
    pub(super) fn unknown_buckets(&self) -> Option<Buckets> {
        self.program.buckets.filter(|_| self.buckets.get().is_none())
    }

    /// Returns whether the scan has changed the way it reads some cells since the table was bound.
    pub(super) fn is_stale(&self) -> bool {
        self.table.source.scan.revision() != self.revision
    }

    /// Returns the row at which each part starts, and then the number of rows. A pass must have come to its end.
    pub(super) fn part_starts(&self) -> Vec<usize> {
        let mut starts = vec![0];
        self.part_rows.get().into_iter().flatten().for_each(|rows| starts.push(starts[starts.len() - 1] + rows));
        starts
    }

    /// Returns a function that turns a [`position`] into the number of its row. A pass must have come to its end.
    pub fn row_of_position(&self) -> impl Fn(u64) -> usize + use<> {
        let starts = self.part_starts();
        move |position| starts[(position >> ROW_BITS) as usize] + (position % (1 << ROW_BITS)) as usize
    }

    /// Returns an empty table of group ids, or `None` if the program has no keys.
    pub(super) fn new_group_ids(&self) -> Option<GroupIds> {
        let names = Vec::from_iter(self.program.keys.iter().map(|(name, _)| name.clone()));
        (!names.is_empty()).then(|| GroupIds::new(&names, self.table.source.origin.in_file))
    }

    /// Records the end of a pass, and returns whether the guesses held. Unless the pass `has_skipped` rows, the table's
    /// source also remembers the number of rows and the types of the inputs.
    pub(super) fn conclude(&self, observed: &Observed, has_skipped: bool) -> bool {
        if self.is_stale() {
            return *self.verdict.get_or_init(|| false);
        }
        let (mut known, nothing) = (self.table.source.known(), Inference::default());
        let mut all_hold = true;
        for (input, guess) in &self.guesses {
            let inference = observed.inferences.get(input).unwrap_or(&nothing);
            all_hold &= match has_skipped {
                true => guess.holds_with(inference),
                false => {
                    let location = self.program.inputs[*input].location.clone();
                    guess.agrees_with(known.types.entry(location).or_insert(inference.column_type()))
                }
            };
        }
        known.rows = known.rows.or((!has_skipped).then_some(observed.rows_read));
        *self.verdict.get_or_init(|| all_hold)
    }
}
