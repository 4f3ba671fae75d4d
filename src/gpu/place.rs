//! A range of bytes in one of wgpu's buffers, which is what a command reads or writes.

/// Some bytes of a buffer.
#[derive(Clone)]
pub struct Place {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub size: u64,
}

impl Place {
    pub fn start_of(buffer: &wgpu::Buffer, size: u64) -> Self {
        Self { buffer: buffer.clone(), offset: 0, size }
    }
}
