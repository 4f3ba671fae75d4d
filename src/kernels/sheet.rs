//! The traversal of order and running statistics: each thread takes a segment of one lane of a sheet.
//!
//! A sheet is a packed rectangle of lanes, cut evenly; or a run of rows, whose groups' segments a table lists.

use super::launch::{Buffer, Launch, bind, grid_for, thread_index};
use super::memory::{self, Input, Piece};
use super::number::wide::{self, Wide};
use crate::plan::Segment as Listed;
use crate::plan::tuning::VECTOR_BYTES;
use crate::shape::{DType, Rectangle};
use cubecl::prelude::*;

/// A packed rectangle, from an element of a piece on.
pub struct Packed {
    pub piece: Piece,
    pub start: usize,
}

pub enum Cut {
    /// Each lane into segments of this length.
    Evenly(usize),
    /// As a table of [`Segments`](crate::plan::Segments) says.
    ByGroups { table: Buffer, count: usize, longest: usize },
}

pub struct Sheet {
    pub dtype: DType,
    /// The same rectangle of one array, or of two.
    pub inputs: Vec<Packed>,
    pub rectangle: Rectangle,
    pub cut: Cut,
    /// The number of its first lane or group, among those in progress.
    pub first_lane: usize,
    /// Where its first element lies in its whole lane.
    pub first_position: u64,
}

/// How a kernel loads the elements of a sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loading {
    pub dtype: DType,
    /// The elements in a batch.
    pub vector: usize,
    pub masked: bool,
}

impl Sheet {
    /// The most segments in a lane.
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

    /// By vectors, if its segments allow that.
    pub fn loading(&self) -> Loading {
        let full = VECTOR_BYTES / self.dtype.bytes();
        let vector = if matches!(self.cut, Cut::Evenly(len) if len.is_multiple_of(full)) { full } else { 1 };
        Loading { dtype: self.dtype, vector, masked: self.inputs.iter().any(|input| input.piece.mask != 0) }
    }

    pub(super) fn workgroups(&self) -> CubeCount {
        grid_for(self.segments())
    }
}

#[derive(CubeLaunch, CubeType)]
pub struct Walk {
    pub inputs: Sequence<Input>,
    /// There is one for groups.
    table: Sequence<Box<[u32]>>,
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

#[derive(CubeType)]
pub struct Segment {
    pub lane: u32,
    /// It is 0 for a thread that is one too many.
    pub len: u32,
    /// Its place among the segments of its lane, and their number.
    pub place: u32,
    pub siblings: u32,
    /// Its place among all segments, in order of lane.
    pub rank: u32,
    /// Where its lane starts in the sheet.
    lane_start: u32,
    /// Its first position, or where the table lists its rows.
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

/// The batches in so many elements.
#[cube]
pub fn batches(len: u32, #[comptime] loading: Loading) -> u32 {
    (len + comptime!(loading.vector as u32 - 1)) / comptime!(loading.vector as u32)
}

#[derive(CubeType)]
pub struct Batch {
    words: Wide,
    /// A bit for each element that lies in the segment, and for each of those that is not missing.
    pub inside: u32,
    pub present: u32,
    /// Where its first element lies in the sheet's part of the lane, and in the sheet.
    pub position: u32,
    pub index: u32,
}

/// One of a segment's batches, from the input `which`.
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
