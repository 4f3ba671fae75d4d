//! The states of as many lanes as fit the scratch memory, on the device.

use crate::error::Result;
use crate::exact::LaneState;
use crate::gpu::{Gpu, Reservation};
use crate::kernels::launch::Buffer;
use crate::kernels::state::{StateLayout, slot};
use crate::plan::tuning::VECTOR_BYTES;
use std::sync::Arc;

/// A buffer with a slot for each lane. The layout of a slot does not depend on whether cells can be missing.
#[derive(Clone)]
pub struct Slab {
    pub slots: Buffer,
    pub lanes: usize,
}

impl Slab {
    pub fn most_lanes(gpu: &Gpu, layout: StateLayout) -> usize {
        // Tiny slots count as larger, which keeps the lanes within one row of workgroups.
        (gpu.tuning().scratch_bytes / Self::bytes(1, layout).max(VECTOR_BYTES)).max(1)
    }

    pub fn bytes(lanes: usize, layout: StateLayout) -> usize {
        4 * lanes * layout.slot_words()
    }

    /// Makes a slab of lanes without elements, in memory that has been reserved.
    pub fn empty_in(reservation: &Arc<Reservation>, lanes: usize, layout: StateLayout) -> Result<Self> {
        Ok(Self { slots: reservation.zeroed(Self::bytes(lanes, layout))?, lanes })
    }

    /// Makes a slab of lanes without elements, in scratch memory.
    pub fn empty(gpu: &Gpu, lanes: usize, layout: StateLayout) -> Result<Self> {
        Self::empty_in(&gpu.reserve_scratch(Self::bytes(lanes, layout))?, lanes, layout)
    }

    pub fn from_states(gpu: &Gpu, states: &[LaneState], layout: StateLayout) -> Result<Self> {
        let mut words = vec![0; states.len() * layout.slot_words()];
        for (slot, state) in words.chunks_exact_mut(layout.slot_words()).zip(states) {
            slot::write_on_host(slot, state, layout);
        }
        Self::from_words(gpu, words, states.len())
    }

    pub fn from_words(gpu: &Gpu, words: Vec<u32>, lanes: usize) -> Result<Self> {
        Ok(Self { slots: gpu.scratch_filled(words)?, lanes })
    }
}
