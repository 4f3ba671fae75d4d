//! The settings that a call may choose for itself, whatever other calls on the same device do.

use super::device::Device;
use crate::error::Result;
use crate::plan::Tuning;
use crate::plan::tuning::SCRATCH_SHARE;
use std::ops::ControlFlow;
use std::sync::Arc;

/// How far a pass over some data has come. A call may make several passes, such as loading a file and reducing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The amount of work that has been done so far.
    pub done: usize,
    /// The amount of work in the whole pass, or 0 if the pass is a step within another.
    pub total: usize,
}

pub type Watcher = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// A function that finds the memory limit. The plugin has to ask the shell for the limit, which takes as long as a
/// small reduction, so it is found only when it matters.
pub type MemoryLimit = dyn Fn() -> Result<usize> + Send + Sync;

/// When an element-wise operation that cannot fail on any value does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// The work is done at once, on a portion of a streamed table. Its inputs are not worth caching, and its result may
    /// be scratch.
    InPassing,
    /// The work is done at once.
    Now,
    /// The work is done at once, unless it reads a file that is too large for the device. The result is then streamed
    /// too.
    NowOrStreamed,
    /// This is like [`Self::NowOrStreamed`], but long work waits until the result is first used.
    AtFirstUse,
}

#[derive(Clone)]
pub struct Settings {
    pub tuning: Tuning,
    /// The most bytes that may stay on the device between calls.
    pub memory_limit: Arc<MemoryLimit>,
    /// Whether the device was asked for by name. Its kernels then do all the work.
    pub is_named: bool,
    pub timing: Timing,
    pub watcher: Option<Arc<Watcher>>,
}

impl Settings {
    pub fn default_for(device: &Device) -> Self {
        let class = if device.connection.is_absent {
            Tuning::PROCESSOR
        } else if device.info.is_software() {
            Tuning::SOFTWARE
        } else if device.info.kind == "discrete" {
            Tuning::HARDWARE
        } else {
            Tuning::INTEGRATED
        };
        let fitting = 1 << (device.allocator.budget.headroom() / SCRATCH_SHARE).ilog2();
        let tuning = Tuning {
            scratch_bytes: class.scratch_bytes.min(fitting),
            portion_bytes: class.portion_bytes.min(fitting),
            ..device.allowed(class)
        };
        Self { tuning, memory_limit: Arc::new(|| Ok(usize::MAX)), is_named: false, timing: Timing::Now, watcher: None }
    }
}
