//! Accumulates lanes whose elements are all at hand. Each slab is then finished before the next is begun, so the
//! scratch memory is bounded, and short lanes and most rows need no slots at all.
//!
//! Where lanes are many and short, a thread finishes a whole lane from its registers. The lanes that miss their band
//! are listed, and redone in slots. On a card, a row that suits one workgroup is finished from that workgroup's stage.

use super::groups::Groups;
use super::pass::Pass;
use super::results::Results;
use super::slab::Slab;
use super::task::Task;
use crate::error::Result;
use crate::gpu::{Array, Gpu, Job, fetch, input_cut};
use crate::kernels::memory::Piece;
use crate::kernels::reduce::{Lanes, Selection};
use crate::plan::tuning::{DIRECT_LANES, DIVISION_WORK};
use crate::plan::{MAX_WORKGROUPS, Region, lane_cut, plan_direct, plan_rows, suits_direct, tile_cut};
use crate::shape::Layout;

pub struct Sweep<'a> {
    pass: Pass<'a>,
    task: &'a Task,
    results: Results,
}

impl<'a> Sweep<'a> {
    pub fn new(job: Job<'a>, inputs: &[&Array], task: &'a Task, results: Results) -> Result<Self> {
        Ok(Self { pass: Pass::new(job, inputs, task.state_layout)?, task, results })
    }

    pub fn end(self) -> (Job<'a>, Results) {
        (self.pass.job, self.results)
    }

    fn gpu(&self) -> &'a Gpu {
        self.pass.job.gpu
    }

    fn slab_lanes(&self) -> usize {
        Slab::most_lanes(self.gpu(), self.task.state_layout)
    }

    /// Cuts a region into parts of at most `lanes`, each with its results in one piece. Cutting between lanes where
    /// the input must be cut anyway keeps every lane in as few boxes as possible. A source can be read in either
    /// direction, so its wide rows are cut between lanes too.
    fn parts(&self, region: Region, lanes: usize) -> impl Iterator<Item = Region> + use<> {
        let (inputs, for_results) = (self.pass.inputs.clone(), self.results.cutting_rule());
        let rule = move |part: &Region| {
            let for_inputs = || {
                let cut = input_cut(part, &inputs).filter(|_| part.elements() > 0)?;
                if !part.dims[cut.axis].reduced {
                    return Some(cut);
                }
                lane_cut(part, inputs.iter().filter_map(|input| input.most_lanes(part.lane_length())).min()?)
            };
            for_results(part).or_else(for_inputs).or_else(|| lane_cut(part, lanes))
        };
        (region.lanes() > 0).then(|| region.split(rule)).into_iter().flatten()
    }

    /// Reduces the lanes of a region, which must be simplified.
    pub fn along_axes(&mut self, region: Region) -> Result<()> {
        let (tuning, workload, length) = (self.gpu().tuning(), self.task.state_layout.workload(), region.lane_length());
        // The kernels that need no slots make one result, on the device.
        let has_one_result = self.results.outputs().len() == 1;
        let is_direct = has_one_result && suits_direct(&region, workload, tuning);
        if !(is_direct || has_one_result && plan_rows(&region, workload, tuning).is_some()) {
            return self.through_slots(region);
        }
        let lanes = DIRECT_LANES.min(tuning.most_elements(workload.work + DIVISION_WORK / length) / length).max(1);
        for part in self.parts(region, lanes) {
            if input_cut(&part, &self.pass.inputs).is_some() {
                self.through_slots(part)?;
            } else if is_direct {
                part.simplified(0).split(tile_cut).try_for_each(|part| self.directly(part))?;
            } else {
                self.in_workgroups(part.simplified(0))?;
            }
        }
        Ok(())
    }

    /// Reduces each group of rows. `layouts` has the layout of each input, which has one axis.
    pub fn by_groups(&mut self, layouts: &[&Layout], groups: &Groups) -> Result<()> {
        for run in self.results.runs(groups.count(), self.slab_lanes()) {
            let slab = Slab::empty(self.gpu(), run.len(), self.task.state_layout)?;
            self.pass.add_groups(layouts, groups, run.clone(), &slab)?;
            self.results.take(&mut self.pass.job, self.task, slab, &Region::of_lanes(run))?;
        }
        Ok(())
    }

    fn through_slots(&mut self, region: Region) -> Result<()> {
        for part in self.parts(region, self.slab_lanes()) {
            let slab = Slab::empty(self.gpu(), part.lanes(), self.task.state_layout)?;
            self.pass.add(part.numbered(), &slab)?;
            self.results.take(&mut self.pass.job, self.task, slab, &part)?;
        }
        Ok(())
    }

    /// Returns the pieces of a region's inputs and of its only result, and the region as it lies within them.
    fn fetch(&mut self, mut region: Region) -> Result<(Vec<Piece>, Piece, Region)> {
        let pieces = fetch(&mut self.pass.job, &mut region, &self.pass.inputs)?;
        let (output, offsets) = self.results.outputs()[0].locate(&region);
        Ok((pieces, output.clone(), Region { offsets, ..region }))
    }

    /// Adds up and finishes each lane within one workgroup.
    fn in_workgroups(&mut self, part: Region) -> Result<()> {
        let (tuning, workload, (descriptor, spec)) =
            (self.gpu().tuning(), self.task.state_layout.workload(), &self.task.results[0]);
        let (pieces, output, region) = self.fetch(part.clone())?;
        // A part may have too few lanes, though the whole had enough.
        let Some(plan) = plan_rows(&region, workload, tuning).filter(|plan| plan.workgroups.0 <= MAX_WORKGROUPS) else {
            return self.through_slots(part);
        };
        plan.check(workload, tuning)?;
        self.pass.job.dispatch(|launch| descriptor.on_device().reduce_rows(launch, &plan, &pieces, &output, *spec))?;
        self.pass.job.advance(region.elements())
    }

    /// Adds up and finishes each lane in one thread. Lanes that miss their band are listed, and redone through slots.
    fn directly(&mut self, untiled: Region) -> Result<()> {
        let (gpu, state_layout, (descriptor, spec)) = (self.gpu(), self.task.state_layout, &self.task.results[0]);
        let (pieces, output, region) = self.fetch(untiled.clone().tiled())?;
        // A part may be less well aligned than the whole, and so need more batches.
        let Some(plan) = plan_direct(&region, state_layout.workload(), gpu.tuning()) else {
            return self.through_slots(untiled);
        };
        plan.check(state_layout.workload(), gpu.tuning())?;

        let list = gpu.scratch(if state_layout.may_miss() { 4 * plan.lanes } else { 0 })?;
        self.pass
            .job
            .dispatch(|launch| descriptor.on_device().reduce_directly(launch, &plan, &pieces, &output, &list, *spec))?;
        let missed = if state_layout.may_miss() { self.pass.job.take_missed()? } else { 0 };
        for first in (0..missed).step_by(self.slab_lanes()) {
            let slab = Slab::empty(gpu, self.slab_lanes().min(missed - first), state_layout)?;
            let selection = Selection::Listed(&list, first);
            let lanes = Lanes { offsets: region.offsets, kept: &plan.kept, selection, count: slab.lanes };
            self.pass.dispatch(&plan.for_listed(slab.lanes), lanes, &pieces, &slab, 1)?;
            let (job, length) = (&mut self.pass.job, region.lane_length());
            job.dispatch(|launch| {
                descriptor.on_device().finish_slots(launch, lanes, length, &slab.slots, &output, *spec)
            })?;
            job.wait()?;
        }
        self.pass.job.advance(region.elements())
    }
}
