//! Reads the lanes of an array as sheets, which is how order and running statistics, and products of digits, read them.
//!
//! A rectangle that is already packed is used where it lies. Any other is copied a portion at a time, into one of a few
//! types. So the kernels that read sheets know nothing of strides, pieces or files.

use super::groups::Groups;
use super::options::Options;
use super::partition::{Split, check_row_groups};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Job};
use crate::kernels::bits::UsedBits;
use crate::kernels::sheet::{Cut, Sheet};
use crate::layout::with_axis_last;
use crate::plan::{Cutting, runs_of};
use crate::shape::{DType, Layout, Rectangle, Span, element_count};
use std::ops::Range;

#[derive(Clone)]
pub struct Sheets {
    /// One array, or two of one shape and type that are read side by side. Their first `kept` axes number their lanes.
    arrays: Vec<Array>,
    kept: usize,
    /// The group of each position. Each group of each of the arrays' lanes is then a lane of its own.
    groups: Option<Groups>,
    /// The position of the arrays' first elements, if the arrays are a later part of longer lanes.
    first_position: u64,
}

/// Returns the type in which kernels read sheets of `dtype`. There are few such types, so that few kernels are
/// compiled.
pub fn sheet_type(dtype: DType) -> DType {
    match dtype.loaded() {
        narrow if narrow.bytes() < DType::Int32.bytes() => DType::Int32,
        DType::Uint32 => DType::Int64,
        loaded => loaded,
    }
}

impl Sheets {
    /// Makes the sheets of arrays whose lanes lie along their last axis.
    pub fn of_rows(arrays: &[&Array]) -> Self {
        let (kept, arrays) = (arrays[0].shape().len() - 1, arrays.iter().copied().cloned().collect());
        Self { arrays, kept, groups: None, first_position: 0 }
    }

    /// Makes the sheets of an array whose lanes lie along axis 0. With groups, each group of places along that axis is
    /// a lane.
    pub fn of_columns(array: &Array, groups: Option<&Groups>, first_position: u64) -> Self {
        Self { groups: groups.cloned(), first_position, ..Self::of_rows(&[&with_axis_last(array, 0)]) }
    }

    /// Returns the sheets of the lanes that the options ask for, and the layout of a result that has one element for
    /// each lane.
    pub fn new(array: &Array, options: &Options) -> Result<(Self, Layout)> {
        if options.chunks.is_some() {
            return Err(Error::Options("order statistics take no chunks; reshape the array instead".into()));
        }
        let shape = array.shape();
        if let Some(groups) = &options.groups {
            check_row_groups(shape, groups, options)?;
            let stored = [&shape[1..], &[groups.count()]].concat();
            element_count(&stored)?;
            let groups_first = Vec::from_iter([shape.len() - 1].into_iter().chain(0..shape.len() - 1));
            return Ok((Self::of_columns(array, Some(groups), 0), Layout::packed(&stored).permuted(&groups_first)));
        }
        let Split { axes, kept, result, .. } = Split::new(shape, options)?;
        let arrays = vec![array.viewed(array.layout.with_axes_last(&axes))];
        Ok((Self { arrays, kept: kept.len(), groups: None, first_position: 0 }, Layout::packed(&result)))
    }

    /// Returns the first array, which has all its elements but may have its axes in another order.
    pub fn array(&self) -> &Array {
        &self.arrays[0]
    }

    pub fn dtype(&self) -> DType {
        sheet_type(self.arrays[0].dtype())
    }

    pub fn elements(&self) -> usize {
        self.arrays[0].len()
    }

    pub fn groups(&self) -> Option<&Groups> {
        self.groups.as_ref()
    }

    pub fn lanes(&self) -> usize {
        self.arrays[0].shape()[..self.kept].iter().product::<usize>() * self.groups.as_ref().map_or(1, Groups::count)
    }

    /// Returns the number of positions along a lane. With groups, it counts the positions of all the groups.
    pub fn length(&self) -> usize {
        self.arrays[0].shape()[self.kept..].iter().product()
    }

    /// Lets a lazy array stay on the device, if it fits, for the passes that follow.
    pub fn cache(&self, gpu: &Gpu) -> Result<()> {
        self.arrays.iter().try_for_each(|array| array.cache(gpu))
    }

    /// Returns a sample of one position in every `step`, if those positions are quick to read.
    pub fn sample(&self, step: usize) -> Option<Self> {
        let (array, length) = (&self.arrays[0], self.length());
        let flat = array.layout.reshaped(&[&array.shape()[..self.kept], &[length]].concat())?;
        let sampled = flat.sliced(self.kept, Span { start: 0, len: length.div_ceil(step), step: step as i64 });
        let is_quick = self.groups.is_none() && array.resident_bytes() > 0;
        is_quick.then(|| Self { arrays: vec![array.viewed(sampled)], ..self.clone() })
    }

    /// Returns whether the next lane lies nearer in memory than the next position does.
    pub fn lie_side_by_side(&self) -> bool {
        let Layout { shape, strides, .. } = &self.arrays[0].layout;
        let nearest = |axes: Range<usize>| {
            axes.filter(|&axis| shape[axis] > 1).map(|axis| strides[axis].unsigned_abs()).min().unwrap_or(u64::MAX)
        };
        nearest(0..self.kept) < nearest(self.kept..shape.len())
    }

    /// Returns the bounds on a sheet for a kernel that may take `turns` loop turns for an element, and that keeps
    /// nothing for a segment.
    pub fn cutting(&self, gpu: &Gpu, turns: usize) -> Cutting {
        Cutting::new(gpu.tuning(), gpu.portion_len(self.dtype()), turns, 0)
    }

    /// Gives `take` each sheet of some lanes. The sheets of one lane come in order of position.
    pub fn for_each(
        &self,
        job: &mut Job,
        lanes: Range<usize>,
        cutting: Cutting,
        mut take: impl FnMut(&mut Job, &Sheet) -> Result<()>,
    ) -> Result<()> {
        let dtype = self.dtype();
        let mut give = |job: &mut Job, rectangle: Rectangle, cut: Cut, first_lane: usize| {
            let read = |array| gpu::read_rectangle(job, array, self.kept, &rectangle, dtype);
            let inputs = self.arrays.iter().map(read).collect::<Result<_>>()?;
            let (elements, first_position) =
                (rectangle.elements(), self.first_position + rectangle.positions.start as u64);
            take(job, &Sheet { dtype, inputs, rectangle, cut, first_lane: first_lane - lanes.start, first_position })?;
            job.advance(elements)
        };
        let Some(groups) = &self.groups else {
            return cutting.rectangles(lanes.clone(), self.length(), self.lie_side_by_side()).try_for_each(
                |rectangle| {
                    let first_lane = rectangle.lanes.start;
                    give(job, rectangle, Cut::Evenly(cutting.segment_len), first_lane)
                },
            );
        };
        let count = groups.count().max(1);
        for column in lanes.start / count..lanes.end.div_ceil(count) {
            let first = column * count;
            let own = lanes.start.max(first) - first..(lanes.end - first).min(count);
            for positions in runs_of(0..self.length(), cutting.rows()) {
                let table = groups.table(job.gpu, positions.clone(), own.clone(), cutting.segment_rows)?;
                if table.count > 0 {
                    let cut = Cut::ByGroups { table: table.buffer.clone(), count: table.count, longest: table.longest };
                    give(job, Rectangle { lanes: column..column + 1, positions }, cut, first + own.start)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the bits that each lane uses if `is_by_lane` is set, and otherwise one entry for all the lanes.
    pub fn used_bits(&self, gpu: &Gpu, is_by_lane: bool) -> Result<Vec<UsedBits>> {
        let (mut job, mut used) = (Job::new(gpu, self.elements())?, Vec::new());
        let slab = if is_by_lane { gpu.tuning().scratch_bytes / (4 * UsedBits::WORDS) } else { usize::MAX };
        for lanes in runs_of(0..self.lanes(), slab) {
            let count = if is_by_lane { lanes.len() } else { 1 };
            let found = gpu.scratch_zeroed(4 * UsedBits::WORDS * count)?;
            self.for_each(&mut job, lanes, self.cutting(gpu, 1), |job, sheet| {
                job.run(|launch| launch.find_bits(sheet, &found, is_by_lane))
            })?;
            used.extend(job.read_words(found)?.as_chunks().0[..count].iter().copied().map(UsedBits::read));
        }
        Ok(used)
    }
}
