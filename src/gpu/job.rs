//! A run of dispatches: paced so that it can be stopped, and proven to have run before any result is used.

use super::device::{Fault, Gpu};
use crate::error::{Error, Result};
use crate::kernels::Launch;
use crate::kernels::memory::Status;
use cubecl::bytes::Bytes;
use cubecl::future::{DynFut, block_on};
use cubecl::server::{Handle, ServerError};

/// Elements between looks at the clock and at Ctrl-C.
const PACE: usize = 1 << 18;

pub struct Job<'a> {
    pub gpu: &'a Gpu,
    /// The status words of the dispatches that have not been checked, and their number.
    pending: Option<(Handle, u32)>,
    report: Report,
    errors_before: usize,
    in_flight: Option<DynFut<Result<(), ServerError>>>,
    paced: usize,
    done: usize,
    total: usize,
}

/// What the kernels of a job found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// The first place in the output whose type could not hold its value.
    pub refused: Option<usize>,
    /// Whether any cell of the output is missing.
    pub nulls: bool,
}

impl<'a> Job<'a> {
    /// A job over `total` elements. With none, it reports no progress.
    pub fn new(gpu: &'a Gpu, total: usize) -> Result<Self> {
        gpu.device.check_alive()?;
        if gpu.fault == Some(Fault::LostDevice) {
            gpu.device.raw.destroy();
        }
        let errors_before = gpu.device.error_count();
        Ok(Self {
            gpu,
            pending: None,
            report: Report::default(),
            errors_before,
            in_flight: None,
            paced: 0,
            done: 0,
            total,
        })
    }

    /// `launch` must start exactly one kernel.
    pub fn dispatch(&mut self, launch: impl FnOnce(&Launch)) {
        let client = self.gpu.client();
        let fresh = || (client.create(Bytes::from_elems(vec![0u32; Status::WORDS])), 0);
        let (status, count) = self.pending.get_or_insert_with(fresh);
        *count += 1;
        match self.gpu.fault {
            Some(Fault::SkippedDispatch) => {}
            Some(Fault::BrokenKernel) => Launch { client, status }.broken(),
            _ => launch(&Launch { client, status }),
        }
    }

    /// Notes work that was dispatched. The host runs one step ahead of the device and no more, so it reads the next
    /// part of a file while the device works, and the queue stays short enough to abandon.
    pub fn advance(&mut self, elements: usize) -> Result<()> {
        self.done += elements;
        if self.done - self.paced >= PACE && self.done != self.total {
            self.paced = self.done;
            if let Some(previous) = self.in_flight.replace(self.gpu.client().sync()) {
                block_on(previous).map_err(|error| self.gpu.device.explain(&error))?;
            }
        }
        self.gpu.report_progress(self.done, self.total)
    }

    pub fn read(&self, handle: &Handle) -> Result<Bytes> {
        let bytes = self.gpu.client().read_one(handle.clone()).map_err(|error| self.gpu.device.explain(&error))?;
        self.gpu.device.check_errors_since(self.errors_before)?;
        Ok(bytes)
    }

    /// Waits for the dispatches so far, and gives the number of lanes that they listed as missed.
    pub fn settle(&mut self) -> Result<usize> {
        let Some((status, count)) = self.pending.take() else { return Ok(0) };
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&self.read(&status)?);
        if words[Status::LAUNCHES] != count {
            return Err(Error::Kernel(format!("only {} of {count} dispatches ran", words[Status::LAUNCHES])));
        }
        let refused = (words[Status::REFUSED] != 0).then(|| !words[Status::REFUSED] as usize);
        self.report.refused = self.report.refused.into_iter().chain(refused).min();
        self.report.nulls |= words[Status::NULLS] != 0;
        Ok(words[Status::MISSED] as usize)
    }

    /// Waits for the dispatches so far, and gives the watcher a chance to stop the job.
    pub fn wait(&mut self) -> Result<()> {
        self.settle()?;
        self.advance(0)
    }

    pub fn finish(mut self) -> Result<Report> {
        self.settle()?;
        Ok(self.report)
    }
}
