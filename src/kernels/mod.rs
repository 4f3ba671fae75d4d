//! Device code. Apart from the Fourier transform it uses only 32-bit integers, and float operations that are exact.
//!
//! A kernel binds at most 9 buffers beside its scalars, which is all that SwiftShader allows.

#![expect(clippy::collapsible_if, reason = "the outer condition is settled at compile time, and the inner is not")]

mod fault;
pub mod fourier;
pub mod map;
pub mod memory;
pub mod number;
pub mod place;
pub mod reduce;

use crate::plan::THREADS;
use cubecl::prelude::*;
use cubecl::server::Handle;

/// What every launch needs.
pub struct Launch<'a> {
    pub client: &'a Client,
    /// The words that [`memory::Status`] names.
    pub status: &'a Handle,
}

impl Launch<'_> {
    fn table(&self, words: Vec<u32>) -> BufferArg {
        // An empty table is never read, but something must be bound.
        if words.is_empty() {
            bind(self.status)
        } else {
            bind(&self.client.create(cubecl::bytes::Bytes::from_elems(words)))
        }
    }
}

fn bind(handle: &Handle) -> BufferArg {
    // SAFETY: no kernel reads the length. The planner keeps every index inside its buffer.
    unsafe { BufferArg::from_raw_parts(handle.clone(), 0) }
}

fn workgroup() -> CubeDim {
    CubeDim::new_1d(THREADS as u32)
}

fn grid(x: usize, y: usize, z: usize) -> CubeCount {
    CubeCount::Static(x as u32, y as u32, z as u32)
}
