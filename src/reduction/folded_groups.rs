//! Reduces groups on the processor. Their sums stay in the fold, and become slots only a few at a time, if at all.

use super::groups::Groups;
use super::results::Results;
use super::slab::Slab;
use super::task::Task;
use crate::error::Result;
use crate::exact::{End, LaneState, Real};
use crate::fold::{Buffer, ElementSlice, FoldSpec, GroupFold, Partial, Partials};
use crate::gpu::{Array, Gpu, Job};
use crate::host::Source;
use crate::kernels::state::folded::{self, Slots};
use crate::kernels::state::{StateLayout, slot};
use crate::plan::Region;
use crate::shape::{DType, Runs};
use std::ops::Range;
use std::sync::Arc;

pub struct FoldedGroups {
    pub state_layout: StateLayout,
    pub fold: GroupFold,
}

impl FoldedGroups {
    /// Returns the source to fold if these inputs, which have one axis, take the processor's route.
    pub fn source_of(gpu: &Gpu, inputs: &[&Array], state_layout: StateLayout) -> Result<Option<Arc<dyn Source>>> {
        let is_covered = folded::fold_spec(state_layout)
            .is_some_and(|spec| spec.second.is_none() && spec.dtype == spec.dtype.widened());
        if !is_covered || !inputs[0].layout.is_packed() {
            return Ok(None);
        }
        Ok(inputs[0].file_to_fold(gpu)?.filter(|source| !source.is_sequential()))
    }

    /// Makes a fold without groups, which takes the elements widened to 64 bits. The fold must cover the state layout.
    pub fn new(state_layout: StateLayout) -> Self {
        let spec = folded::fold_spec(state_layout).expect("the fold covers the layout");
        let (dtype, second) = (spec.dtype.widened(), spec.second.map(DType::widened));
        Self { state_layout, fold: GroupFold::new(FoldSpec { dtype, second, ..spec }) }
    }

    pub fn add(&mut self, job: &mut Job, array: &Array, source: &dyn Source, groups: &Groups) -> Result<()> {
        self.fold.grow(groups.count());
        let (size, mut buffer) = (array.dtype().bytes(), Buffer::take());
        let (mut first, mut rest) = (array.layout.offset as usize, groups.of_rows());
        while !rest.is_empty() {
            let lot = (job.gpu.tuning().lot_bytes.min(source.bytes_to_seam(first * size)) / size).clamp(1, rest.len());
            let of_row = rest.split_off(..lot).expect("a lot is no longer than the rest");
            let runs = Runs::one(first..first + of_row.len());
            let missing = if array.is_masked() { source.missing_in(&runs) } else { Vec::new() };
            self.fold.add(ElementSlice { bytes: buffer.read(source, &runs, size)?, missing: &missing }, of_row);
            first += of_row.len();
            job.advance_on_host(of_row.len())?;
        }
        Ok(())
    }

    /// Returns the words of the slots of some groups.
    pub fn slots(&self, groups: Range<usize>) -> Vec<u32> {
        let (mut slots, mut partials) = (Slots::new(groups.len(), 0, self.state_layout), Partials::default());
        self.fold.report(groups.clone(), &mut partials);
        partials.0.iter().for_each(|(group, partial)| slots.push(group - groups.start, partial));
        slots.words
    }

    /// Returns the state of a group that may have ints of 128 bits. Its sums fit a slot for `float64`, which the task
    /// must be for, and its extremes fit no slot, so they are set afterwards.
    fn long_state(&self, task: &Task, group: usize) -> LaneState {
        let (mut slots, mut partials) = (Slots::new(1, 0, task.state_layout), Partials::default());
        self.fold.report(group..group + 1, &mut partials);
        partials
            .0
            .iter()
            .filter(|(_, partial)| !matches!(partial, Partial::Extremes(_)))
            .for_each(|(_, partial)| slots.push(0, partial));
        let extremes = self.fold.long_extremes(group);
        extremes.inspect(|both| slots.push(0, &Partial::Extremes(both.map(|int| (int as f64).to_bits()))));
        let mut state = slot::read_on_host(&slots.words, 0, task.state_layout);
        for ((end, extreme), [least, greatest]) in state.extremes.iter_mut().zip(extremes.into_iter().cycle()) {
            *extreme = Real::whole(match end {
                End::Lowest => least,
                End::Highest => greatest,
                End::LargestMagnitude => greatest.max(-least),
            });
        }
        state.of_decimals(task.decimals.unwrap_or_default())
    }

    /// Gives the first `lanes` groups to the results, and leaves the groups unchanged.
    pub fn give(&self, job: &mut Job, task: &Task, lanes: usize, results: &mut Results) -> Result<()> {
        // Slots that stay in the cache until they are finished need no new pages either.
        let in_cache = (job.gpu.tuning().lot_bytes / Slab::bytes(1, self.state_layout)).max(1);
        for run in results.runs(lanes, Slab::most_lanes(job.gpu, self.state_layout).min(in_cache)) {
            job.wait()?;
            self.give_some(job, task, run, results)?;
        }
        Ok(())
    }

    pub fn give_some(&self, job: &mut Job, task: &Task, mut groups: Range<usize>, results: &mut Results) -> Result<()> {
        if self.fold.has_long_elements() {
            return groups.try_for_each(|group| results.take_state(task, group, self.long_state(task, group)));
        }
        results.take_words(job, task, self.slots(groups.clone()), &Region::of_lanes(groups))
    }
}
