//! Takes CubeCL's launches, and records them among our own [`Commands`].
//!
//! CubeCL's server for wgpu submits its kernels before it records a copy, even for `read_async`, so a call would take
//! two submissions. This is a second server on the same thread, which does nothing but launch. The first still owns the
//! buffers, and writes the kernels' WGSL.

use super::commands::Commands;
use super::pipeline::{self, CubeServer, Outcome};
use super::place::Place;
use super::scalars::Scalars;
use crate::error::panic_message;
use cubecl::bytes::Bytes;
use cubecl::future::DynFut;
use cubecl::logging::ServerLogger;
use cubecl::profile::ProfileDuration;
use cubecl::server::{
    BufferBinding, CopyDescriptor, KernelArguments, KernelResource, ProfileError, ProfilingToken, Server,
    ServerCommunication, ServerError, ServerStorage, ServerUtilities,
};
use cubecl::wgpu::{WgpuResource, WgpuStorage};
use cubecl::{CubeCount, CubeKernel, MemoryAllocationMode};
use cubecl_common::device::{DeviceId, DeviceService, ServerUtilitiesHandle};
use cubecl_common::device_handle::DeviceHandle;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::dry_run::LaunchMode;
use cubecl_runtime::id::KernelId;
use cubecl_runtime::memory_management::{ManagedMemoryHandle, StreamMemoryReport};
use cubecl_runtime::storage::ManagedResource;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub struct Recorder {
    device: DeviceId,
    utilities: Arc<ServerUtilities>,
    pipelines: HashMap<KernelId, wgpu::ComputePipeline>,
    pub scalars: Scalars,
    pub commands: Commands,
}

/// Runs `ask` with CubeCL's server. It runs at once if this is the device's own thread, and otherwise after all that is
/// queued.
pub fn ask_cubecl<T: Send>(device: DeviceId, ask: impl FnOnce(&mut CubeServer) -> Outcome<T> + Send) -> Outcome<T> {
    DeviceHandle::<CubeServer>::new(device).submit_blocking(ask).map_err(|panic| format!("{panic:?}"))?
}

/// Returns the bytes of a wgpu buffer that one of CubeCL's bindings stands for.
pub fn place_of(server: &mut CubeServer, binding: BufferBinding) -> Outcome<Place> {
    let stream = binding.stream;
    let held = server.get_resource(binding, stream)?;
    let &WgpuResource { ref buffer, offset, size, .. } = held.resource();
    Ok(Place { buffer: buffer.clone(), offset, size })
}

impl Recorder {
    pub fn new(device: DeviceId, utilities: Arc<ServerUtilities>, commands: Commands) -> Self {
        Self { device, utilities, pipelines: HashMap::new(), scalars: Scalars::new(&commands.device), commands }
    }

    pub fn place(&self, binding: BufferBinding) -> Outcome<Place> {
        ask_cubecl(self.device, |server| place_of(server, binding))
    }

    /// Runs `record`, and notes an error or a panic as a fault of the device. Nobody waits for the outcome of a launch
    /// or a write, so a failure counts against all the work that is under way.
    pub fn noting_faults<T>(&mut self, record: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| record(self)));
        let outcome = outcome.unwrap_or_else(|panic| Err(panic_message(&panic).into()));
        outcome.inspect_err(|error| self.commands.health.note_fault(&error.to_string())).ok()
    }

    fn record_launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
    ) -> Outcome<()> {
        let (id, CubeCount::Static(x, y, z)) = (kernel.id(), count) else {
            unreachable!("the host plans every dispatch")
        };
        if !self.pipelines.contains_key(&id) {
            self.pipelines.insert(
                id.clone(),
                ask_cubecl(self.device, |server| pipeline::compile(server, &self.commands.device, kernel, &arguments))?,
            );
        }
        let KernelArguments { resources, info, .. } = arguments;
        let mut bound = ask_cubecl(self.device, |server| {
            let place = |resource| match resource {
                KernelResource::Buffer(binding) => place_of(server, binding),
                KernelResource::TensorMap(_) => unreachable!("only CUDA has them"),
            };
            resources.into_iter().map(place).collect::<Outcome<Vec<_>>>()
        })?;
        if !info.data.is_empty() {
            bound.push(self.scalars.place(info.data, &mut self.commands));
        }
        self.commands.dispatch(&self.pipelines[&id], &bound, [x, y, z]);
        Ok(())
    }
}

fn only_launches() -> ! {
    unreachable!("the recorder's client is only for launches")
}

impl Server for Recorder {
    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
        _: StreamId,
        _: LaunchMode,
    ) {
        self.noting_faults(|recorder| recorder.record_launch(kernel, count, arguments));
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.utilities.logger.clone()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }

    fn initialize_memory(&mut self, _: ManagedMemoryHandle, _: u64, _: StreamId) -> Result<(), ServerError> {
        only_launches()
    }

    fn read(&mut self, _: Vec<CopyDescriptor>, _: StreamId) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        only_launches()
    }

    fn write(&mut self, _: Vec<(CopyDescriptor, Bytes)>, _: StreamId) {
        only_launches()
    }

    fn sync(&mut self, _: Vec<BufferBinding>, _: StreamId) -> DynFut<Result<(), ServerError>> {
        only_launches()
    }

    fn check(&mut self, _: Vec<BufferBinding>, _: StreamId) -> Result<(), ServerError> {
        only_launches()
    }

    fn flush(&mut self, _: StreamId) -> Result<(), ServerError> {
        only_launches()
    }

    fn memory_report(&mut self, _: StreamId) -> Option<StreamMemoryReport> {
        only_launches()
    }

    fn memory_cleanup(&mut self, _: StreamId) -> Result<(), ServerError> {
        only_launches()
    }

    fn start_profile(&mut self, _: StreamId) -> Result<ProfilingToken, ServerError> {
        only_launches()
    }

    fn end_profile(&mut self, _: StreamId, _: ProfilingToken) -> Result<ProfileDuration, ProfileError> {
        only_launches()
    }

    fn allocation_mode(&mut self, _: MemoryAllocationMode, _: StreamId) {
        only_launches()
    }
}

impl ServerStorage for Recorder {
    type Storage = WgpuStorage;

    fn get_resource(&mut self, _: BufferBinding, _: StreamId) -> Result<ManagedResource<WgpuResource>, ServerError> {
        only_launches()
    }
}

impl ServerCommunication for Recorder {}

impl DeviceService for Recorder {
    fn init(_: DeviceId) -> Self {
        unreachable!("the driver makes its recorder")
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Recorder").field(&self.device).finish()
    }
}
