//! The processor's route for groups. Their sums stay in the fold, and become slots only a few at a time.

use super::groups::Groups;
use super::results::Results;
use super::slab::Slab;
use super::task::Task;
use crate::error::Result;
use crate::fold::{Buffer, Findings, GroupFold, Portion};
use crate::gpu::{Array, Gpu, Job};
use crate::host::Source;
use crate::kernels::state::Recipe;
use crate::kernels::state::folded::{self, Slots};
use crate::plan::Region;
use crate::shape::Runs;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub struct FoldedGroups {
    pub recipe: Recipe,
    fold: GroupFold,
    /// A slot for each group that has spilled, and which that is.
    spilled: Slots,
    slot_of_group: BTreeMap<usize, usize>,
}

impl FoldedGroups {
    /// The source of inputs of one axis, if they take this route.
    pub fn source_of(gpu: &Gpu, inputs: &[&Array], recipe: Recipe) -> Result<Option<Arc<dyn Source>>> {
        let is_covered = folded::wanted(recipe).is_some_and(|wanted| GroupFold::covers(wanted.dtype));
        if !is_covered || !inputs[0].layout.is_packed() {
            return Ok(None);
        }
        Ok(inputs[0].file_to_fold(gpu)?.filter(|source| !source.is_sequential()))
    }

    /// For a recipe for which [`Self::source_of`] has found a source.
    pub fn new(recipe: Recipe) -> Self {
        let fold = GroupFold::new(folded::wanted(recipe).expect("the fold covers the recipe"));
        Self { recipe, fold, spilled: Slots::new(0, 0, recipe), slot_of_group: BTreeMap::new() }
    }

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        self.fold.grow(groups);
    }

    pub fn add(&mut self, job: &mut Job, array: &Array, source: &dyn Source, groups: &Groups) -> Result<()> {
        self.grow(groups.count());
        let (size, mut buffer, mut found) = (array.dtype().bytes(), Buffer::take(), Findings::default());
        let (mut first, mut rest) = (array.layout.offset as usize, groups.of_rows());
        while !rest.is_empty() {
            let lot = (job.gpu.tuning().lot_bytes.min(source.bytes_to_seam(first * size)) / size).clamp(1, rest.len());
            let of_row = rest.split_off(..lot).expect("a lot is no longer than the rest");
            let runs = Runs::one(first..first + of_row.len());
            let missing = if array.is_masked() { source.missing_in(&runs) } else { Vec::new() };
            self.fold.add(Portion { bytes: buffer.read(source, &runs, size)?, missing: &missing }, of_row, &mut found);
            for (group, fact) in found.0.drain(..) {
                let slot = *self.slot_of_group.entry(group).or_insert_with(|| self.spilled.add_lane());
                self.spilled.push(slot, &fact);
            }
            first += of_row.len();
            job.advance_on_host(of_row.len())?;
        }
        Ok(())
    }

    /// The words of the slots of some groups.
    pub fn slots(&self, groups: Range<usize>) -> Vec<u32> {
        let mut slots = Slots::new(groups.len(), 0, self.recipe);
        for (group, &slot) in self.slot_of_group.range(groups.clone()) {
            slots.slot_mut(group - groups.start).copy_from_slice(self.spilled.slot(slot));
        }
        let mut found = Findings::default();
        self.fold.report(groups.clone(), &mut found);
        found.0.iter().for_each(|(group, fact)| slots.push(group - groups.start, fact));
        slots.words
    }

    /// Gives its first lanes to the results, and keeps them as they are.
    pub fn give(&self, job: &mut Job, task: &Task, lanes: usize, results: &mut Results) -> Result<()> {
        // Slots that stay in the cache until they are finished need no new pages either.
        let in_cache = (job.gpu.tuning().lot_bytes / Slab::bytes(1, self.recipe)).max(1);
        for run in results.runs(lanes, Slab::most_lanes(job.gpu, self.recipe).min(in_cache)) {
            let slots = self.slots(run.clone());
            job.wait()?;
            results.take_words(job, task, slots, &Region::of_lanes(run))?;
        }
        Ok(())
    }
}
