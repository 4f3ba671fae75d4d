//! A job is a run of dispatches. It is paced so that it can be stopped, and proven to have run before any result is
//! used.

use super::context::Gpu;
use super::driver::{Page, Readout};
use super::health::Mark;
use crate::error::{Error, Result};
use crate::kernels::launch::{Buffer, Launch};
use crate::kernels::status::Status;
use crate::plan::tuning::PACE;
use crate::shape::DType;
use std::cell::RefCell;
use std::time::Duration;

pub struct Job<'a> {
    pub gpu: &'a Gpu,
    /// The page that the job's kernels report to, if it has queued any since it last waited.
    page: Option<Page>,
    /// The ledger's count of transfers (writes, clears and copies) when the job last waited. Making a buffer can be a
    /// transfer.
    transfers: usize,
    report: Report,
    /// The number of lanes that kernels have listed as missing their band.
    missed: usize,
    /// The faults that there had been before the job started.
    start: Mark,
    /// The submission that the next paced step waits for.
    in_flight: Option<wgpu::SubmissionIndex>,
    /// The value of `done` when the job was last paced.
    paced: usize,
    /// Whether this step has filled a portion, which submits and waits by itself.
    is_paced: bool,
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

impl Report {
    /// Turns a refused value into an overflow error. This is for an operation that refuses only ints that do not fit
    /// the type of its result.
    pub fn unless_overflow(self, operation: &'static str, out: DType) -> Result<Self> {
        self.refused.map_or(Ok(self), |_| Err(Error::overflow(operation, out.name())))
    }
}

impl<'a> Job<'a> {
    /// Starts a job over `total` elements, which is 0 for a step within another job. The job answers for the buffers
    /// that are made after it starts.
    pub fn new(gpu: &'a Gpu, total: usize) -> Result<Self> {
        gpu.device.check_alive()?;
        gpu.report_progress(0, total)?;
        let start = gpu.device.allocator.recover();
        Ok(Self {
            gpu,
            page: None,
            transfers: gpu.driver().map_or(0, |driver| driver.ledger.transfers_so_far()),
            report: Report::default(),
            missed: 0,
            start,
            in_flight: None,
            paced: 0,
            is_paced: false,
            done: 0,
            total,
        })
    }

    /// Starts a job with no work of its own, to enclose steps that fill a buffer outside the job that reads it. A fault
    /// in between could otherwise be found by another thread, and be over before the reading job starts.
    pub fn around_steps(gpu: &'a Gpu) -> Result<Self> {
        Self::new(gpu, 0)
    }

    /// Queues the kernel that `launch` starts.
    pub fn dispatch(&mut self, launch: impl FnOnce(&Launch) -> Result<()>) -> Result<()> {
        let (gpu, driver) = (self.gpu, self.gpu.driver()?);
        let page = match &mut self.page {
            Some(page) => page,
            None => self.page.insert(driver.lend_page()?),
        };
        let tables = RefCell::new(Vec::new());
        let upload =
            |words: Vec<u32>| gpu.scratch_filled(words).inspect(|table| tables.borrow_mut().push(table.clone()));
        launch(&Launch {
            client: &driver.launcher,
            status: &page.words,
            has_64_bits: gpu.tuning().has_64_bits,
            upload: &upload,
        })
    }

    /// Queues a kernel that needs no table, so that `launch` cannot fail.
    pub fn run(&mut self, launch: impl FnOnce(&Launch)) -> Result<()> {
        self.dispatch(|with| {
            launch(with);
            Ok(())
        })
    }

    /// Fills a buffer, or a slice of one, with bytes of its own length.
    pub fn write(&mut self, buffer: &Buffer, bytes: Vec<u8>) -> Result<()> {
        self.checked(self.gpu.device.allocator.write(buffer, bytes))
    }

    /// Fills a buffer, or a slice of one, of at most a portion. `fill` writes into a staging buffer, from which the
    /// device copies.
    pub fn write_with(&mut self, buffer: &Buffer, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        self.is_paced = true;
        self.checked(self.gpu.device.allocator.write_with(buffer, fill))
    }

    /// Returns a scratch buffer of at most a portion, which holds what `fill` writes.
    pub fn portion(&mut self, bytes: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Buffer> {
        let reservation = self.gpu.reserve_scratch(bytes)?;
        if !self.gpu.tuning().fills_in_place {
            let buffer = reservation.uninitialized(bytes)?;
            return self.write_with(&buffer, fill).map(|()| buffer);
        }
        self.is_paced = true;
        self.checked(reservation.filled_in_place(bytes, fill))
    }

    /// Copies a buffer to the start of another.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer) -> Result<()> {
        self.gpu.driver().map(|driver| driver.copy_within(&from.handle, &to.handle))
    }

    /// Notes work that was dispatched. The host runs a few steps ahead of the device and no more, so it prepares the
    /// next while the device works, and the queue stays short enough to abandon.
    pub fn advance(&mut self, elements: usize) -> Result<()> {
        self.done += elements;
        if std::mem::take(&mut self.is_paced) {
            self.paced = self.done;
        } else if self.done - self.paced >= PACE && self.done != self.total {
            self.paced = self.done;
            let driver = self.gpu.driver()?;
            let before = self.checked(driver.submit_behind())?;
            if let Some(previous) = std::mem::replace(&mut self.in_flight, before) {
                self.checked(driver.wait(&previous))?;
            }
        }
        self.gpu.report_progress(self.done, self.total)
    }

    /// Notes work that the device had no part in.
    pub fn advance_on_host(&mut self, elements: usize) -> Result<()> {
        (self.done, self.paced) = (self.done + elements, self.paced + elements);
        self.gpu.report_progress(self.done, self.total)
    }

    /// Passes on the outcome of a call to the device, unless the driver has reported a fault that may have caused or
    /// spoilt it.
    fn checked<T>(&self, outcome: Result<T>) -> Result<T> {
        let health = &self.gpu.device.connection.health;
        health.check_since(self.start).and(outcome).inspect_err(|_| health.begin_era())
    }

    fn has_work_queued(&self) -> bool {
        self.page.is_some()
            || self.gpu.driver().is_ok_and(|driver| driver.ledger.has_unproven_transfers_since(self.transfers))
    }

    /// Waits for the work so far, proves that it ran, and returns the bytes of each buffer.
    pub fn read(&mut self, buffers: Vec<Buffer>) -> Result<Vec<Vec<u8>>> {
        if buffers.is_empty() && !self.has_work_queued() {
            return self.checked(Ok(Vec::new()));
        }
        let (gpu, driver) = (self.gpu, self.gpu.driver()?);
        let transfers = driver.ledger.transfers_so_far();
        let Readout { contents, statement } =
            self.checked(gpu.device.allocator.read(&buffers, gpu.tuning().polls_for))?;
        self.transfers = transfers;
        if let Some(page) = self.page.take() {
            let taken = self.take_flags(statement.flags(page.number));
            driver.ledger.take_back(page.number, Some(&statement));
            self.checked(taken)?;
        }
        Ok(contents)
    }

    /// Reads one buffer as [`Self::read`] does, and returns its words.
    pub fn read_words(&mut self, buffer: Buffer) -> Result<Vec<u32>> {
        Ok(bytemuck::pod_collect_to_vec(&self.read(vec![buffer])?[0]))
    }

    fn take_flags(&mut self, words: &[u32]) -> Result<()> {
        if words[Status::STOPPED] != 0 {
            return Err(Error::Kernel("the driver stopped a loop before its end".into()));
        }
        let refused = (words[Status::REFUSED] != 0).then(|| !words[Status::REFUSED] as usize);
        self.report.refused = self.report.refused.into_iter().chain(refused).min();
        self.report.nulls |= words[Status::NULLS] != 0;
        self.missed += words[Status::MISSED] as usize;
        Ok(())
    }

    /// Waits for the work so far, and returns the number of lanes that it listed as missed.
    pub fn take_missed(&mut self) -> Result<usize> {
        self.read(Vec::new())?;
        Ok(std::mem::take(&mut self.missed))
    }

    /// Waits for the work so far, and returns whether it refused any value. That refusal then does not count against
    /// the job.
    pub fn take_refusal(&mut self) -> Result<bool> {
        self.read(Vec::new())?;
        Ok(self.report.refused.take().is_some())
    }

    /// Waits for the work so far, and gives the watcher a chance to stop the job.
    pub fn wait(&mut self) -> Result<()> {
        self.read(Vec::new())?;
        self.advance(0)
    }

    pub fn finish(mut self) -> Result<Report> {
        self.read(Vec::new())?;
        Ok(self.report)
    }
}

/// A job that fails or is cancelled still waits for what it has queued. The program may end next, and a driver that is
/// unloaded while its threads are at work crashes, as SwiftShader does. It also has that work proven, so that no later
/// call fails for it.
impl Drop for Job<'_> {
    fn drop(&mut self) {
        if !self.has_work_queued() {
            return;
        }
        // The caller already has an error, and a lost device does no work.
        let (Ok(driver), gpu) = (self.gpu.driver(), self.gpu) else { return };
        if gpu.device.allocator.read(&[], Duration::ZERO).is_err() {
            let _ = driver.drain();
        }
        if let Some(page) = self.page.take() {
            driver.ledger.take_back(page.number, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::device::Device;
    use crate::gpu::listing::Listing;
    use crate::kernels::launch::{bind, grid, workgroup};
    use crate::kernels::status::report_workgroup;
    use cubecl::prelude::*;

    #[cube(launch_unchecked)]
    fn with_workgroup_memory(status: &mut [Atomic<u32>], #[comptime] words: usize) {
        let shared = Shared::<[Atomic<u32>]>::new_slice(words);
        status[1].fetch_and(shared[UNIT_POS as usize].fetch_add(1u32));
        report_workgroup(&*status);
    }

    fn run(gpu: &Gpu, words: usize) -> Result<Report> {
        let mut job = Job::new(gpu, 0)?;
        job.run(|launch| {
            // SAFETY: it touches only the first words of the status.
            unsafe {
                with_workgroup_memory::launch_unchecked(
                    launch.client,
                    grid(1, 1, 1),
                    workgroup(),
                    bind(launch.status),
                    words,
                )
            }
        })?;
        job.finish()
    }

    #[test]
    fn a_kernel_that_does_not_compile_fails_no_later_job() {
        // The jobs of other tests would fail with it on a device that they share.
        let listed = Listing::of_environment().unwrap().chosen(None).unwrap();
        let gpu = Gpu::on(Device::open(listed).unwrap().into());
        let message = run(&gpu, 1 << 24).unwrap_err().to_string();
        assert!(message.contains("failed to compile") && message.contains("shared memory"), "{message}");
        run(&gpu, 256).unwrap();
    }
}
