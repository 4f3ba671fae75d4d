//! The places of elements that are read or written a run at a time.

use super::layout::{Layout, Span};
use std::ops::Range;

/// Equally long runs of a storage, which lie one after another in a portion.
///
/// ```text
/// storage   ····███·········███·········███····
/// portion   ███·███·███
///           ├───┤ pitch
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    /// The index in the storage at which each run starts.
    pub starts: Layout,
    pub len: usize,
    /// The distance from each run to the next in the portion. Unless there is only one run, it is a multiple of 8, so
    /// that each run has whole bytes of a mask.
    pub pitch: usize,
}

impl Runs {
    pub fn one(range: Range<usize>) -> Self {
        Self {
            starts: Layout { offset: range.start as i64, ..Layout::packed(&[]) },
            len: range.len(),
            pitch: range.len(),
        }
    }

    /// Returns the run's range in the storage, if there is only one run.
    pub fn as_one(&self) -> Option<Range<usize>> {
        let start = self.starts.offset as usize;
        (self.count() == 1).then_some(start..start + self.len)
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// Returns the length of the portion that holds the runs.
    pub fn packed_len(&self) -> usize {
        (self.count() - 1) * self.pitch + self.len
    }

    /// Returns the layout of the runs' elements in the storage, and their layout in the portion.
    pub fn layouts(&self) -> [Layout; 2] {
        let mut in_portion = Layout::packed(&self.starts.shape);
        in_portion.strides.iter_mut().for_each(|stride| *stride *= self.pitch as i64);
        [&self.starts, &in_portion].map(|starts| starts.with_axis(starts.shape.len(), self.len, 1))
    }

    /// Cuts the runs into parts of about `len` elements, along their slowest axis. Each part comes with the number of
    /// elements that it takes up in the portion.
    pub fn parts(&self, len: usize) -> impl Iterator<Item = (Self, usize)> + Send {
        let one = self.as_one();
        let (steps, room) = match &one {
            Some(run) => (run.len(), 1),
            None => (self.starts.shape[0], self.count() / self.starts.shape[0] * self.pitch),
        };
        let steps_in_a_part = len.div_ceil(room);
        (0..steps).step_by(steps_in_a_part).map(move |first| {
            let taken = steps_in_a_part.min(steps - first);
            let part = match &one {
                Some(run) => Self::one(run.start + first..run.start + first + taken),
                None => Self { starts: self.starts.sliced(0, Span::run(first, taken)), ..*self },
            };
            (part, taken * room)
        })
    }

    /// Returns the index in the storage of the element that lies at `place` in the portion.
    pub fn in_storage(&self, place: usize) -> usize {
        self.starts.locate(place / self.pitch) + place % self.pitch
    }

    /// Returns where each run starts in the storage, and where it starts in the portion.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count()).map(|run| (self.starts.locate(run), run * self.pitch))
    }
}
