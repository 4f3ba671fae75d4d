//! Compiles a kernel to a pipeline: CubeCL writes its WGSL, and wgpu compiles that.

use cubecl::CubeKernel;
use cubecl::future::block_on;
use cubecl::server::{KernelArguments, Server};
use cubecl::wgpu::{AutoCompiler, WgpuCompiler, WgpuServer};
use std::fs;

pub type CubeServer = WgpuServer<AutoCompiler>;
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn wgsl(server: &mut CubeServer, kernel: Box<dyn CubeKernel>) -> Outcome<String> {
    let (definition, mut compiler) = (cubecl::define_kernel(&*kernel)?, AutoCompiler::Wgsl(Default::default()));
    let compiled = compiler.compile_kernel(server, kernel, definition)?;
    compiler.validate_ir(&compiled.repr, &Server::utilities(server).properties)?;
    Ok(compiled.source)
}

/// Returns a kernel's WGSL, from a cache on disk if the tests have set one up.
///
/// The tests would spend a third of their time writing the same WGSL for each device and in each process. So a build
/// for them shares it through the folder that `KERNEL_FOLDER` names, which must be empty when they start.
fn shared_wgsl(server: &mut CubeServer, kernel: Box<dyn CubeKernel>) -> Outcome<String> {
    let Some(folder) = std::env::var_os("KERNEL_FOLDER").filter(|_| cfg!(feature = "internals")) else {
        return wgsl(server, kernel);
    };
    // The class is part of the file's name, because it is all that a kernel asks about its device.
    let class = if Server::utilities(server).properties.identity.physical.is_some() { "gpu" } else { "software" };
    let name = kernel.name().split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    let path = std::path::Path::new(&folder).join(format!("{name}-{class}-{:x}.wgsl", kernel.id().stable_hash()));
    if let Ok(source) = fs::read_to_string(&path) {
        return Ok(source);
    }
    let (source, unfinished) =
        (wgsl(server, kernel)?, path.with_extension(format!("{}-{:p}", std::process::id(), server)));
    fs::write(&unfinished, &source)?;
    fs::rename(unfinished, path)?;
    Ok(source)
}

/// Makes the layout of a kernel's bindings. CubeCL declares every buffer as one that may be written, and after them the
/// scalars, which are read-only.
fn layout(device: &wgpu::Device, arguments: &KernelArguments) -> wgpu::PipelineLayout {
    let are_read_only =
        arguments.resources.iter().map(|_| false).chain((!arguments.info.data.is_empty()).then_some(true));
    let entries = are_read_only.zip(0..).map(|(read_only, binding)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    });
    let bindings = device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &Vec::from_iter(entries) });
    device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&bindings)],
        ..Default::default()
    })
}

pub fn compile(
    server: &mut CubeServer,
    device: &wgpu::Device,
    kernel: Box<dyn CubeKernel>,
    arguments: &KernelArguments,
) -> Outcome<wgpu::ComputePipeline> {
    let source = wgpu::ShaderSource::Wgsl(shared_wgsl(server, kernel)?.into());
    let scopes =
        [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal].map(|filter| device.push_error_scope(filter));
    // SAFETY: every kernel is launched unchecked, by a caller that vouches for its indices and its loops.
    let module = unsafe {
        device.create_shader_module_trusted(
            wgpu::ShaderModuleDescriptor { label: None, source },
            wgpu::ShaderRuntimeChecks::unchecked(),
        )
    };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout(device, arguments)),
        module: &module,
        entry_point: None,
        // Kernels clear the workgroup memory that they use.
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    let [validation, internal] = scopes;
    match block_on(internal.pop()).or(block_on(validation.pop())) {
        Some(error) => Err(error.to_string().into()),
        None => Ok(pipeline),
    }
}
