//! The memory that a thread reads into. It is kept for the next fold, because new pages cost more than a small file does.

use crate::host::cores;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No vector is then loaded from two lines of the cache.
const ALIGNMENT: usize = 64;

pub struct Buffer(Vec<u8>);

fn spares() -> MutexGuard<'static, Vec<Vec<u8>>> {
    static SPARES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Buffer {
    pub fn take() -> Self {
        Self(spares().pop().unwrap_or_default())
    }

    /// Aligned bytes with anything in them.
    pub fn first(&mut self, len: usize) -> &mut [u8] {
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
