//! Runs a task over a region: cuts it into boxes, and dispatches the kernels for each.

use super::task::Task;
use crate::error::{Error, Result};
use crate::gpu::{Array, Blank, Gpu, Job, Reader, fetch, input_cut};
use crate::kernels::memory::Piece;
use crate::kernels::reduce::{FAN_IN, Lanes, Recipe, Records, Selection};
use crate::plan::{
    Cut, Dim, Region, ScanPlan, TARGET, lane_cut, plan_direct, plan_scan, reach_cut, suits_direct, tile_cut, work_cut,
};
use crate::shape::element_count;
use cubecl::server::Handle;

/// Lanes in one direct dispatch. Each may need a word in the list of misses.
const DIRECT_LANES: usize = 1 << 22;

pub struct Engine<'a> {
    pub job: Job<'a>,
    pub inputs: Vec<Reader>,
    task: Task,
    outputs: Vec<Blank>,
    shape: Vec<usize>,
}

/// All the lanes of a region.
pub fn all_lanes<'a>(region: &Region, kept: &'a [Dim]) -> Lanes<'a> {
    Lanes { offsets: region.offsets, kept, selection: Selection::All, count: region.lanes() }
}

impl<'a> Engine<'a> {
    /// An engine whose results have this shape.
    pub fn new(gpu: &'a Gpu, inputs: &[&Array], task: Task, shape: &[usize]) -> Result<Self> {
        let readers = inputs.iter().map(|input| input.reader(gpu)).collect::<Result<_>>()?;
        let job = Job::new(gpu, inputs.first().map_or(0, |input| input.len()))?;
        let len = element_count(shape)?;
        let outputs = task.results.iter().map(|(_, goal)| Blank::new(gpu, goal.out, len, goal.fewest > 0));
        Ok(Self { job, inputs: readers, outputs: outputs.collect::<Result<_>>()?, task, shape: shape.to_vec() })
    }

    pub fn recipe(&self) -> Recipe {
        self.task.recipe
    }

    pub fn finish(self, operation: &'static str) -> Result<Vec<Array>> {
        let gpu = self.job.gpu;
        let report = self.job.finish()?;
        if report.refused.is_some() {
            return Err(Error::Overflow { operation, dtype: self.outputs[0].dtype.name() });
        }
        Ok(self.outputs.into_iter().map(|blank| Array::written(gpu, blank, &self.shape, report)).collect())
    }

    /// Cuts a region into parts of at most `lanes`, each with its results in one piece. Cutting between lanes where
    /// the input must be cut anyway keeps every lane in as few boxes as possible.
    pub fn parts(&self, region: Region, lanes: usize) -> impl Iterator<Item = Region> + use<> {
        let (inputs, reaches) = (self.inputs.clone(), self.outputs.iter().map(Blank::reach).collect::<Vec<_>>());
        let rule = move |part: &Region| {
            let between_lanes = |cut: &Cut| !part.dims[cut.axis].reduced;
            let for_outputs = reaches.iter().find_map(|&reach| reach_cut(part, TARGET, reach));
            let for_inputs = || input_cut(part, &inputs).filter(|cut| part.elements() > 0 && between_lanes(cut));
            for_outputs.or_else(for_inputs).or_else(|| lane_cut(part, lanes))
        };
        (region.lanes() > 0).then(|| region.split(rule)).into_iter().flatten()
    }

    /// The lanes whose slots fit the scratch memory.
    pub fn slab_lanes(&self) -> usize {
        (self.job.gpu.tuning.scratch_bytes / (4 * self.recipe().slot_words().max(4))).max(1)
    }

    pub fn empty_slots(&self, lanes: usize) -> Result<Handle> {
        self.job.gpu.zeroed(4 * lanes * self.recipe().slot_words())
    }

    pub fn reduce(&mut self, region: Region) -> Result<()> {
        let (region, tuning) = (region.simplified(0), self.job.gpu.tuning);
        let length = region.lane_length();
        if self.outputs.len() > 1 || !suits_direct(&region, self.recipe().load(), &tuning) {
            return self.through_slots(region);
        }
        for part in self.parts(region, DIRECT_LANES.min(tuning.dispatch_elements / length).max(1)) {
            if input_cut(&part, &self.inputs).is_some() {
                self.through_slots(part)?;
            } else {
                part.simplified(0).split(tile_cut).try_for_each(|part| self.directly(part.tiled()))?;
            }
        }
        Ok(())
    }

    fn directly(&mut self, mut region: Region) -> Result<()> {
        let (gpu, recipe, (finisher, goal)) = (self.job.gpu, self.recipe(), self.task.results[0]);
        let pieces = fetch(&self.job, &mut region, &self.inputs)?;
        let (output, offsets) = self.outputs[0].locate(&region);
        let (output, region) = (output.clone(), Region { offsets, ..region });
        let plan = plan_direct(&region, recipe.load(), &gpu.tuning);
        let list = gpu.client().empty(if recipe.may_miss() { 4 * plan.lanes } else { 4 });
        self.job.dispatch(|launch| (finisher.direct)(launch, &plan, &pieces, &output, &list, goal));
        let missed = if recipe.may_miss() { self.job.settle()? } else { 0 };
        for first in (0..missed).step_by(self.slab_lanes()) {
            let (selection, count) = (Selection::Listed(&list, first), self.slab_lanes().min(missed - first));
            let lanes = Lanes { offsets, kept: &plan.kept, selection, count };
            let slots = self.empty_slots(count)?;
            self.scan(&plan.for_listed(count), lanes, &pieces, &slots, 1)?;
            self.job
                .dispatch(|launch| (finisher.from_slots)(launch, lanes, region.lane_length(), &slots, &output, goal));
            self.job.wait()?;
        }
        self.job.advance(region.elements())
    }

    fn through_slots(&mut self, region: Region) -> Result<()> {
        for slab in self.parts(region, self.slab_lanes()) {
            let slots = self.accumulate(&slab)?;
            self.finish_slots(&slab, &slots)?;
        }
        Ok(())
    }

    /// The slots of a slab's lanes, in the order of [`Region::numbered`].
    pub fn accumulate(&mut self, slab: &Region) -> Result<Handle> {
        let (recipe, tuning, inputs) = (self.recipe(), self.job.gpu.tuning, self.inputs.clone());
        let slots = self.empty_slots(slab.lanes())?;
        if slab.elements() == 0 || recipe.slot_words() == 0 {
            return Ok(slots);
        }
        for part in
            slab.numbered().split(|part| input_cut(part, &inputs).or_else(|| work_cut(part, tuning.dispatch_elements)))
        {
            let mut part = part.simplified(0);
            let pieces = fetch(&self.job, &mut part, &inputs)?;
            for plan in plan_scan(&part, recipe.load(), &tuning) {
                self.scan(&plan, all_lanes(&part, &part.kept()), &pieces, &slots, plan.records_per_lane())?;
            }
            self.job.advance(part.elements())?;
        }
        Ok(slots)
    }

    /// Adds one dispatch to the slots. No lane gets more than `per_lane` records from it.
    pub fn scan(
        &mut self,
        plan: &ScanPlan,
        lanes: Lanes,
        pieces: &[Piece],
        slots: &Handle,
        per_lane: usize,
    ) -> Result<()> {
        let recipe = self.recipe();
        let bytes = 4 * recipe.record_words() * lanes.count * plan.records_per_lane();
        let handle = if bytes == 0 { slots.clone() } else { self.job.gpu.zeroed(bytes)? };
        self.job.dispatch(|launch| launch.scan(plan, lanes.selection, pieces, slots, &handle, recipe));
        let steps =
            std::iter::successors((bytes > 0).then_some(1), |step| Some(step * FAN_IN).filter(|&next| next < per_lane));
        for step in steps {
            self.job
                .dispatch(|launch| launch.merge(lanes, &Records { handle: &handle, per_lane }, step, slots, recipe));
        }
        Ok(())
    }

    /// Writes the results of one of the [`Self::parts`].
    pub fn finish_slots(&mut self, slab: &Region, slots: &Handle) -> Result<()> {
        let kept = slab.kept();
        for (&(finisher, goal), blank) in self.task.results.iter().zip(&self.outputs) {
            let (output, offsets) = blank.locate(slab);
            let lanes = Lanes { offsets, ..all_lanes(slab, &kept) };
            self.job.dispatch(|launch| (finisher.from_slots)(launch, lanes, slab.lane_length(), slots, output, goal));
        }
        // Waiting for a full slab frees its slots before the next are made.
        if 2 * slab.lanes() > self.slab_lanes() { self.job.wait() } else { Ok(()) }
    }
}
