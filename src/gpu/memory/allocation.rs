//! Memory that the driver has given.

use cubecl::server::Handle;

#[derive(Clone)]
pub enum Memory {
    Storage(Handle),
    Readback(wgpu::Buffer),
}

#[derive(Clone)]
pub struct Allocation {
    pub memory: Memory,
    pub bytes: usize,
    /// The era of the device's health in which it may be used again, if at all.
    pub reusable_in: Option<usize>,
}
