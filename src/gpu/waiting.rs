//! Waits for a device, in a way that survives its loss.
//!
//! After a device is lost, wgpu panics when it is polled and never completes a read.

use super::health::Health;
use crate::error::{Error, Result, panic_message};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use wgpu::{MapMode, PollType, SubmissionIndex};

pub struct Waiting<'a> {
    pub device: &'a wgpu::Device,
    pub health: &'a Health,
    /// How long the thread keeps polling before it sleeps. A thread can take longer to wake than a card takes to add a
    /// gigabyte.
    pub polls_for: Duration,
}

pub fn end_of(submission: &SubmissionIndex) -> PollType {
    PollType::Wait { submission_index: Some(submission.clone()), timeout: None }
}

pub fn unmappable(cause: impl std::fmt::Display) -> Error {
    Error::Kernel(format!("the host cannot reach a buffer: {cause}"))
}

impl Waiting<'_> {
    pub fn poll(&self, until: PollType) -> Result<()> {
        self.health.check_alive()?;
        let waited = catch_unwind(AssertUnwindSafe(|| self.device.poll(until)));
        if let Err(panic) = &waited {
            self.health.note_loss(panic_message(panic));
        }
        self.health.check_alive()?;
        waited.into_iter().try_for_each(|polled| polled.map(drop).map_err(|error| Error::Kernel(error.to_string())))
    }

    /// Maps the first bytes of a buffer, once the copy that last used it has ended.
    pub fn map(
        &self,
        buffer: &wgpu::Buffer,
        mode: MapMode,
        bytes: usize,
        copy: Option<&SubmissionIndex>,
    ) -> Result<()> {
        let ((sender, receiver), started) = (mpsc::channel(), Instant::now());
        buffer.map_async(mode, ..bytes as u64, move |mapped| drop(sender.send(mapped)));
        loop {
            let is_polling = started.elapsed() < self.polls_for;
            self.poll(copy.filter(|_| !is_polling).map_or(PollType::Poll, end_of))?;
            // Another thread's poll may have taken the callback, and not have run it yet.
            match receiver.recv_timeout(if is_polling { Duration::ZERO } else { Duration::from_millis(1) }) {
                Ok(mapped) => return mapped.map_err(unmappable),
                Err(mpsc::RecvTimeoutError::Timeout) => std::thread::yield_now(),
                Err(error) => return Err(unmappable(error)),
            }
        }
    }
}
