//! The buffers, the context and the grids that every launch of a kernel needs.

use crate::error::Result;
use crate::plan::THREADS;
use cubecl::prelude::*;
use cubecl::server::Handle;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// The alignment of a binding, in bytes. It is the largest that Vulkan lets a device ask for.
pub const BINDING_ALIGNMENT: usize = 256;

/// A range of bytes on a device. Its memory may be used again as soon as the last clone is dropped, by work that is
/// queued later.
#[derive(Clone)]
pub struct Buffer {
    /// CubeCL's handle of the bytes. Holding it does not keep them from being used again.
    pub handle: Handle,
    /// The allocator's hold on the memory.
    pub(crate) lease: Arc<dyn Any + Send + Sync>,
}

impl Buffer {
    pub(crate) fn bytes(&self) -> usize {
        self.handle.size_in_used() as usize
    }

    pub(crate) fn slice(&self, bytes: Range<usize>) -> Self {
        let after = self.bytes() - bytes.end;
        let handle = self.handle.clone().offset_start(bytes.start as u64).offset_end(after as u64);
        Self { handle, lease: self.lease.clone() }
    }
}

/// The context in which a job queues kernels. The file of each kernel adds the method that launches it.
pub struct Launch<'a> {
    pub client: &'a Client,
    /// The buffer of the words that [`Status`](super::status::Status) names.
    pub status: &'a Buffer,
    /// Whether kernels may use 64-bit ints and floats.
    pub has_64_bits: bool,
    /// Puts words on the device, and holds them until the launch is queued.
    pub upload: &'a dyn Fn(Vec<u32>) -> Result<Buffer>,
}

impl Launch<'_> {
    /// Returns a stand-in for a table that is never read, since every argument must be bound to something.
    pub(super) fn no_table(&self) -> BufferArg {
        bind(self.status)
    }

    pub(super) fn table(&self, words: Vec<u32>) -> Result<BufferArg> {
        Ok(if words.is_empty() { self.no_table() } else { bind(&(self.upload)(words)?) })
    }
}

pub fn bind(buffer: &Buffer) -> BufferArg {
    // SAFETY: no kernel reads the length. The planner keeps every index inside its buffer.
    unsafe { BufferArg::from_raw_parts(buffer.handle.clone(), 0) }
}

pub fn workgroup() -> CubeDim {
    CubeDim::new_1d(THREADS as u32)
}

/// Returns a row of workgroups that has at least `threads` threads.
pub fn grid_for(threads: usize) -> CubeCount {
    grid(threads.div_ceil(THREADS), 1, 1)
}

/// Returns the thread's index in a grid that [`grid_for`] made.
#[cube]
pub fn thread_index() -> u32 {
    CUBE_POS_X * comptime!(THREADS as u32) + UNIT_POS
}

pub fn grid(x: usize, y: usize, z: usize) -> CubeCount {
    CubeCount::Static(x as u32, y as u32, z as u32)
}
