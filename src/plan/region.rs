use crate::shape::Layout;
use std::cmp::Reverse;
use std::ops::Range;

/// A region tracks four indices. The first two are its inputs; this one is where a result goes.
pub const TARGET: usize = 2;
/// The row-major index within a lane, which arg-min and arg-max report.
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

/// Splits an axis before index `at`.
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
    /// `inputs` share a shape, and `target` has that shape without the `reduced` axes.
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

    /// Lanes that have these targets, and read no input.
    pub fn of_lanes(targets: Range<usize>) -> Self {
        let (mut offsets, mut dim) = ([0; 4], Dim { len: targets.len(), ..Dim::SINGLE });
        (offsets[TARGET], dim.strides[TARGET]) = (targets.start as i64, 1);
        Self { offsets, dims: vec![dim] }
    }

    /// The same elements in the memory order of index `lead`: no axis of length 1, no negative stride, the fastest
    /// axis last, and axes merged wherever every index allows it.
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

    /// The least and the greatest value of an index.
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

    /// The same region with its lanes numbered from 0 as the target, the last kept axis fastest.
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

    /// The target of each lane, in the order of [`Self::numbered`].
    pub fn targets(&self) -> Layout {
        let (shape, strides) = self.kept().iter().map(|dim| (dim.len, dim.strides[TARGET])).unzip();
        Layout { offset: self.offsets[TARGET], shape, strides }
    }
}
