use crate::error::Result;
use crate::shape::{DType, Layout};
use std::sync::Arc;

/// A flat run of little-endian elements that can be read in any order.
pub trait Source: Send + Sync {
    /// Fills `into` with whole elements, from byte `start` on.
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()>;

    /// Sets a bit for each of `count` elements from `start` that is missing.
    fn mark_missing(&self, _start: usize, _count: usize, _bits: &mut [u8]) {}
}

impl<S: Source + ?Sized> Source for Arc<S> {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (**self).read(start, into)
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        (**self).mark_missing(start, count, bits);
    }
}

/// An array that has not been read yet. Its layout covers its source without gaps.
#[derive(Clone)]
pub struct Stored {
    pub dtype: DType,
    pub layout: Layout,
    pub source: Arc<dyn Source>,
    /// Whether any element is missing.
    pub masked: bool,
    /// Whether the type was stated, by a file, a program or a cast. Otherwise it follows from the values, if there are any.
    pub declared: bool,
}

impl Stored {
    pub fn new(dtype: DType, layout: Layout, source: impl Source + 'static) -> Self {
        Self { dtype, layout, source: Arc::new(source), masked: false, declared: true }
    }

    /// The same array, from a source that is big-endian.
    pub fn byte_swapped(self) -> Self {
        Self { source: Arc::new(Swapped { source: self.source, width: self.dtype.part().bytes() }), ..self }
    }
}

struct Swapped {
    source: Arc<dyn Source>,
    width: usize,
}

impl Source for Swapped {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.source.read(start, into)?;
        into.chunks_exact_mut(self.width).for_each(<[u8]>::reverse);
        Ok(())
    }
}

/// Bytes in memory, from an offset on.
impl<B: AsRef<[u8]> + Send + Sync> Source for (B, usize) {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.0.as_ref()[self.1 + start..][..into.len()]);
        Ok(())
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
