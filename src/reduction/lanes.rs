//! The two places where an accumulator keeps its lanes between calls: the device, or the processor's fold.

use super::folded_groups::FoldedGroups;
use super::results::Results;
use super::slabs::Slabs;
use super::task::Task;
use crate::error::Result;
use crate::gpu::{Gpu, Job};
use crate::kernels::state::StateLayout;

pub enum Lanes {
    OnDevice(Slabs),
    Folded(Box<FoldedGroups>),
}

impl Lanes {
    pub fn state_layout(&self) -> StateLayout {
        match self {
            Self::OnDevice(slabs) => slabs.state_layout,
            Self::Folded(folded) => folded.state_layout,
        }
    }

    /// Returns the slabs, after moving the `count` lanes to the device if they were not there.
    pub fn on_device(&mut self, gpu: &Gpu, count: usize) -> Result<&mut Slabs> {
        if let Self::Folded(folded) = self {
            *self = Self::OnDevice(Slabs::filled(gpu, folded.state_layout, count, |lanes| folded.slots(lanes))?);
        }
        let Self::OnDevice(slabs) = self else { unreachable!("they have just been moved") };
        Ok(slabs)
    }

    /// Gives the first `count` lanes to the results, and leaves the lanes unchanged.
    pub fn give(&self, job: &mut Job, task: &Task, count: usize, results: &mut Results) -> Result<()> {
        match self {
            Self::OnDevice(slabs) => slabs.give(job, task, count, results),
            Self::Folded(folded) => folded.give(job, task, count, results),
        }
    }
}
