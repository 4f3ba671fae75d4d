//! The bounds that every dispatch must keep: on workgroups, on the elements of a band, and on loop turns.
//!
//! Turns are counted for the worst data, in which every batch misses its band. They follow the loops in
//! `kernels/reduce`, and a loop costs one turn more than its work, for the test that ends it.
//!
//! The bound on turns is half of the 65,535 after which Mesa 22's lavapipe stops a thread's loops. `kernels/status.rs`
//! has the check that they were not stopped all the same.

use super::map::MapPlan;
use super::region::Dim;
use super::tuning::{FORMULA_TURNS, MAX_THREAD_ELEMENTS, MAX_WORKGROUPS, STAGE_WORDS, THREADS, Tuning};
use super::walk::{WalkPlan, Workload};
use crate::error::{Error, Result};

/// The turns of the loop that carries an addition up a tally. Longer carries are too rare to add up.
const CARRY: usize = 2;

/// Returns the turns that it takes to find a place from its number, with one division for each axis.
fn turns_to_locate(axes: &[Dim]) -> usize {
    axes.len() + 1
}

fn at_most(what: &str, amount: usize, most: usize) -> Result<()> {
    if amount > most {
        return Err(Error::Kernel(format!("its plan has {amount} {what}, and the limit is {most}")));
    }
    Ok(())
}

impl WalkPlan {
    /// Returns the turns that a thread which adds to slots takes apart from those for its batches.
    fn fixed_turns(&self) -> usize {
        // The stage is cleared, and at the end each of its words is added to a slot that must be found.
        let staging = (STAGE_WORDS / THREADS + 1) * (2 + turns_to_locate(&self.kept) + CARRY);
        turns_to_locate(&self.kept) + turns_to_locate(&self.runs) + staging
    }

    /// Returns the turns that it takes to load a batch and to move on to the next run.
    fn turns_to_take(&self) -> usize {
        1 + turns_to_locate(&self.runs)
    }

    /// Returns the turns that a thread which adds to slots takes for one batch.
    fn turns_per_batch(&self, workload: Workload) -> usize {
        let (pattern, width) = (self.pattern, self.pattern.width());
        // For each lane that missed, the batch is found and loaded again, and each element is spilled. A ladder
        // takes fewer turns than spilling does.
        let reloading = width * (self.turns_to_take() + pattern.loads + 1);
        let spilling = if workload.spills == 0 { 0 } else { reloading + pattern.batch() * workload.spills * CARRY };
        // Each stretch ends its three loops, and then deposits its sums.
        let per_stretch = 3 + width * workload.deposits * CARRY;
        self.turns_to_take() + spilling + per_stretch.div_ceil(pattern.stretch())
    }

    /// Returns the most batches that a thread may add to slots.
    pub(super) fn most_batches(&self, workload: Workload, tuning: &Tuning) -> usize {
        let within_turns = tuning.loop_turns.saturating_sub(self.fixed_turns()) / self.turns_per_batch(workload);
        within_turns.min(MAX_THREAD_ELEMENTS / self.pattern.batch())
    }

    /// Returns the most whole lanes that a thread may add and finish.
    pub(super) fn most_repeats(&self, tuning: &Tuning) -> usize {
        let to_start = 1 + turns_to_locate(&self.kept) + turns_to_locate(&self.runs);
        let per_lane = to_start + self.batches_per_thread * self.turns_to_take() + FORMULA_TURNS;
        (tuning.loop_turns / per_lane).min(MAX_THREAD_ELEMENTS / (self.batches_per_thread * self.pattern.batch()))
    }

    /// Fails if a dispatch could give a wrong result, which only a fault of the planner can bring about.
    pub fn check(&self, workload: Workload, tuning: &Tuning) -> Result<()> {
        at_most("workgroups", self.workgroups.0.max(self.workgroups.1), MAX_WORKGROUPS)?;
        at_most("batches for a thread", self.batches_per_thread, self.most_batches(workload, tuning))?;
        at_most("lanes for a thread", self.repeats, self.most_repeats(tuning).max(1))
    }
}

impl MapPlan {
    /// Fails if the dispatch has too many workgroups or loop turns, which only a fault of the planner can bring about.
    pub fn check(&self, tuning: &Tuning) -> Result<()> {
        let (x, y, z) = self.workgroups;
        at_most("workgroups", x.max(y).max(z), MAX_WORKGROUPS)?;
        let elements = self.repeats * self.pattern.vector * self.pattern.rows();
        at_most(
            "loop turns",
            turns_to_locate(&self.planes) + elements * (1 + self.turns_per_element),
            tuning.loop_turns,
        )
    }
}
