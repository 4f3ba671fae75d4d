//! The traversal of order and running statistics: each thread takes a segment of one lane of a sheet.
//!
//! A sheet is either a packed rectangle of lanes, which are cut into equal segments, or a run of rows with a table that
//! lists the segments of their groups.

use super::launch::{Buffer, Launch, bind, grid_for, thread_index};
use super::memory::{self, Input, Piece};
use super::number::wide::{self, Wide};
use crate::plan::Segment as Listed;
use crate::plan::tuning::VECTOR_BYTES;
use crate::shape::{DType, Rectangle};
use cubecl::prelude::*;

/// The place of a packed rectangle: its piece, and the index of its first element there.
pub struct Packed {
    pub piece: Piece,
    pub start: usize,
}

/// How a sheet is cut into segments.
pub enum Cut {
    /// Each lane is cut into segments of this length.
    Evenly(usize),
    /// The rows are cut as a table of [`Segments`](crate::plan::Segments) says.
    ByGroups { table: Buffer, count: usize, longest: usize },
}

pub struct Sheet {
    pub dtype: DType,
    /// The place of the rectangle in each input. There is one input, or two.
    pub inputs: Vec<Packed>,
    pub rectangle: Rectangle,
    pub cut: Cut,
    /// The number of the sheet's first lane or group, among those in progress.
    pub first_lane: usize,
    /// The position of the sheet's first element in its whole lane.
    pub first_position: u64,
}

/// How a kernel loads the elements of a sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loading {
    pub dtype: DType,
    /// The number of elements in a batch.
    pub vector: usize,
    pub masked: bool,
}

impl Sheet {
    /// Returns the largest number of segments that any lane has.
    pub fn longest(&self) -> usize {
        match self.cut {
            Cut::Evenly(len) => self.rectangle.positions.len().div_ceil(len),
            Cut::ByGroups { longest, .. } => longest,
        }
    }

    pub fn segments(&self) -> usize {
        match self.cut {
            Cut::Evenly(_) => self.rectangle.lanes.len() * self.longest(),
            Cut::ByGroups { count, .. } => count,
        }
    }

    /// Returns how the sheet is loaded: by whole vectors if its segments allow that, and otherwise by single elements.
    pub fn loading(&self) -> Loading {
        let full = VECTOR_BYTES / self.dtype.bytes();
        let vector = if matches!(self.cut, Cut::Evenly(len) if len.is_multiple_of(full)) { full } else { 1 };
        Loading { dtype: self.dtype, vector, masked: self.inputs.iter().any(|input| input.piece.mask != 0) }
    }

    pub(super) fn workgroups(&self) -> CubeCount {
        grid_for(self.segments())
    }
}

/// A [`Sheet`] as its kernel sees it.
#[derive(CubeLaunch, CubeType)]
pub struct Walk {
    pub inputs: Sequence<Input>,
    /// The table of segments, which is bound only if the sheet is cut by groups.
    table: Sequence<Box<[u32]>>,
    /// The index of the sheet's first element in the first input. `last_start` is that index in the last input.
    first_start: u32,
    last_start: u32,
    segments: u32,
    siblings: u32,
    segment_len: u32,
    lane_len: u32,
    pitch: u32,
    first_lane: u32,
    pub position_low: u32,
    pub position_high: u32,
}

impl Launch<'_> {
    pub(super) fn walk_of(&self, sheet: &Sheet) -> WalkLaunch {
        let mut table = SequenceArg::new();
        let segment_len = match &sheet.cut {
            Cut::Evenly(len) => *len,
            Cut::ByGroups { table: listed, .. } => {
                table.push(bind(listed));
                0
            }
        };
        WalkLaunch::new(
            self.inputs(&Vec::from_iter(sheet.inputs.iter().map(|input| input.piece.clone()))),
            table,
            sheet.inputs[0].start as u32,
            sheet.inputs[sheet.inputs.len() - 1].start as u32,
            sheet.segments() as u32,
            sheet.longest() as u32,
            segment_len as u32,
            sheet.rectangle.positions.len() as u32,
            sheet.rectangle.pitch() as u32,
            sheet.first_lane as u32,
            sheet.first_position as u32,
            (sheet.first_position >> 32) as u32,
        )
    }
}

/// The part of a lane that one thread takes.
#[derive(CubeType)]
pub struct Segment {
    pub lane: u32,
    /// The number of elements, which is 0 for a thread beyond the last segment.
    pub len: u32,
    /// The segment's index among the segments of its lane.
    pub place: u32,
    /// The number of segments in the lane, this one included.
    pub siblings: u32,
    /// The segment's index among all segments, in order of lane.
    pub rank: u32,
    /// The index in the sheet at which the lane starts.
    lane_start: u32,
    /// The segment's first position, or for a group, the index at which the table lists its rows.
    first: u32,
}

#[cube]
pub fn own_segment(walk: &Walk) -> Segment {
    let thread = thread_index();
    let number = min(thread, walk.segments - 1);
    if comptime!(walk.table.len() == 1) {
        let listed = wide::load(walk.table.index(0usize), number as usize * comptime!(Listed::WORDS), Listed::WORDS);
        Segment {
            lane: walk.first_lane + listed[comptime!(Listed::GROUP)],
            len: select(thread == number, listed[comptime!(Listed::ROWS)], 0u32),
            place: listed[comptime!(Listed::PLACE)],
            siblings: listed[comptime!(Listed::SIBLINGS)],
            rank: listed[comptime!(Listed::RANK)],
            lane_start: 0u32.runtime(),
            first: listed[comptime!(Listed::ROWS_AT)],
        }
    } else {
        let lane = number / walk.siblings;
        let place = number - lane * walk.siblings;
        let first = place * walk.segment_len;
        Segment {
            lane: walk.first_lane + lane,
            len: select(thread == number, min(walk.segment_len, walk.lane_len - first), 0u32),
            place,
            siblings: walk.siblings,
            rank: number,
            lane_start: lane * walk.pitch,
            first,
        }
    }
}

/// Returns the number of batches that `len` elements take.
#[cube]
pub fn batches(len: u32, #[comptime] loading: Loading) -> u32 {
    (len + comptime!(loading.vector as u32 - 1)) / comptime!(loading.vector as u32)
}

#[derive(CubeType)]
pub struct Batch {
    words: Wide,
    /// A bit for each element that lies in the segment.
    pub inside: u32,
    /// A bit for each element that lies in the segment and is not missing.
    pub present: u32,
    /// The position of the first element within the sheet's part of the lane.
    pub position: u32,
    /// The index of the first element in the sheet.
    pub index: u32,
}

/// Loads the batch `number` of a segment from the input `which`.
#[cube]
pub fn load(
    walk: &Walk,
    segment: &Segment,
    number: u32,
    #[comptime] which: usize,
    #[comptime] loading: Loading,
) -> Batch {
    let vector = comptime!(loading.vector as u32);
    let done = number * vector;
    let position = if comptime!(walk.table.len() == 1) {
        walk.table.index(0usize)[(segment.first + done) as usize]
    } else {
        segment.first + done
    };
    let index = segment.lane_start + position;
    let start = if comptime!(which == 0) { walk.first_start } else { walk.last_start };
    let input = walk.inputs.index(which);
    let inside = (1u32 << min(segment.len - done, vector)) - 1;
    let present = if comptime!(loading.masked) {
        inside & (memory::missing(input, (start + index) / vector, loading.vector) ^ 0xffff_ffffu32)
    } else {
        inside
    };
    let words = memory::read(input, (start + index) / vector, loading.vector, loading.dtype);
    Batch { words, inside, present, position, index }
}

#[cube]
pub fn element(batch: &Batch, #[comptime] index: usize, #[comptime] loading: Loading) -> Wide {
    let len = comptime!(loading.dtype.words());
    wide::slice(&batch.words, comptime!(index * len), len)
}

#[cube]
pub fn has_bit(bits: u32, #[comptime] index: usize) -> bool {
    bits & comptime!(1u32 << index) != 0
}
