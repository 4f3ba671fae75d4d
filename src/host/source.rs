//! The [`Source`] trait, from which an array's elements are read, and its simplest implementations.

use crate::error::Result;
use crate::shape::{DType, Layout, Runs};
use std::ops::Range;
use std::sync::Arc;

/// The size of a buffer in which bytes are worked on in the cache before they are written out. It is a multiple of the
/// size of every element type.
pub const STAGING_BYTES: usize = 64 << 10;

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
    pub fn in_file(self) -> Self {
        Self { in_file: true, ..self }
    }

    /// Returns the array with the bytes of each number reversed, for a source that is big-endian.
    pub fn byte_swapped(self) -> Self {
        let reverse = match self.dtype.part().bytes() {
            2 => reverse_each::<2>,
            4 => reverse_each::<4>,
            8 => reverse_each::<8>,
            _ => return self,
        };
        Self { source: Edited::new(self.source, reverse), ..self }
    }
}

/// A source whose elements are each changed as they are read.
pub struct Edited<F> {
    source: Arc<dyn Source>,
    edit: F,
}

impl<F: Fn(&mut [u8]) + Send + Sync> Edited<F> {
    /// Wraps a source. `edit` is always given whole elements.
    pub fn new(source: Arc<dyn Source>, edit: F) -> Arc<Self> {
        Arc::new(Self { source, edit })
    }
}

impl<F: Fn(&mut [u8]) + Send + Sync> Source for Edited<F> {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        let mut staged = vec![0; into.len().min(STAGING_BYTES)];
        for (number, part) in into.chunks_mut(STAGING_BYTES).enumerate() {
            let staged = &mut staged[..part.len()];
            self.source.read(start + number * STAGING_BYTES, staged)?;
            (self.edit)(staged);
            part.copy_from_slice(staged);
        }
        Ok(())
    }

    fn is_sequential(&self) -> bool {
        self.source.is_sequential()
    }
}

/// Reverses the bytes of each number. The width is a constant so that the loop can be vectorized.
fn reverse_each<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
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
