//! The [`Source`] trait, from which an array's elements are read, and its simplest implementations.

use crate::error::Result;
use crate::shape::{DType, Layout, Runs};
use std::ops::Range;
use std::sync::Arc;

/// A flat run of little-endian elements that can be read in any order.
pub trait Source: Send + Sync {
    /// Fills `into` with whole elements, from byte `start` on. `into` may be a card's memory, which is very slow to
    /// read back.
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()>;

    /// Fills a portion with runs of elements of `size` bytes.
    fn read_runs(&self, runs: &Runs, size: usize, into: &mut [u8]) -> Result<()> {
        runs.places().try_for_each(|(from, to)| self.read(from * size, &mut into[to * size..][..runs.len * size]))
    }

    /// Borrows a range of the source's bytes, if they lie in memory just as they would be read.
    fn lend(&self, _bytes: Range<usize>) -> Option<&[u8]> {
        None
    }

    /// Returns the number of bytes from `start` to the next seam between the source's parts. Nothing is lent across a
    /// seam.
    fn bytes_to_seam(&self, _start: usize) -> usize {
        usize::MAX
    }

    /// Returns whether the source is much better read from start to end.
    fn is_sequential(&self) -> bool {
        false
    }

    /// Sets a bit for each of `count` elements from `start` that is missing.
    fn mark_missing(&self, _start: usize, _count: usize, _bits: &mut [u8]) {}

    /// Returns a bit for each place in a portion of runs, which is set where the element is missing.
    fn missing_in(&self, runs: &Runs) -> Vec<u8> {
        let mut bits = vec![0; runs.packed_len().div_ceil(8)];
        runs.places().for_each(|(from, to)| self.mark_missing(from, runs.len, &mut bits[to / 8..]));
        bits
    }
}

/// An array that has not been read yet. Its source ends with the last element of its layout.
#[derive(Clone)]
pub struct UnreadArray {
    pub dtype: DType,
    pub layout: Layout,
    pub source: Arc<dyn Source>,
    /// Whether any element is missing.
    pub masked: bool,
    /// Whether the type was stated, by a file, a program or a cast. Otherwise it follows from the values, if there are
    /// any.
    pub declared: bool,
    /// Whether it comes from a file, rather than from a program or a pipe.
    pub in_file: bool,
}

impl UnreadArray {
    pub fn new(dtype: DType, layout: Layout, source: impl Source + 'static) -> Self {
        Self { dtype, layout, source: Arc::new(source), masked: false, declared: true, in_file: false }
    }

    /// Returns the same array, marked as coming from a file.
    #[cfg(feature = "files")]
    pub fn in_file(self) -> Self {
        Self { in_file: true, ..self }
    }
}

/// Bytes in memory are a source, which starts at the given offset.
impl<B: AsRef<[u8]> + Send + Sync> Source for (B, usize) {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.0.as_ref()[self.1 + start..][..into.len()]);
        Ok(())
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        Some(&self.0.as_ref()[self.1..][bytes])
    }
}

/// The `int64` elements `first`, `first + step` and so on.
pub struct Progression {
    pub first: i64,
    pub step: i64,
}

impl Source for Progression {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        for (index, bytes) in (start as i64 / 8..).zip(into.chunks_exact_mut(8)) {
            bytes.copy_from_slice(&self.first.wrapping_add(self.step.wrapping_mul(index)).to_le_bytes());
        }
        Ok(())
    }
}
