//! Makes results from states: many on the device, and a few on the host, where no kernel must be compiled.

use super::slab::Slab;
use super::task::Task;
use crate::error::{Error, Result};
use crate::exact::{self, LaneState, Real};
use crate::gpu::{Array, Gpu, Job, OutputBuffer};
use crate::host::Values;
use crate::kernels::reduce::Lanes;
use crate::kernels::state::slot;
use crate::plan::{Cut, Region, TARGET, lane_cut, reach_cut};
use crate::shape::element_count;
use std::ops::Range;

/// Where finished lanes go.
pub enum Results {
    /// An output buffer on the device for each of the task's results.
    OnDevice(Vec<OutputBuffer>),
    /// The values on the host of each of the task's results.
    OnHost(Vec<Values>),
    /// The unrounded state of each lane, in row-major order.
    States(Vec<LaneState>),
}

impl Results {
    pub fn new(gpu: &Gpu, task: &Task, shape: &[usize]) -> Result<Self> {
        let lanes = element_count(shape)?;
        // No kernel divides by a power of ten.
        let has_kernels =
            task.decimals.is_none() && task.results.iter().all(|(descriptor, _)| descriptor.kernels().is_some());
        if lanes <= gpu.tuning().host_lanes || !has_kernels {
            return Self::on_host(task, lanes);
        }
        let specs = task.results.iter().map(|(_, spec)| spec);
        Ok(Self::OnDevice(
            specs
                .map(|spec| OutputBuffer::to_overwrite(gpu, spec.out, lanes, spec.fewest > 0))
                .collect::<Result<_>>()?,
        ))
    }

    pub fn on_host(task: &Task, lanes: usize) -> Result<Self> {
        task.results
            .iter()
            .map(|(_, spec)| Values::try_zeroed(spec.out, lanes))
            .collect::<Result<_>>()
            .map(Self::OnHost)
    }

    pub fn states(lanes: usize) -> Self {
        Self::States(vec![LaneState::default(); lanes])
    }

    /// Returns the states that have been collected since [`Self::states`].
    pub fn into_states(self) -> Vec<LaneState> {
        if let Self::States(states) = self { states } else { Vec::new() }
    }

    pub fn outputs(&self) -> &[OutputBuffer] {
        if let Self::OnDevice(outputs) = self { outputs } else { &[] }
    }

    /// Returns a rule that cuts a region until its results each lie in one piece.
    pub fn cutting_rule(&self) -> impl Fn(&Region) -> Option<Cut> + use<> {
        let reaches: Vec<_> = self.outputs().iter().map(OutputBuffer::reach).collect();
        move |region| reaches.iter().find_map(|&reach| reach_cut(region, TARGET, reach))
    }

    /// Cuts the first `lanes` lanes into runs of at most `most`, which [`Self::take`] accepts as [`Region::of_lanes`].
    pub fn runs(&self, lanes: usize, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let for_results = self.cutting_rule();
        let parts = Region::of_lanes(0..lanes).split(move |part| for_results(part).or_else(|| lane_cut(part, most)));
        parts.filter(|part| part.lanes() > 0).map(|part| {
            let first = part.offsets[TARGET] as usize;
            first..first + part.lanes()
        })
    }

    /// Takes the lanes of a region that [`Self::cutting_rule`] accepts, from slots in the order of
    /// [`Region::numbered`].
    pub fn take(&mut self, job: &mut Job, task: &Task, slab: Slab, region: &Region) -> Result<()> {
        let Self::OnDevice(outputs) = self else {
            let words = job.read_words(slab.slots)?;
            return self.take_words(job, task, words, region);
        };
        let (length, kept) = (region.lane_length(), region.kept());
        for ((descriptor, spec), output) in task.results.iter().zip(outputs) {
            let (piece, offsets) = output.locate(region);
            let lanes = Lanes { offsets, ..Lanes::of(region, &kept) };
            job.dispatch(|launch| {
                descriptor.on_device().finish_slots(launch, lanes, length, &slab.slots, piece, *spec)
            })?;
        }
        // If the allocator reuses this slab's memory, the next slab takes its place. Otherwise a large slab must be
        // freed before the next is made.
        if 2 * region.lanes() > Slab::most_lanes(job.gpu, task.state_layout) && !job.gpu.reuses(slab.slots.bytes()) {
            job.wait()?;
        }
        Ok(())
    }

    /// Works as [`Self::take`] does, with the words of slots on the host.
    pub fn take_words(&mut self, job: &mut Job, task: &Task, words: Vec<u32>, region: &Region) -> Result<()> {
        if matches!(self, Self::OnDevice(_)) {
            return self.take(job, task, Slab::from_words(job.gpu, words, region.lanes())?, region);
        }
        let (targets, length, slot_words) =
            (region.targets(), region.lane_length() as u64, task.state_layout.slot_words());
        for lane in 0..region.lanes() {
            let mut state = slot::read_on_host(&words[lane * slot_words..][..slot_words], length, task.state_layout);
            if let Some(scales) = task.decimals {
                state = state.of_decimals(scales);
            }
            self.take_state(task, targets.locate(lane), state)?;
        }
        job.advance_on_host(0)
    }

    /// Takes the states of all the lanes.
    pub fn take_states(&mut self, job: &mut Job, task: &Task, states: Vec<LaneState>) -> Result<()> {
        if !matches!(self, Self::OnDevice(_)) {
            return states.into_iter().enumerate().try_for_each(|(lane, state)| self.take_state(task, lane, state));
        }
        for run in self.runs(states.len(), Slab::most_lanes(job.gpu, task.state_layout)) {
            let slab = Slab::from_states(job.gpu, &states[run.clone()], task.state_layout)?;
            self.take(job, task, slab, &Region::of_lanes(run))?;
        }
        Ok(())
    }

    /// Takes the state of one lane. The results must not be on the device.
    pub fn take_state(&mut self, task: &Task, lane: usize, state: LaneState) -> Result<()> {
        match self {
            Self::OnDevice(_) => unreachable!("the device takes slots"),
            Self::States(states) => states[lane] = state,
            Self::OnHost(results) => {
                for ((descriptor, spec), values) in task.results.iter().zip(results) {
                    let found = (!spec.is_missing(&state)).then(|| descriptor.finish_on_host(&state));
                    // An int has no NaN, so it is missing instead, as when the weights of durations add up to zero.
                    let parts = found.filter(|parts| !(spec.out.is_integer() && parts.contains(&Real::Nan)));
                    let bytes =
                        exact::encode(parts.as_deref().unwrap_or_default(), spec.out).ok_or_else(|| overflow(task))?;
                    values.set(lane, &bytes, parts.is_none());
                }
            }
        }
        Ok(())
    }

    /// Ends the job, and returns an array for each of the task's results.
    pub fn finish(self, job: Job, task: &Task, shape: &[usize]) -> Result<Vec<Array>> {
        let (gpu, report) = (job.gpu, job.finish()?);
        Ok(match self {
            Self::OnDevice(_) if report.refused.is_some() => return Err(overflow(task)),
            Self::OnDevice(outputs) => {
                outputs.into_iter().map(|output| Array::written(gpu, output, shape, report)).collect()
            }
            Self::OnHost(results) => {
                results.into_iter().map(|values| Array::lazy(gpu, values.into_unread(shape))).collect()
            }
            Self::States(_) => unreachable!("states are not finished"),
        })
    }
}

fn overflow(task: &Task) -> Error {
    Error::overflow(task.name, task.results[0].1.out.name())
}
