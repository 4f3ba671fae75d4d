//! Memory that the driver has given.

use cubecl::server::Handle;

#[derive(Clone)]
pub enum Memory {
    Storage(Handle),
    Readback(wgpu::Buffer),
}

/// What memory holds, or is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Anything,
    /// What the host wrote there itself. Nothing else writes to it.
    FromHost,
    /// A copy for the host to read.
    Readback,
}

#[derive(Clone)]
pub struct Allocation {
    pub memory: Memory,
    pub bytes: usize,
    pub contents: Contents,
    /// The era of the device's health in which it may be used again, if at all.
    pub reusable_in: Option<usize>,
}

impl Allocation {
    pub fn storage(&self) -> &Handle {
        let Memory::Storage(handle) = &self.memory else { unreachable!("storage was asked for") };
        handle
    }
}
