//! The index space that the planner cuts up: axes, each with a stride in the inputs, the target and the position.

use crate::shape::Layout;
use std::cmp::Reverse;
use std::ops::Range;

/// A region tracks four indices, and its offsets and strides have an entry for each. Entries 0 and 1 are for its
/// inputs, and this entry is for the place where a result goes.
pub const TARGET: usize = 2;
/// The entry for the row-major index within a lane, which arg-min and arg-max report.
pub const POSITION: usize = 3;

/// One axis of a region, with what a step along it adds to each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    pub len: usize,
    pub strides: [i64; 4],
    pub reduced: bool,
}

impl Dim {
    pub const SINGLE: Self = Self { len: 1, strides: [0; 4], reduced: false };
}

/// A cut that splits an axis before index `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub axis: usize,
    pub at: usize,
}

/// A box of an index space. A lane is the elements that differ only along the reduced axes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub offsets: [i64; 4],
    pub dims: Vec<Dim>,
}

impl Region {
    /// Makes the region of `inputs`, which share a shape. `target` has that shape without the `reduced` axes. The index
    /// [`POSITION`] stays 0 unless `positions` is set.
    pub fn new(inputs: &[&Layout], target: &Layout, reduced: &[usize], positions: bool) -> Self {
        let mut offsets = [0, 0, target.offset, 0];
        let mut dims: Vec<Dim> = inputs[0].shape.iter().map(|&len| Dim { len, ..Dim::SINGLE }).collect();
        for (index, input) in inputs.iter().enumerate() {
            offsets[index] = input.offset;
            dims.iter_mut().zip(&input.strides).for_each(|(dim, &stride)| dim.strides[index] = stride);
        }
        let mut target_strides = target.strides.clone();
        let mut weight = i64::from(positions);
        for (axis, dim) in dims.iter_mut().enumerate().rev() {
            dim.reduced = reduced.contains(&axis);
            if dim.reduced {
                dim.strides[POSITION] = weight;
                weight *= dim.len as i64;
            } else {
                dim.strides[TARGET] = target_strides.pop().expect("the target has every kept axis");
            }
        }
        Self { offsets, dims }
    }

    /// Makes a region of lanes that have these targets, and read no input.
    pub fn of_lanes(targets: Range<usize>) -> Self {
        let (mut offsets, mut dim) = ([0; 4], Dim { len: targets.len(), ..Dim::SINGLE });
        (offsets[TARGET], dim.strides[TARGET]) = (targets.start as i64, 1);
        Self { offsets, dims: vec![dim] }
    }

    /// Returns the same elements in the memory order of index `lead`. The result has no axis of length 1 and no
    /// negative stride in that index. Its fastest axis is last, and axes are merged wherever every index allows it.
    pub fn simplified(mut self, lead: usize) -> Self {
        self.dims.retain(|dim| dim.len != 1);
        for dim in self.dims.iter_mut().filter(|dim| dim.strides[lead] < 0 && dim.len > 0) {
            for (offset, stride) in self.offsets.iter_mut().zip(&mut dim.strides) {
                *offset += (dim.len as i64 - 1) * *stride;
                *stride = -*stride;
            }
        }
        // A broadcast axis is no faster than any other: it goes outermost.
        self.dims.sort_by_key(|dim| (dim.reduced, dim.strides[lead] != 0, Reverse(dim.strides[lead])));
        self.dims.dedup_by(|inner, outer| {
            let merges = inner.reduced == outer.reduced && outer.strides == inner.strides.map(|s| s * inner.len as i64);
            if merges {
                *outer = Dim { len: outer.len * inner.len, ..*inner };
            }
            merges
        });
        self
    }

    pub fn kept(&self) -> Vec<Dim> {
        self.dims.iter().copied().filter(|dim| !dim.reduced).collect()
    }

    pub fn reduced(&self) -> Vec<Dim> {
        self.dims.iter().copied().filter(|dim| dim.reduced).collect()
    }

    pub fn elements(&self) -> usize {
        self.dims.iter().map(|dim| dim.len).product()
    }

    pub fn lanes(&self) -> usize {
        self.kept().iter().map(|dim| dim.len).product()
    }

    pub fn lane_length(&self) -> usize {
        self.reduced().iter().map(|dim| dim.len).product()
    }

    /// Returns the least and the greatest value of an index.
    pub fn bounds(&self, index: usize) -> (usize, usize) {
        let (mut low, mut high) = (self.offsets[index], self.offsets[index]);
        for dim in &self.dims {
            let reach = dim.len.saturating_sub(1) as i64 * dim.strides[index];
            low += reach.min(0);
            high += reach.max(0);
        }
        (low as usize, high as usize)
    }

    pub fn narrowed(&self, axis: usize, start: usize, len: usize) -> Self {
        let mut region = self.clone();
        region.dims[axis].len = len;
        for (offset, stride) in region.offsets.iter_mut().zip(self.dims[axis].strides) {
            *offset += start as i64 * stride;
        }
        region
    }

    /// Returns the same region with the number of each lane as its target. Lanes count from 0, the last kept axis
    /// fastest.
    pub fn numbered(&self) -> Self {
        let mut region = self.clone();
        let mut stride = 1;
        region.offsets[TARGET] = 0;
        for dim in region.dims.iter_mut().rev().filter(|dim| !dim.reduced) {
            dim.strides[TARGET] = stride;
            stride *= dim.len as i64;
        }
        region
    }

    /// Returns the layout of the lanes' targets, in the order of [`Self::numbered`].
    pub fn targets(&self) -> Layout {
        let (shape, strides) = self.kept().iter().map(|dim| (dim.len, dim.strides[TARGET])).unzip();
        Layout { offset: self.offsets[TARGET], shape, strides }
    }
}
