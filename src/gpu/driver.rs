//! Wraps the calls to CubeCL and wgpu that can fail.

use super::commands::Commands;
use super::health::{Health, innermost_cause};
use super::ledger::{Ledger, PAGE_BYTES, PAGES, Statement};
use super::pipeline::{CubeServer, Outcome};
use super::place::Place;
use super::recorder::{Recorder, ask_cubecl, place_of};
use super::vulkan;
use super::waiting::{Waiting, end_of, unmappable};
use crate::error::{Error, Result};
use crate::kernels::launch::Buffer;
use crate::kernels::status::Status;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl::future::block_on;
use cubecl::prelude::Client;
use cubecl::server::{Handle, Server};
use cubecl::wgpu::{AutoCompiler, RuntimeOptions, WgpuRuntime, WgpuSetup, try_init_device};
use cubecl_common::device_handle::DeviceHandle;
use cubecl_runtime::runtime::Runtime;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;
use wgpu::{MapMode, PollType, SubmissionIndex};

/// The optional features that are asked of a device. Only a `complex128` Fourier transform needs one, which is 64-bit
/// floats. The others make kernels quicker, and timestamps serve the benchmark.
const WANTED_FEATURES: wgpu::Features = wgpu::Features::SHADER_F64
    .union(wgpu::Features::SHADER_INT64)
    .union(wgpu::Features::SUBGROUP)
    .union(if cfg!(feature = "internals") { wgpu::Features::TIMESTAMP_QUERY } else { wgpu::Features::empty() });

/// The smallest page of memory that wgpu should take from the driver and divide among buffers.
const SMALLEST_PAGE: u64 = 8 << 20;

/// The result of a read, once the work before it is proven.
pub struct Readout {
    /// The bytes of each buffer.
    pub contents: Vec<Vec<u8>>,
    pub statement: Statement,
}

/// A page of the ledger, which holds the words that [`Status`] names for the kernels of one job.
pub struct Page {
    pub number: usize,
    pub words: Buffer,
}

pub struct Driver {
    /// The client that launches kernels. Every handle that the driver gives out is one of this client's.
    pub launcher: Client,
    /// CubeCL's own client, which makes the buffers.
    pub client: Client,
    recorder: DeviceHandle<Recorder>,
    pub health: Arc<Health>,
    pub ledger: Arc<Ledger>,
    /// The buffer that holds the ledger's pages.
    pages: Buffer,
    /// Whether the host can write all of the device's memory.
    pub shares_memory: bool,
    is_software: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Driver {
    /// Opens the device of an adapter. The error is the reason why that failed.
    pub fn open(instance: &wgpu::Instance, adapter: &wgpu::Adapter, largest_page: usize) -> Result<Self, String> {
        // The configuration is set here so that CubeCL reads no `cubecl.toml`, and so that all threads share one
        // stream.
        let mut config = CubeClRuntimeConfig::default();
        config.streaming.policy = cubecl::config::streaming::StreamPolicy::Single;
        CubeClRuntimeConfig::try_set(config);

        let pages = SMALLEST_PAGE..SMALLEST_PAGE.max(largest_page as u64);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & WANTED_FEATURES,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: pages },
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).map_err(|error| error.to_string())?;
        let setup = WgpuSetup {
            instance: instance.clone(),
            adapter: adapter.clone(),
            device: device.clone(),
            queue: queue.clone(),
            backend: adapter.get_info().backend,
        };
        let options = RuntimeOptions { tasks_max: 32, memory_config: cubecl::MemoryConfiguration::ExclusivePages };
        let client =
            WgpuRuntime::<AutoCompiler>::client(&try_init_device(setup, options).map_err(|error| error.to_string())?);
        client.exclusive(relax_timers).map_err(|error| error.to_string())?;

        // These replace CubeCL's handlers, of which the second panics.
        let health = Arc::<Health>::default();
        let (on_loss, on_error) = (health.clone(), health.clone());
        device.set_device_lost_callback(move |_, reason| on_loss.note_loss(&reason));
        device.on_uncaptured_error(Arc::new(move |error| match error {
            wgpu::Error::OutOfMemory { .. } => on_error.note_refusal(),
            other => on_error.note_fault(&other.to_string()),
        }));
        Self::with_recorder(client, health, adapter, device, queue).map_err(|error| error.to_string())
    }

    fn with_recorder(
        client: Client,
        health: Arc<Health>,
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
    ) -> Outcome<Self> {
        let (id, ledger) = (client.service_id().device, Arc::new(Ledger::new()));
        let mut handle =
            client.exclusive(|| client.memory_dedicated_allocation(PAGES * PAGE_BYTES, |bytes| client.empty(bytes)))?;
        let (utilities, pages) =
            ask_cubecl(id, |server| Ok((Server::utilities(server), place_of(server, handle.clone().binding())?)))?;
        let mut commands = Commands::new((device.clone(), queue.clone()), health.clone(), ledger.clone(), pages.buffer);
        commands.open_ledger();
        let launcher = Client::init(id, Recorder::new(id, utilities, commands));
        health.check_since(Default::default())?;
        handle.service = launcher.service_id();
        let (recorder, pages) = (DeviceHandle::new(id), Buffer { handle, lease: Arc::new(()) });
        let shares_memory = vulkan::shares_all_memory(adapter);
        let is_software = adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        Ok(Self { launcher, client, recorder, health, ledger, pages, shares_memory, is_software, device, queue })
    }

    /// Ends CubeCL's thread, and with it every buffer. Only dropping the queue frees the buffers of work that never
    /// ended.
    pub fn shut_down(self) {
        let Self { launcher, client, recorder, device, queue, .. } = self;
        let id = client.service_id().device;
        // The thread drops its servers as it ends, where a panic would end the process.
        recorder.submit(|recorder| recorder.commands.abandon());
        drop((launcher, client, recorder));
        DeviceHandle::<CubeServer>::shutdown(id);
        // wgpu panics if a broken driver answers oddly here. The memory then stays taken, which is no reason to fail.
        let _ = catch_unwind(AssertUnwindSafe(|| drop((queue, device))));
    }

    /// Returns the most bytes in one buffer.
    pub fn buffer_limit(&self) -> usize {
        (self.client.properties().memory.max_page_size as usize).min(1 << 31)
    }

    /// Queues a write, a clear or a copy, without waiting for CubeCL's thread to record it.
    fn queue_transfer(&self, record: impl FnOnce(&mut Recorder) -> Outcome<()> + Send + 'static) {
        self.recorder.submit(|recorder| recorder.noting_faults(record).unwrap_or_default());
        self.ledger.note_transfer();
    }

    /// Runs `record` on CubeCL's thread for the device, after all that is queued and with no other thread's work in
    /// between.
    pub fn record<T: Send>(&self, record: impl FnOnce(&mut Recorder) -> Outcome<T> + Send) -> Result<T> {
        let before = self.health.mark();
        let recorded = self.recorder.submit_blocking(|recorder| recorder.noting_faults(record));
        self.health.check_alive()?;
        let failure = || self.health.check_since(before).err().unwrap_or(Error::Kernel("its thread has ended".into()));
        recorded.ok().flatten().ok_or_else(failure)
    }

    fn waiting(&self, polls_for: Duration) -> Waiting<'_> {
        Waiting { device: &self.device, health: &self.health, polls_for }
    }

    /// Runs `allocate` and catches a refusal by the driver, which would otherwise count as a fault of every thread's
    /// work.
    fn allocating<T>(&self, bytes: usize, allocate: impl FnOnce() -> Option<T>) -> Result<T> {
        let outer = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let inner = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let allocated = allocate();
        let refusal = block_on(inner.pop()).or(block_on(outer.pop()));
        let refused = || Error::OutOfMemory(format!("the driver refused a buffer of {bytes} bytes"));
        allocated.filter(|_| refusal.is_none()).ok_or_else(refused)
    }

    /// Makes a buffer of zeros for kernels. It lies outside CubeCL's pools, which would keep a refused buffer and hand
    /// it out again.
    pub fn create_storage(&self, bytes: usize) -> Result<Handle> {
        // On CubeCL's thread, queued launches go first, so that their faults are not taken for this buffer's.
        let created = self.client.exclusive(|| {
            self.client.memory_dedicated_allocation(bytes, |bytes| {
                self.allocating(bytes, || {
                    Some(self.client.empty(bytes)).filter(|handle| self.client.check([handle]).is_ok())
                })
            })
        });
        self.health.check_alive()?;
        let mut handle = created.map_err(|panic| Error::Kernel(innermost_cause(&panic.to_string())))??;
        handle.service = self.launcher.service_id();
        Ok(handle)
    }

    /// Makes a buffer for kernels, and queues its clearing at once. wgpu would otherwise write the zeros at the
    /// buffer's first use, over any contents that it does not know of.
    pub fn create_cleared_storage(&self, bytes: usize) -> Result<Handle> {
        self.create_storage(bytes).inspect(|handle| self.clear(handle))
    }

    /// Makes a buffer that the host can read, or one that it can write.
    pub fn create_mappable(&self, bytes: usize, mode: MapMode) -> Result<wgpu::Buffer> {
        let usage = match mode {
            MapMode::Read => wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            MapMode::Write => wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
        };
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        let created = self.allocating(bytes, || Some(self.device.create_buffer(&descriptor)));
        self.health.check_alive().and(created)
    }

    /// Returns the bytes that wgpu has taken from the driver, the unused parts of its pages included.
    pub fn reserved_bytes(&self) -> usize {
        self.device.generate_allocator_report().map_or(0, |report| report.total_reserved_bytes as usize)
    }

    /// Gives up dropped buffers. Each is freed when no queued work uses it.
    pub fn release(&self) {
        // This fails only on a broken device, which its next use reports.
        let _ = self.client.exclusive(|| self.client.memory_cleanup());
    }

    /// Lends a page of the ledger, with its flags cleared.
    pub fn lend_page(&self) -> Result<Page> {
        let (number, may_have_flags) = self.ledger.lend()?;
        let words = self.pages.slice(number * PAGE_BYTES..(number + 1) * PAGE_BYTES);
        if may_have_flags {
            self.clear(&words.slice(0..size_of::<u32>() * Status::FLAGS).handle);
        }
        Ok(Page { number, words })
    }

    /// Starts all that is queued, and resets the ledger and the scalars, which lost work may have spoilt.
    pub fn start_afresh(&self) -> Result<()> {
        self.record(|recorder| {
            recorder.commands.open_ledger();
            recorder.scalars.forget();
            Ok(())
        })
    }

    pub fn clear(&self, handle: &Handle) {
        let binding = handle.clone().binding();
        self.queue_transfer(move |recorder| recorder.place(binding).map(|place| recorder.commands.clear(&place)));
    }

    /// Fills a buffer with contents of its own length.
    pub fn write_contents<T: bytemuck::Pod + Send>(&self, handle: &Handle, contents: Vec<T>) {
        let binding = handle.clone().binding();
        self.queue_transfer(move |recorder| {
            recorder.place(binding).map(|place| recorder.commands.write(&place, bytemuck::cast_slice(&contents)))
        });
    }

    pub fn copy_within(&self, from: &Handle, to: &Handle) {
        let [from, to] = [from, to].map(|handle| handle.clone().binding());
        self.queue_transfer(move |recorder| {
            let (from, to) = (recorder.place(from)?, recorder.place(to)?);
            recorder.commands.copy(&from, &to);
            Ok(())
        });
    }

    /// Fills a buffer from a staging buffer that the host has written.
    pub fn copy_in(&self, written: wgpu::Buffer, to: &Handle) {
        let to = to.clone().binding();
        self.queue_transfer(move |recorder| {
            recorder.place(to).map(|to| recorder.commands.copy(&Place::start_of(&written, to.size), &to))
        });
    }

    /// Submits any commands that are waiting. Returns the latest submission, with or before which all the commands so
    /// far have been started.
    pub fn flush(&self) -> Result<Option<SubmissionIndex>> {
        self.record(|recorder| {
            recorder.commands.submit_any();
            Ok(recorder.commands.latest_submission())
        })
    }

    /// Starts all that is queued.
    pub fn submit(&self) -> Result<SubmissionIndex> {
        self.record(|recorder| Ok(recorder.commands.submit())).inspect(|_| self.ledger.note_transfer())
    }

    /// Starts any kernels that are queued, and returns the submission that came before them.
    pub fn submit_behind(&self) -> Result<Option<SubmissionIndex>> {
        self.record(|recorder| {
            let before = recorder.commands.latest_submission();
            recorder.commands.submit_any();
            Ok(before)
        })
    }

    /// Starts all that is queued, and waits for it.
    pub fn drain(&self) -> Result<()> {
        self.wait(&self.submit()?)
    }

    pub fn wait(&self, submission: &SubmissionIndex) -> Result<()> {
        self.waiting(Duration::ZERO).poll(end_of(submission))
    }

    /// Returns whether the device has done all that was queued.
    #[cfg(feature = "internals")]
    pub fn is_idle(&self) -> bool {
        self.submit_behind().is_ok() && self.device.poll(PollType::Poll).is_ok_and(|status| status.is_queue_empty())
    }

    #[cfg(feature = "internals")]
    pub fn in_wgpu(&self) -> (wgpu::Device, wgpu::Queue) {
        (self.device.clone(), self.queue.clone())
    }

    /// Submits all that is queued together with a copy of some buffers, and waits for it. Returns `None` if `readback`
    /// has no room for the ledger beside those buffers.
    pub fn read(&self, readback: &wgpu::Buffer, sources: &[Buffer], polls_for: Duration) -> Result<Option<Readout>> {
        let transfers = self.ledger.transfers_so_far();
        let submitted = self.record(|recorder| {
            let places = sources.iter().map(|source| recorder.place(source.handle.clone().binding()));
            let places = places.collect::<Outcome<Vec<_>>>()?;
            let submitted = recorder.commands.submit_read(&places, readback);
            // CubeCL's thread spins for a while after each task, on a core that a software driver needs. So the wait
            // for such a driver is part of the task.
            if let Some((_, submission)) = submitted.as_ref().filter(|_| self.is_software) {
                self.wait(submission)?;
            }
            Ok(submitted)
        })?;
        let Some((audit, submission)) = submitted else { return Ok(None) };

        let bytes = sources.iter().map(Buffer::bytes).sum::<usize>() + audit.bytes;
        self.waiting(polls_for).map(readback, MapMode::Read, bytes, Some(&submission))?;
        let mapped = readback.get_mapped_range(..bytes as u64).map_err(unmappable)?;
        let mut rest = &mapped[..];
        let contents = sources.iter().map(|source| rest.split_off(..source.bytes()).expect("it was copied").to_vec());
        let (contents, statement) = (contents.collect(), self.ledger.check(audit, rest, transfers, &self.health));
        drop(mapped);
        readback.unmap();
        Ok(Some(Readout { contents, statement: statement? }))
    }

    /// Waits for any copy from a buffer that the host can write, and lets `fill` write its first bytes.
    pub fn write(
        &self,
        buffer: &wgpu::Buffer,
        bytes: usize,
        copy: Option<&SubmissionIndex>,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.waiting(Duration::ZERO).map(buffer, MapMode::Write, bytes, copy)?;
        let mut view = buffer.get_mapped_range_mut(..bytes as u64).map_err(unmappable)?;
        // SAFETY: the view lends these bytes to nobody else while it lives, and wgpu has initialized them. It hides
        // them only because reading them may be slow, and a read from a file needs a plain slice.
        let filled = fill(unsafe { view.slice(..).as_raw_ptr().as_mut() });
        drop(view);
        buffer.unmap();
        filled
    }

    /// Waits for all that is queued, and lets `fill` write a buffer for kernels in place. The next submission makes the
    /// write visible to the device.
    ///
    /// # Safety
    ///
    /// The buffer must come from [`Self::create_cleared_storage`], and nothing may queue work on it meanwhile.
    pub unsafe fn write_in_place(&self, handle: &Handle, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        if !self.shares_memory {
            return Err(unmappable("it is in the device's own memory"));
        }
        let place = self.record(|recorder| {
            recorder.commands.submit_any();
            recorder.place(handle.clone().binding())
        })?;
        self.waiting(Duration::ZERO).poll(PollType::wait_indefinitely())?;
        let bytes = place.offset..place.offset + handle.size_in_used();
        // SAFETY: the device shares its memory, and the bytes are those of one of its buffers.
        let address = unsafe { vulkan::host_address(&self.device, &place.buffer, bytes) };
        // SAFETY: `place` keeps the bytes alive, they have been cleared, and the work that used them has ended.
        fill(unsafe { address.ok_or_else(|| unmappable("it has been destroyed"))?.as_mut() })
    }
}

/// Lets the calling thread's timers run late. CubeCL's thread for a device wakes every 150 µs while it idles, which
/// takes 5% of a core. New work wakes it at once, so late timers delay nothing.
fn relax_timers() {
    #[cfg(target_os = "linux")]
    // SAFETY: this only sets a number, in nanoseconds, for the calling thread.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 5_000_000 as libc::c_ulong);
    }
}
