//! The lanes that an accumulator holds on its device between calls.

use super::groups::Groups;
use super::partition::Split;
use super::pass::Pass;
use super::results::Results;
use super::slab::Slab;
use super::task::Task;
use crate::error::Result;
use crate::gpu::{Gpu, Job};
use crate::kernels::state::StateLayout;
use crate::plan::{Reach, Region, TARGET, reach_cut, runs_of};
use crate::shape::{DType, Layout};
use std::ops::Range;

/// Lanes in row-major order of the result, in slabs of which all but the last are full.
pub struct Slabs {
    pub state_layout: StateLayout,
    slab_lanes: usize,
    slabs: Vec<Slab>,
}

impl Slabs {
    pub fn new(gpu: &Gpu, state_layout: StateLayout) -> Self {
        // With this bound, a slab's results never lie in two pieces, whatever their type.
        let most = Slab::most_lanes(gpu, state_layout).min(gpu.piece_len(DType::Complex128, true));
        Self { state_layout, slab_lanes: 1 << most.ilog2(), slabs: Vec::new() }
    }

    /// Makes slabs for `lanes` lanes. `slots` gives the words of their slots, a range of lanes at a time.
    pub fn filled(
        gpu: &Gpu,
        state_layout: StateLayout,
        lanes: usize,
        slots: impl Fn(Range<usize>) -> Vec<u32>,
    ) -> Result<Self> {
        let (mut filled, mut job) = (Self::new(gpu, state_layout), Job::new(gpu, 0)?);
        filled.grow(gpu, lanes)?;
        for (slab, lanes) in filled.first_lanes(lanes) {
            job.copy(&Slab::from_words(gpu, slots(lanes.clone()), lanes.len())?.slots, &slab.slots)?;
            job.wait()?;
        }
        job.finish().map(|_| filled)
    }

    /// Makes room for at least this many lanes. On an error the slabs stay as they were.
    pub fn grow(&mut self, gpu: &Gpu, lanes: usize) -> Result<()> {
        let (held, state_layout) = (self.slabs.iter().map(|slab| slab.lanes).sum::<usize>(), self.state_layout);
        if lanes <= held {
            return Ok(());
        }
        // The last slab is replaced by a larger one. Doubling keeps the copying in proportion to the lanes.
        let full = held / self.slab_lanes;
        let wanted = lanes.max((2 * held).min((full + 1) * self.slab_lanes));
        let sizes = runs_of(full * self.slab_lanes..wanted, self.slab_lanes).map(|lanes| lanes.len());

        // One reservation for all the new slabs fails before any is made. Each slab then needs a reservation of its
        // own, to give back when it is replaced.
        drop(gpu.reserve_held(Slab::bytes(wanted - full * self.slab_lanes, state_layout))?);
        let mut job = Job::new(gpu, 0)?;
        let slab =
            |lanes: usize| Slab::empty_in(&gpu.reserve_held(Slab::bytes(lanes, state_layout))?, lanes, state_layout);
        let added = sizes.map(slab).collect::<Result<Vec<_>>>()?;
        if let Some(last) = self.slabs.get(full) {
            job.copy(&last.slots, &added[0].slots)?;
        }
        job.finish()?;
        self.slabs.truncate(full);
        self.slabs.extend(added);
        Ok(())
    }

    pub fn add(&self, pass: &mut Pass, layouts: &[&Layout], split: &Split) -> Result<()> {
        let region = Region::new(layouts, &Layout::packed(&split.kept), &split.axes, self.state_layout.has_position());
        if region.elements() == 0 {
            return Ok(());
        }
        for mut part in region.simplified(0).split(|part| reach_cut(part, TARGET, Reach::Piece(self.slab_lanes))) {
            let number = part.bounds(TARGET).0 / self.slab_lanes;
            part.offsets[TARGET] -= (number * self.slab_lanes) as i64;
            pass.add(part, &self.slabs[number])?;
        }
        Ok(())
    }

    pub fn add_groups(&self, pass: &mut Pass, layouts: &[&Layout], groups: &Groups) -> Result<()> {
        self.first_lanes(groups.count()).try_for_each(|(slab, lanes)| pass.add_groups(layouts, groups, lanes, slab))
    }

    /// Gives the first `lanes` lanes to the results, and leaves the lanes unchanged.
    pub fn give(&self, job: &mut Job, task: &Task, lanes: usize, results: &mut Results) -> Result<()> {
        self.first_lanes(lanes)
            .try_for_each(|(slab, lanes)| results.take(job, task, slab.clone(), &Region::of_lanes(lanes)))
    }

    /// Returns the slabs of the first `lanes` lanes, each with the range of those lanes that it holds.
    fn first_lanes(&self, lanes: usize) -> impl Iterator<Item = (&Slab, Range<usize>)> {
        self.slabs.iter().zip(runs_of(0..lanes, self.slab_lanes))
    }
}
