//! The lengths of windows that need not be equally long. A window ends at each element, and none starts before the
//! window that precedes it.

use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::layout;
use std::ops::Range;

/// The length of the window that ends at each position of a lane. All lanes share these lengths.
pub struct Lengths {
    of_lane: LaneLengths,
    lane_len: usize,
    pub longest: usize,
}

enum LaneLengths {
    /// Each window has the longest length, or else reaches back to the start of the lane.
    Fixed,
    Listed(Vec<u32>),
}

impl Lengths {
    pub fn fixed(len: usize, lane_len: usize) -> Self {
        Self { of_lane: LaneLengths::Fixed, lane_len, longest: len.min(lane_len) }
    }

    pub fn listed(lengths: Vec<u32>) -> Self {
        let (lane_len, longest) = (lengths.len(), lengths.iter().copied().fold(0, u32::max) as usize);
        Self { of_lane: LaneLengths::Listed(lengths), lane_len, longest }
    }

    /// Returns the length of the window that ends at `index`, which counts through lanes that lie [end to
    /// end](end_to_end).
    pub fn at(&self, index: usize) -> usize {
        let position = index % self.lane_len;
        match &self.of_lane {
            LaneLengths::Fixed => self.longest.min(position + 1),
            LaneLengths::Listed(lengths) => lengths[position] as usize,
        }
    }

    /// Returns the index at which the window that ends at `index` starts.
    pub fn start(&self, index: usize) -> usize {
        index + 1 - self.at(index)
    }

    /// Returns the lengths of the windows that end at `indices`, as a table for a kernel.
    pub fn table(&self, indices: Range<usize>) -> Vec<u32> {
        let mut table = Vec::with_capacity(indices.len());
        while table.len() < indices.len() {
            let first = (indices.start + table.len()) % self.lane_len;
            let positions = first..self.lane_len.min(first + indices.len() - table.len());
            match &self.of_lane {
                LaneLengths::Fixed => table.extend(positions.map(|position| self.longest.min(position + 1) as u32)),
                LaneLengths::Listed(lengths) => table.extend_from_slice(&lengths[positions]),
            }
        }
        table
    }
}

/// Joins the lanes along an array's last axis into one lane. No window crosses from one lane to the next, so a kernel
/// need not know where they end.
pub fn end_to_end(gpu: &Gpu, lanes: &Array) -> Result<Array> {
    layout::reshape(gpu, lanes, &[lanes.len() as i64])
}
