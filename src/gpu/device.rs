//! Opening a device, and noticing when it fails.

use super::listing::{DeviceInfo, VULKAN, choose_device};
use crate::error::{Error, Result};
use crate::plan::Tuning;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl::prelude::Client;
use cubecl::server::ServerError;
use cubecl::wgpu::{AutoCompiler, RuntimeOptions, WgpuDeviceKind, WgpuRuntime, WgpuSetup, try_init_device};
use cubecl_runtime::runtime::Runtime;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// An open device. Clones are cheap, and any thread may use them.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: Arc<Device>,
    pub(crate) tuning: Tuning,
    /// The most bytes that all arrays on the device may take.
    pub(crate) memory_limit: usize,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
    pub(crate) fault: Option<Fault>,
}

/// Follows long work.
pub trait Watcher: Send + Sync {
    /// An error stops the work.
    fn progress(&self, done: usize, total: usize) -> Result<()>;
}

/// A failure to provoke in every job, for tests of what follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    BrokenKernel,
    SkippedDispatch,
    LostDevice,
    RefusedAllocation,
}

pub struct Device {
    pub info: DeviceInfo,
    pub client: Client,
    pub raw: wgpu::Device,
    /// The bytes that arrays take.
    pub used: AtomicUsize,
    errors: Arc<Errors>,
    lost: OnceLock<String>,
}

/// Errors that the driver reported outside any call.
#[derive(Default)]
struct Errors {
    count: AtomicUsize,
    latest: Mutex<Option<wgpu::Error>>,
}

/// Our kernels need only the first, for a Fourier transform. The rest serve the peers in the benchmark.
const WANTED_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F64.union(wgpu::Features::SUBGROUP).union(wgpu::Features::SHADER_INT64);

static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

/// Opens a device by kind. `Cpu` is the first software driver. Opening a device twice gives the same device.
pub fn open_device(kind: WgpuDeviceKind) -> Result<Gpu> {
    let id = match kind {
        WgpuDeviceKind::DiscreteGpu(number) => format!("discrete:{number}"),
        WgpuDeviceKind::IntegratedGpu(number) => format!("integrated:{number}"),
        WgpuDeviceKind::VirtualGpu(number) => format!("virtual:{number}"),
        WgpuDeviceKind::Cpu => "software:0".into(),
        WgpuDeviceKind::DefaultDevice => return open_named(None),
        other => format!("{other:?}"),
    };
    open_named(Some(&id))
}

/// Opens a device by its id, its kind or part of its name, or the default device.
pub fn open_named(choice: Option<&str>) -> Result<Gpu> {
    let index = choose_device(choice)?;
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if open.get(&index).is_none_or(|device| device.lost.get().is_some()) {
        open.insert(index, Arc::new(Device::open(index)?));
    }
    Ok(Gpu::on(open[&index].clone()))
}

impl Device {
    fn open(index: usize) -> Result<Self> {
        let (info, adapter) = VULKAN.adapters[index].clone();
        let failed =
            |error: &dyn fmt::Display| Error::Device(format!("cannot open {} ({}): {error}", info.id, info.name));
        // Set here so that CubeCL reads no `cubecl.toml`, and so that all threads share one stream and one pool.
        let mut config = CubeClRuntimeConfig::default();
        config.streaming.policy = cubecl::config::streaming::StreamPolicy::Single;
        CubeClRuntimeConfig::try_set(config);

        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & WANTED_FEATURES,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (raw, queue) =
            cubecl::future::block_on(adapter.request_device(&descriptor)).map_err(|error| failed(&error))?;
        let instance = VULKAN.instance.clone();
        let setup = WgpuSetup { instance, adapter, device: raw.clone(), queue, backend: wgpu::Backend::Vulkan };
        let options = RuntimeOptions { tasks_max: 32, memory_config: cubecl::MemoryConfiguration::ExclusivePages };
        let client =
            WgpuRuntime::<AutoCompiler>::client(&try_init_device(setup, options).map_err(|error| failed(&error))?);

        client.exclusive(relax_timers).map_err(|error| failed(&error))?;

        // CubeCL's own handler panics.
        let errors = Arc::<Errors>::default();
        let sink = errors.clone();
        raw.on_uncaptured_error(Arc::new(move |error| {
            *sink.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            sink.count.fetch_add(1, Ordering::SeqCst);
        }));
        Ok(Self { info, client, raw, used: AtomicUsize::new(0), errors, lost: OnceLock::new() })
    }

    pub fn error_count(&self) -> usize {
        self.errors.count.load(Ordering::SeqCst)
    }

    /// Fails if the driver has reported an error since [`Self::error_count`] gave `count`.
    pub fn check_errors_since(&self, count: usize) -> Result<()> {
        if self.error_count() == count {
            return Ok(());
        }
        let error = match &*self.errors.latest.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(wgpu::Error::OutOfMemory { .. }) => Error::OutOfMemory("the driver refused a buffer".into()),
            error => Error::Kernel(innermost_cause(&error.as_ref().map(ToString::to_string).unwrap_or_default())),
        };
        Err(self.lost_or(error))
    }

    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    pub fn explain(&self, error: &ServerError) -> Error {
        self.lost_or(Error::Kernel(innermost_cause(&error.to_string())))
    }

    /// A lost device makes calls fail in all sorts of ways, and is reported itself only when the device is polled.
    pub fn lost_or(&self, error: Error) -> Error {
        let _ = self.raw.poll(wgpu::PollType::Poll);
        match cubecl::future::block_on(self.client.sync()) {
            Err(cause) if cause.is_device_poisoned() => {
                Error::DeviceLost(self.lost.get_or_init(|| innermost_cause(&cause.to_string())).clone())
            }
            _ => error,
        }
    }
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

/// The part of a chain of causes that says what happened, on one line.
fn innermost_cause(text: &str) -> String {
    let lines = text.rsplit("Caused by:").next().unwrap_or_default().lines().map(str::trim);
    let lines: Vec<&str> =
        lines.take_while(|line| !line.starts_with("Backtrace")).filter(|line| !line.is_empty()).collect();
    format!("{:.600}", lines.join(" "))
}

impl Gpu {
    pub(crate) fn on(device: Arc<Device>) -> Self {
        let tuning = if device.info.kind == "software" { Tuning::SOFTWARE } else { Tuning::HARDWARE };
        Self { device, tuning, memory_limit: usize::MAX, watcher: None, fault: None }
    }

    /// Which device this is.
    pub fn info(&self) -> &DeviceInfo {
        &self.device.info
    }

    pub(crate) fn report_progress(&self, done: usize, total: usize) -> Result<()> {
        self.watcher.as_ref().map_or(Ok(()), |watcher| watcher.progress(done, total))
    }

    pub(crate) fn client(&self) -> &Client {
        &self.device.client
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.device, &other.device)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(&self.info().id).field(&self.info().name).finish()
    }
}
