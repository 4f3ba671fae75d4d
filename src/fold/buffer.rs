//! The buffer that a thread reads into. Buffers are pooled, because new pages cost more than reading a small file does.

use crate::error::Result;
use crate::host::{Source, cores};
use crate::shape::Runs;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// At this alignment, no vector is loaded from two cache lines.
const ALIGNMENT: usize = 64;

pub struct Buffer(Vec<u8>);

fn spares() -> MutexGuard<'static, Vec<Vec<u8>>> {
    static SPARES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Buffer {
    /// Takes a buffer from the pool, or makes an empty one. Dropping it puts it back.
    pub fn take() -> Self {
        Self(spares().pop().unwrap_or_default())
    }

    /// Returns the bytes of `runs`, whose elements have `size` bytes each. A single run that is already in memory is
    /// borrowed from the source, and anything else is read into this buffer.
    pub fn read<'a>(&'a mut self, source: &'a dyn Source, runs: &Runs, size: usize) -> Result<&'a [u8]> {
        if let Some(lent) = runs.as_one().and_then(|run| source.lend(run.start * size..run.end * size)) {
            return Ok(lent);
        }
        let bytes = self.aligned(runs.packed_len() * size);
        source.read_runs(runs, size, bytes)?;
        Ok(bytes)
    }

    /// Returns `len` aligned bytes of the buffer, which may hold stale data.
    fn aligned(&mut self, len: usize) -> &mut [u8] {
        self.0.resize(self.0.len().max(len + ALIGNMENT), 0);
        let start = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        &mut self.0[start..start + len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut spares = spares();
        if spares.len() < cores() {
            spares.push(std::mem::take(&mut self.0));
        }
    }
}
