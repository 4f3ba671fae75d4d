//! Changes the elements of a source as they are read, as a big-endian file needs.

use super::source::{Source, UnreadArray};
use crate::error::Result;
use std::sync::Arc;

/// The size of a buffer in which bytes are worked on in the cache before they are written out. It is a multiple of the
/// size of every element type.
pub const STAGING_BYTES: usize = 64 << 10;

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

impl UnreadArray {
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

/// Reverses the bytes of each number. The width is a constant so that the loop can be vectorized.
fn reverse_each<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
}
