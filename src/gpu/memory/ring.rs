//! The ring of mapped staging buffers through which elements reach a device. While the host fills one, the device
//! copies from the one before, and computes on what came before that.
//!
//! Uploads, and a card's portions, are read on all cores straight into the ring. A software driver would make the copy
//! on the host's own cores, so its portions are read into the kernels' buffers themselves, while it is idle. wgpu maps
//! no such buffer for its users, so `gpu/vulkan.rs` asks wgpu-hal for the address.

use crate::error::Result;
use crate::gpu::driver::Driver;
use crate::kernels::launch::Buffer;
use crate::plan::tuning::SMALL_BYTES;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// The staging buffers, which all threads share. Each grows to the size of a portion at most, so they fit the budget's
/// margin.
#[derive(Default)]
pub struct Ring {
    buffers: [Mutex<Option<StagingBuffer>>; 3],
    turns: AtomicUsize,
}

struct StagingBuffer {
    buffer: wgpu::Buffer,
    /// The submission whose copy may still be reading the buffer. It is `None` if the copy was left to go with whatever
    /// is submitted next.
    copy: Option<wgpu::SubmissionIndex>,
}

impl Ring {
    /// Queues a copy of what `fill` writes to a buffer, or a slice of one. `create` makes a staging buffer of a given
    /// size.
    pub fn write(
        &self,
        driver: &Driver,
        to: &Buffer,
        create: impl FnOnce(usize) -> Result<wgpu::Buffer>,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let turn = self.turns.fetch_add(1, Ordering::Relaxed) % self.buffers.len();
        let mut staging = self.buffers[turn].lock().unwrap_or_else(PoisonError::into_inner);
        // After a failure the staging buffer may still be mapped, so it is put back only at the end.
        let (buffer, last_copy) = match staging.take().filter(|staging| staging.buffer.size() >= to.bytes() as u64) {
            Some(StagingBuffer { buffer, copy: None }) => (buffer, driver.flush()?),
            Some(StagingBuffer { buffer, copy }) => (buffer, copy),
            None => (create(to.bytes())?, None),
        };
        driver.write(&buffer, to.bytes(), last_copy.as_ref(), fill)?;
        driver.copy_in(buffer.clone(), &to.handle);
        // Only a large copy is worth a submission, so that it runs while the next staging buffer is filled.
        let copy = if to.bytes() > SMALL_BYTES { driver.flush()? } else { None };
        *staging = Some(StagingBuffer { buffer, copy });
        Ok(())
    }

    /// Frees the staging buffers that are not being filled.
    pub fn empty(&self) {
        self.buffers.iter().filter_map(|staging| staging.try_lock().ok()).for_each(|mut staging| *staging = None);
    }
}
