//! Records what has gone wrong on a device. wgpu reports most faults apart from the call that caused them, so a job
//! fails if any was reported while it ran.

use crate::error::{Error, Result};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Default)]
pub struct Health {
    lost: OnceLock<String>,
    faults: Mutex<Faults>,
}

#[derive(Default)]
struct Faults {
    now: Mark,
    latest: String,
    /// The number of failures after which no earlier buffer may be used again. CubeCL remembers a failed launch in its
    /// outputs.
    era: usize,
}

/// How many faults there had been at some time.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    refusals: usize,
    others: usize,
}

impl Health {
    fn faults(&self) -> MutexGuard<'_, Faults> {
        self.faults.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_loss(&self, reason: &str) {
        self.lost.get_or_init(|| innermost_cause(reason));
    }

    /// Notes that the driver refused a buffer that CubeCL makes for itself.
    pub fn note_refusal(&self) {
        self.faults().now.refusals += 1;
    }

    /// Notes a fault other than a loss or a refusal, which may have cost any thread its queued work.
    pub fn note_fault(&self, description: &str) {
        let mut faults = self.faults();
        faults.now.others += 1;
        faults.latest = innermost_cause(description);
    }

    pub fn begin_era(&self) {
        self.faults().era += 1;
    }

    pub fn era(&self) -> usize {
        self.faults().era
    }

    pub fn mark(&self) -> Mark {
        self.faults().now
    }

    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    /// Fails if anything has gone wrong since `mark`. The error names the first cause: after a loss or a refusal, other
    /// faults say only that something is invalid.
    pub fn check_since(&self, mark: Mark) -> Result<()> {
        self.check_alive()?;
        let faults = self.faults();
        if faults.now.refusals > mark.refusals {
            return Err(Error::OutOfMemory("the driver refused a small buffer, so the card is full".into()));
        }
        if faults.now.others > mark.others { Err(Error::Kernel(faults.latest.clone())) } else { Ok(()) }
    }
}

/// Returns the last of a chain of causes, which says what happened, on one line.
pub fn innermost_cause(text: &str) -> String {
    let lines = text.rsplit("Caused by:").next().unwrap_or_default().lines().map(str::trim);
    let lines: Vec<&str> =
        lines.take_while(|line| !line.starts_with("Backtrace")).filter(|line| !line.is_empty()).collect();
    format!("{:.600}", lines.join(" "))
}
