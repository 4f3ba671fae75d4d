//! The calls to CubeCL and wgpu that can fail.
//!
//! After a device is lost, wgpu panics when it is polled and never completes a read. CubeCL's own reads would then
//! wait for ever, so the waiting is done here.

use super::health::{Health, innermost_cause};
use super::vulkan;
use crate::error::{Error, Result, panic_message};
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl::future::block_on;
use cubecl::prelude::Client;
use cubecl::server::{Handle, ServerError};
use cubecl::wgpu::{AutoCompiler, RuntimeOptions, WgpuResource, WgpuRuntime, WgpuServer, WgpuSetup, try_init_device};
use cubecl_common::device_handle::DeviceHandle;
use cubecl_runtime::runtime::Runtime;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use wgpu::{MapMode, SubmissionIndex};

/// Only a `complex128` Fourier transform needs any, though wide kernels are quicker. Subgroups serve a peer in the benchmark.
const WANTED_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F64.union(wgpu::Features::SUBGROUP).union(wgpu::Features::SHADER_INT64);

/// The smallest page of memory that wgpu should take from the driver and divide among buffers.
const SMALLEST_PAGE: u64 = 8 << 20;

pub struct Driver {
    pub client: Client,
    pub health: Arc<Health>,
    /// Whether the host can write all of the device's memory.
    pub shares_memory: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

fn failed_launch(error: ServerError) -> Error {
    Error::Kernel(innermost_cause(&error.to_string()))
}

impl Driver {
    /// On failure, gives the reason.
    pub fn open(instance: &wgpu::Instance, adapter: &wgpu::Adapter, largest_page: usize) -> Result<Self, String> {
        // Set here so that CubeCL reads no `cubecl.toml`, and so that all threads share one stream.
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
        Ok(Self { client, health, shares_memory: vulkan::shares_all_memory(adapter), device, queue })
    }

    /// Ends CubeCL's thread, and with it every buffer. Only dropping the queue frees those of work that never ended.
    pub fn shut_down(self) {
        let Self { client, device, queue, .. } = self;
        let id = client.service_id().device;
        drop(client);
        DeviceHandle::<WgpuServer<AutoCompiler>>::shutdown(id);
        // wgpu panics if a broken driver answers oddly here. The memory then stays taken, which is no reason to fail.
        let _ = catch_unwind(AssertUnwindSafe(|| drop((queue, device))));
    }

    /// The most bytes in one buffer.
    pub fn buffer_limit(&self) -> usize {
        (self.client.properties().memory.max_page_size as usize).min(1 << 31)
    }

    /// Runs on CubeCL's thread for the device, after all that is queued and with no other thread's work in between.
    fn exclusively<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let outcome = self.client.exclusive(work).unwrap_or_else(|panic| {
            self.health.note_fault(&panic.to_string());
            Err(failed_launch(panic))
        });
        self.health.check_alive().and(outcome)
    }

    /// Catches a refusal, which would otherwise count as a fault of every thread's work.
    fn allocating<T>(&self, bytes: usize, allocate: impl FnOnce() -> Option<T>) -> Result<T> {
        let outer = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let inner = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let allocated = allocate();
        let refusal = block_on(inner.pop()).or(block_on(outer.pop()));
        let refused = || Error::OutOfMemory(format!("the driver refused a buffer of {bytes} bytes"));
        allocated.filter(|_| refusal.is_none()).ok_or_else(refused)
    }

    /// Zeros for kernels. They lie outside CubeCL's pools, which would keep a refused buffer and hand it out again.
    pub fn create_storage(&self, bytes: usize) -> Result<Handle> {
        self.exclusively(|| {
            // Queued launches go first, so that their faults are not taken for this buffer's.
            self.client.memory_dedicated_allocation(bytes, |bytes| {
                self.allocating(bytes, || {
                    Some(self.client.empty(bytes)).filter(|handle| self.client.check([handle]).is_ok())
                })
            })
        })
    }

    /// The same with its zeros written now. wgpu would write them at the first use, over anything that it does not know of.
    pub fn create_cleared_storage(&self, bytes: usize) -> Result<Handle> {
        let handle = self.create_storage(bytes)?;
        self.submit_with(|encoder| self.clear(encoder, &handle))?;
        Ok(handle)
    }

    fn clear(&self, encoder: &mut wgpu::CommandEncoder, handle: &Handle) -> Result<()> {
        let place = self.resource(handle)?;
        encoder.clear_buffer(&place.buffer, place.offset, Some(handle.size_in_used()));
        Ok(())
    }

    /// A buffer that the host can read, or one that it can write.
    pub fn create_mappable(&self, bytes: usize, mode: MapMode) -> Result<wgpu::Buffer> {
        let usage = match mode {
            MapMode::Read => wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            MapMode::Write => wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
        };
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        let created = self.allocating(bytes, || Some(self.device.create_buffer(&descriptor)));
        self.health.check_alive().and(created)
    }

    /// The bytes that wgpu has taken from the driver, with the unused parts of its pages.
    pub fn reserved_bytes(&self) -> usize {
        self.device.generate_allocator_report().map_or(0, |report| report.total_reserved_bytes as usize)
    }

    /// Gives up dropped buffers, and those that CubeCL keeps for itself. Each is freed when no queued work uses it.
    pub fn release(&self) {
        // This fails only on a broken device, which its next use reports.
        let _ = self.client.exclusive(|| self.client.memory_cleanup());
    }

    /// The wgpu buffer behind a handle. This is where CubeCL reports a kernel that did not compile.
    fn resource(&self, handle: &Handle) -> Result<WgpuResource> {
        let held = self.client.get_resource::<WgpuServer<AutoCompiler>>(handle.clone()).map_err(failed_launch)?;
        Ok(held.resource().clone())
    }

    /// Starts all that is queued, and after it what `encode` adds.
    fn submit_with(
        &self,
        encode: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<()> + Send,
    ) -> Result<SubmissionIndex> {
        self.exclusively(|| {
            self.client.flush().map_err(failed_launch)?;
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder)?;
            Ok(self.queue.submit([encoder.finish()]))
        })
    }

    pub fn submit(&self) -> Result<SubmissionIndex> {
        self.submit_with(|_| Ok(()))
    }

    /// Starts all that is queued, and gives the submission that came before it. Lavapipe holds a submission up until the one
    /// before has ended, so one that followed the work would keep the host from running ahead.
    pub fn submit_behind(&self) -> Result<SubmissionIndex> {
        self.exclusively(|| {
            let before = self.queue.submit([]);
            self.client.flush().map_err(failed_launch)?;
            Ok(before)
        })
    }

    /// Starts all that is queued, and waits for it.
    pub fn drain(&self) -> Result<()> {
        self.wait(&self.submit()?)
    }

    /// Whether the device has done all that was queued.
    #[cfg(feature = "internals")]
    pub fn is_idle(&self) -> bool {
        let flushed = self.client.exclusive(|| self.client.flush()).is_ok();
        flushed && self.device.poll(wgpu::PollType::Poll).is_ok_and(|status| status.is_queue_empty())
    }

    pub fn copy_within(&self, from: &Handle, to: &Handle) -> Result<()> {
        let submitted = self.submit_with(|encoder| {
            let (source, target) = (self.resource(from)?, self.resource(to)?);
            encoder.copy_buffer_to_buffer(
                &source.buffer,
                source.offset,
                &target.buffer,
                target.offset,
                from.size_in_used(),
            );
            Ok(())
        });
        submitted.map(drop)
    }

    /// Fills a buffer from one that the host has written.
    pub fn copy_in(&self, written: &wgpu::Buffer, to: &Handle) -> Result<SubmissionIndex> {
        self.submit_with(|encoder| {
            let target = self.resource(to)?;
            encoder.copy_buffer_to_buffer(written, 0, &target.buffer, target.offset, to.size_in_used());
            Ok(())
        })
    }

    /// Copies the sources one after another, and then fills some buffers with zeros.
    pub fn copy_out(
        &self,
        sources: &[Handle],
        readback: &wgpu::Buffer,
        to_clear: &[&Handle],
    ) -> Result<SubmissionIndex> {
        self.submit_with(|encoder| {
            let mut at = 0;
            for handle in sources {
                let source = self.resource(handle)?;
                encoder.copy_buffer_to_buffer(&source.buffer, source.offset, readback, at, handle.size_in_used());
                at += handle.size_in_used();
            }
            to_clear.iter().try_for_each(|spent| self.clear(encoder, spent))
        })
    }

    pub fn wait(&self, submission: &SubmissionIndex) -> Result<()> {
        self.poll(wgpu::PollType::Wait { submission_index: Some(submission.clone()), timeout: None })
    }

    fn poll(&self, until: wgpu::PollType) -> Result<()> {
        self.health.check_alive()?;
        let waited = catch_unwind(AssertUnwindSafe(|| self.device.poll(until)));
        if let Err(panic) = &waited {
            self.health.note_loss(panic_message(panic));
        }
        self.health.check_alive()?;
        waited.into_iter().try_for_each(|polled| polled.map(drop).map_err(|error| Error::Kernel(error.to_string())))
    }

    /// Maps the first bytes of a buffer, once the copy that last used it has ended.
    fn map(&self, buffer: &wgpu::Buffer, mode: MapMode, bytes: usize, copy: Option<&SubmissionIndex>) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(mode, ..bytes as u64, move |mapped| drop(sender.send(mapped)));
        loop {
            copy.map_or_else(|| self.poll(wgpu::PollType::Poll), |copy| self.wait(copy))?;
            // Another thread's poll may have taken the callback, and not have run it yet.
            match receiver.recv_timeout(Duration::from_millis(1)) {
                Ok(mapped) => return mapped.map_err(unmappable),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(unmappable(error)),
            }
        }
    }

    /// Waits for a copy to a readback buffer, and shows its first bytes to `take`.
    pub fn read<T>(
        &self,
        readback: &wgpu::Buffer,
        bytes: usize,
        copy: &SubmissionIndex,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        self.map(readback, MapMode::Read, bytes, Some(copy))?;
        let taken = take(&readback.get_mapped_range(..bytes as u64).map_err(unmappable)?);
        readback.unmap();
        Ok(taken)
    }

    /// Waits for any copy from a buffer that the host can write, and lets `fill` write its first bytes.
    pub fn write(
        &self,
        buffer: &wgpu::Buffer,
        bytes: usize,
        copy: Option<&SubmissionIndex>,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.map(buffer, MapMode::Write, bytes, copy)?;
        let mut view = buffer.get_mapped_range_mut(..bytes as u64).map_err(unmappable)?;
        // SAFETY: the view lends these bytes to nobody else while it lives, and wgpu has initialized them. It hides them
        // only because reading them may be slow, and a read from a file needs a plain slice.
        let filled = fill(unsafe { view.slice(..).as_raw_ptr().as_mut() });
        drop(view);
        buffer.unmap();
        filled
    }

    /// Waits for all that is queued, and lets `fill` write a buffer of kernels where it lies. The next submission makes
    /// that visible to the device.
    ///
    /// # Safety
    ///
    /// The buffer must come from [`Self::create_cleared_storage`], and nothing may queue work on it meanwhile.
    pub unsafe fn write_in_place(&self, handle: &Handle, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        if !self.shares_memory {
            return Err(unmappable("it is in the device's own memory"));
        }
        let place =
            self.exclusively(|| self.client.flush().map_err(failed_launch).and_then(|()| self.resource(handle)))?;
        self.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = place.offset..place.offset + handle.size_in_used();
        // SAFETY: the device shares its memory, and the bytes are those of one of its buffers.
        let address = unsafe { vulkan::host_address(&self.device, &place.buffer, bytes) };
        // SAFETY: `place` keeps the bytes alive, they have been cleared, and the work that used them has ended.
        fill(unsafe { address.ok_or_else(|| unmappable("it has been destroyed"))?.as_mut() })
    }
}

fn unmappable(cause: impl std::fmt::Display) -> Error {
    Error::Kernel(format!("the host cannot reach a buffer: {cause}"))
}

/// CubeCL's thread for a device wakes every 150 µs while it idles, which takes 5% of a core. New work wakes it at
/// once, so its timers may run late.
fn relax_timers() {
    #[cfg(target_os = "linux")]
    // SAFETY: this only sets a number, in nanoseconds, for the calling thread.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 5_000_000 as libc::c_ulong);
    }
}
