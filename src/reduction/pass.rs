//! Adds inputs to a slab: cuts them into boxes, and dispatches the kernels for each.

use super::groups::Groups;
use super::slab::Slab;
use crate::error::Result;
use crate::gpu::{Array, Job, Reader, fetch, input_cut};
use crate::kernels::memory::Piece;
use crate::kernels::reduce::{Digests, FAN_IN, Lanes, Selection};
use crate::kernels::state::StateLayout;
use crate::plan::tuning::SEGMENT_TABLE_ROWS;
use crate::plan::{POSITION, Region, WalkPlan, plan_segments, plan_shared, work_cut};
use crate::shape::Layout;
use std::ops::Range;

pub struct Pass<'a> {
    pub job: Job<'a>,
    pub inputs: Vec<Reader>,
    pub state_layout: StateLayout,
    /// The position of the first element of each lane.
    pub first_position: usize,
}

impl<'a> Pass<'a> {
    /// Starts a pass. This may cache the inputs, so the caller must first allocate whatever has to fit beside them.
    pub fn new(job: Job<'a>, inputs: &[&Array], state_layout: StateLayout) -> Result<Self> {
        let inputs = inputs.iter().map(|input| input.reader(job.gpu)).collect::<Result<_>>()?;
        Ok(Self { job, inputs, state_layout, first_position: 0 })
    }

    /// Adds a region whose targets are the numbers of slots.
    pub fn add(&mut self, region: Region, slab: &Slab) -> Result<()> {
        if region.elements() == 0 || self.state_layout.slot_words() == 0 {
            return Ok(());
        }
        let (gpu, inputs) = (self.job.gpu, self.inputs.clone());
        let most = gpu.tuning().most_elements(self.state_layout.workload().work);
        for part in region.split(|part| input_cut(part, &inputs).or_else(|| work_cut(part, most))) {
            let mut part = part.simplified(0);
            part.offsets[POSITION] += self.first_position as i64;
            let pieces = fetch(&mut self.job, &mut part, &inputs)?;
            for plan in plan_shared(&part, self.state_layout.workload(), gpu.tuning()) {
                self.dispatch(&plan, Lanes::of(&part, &part.kept()), &pieces, slab, plan.digests_per_lane())?;
            }
            self.job.advance(part.elements())?;
        }
        Ok(())
    }

    /// Adds the rows of the `wanted` groups, of which the first goes to slot 0. `layouts` has the layout of each input,
    /// which has one axis.
    ///
    /// Each thread takes a bounded segment of one group's rows, so one dispatch serves groups of any sizes.
    pub fn add_groups(
        &mut self,
        layouts: &[&Layout],
        groups: &Groups,
        wanted: Range<usize>,
        slab: &Slab,
    ) -> Result<()> {
        let (gpu, inputs) = (self.job.gpu, self.inputs.clone());
        let column = Region::new(layouts, &Layout::packed(&[]), &[0], true);
        let most_rows = SEGMENT_TABLE_ROWS.min(gpu.tuning().most_elements(self.state_layout.workload().work));
        for mut part in column.split(|part| input_cut(part, &inputs).or_else(|| work_cut(part, most_rows))) {
            let first_row = part.offsets[POSITION] as usize;
            let table =
                groups.table(gpu, first_row..first_row + part.elements(), wanted.clone(), gpu.tuning().segment_rows)?;
            if table.count > 0 {
                part.offsets[POSITION] += self.first_position as i64;
                let pieces = fetch(&mut self.job, &mut part, &inputs)?;
                let plan = plan_segments(&part, table.count, self.state_layout.workload(), gpu.tuning());
                let selection = Selection::Segments(&table.buffer);
                let segments = Lanes { offsets: [0; 4], kept: &[], selection, count: table.count };
                self.dispatch(&plan, segments, &pieces, slab, table.longest)?;
            }
            self.job.advance(part.elements() * wanted.len() / groups.count())?;
        }
        Ok(())
    }

    /// Adds the elements that one plan covers. No lane gets more than `per_lane` digests from the plan.
    pub fn dispatch(
        &mut self,
        plan: &WalkPlan,
        lanes: Lanes,
        pieces: &[Piece],
        slab: &Slab,
        per_lane: usize,
    ) -> Result<()> {
        let (gpu, state_layout, slots) = (self.job.gpu, self.state_layout, &slab.slots);
        plan.check(state_layout.workload(), gpu.tuning())?;
        if state_layout.digest_words() == 0 {
            // The kernel writes no digest, but something must be bound.
            return self
                .job
                .dispatch(|launch| launch.accumulate(plan, lanes.selection, pieces, slots, slots, state_layout));
        }
        let buffer = gpu.scratch_zeroed(4 * state_layout.digest_words() * lanes.count * plan.digests_per_lane())?;
        self.job.dispatch(|launch| launch.accumulate(plan, lanes.selection, pieces, slots, &buffer, state_layout))?;
        let digests = Digests { buffer: &buffer, per_lane };
        let mut steps = std::iter::successors(Some(1), |step| Some(step * FAN_IN).filter(|&next| next < per_lane));
        steps.try_for_each(|step| self.job.dispatch(|launch| launch.merge(lanes, &digests, step, slots, state_layout)))
    }
}
