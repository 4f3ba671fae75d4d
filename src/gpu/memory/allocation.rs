//! Describes a block of memory that the driver has allocated.

use cubecl::server::Handle;

#[derive(Clone)]
pub enum Memory {
    Storage(Handle),
    Readback(wgpu::Buffer),
}

/// What an allocation holds, or is wanted for. It is used again only for the same kind of contents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Anything,
    /// Bytes that the host wrote there in place. Nothing else writes to such memory.
    FromHost,
    /// A copy for the host to read.
    Readback,
}

#[derive(Clone)]
pub struct Allocation {
    pub memory: Memory,
    pub bytes: usize,
    pub contents: Contents,
    /// The era of the device's health in which the allocation may be used again, or `None` if it never may.
    pub reusable_in: Option<usize>,
}

impl Allocation {
    pub fn storage(&self) -> &Handle {
        let Memory::Storage(handle) = &self.memory else { unreachable!("storage was asked for") };
        handle
    }
}
