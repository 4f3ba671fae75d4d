//! A device together with a call's settings, which is what every operation takes.

use super::device::Device;
use super::driver::Driver;
use super::listing::{DeviceInfo, Listing};
use super::memory::{Purpose, Reservation};
use super::settings::{Progress, Settings, Timing};
use crate::error::{Error, Result};
use crate::kernels::launch::Buffer;
use crate::plan::Tuning;
use crate::shape::DType;
use cubecl::wgpu::WgpuDeviceKind;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

/// An open device, with the settings for the calls that it is passed to. Clones are cheap, and any thread may use them.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: Arc<Device>,
    pub(crate) settings: Settings,
}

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
///
/// If a device is named, its kernels do all the reducing. With the default, the processor folds a file as it is read if
/// there is only a software driver, or if the file is too large for the device. The results have the same bits.
///
/// If the machine has no device at all, the default is the processor alone. An operation that the processor does not
/// cover, such as an upload, then fails with [`Error::NoVulkan`].
pub fn open_named(choice: Option<&str>) -> Result<Gpu> {
    Gpu::among(Listing::of_environment(), choice)
}

impl Gpu {
    /// Opens a device as [`open_named`] does, but from the listing of a caller that has an environment of its own.
    pub(crate) fn among(listing: Result<&Listing>, choice: Option<&str>) -> Result<Self> {
        if let (Err(Error::NoVulkan), None) = (&listing, choice) {
            return Ok(Self::without_device());
        }
        let gpu = Self::on(Device::shared(listing?.chosen(choice)?)?);
        Ok(if choice.is_some() { gpu.named() } else { gpu })
    }

    pub(crate) fn without_device() -> Self {
        Self::on(Device::absent())
    }

    pub(super) fn on(device: Arc<Device>) -> Self {
        Self { settings: Settings::default_for(&device), device }
    }

    /// Returns the description of the device.
    pub fn info(&self) -> &DeviceInfo {
        &self.device.info
    }

    /// Returns the same device with a memory limit: calls on it let arrays, accumulators and caches take at most
    /// `bytes` in all. A file that would pass the limit is streamed, and anything else is an [`Error::OutOfMemory`].
    pub fn with_memory_limit(&self, bytes: usize) -> Self {
        self.with_memory_limit_from(move || Ok(bytes))
    }

    /// Returns the same device with a `watcher`, to which calls report their progress as they go. The watcher cancels a
    /// call by returning [`ControlFlow::Break`]. The call then gives [`Error::Interrupted`] once the device has ended
    /// the step that it was on, and every array stays as it was.
    ///
    /// ```
    /// use nu_plugin_gpu::{Error, gpu, layout, reduction};
    /// use std::ops::ControlFlow;
    /// use std::time::{Duration, Instant};
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let endless = layout::broadcast(&gpu::upload_array(&gpu, ndarray::arr0(0.1f32))?, &[1 << 46])?;
    /// let deadline = Instant::now() + Duration::from_millis(100);
    /// let hurried = gpu.with_watcher(move |_progress| {
    ///     if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// });
    /// assert!(matches!(reduction::sum(&hurried, &endless, None), Err(Error::Interrupted)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_watcher(&self, watcher: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.with(Settings { watcher: Some(Arc::new(watcher)), ..self.settings.clone() })
    }

    /// Returns the same device for calls that are steps of a larger one. The watcher can cancel them, but is not told
    /// their progress, which is not that of the whole.
    pub(crate) fn for_steps(&self) -> Self {
        let Some(watcher) = self.settings.watcher.clone() else { return self.clone() };
        self.with_watcher(move |_| watcher(Progress { done: 0, total: 0 }))
    }

    pub(crate) fn named(&self) -> Self {
        self.with(Settings { is_named: true, ..self.settings.clone() })
    }

    pub(crate) fn timed(&self, timing: Timing) -> Self {
        self.with(Settings { timing, ..self.settings.clone() })
    }

    pub(crate) fn with_memory_limit_from(&self, find: impl Fn() -> Result<usize> + Send + Sync + 'static) -> Self {
        self.with(Settings { memory_limit: Arc::new(find), ..self.settings.clone() })
    }

    fn with(&self, settings: Settings) -> Self {
        Self { device: self.device.clone(), settings }
    }

    pub(super) fn driver(&self) -> Result<Arc<Driver>> {
        self.device.connection.driver()
    }

    pub(crate) fn tuning(&self) -> &Tuning {
        &self.settings.tuning
    }

    pub(crate) fn report_progress(&self, done: usize, total: usize) -> Result<()> {
        let progress = Progress { done: done.min(total), total };
        let cancels = self.settings.watcher.as_ref().is_some_and(|watcher| watcher(progress).is_break());
        if cancels { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Reserves memory that outlives the call. If there is no room, deferred work is done first, which may free its
    /// inputs.
    pub(crate) fn reserve_held(&self, bytes: usize) -> Result<Arc<Reservation>> {
        match self.reserve_if_free(bytes) {
            Err(Error::OutOfMemory(_)) if self.device.allocator.backlog.clear()? => self.reserve_if_free(bytes),
            reservation => reservation,
        }
    }

    fn reserve_if_free(&self, bytes: usize) -> Result<Arc<Reservation>> {
        let purpose = Purpose::Held { limit: (self.settings.memory_limit)()? };
        self.device.allocator.reserve(bytes, purpose, self.tuning().reused_bytes)
    }

    pub(crate) fn reserve_scratch(&self, bytes: usize) -> Result<Arc<Reservation>> {
        self.device.allocator.reserve(bytes, Purpose::Scratch, self.tuning().reused_bytes)
    }

    /// Reserves memory that the call needs, and that is worth caching for the next call. If there is no room to hold
    /// it, it is reserved as scratch.
    pub(crate) fn reserve_cacheable(&self, bytes: usize) -> Result<Arc<Reservation>> {
        match self.reserve_held(bytes) {
            Err(Error::OutOfMemory(_)) => self.reserve_scratch(bytes),
            held => held,
        }
    }

    /// Returns whether a buffer of zeros of this size is made in memory that has been used before.
    pub(crate) fn reuses(&self, bytes: usize) -> bool {
        self.device.allocator.reuses(bytes, self.tuning().reused_bytes)
    }

    pub(crate) fn scratch(&self, bytes: usize) -> Result<Buffer> {
        self.reserve_scratch(bytes)?.uninitialized(bytes)
    }

    pub(crate) fn scratch_zeroed(&self, bytes: usize) -> Result<Buffer> {
        self.reserve_scratch(bytes)?.zeroed(bytes)
    }

    pub(crate) fn scratch_filled<T: bytemuck::Pod + Send + Sync>(&self, contents: Vec<T>) -> Result<Buffer> {
        self.reserve_scratch(size_of_val(&contents[..]))?.filled(contents)
    }

    /// Returns the number of elements in each piece of an array. It is a power of two, and leaves room in the buffer
    /// for the bits of missing cells.
    pub(crate) fn piece_len(&self, dtype: DType, masked: bool) -> usize {
        let room = if masked { self.device.buffer_limit / 9 * 8 } else { self.device.buffer_limit };
        (1 << room.min(self.tuning().piece_bytes).ilog2()) / dtype.bytes()
    }

    /// Returns the number of elements that go to or from the device at a time.
    pub(crate) fn portion_len(&self, dtype: DType) -> usize {
        (self.tuning().portion_bytes / dtype.bytes()).min(self.piece_len(dtype, true))
    }
}

#[cfg(feature = "plugin")]
impl Gpu {
    /// Returns the same device with the watcher of `other`.
    pub(super) fn watched_like(&self, other: &Self) -> Self {
        self.with(Settings { watcher: other.settings.watcher.clone(), ..self.settings.clone() })
    }

    /// Returns the same device with settings that may outlive their call: it has no watcher, and its memory limit has
    /// already been asked for.
    pub(crate) fn detached(&self) -> Result<Self> {
        let limit = (self.settings.memory_limit)()?;
        Ok(self.with(Settings { watcher: None, ..self.settings.clone() }).with_memory_limit(limit))
    }
}

/// Two values are equal if they are the same device, whatever their settings.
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
