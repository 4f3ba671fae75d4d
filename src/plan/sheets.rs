//! Cuts lanes into sheets, and those into the segments that threads take.

use super::tuning::{PORTION_ROWS, SEGMENT_TABLE_ROWS, Tuning};
use crate::shape::Rectangle;
use std::ops::Range;

/// The bounds on a sheet.
#[derive(Clone, Copy, Debug)]
pub struct Cutting {
    /// The most elements of a lane in one segment.
    pub segment_len: usize,
    /// The most rows of a group in one segment.
    pub segment_rows: usize,
    pub most_segments: usize,
    /// The most elements in a sheet, which is a power of two.
    pub most_elements: usize,
}

/// Cuts a range into consecutive parts of at most `len`.
pub fn runs_of(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    range.clone().step_by(len).map(move |start| start..range.end.min(start.saturating_add(len)))
}

impl Cutting {
    /// Returns the bounds for a kernel that may take `turns` loop turns for each element, and that needs
    /// `segment_bytes` of scratch for each segment.
    pub fn new(tuning: &Tuning, most_elements: usize, turns: usize, segment_bytes: usize) -> Self {
        // One element's turns are left for what a thread does before and after its segment.
        let fitting = 1 << (tuning.loop_turns / turns).saturating_sub(1).max(1).ilog2();
        Self {
            segment_len: tuning.segment_elements.min(fitting),
            segment_rows: tuning.segment_rows.min(fitting),
            most_segments: (tuning.scratch_bytes / segment_bytes.max(1)).max(Rectangle::ALIGNMENT),
            most_elements: most_elements.min(1 << tuning.most_elements(turns).max(PORTION_ROWS).ilog2()),
        }
    }

    /// Returns the most rows of groups in a sheet, which is a power of two.
    pub fn rows(&self) -> usize {
        1 << self.most_elements.min(SEGMENT_TABLE_ROWS).min(self.segment_rows * self.most_segments).ilog2()
    }

    /// Cuts lanes of `length` into rectangles, and gives those of each lane in order. If the lanes lie `side_by_side`
    /// in memory, a rectangle has parts of many lanes rather than a few whole ones, so that it is read in long runs.
    pub fn rectangles(
        &self,
        lanes: Range<usize>,
        length: usize,
        side_by_side: bool,
    ) -> impl Iterator<Item = Rectangle> {
        let room = self.most_elements.min(self.segment_len * self.most_segments);
        let wanted = if side_by_side { (room / lanes.len().max(1)).max(PORTION_ROWS) } else { room };
        let pitch = (wanted.min(room) / Rectangle::ALIGNMENT).min(length.div_ceil(Rectangle::ALIGNMENT)).max(1)
            * Rectangle::ALIGNMENT;
        let width = (room / pitch).min(self.most_segments / pitch.div_ceil(self.segment_len)).max(1);
        runs_of(lanes, width).flat_map(move |lanes| {
            runs_of(0..length, pitch).map(move |positions| Rectangle { lanes: lanes.clone(), positions })
        })
    }
}
