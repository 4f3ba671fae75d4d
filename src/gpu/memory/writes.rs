//! Bounds the writes that are on their way to a device, from all threads together.
//!
//! wgpu copies each write into memory of its own, often on the card, until the device has taken it. It treats a refusal
//! of that memory as the loss of the device.

use crate::error::Result;
use crate::gpu::driver::Driver;
use crate::kernels::launch::Buffer;
use std::sync::{Mutex, PoisonError};

pub struct Writes {
    /// Writes go in rounds of about this many bytes. One round may be on its way while the next is queued.
    round_bytes: usize,
    rounds: Mutex<Rounds>,
}

#[derive(Default)]
struct Rounds {
    previous: Option<wgpu::SubmissionIndex>,
    bytes: usize,
}

impl Writes {
    pub fn within(bytes: usize) -> Self {
        Self { round_bytes: bytes / 2, rounds: Mutex::default() }
    }

    /// Fills a buffer, or a slice of one, with contents of its own length.
    pub fn queue<T: bytemuck::Pod + Send>(&self, driver: &Driver, buffer: &Buffer, contents: Vec<T>) -> Result<()> {
        let mut rounds = self.rounds.lock().unwrap_or_else(PoisonError::into_inner);
        if rounds.bytes + buffer.bytes() > self.round_bytes {
            rounds.bytes = 0;
            if let Some(older) = rounds.previous.replace(driver.submit()?) {
                driver.wait(&older)?;
            }
        }
        rounds.bytes += buffer.bytes();
        driver.write_contents(&buffer.handle, contents);
        Ok(())
    }
}
