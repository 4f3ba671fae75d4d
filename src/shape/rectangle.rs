//! A rectangle of lanes by positions, and where its elements lie in a view and in a packed copy.

use super::layout::Layout;
use std::ops::Range;

/// A range of positions in each of a range of lanes. In a packed copy, each lane starts on a whole vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rectangle {
    pub lanes: Range<usize>,
    pub positions: Range<usize>,
}

impl Rectangle {
    /// The number of elements in the widest load, for the narrowest type that rectangles are packed in.
    pub const ALIGNMENT: usize = 4;

    /// Returns the distance from one lane to the next in a packed copy.
    pub fn pitch(&self) -> usize {
        self.positions.len().next_multiple_of(Self::ALIGNMENT)
    }

    pub fn packed_len(&self) -> usize {
        self.lanes.len() * self.pitch()
    }

    pub fn elements(&self) -> usize {
        self.lanes.len() * self.positions.len()
    }

    /// Returns views that cover the rectangle in `layout`, whose first `kept` axes number the lanes. Each view comes
    /// with its layout in a packed copy.
    pub fn parts(&self, layout: &Layout, kept: usize) -> Vec<(Layout, Layout)> {
        let axes = |offset, axes: Range<usize>| Layout {
            offset,
            shape: layout.shape[axes.clone()].into(),
            strides: layout.strides[axes].into(),
        };
        let crossed = |lanes: &Layout, lane_step: i64, positions: &Layout| Layout {
            offset: lanes.offset * lane_step + positions.offset,
            shape: [&lanes.shape[..], &positions.shape].concat(),
            strides: lanes.strides.iter().map(|stride| stride * lane_step).chain(positions.strides.clone()).collect(),
        };
        let mut parts = Vec::new();
        for (lanes, packed_lanes) in axes(layout.offset, 0..kept).packed_parts(&self.lanes) {
            for (positions, packed_positions) in axes(0, kept..layout.shape.len()).packed_parts(&self.positions) {
                let packed = crossed(&packed_lanes, self.pitch() as i64, &packed_positions);
                parts.push((crossed(&lanes, 1, &positions), packed));
            }
        }
        parts
    }

    /// Returns the run of the storage that holds the rectangle, if it lies in `layout` just as it would in a packed
    /// copy. `kept` is as for [`Self::parts`].
    pub fn as_run(&self, layout: &Layout, kept: usize) -> Option<Range<usize>> {
        let (parts, len) = (self.parts(layout, kept), self.packed_len() - self.pitch() + self.positions.len());
        let start = parts.first()?.0.offset;
        let is_in_place = |(view, packed): &(Layout, Layout)| {
            view.offset == start + packed.offset
                && (0..view.shape.len()).all(|axis| view.shape[axis] == 1 || view.strides[axis] == packed.strides[axis])
        };
        parts.iter().all(is_in_place).then(|| start as usize..start as usize + len)
    }
}
