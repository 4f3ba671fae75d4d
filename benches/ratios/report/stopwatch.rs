//! The device's own clock.

use crate::Outcome;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use wgpu::BufferUsages;

pub fn has_timestamps(gpu: &Gpu) -> bool {
    internals::in_wgpu(gpu).0.features().contains(wgpu::Features::TIMESTAMP_QUERY)
}

/// From the start of the first kernel of `run` to the end of its last.
pub fn device_seconds<T>(gpu: &Gpu, run: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let (device, queue) = internals::in_wgpu(gpu);
    let queries =
        device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 });
    internals::write_timestamps(gpu, Some(queries.clone()))?;
    run()?;
    internals::write_timestamps(gpu, None)?;

    let size = size_of::<[u64; 2]>() as u64;
    let [resolved, readback] =
        [BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST].map(
            |usage| {
                device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
            },
        );
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.resolve_query_set(&queries, 0..2, &resolved, 0);
    encoder.copy_buffer_to_buffer(&resolved, 0, &readback, 0, size);
    queue.submit([encoder.finish()]);
    // If that fails, so does asking for the bytes.
    readback.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&readback.get_mapped_range(..)?);
    Ok(end.wrapping_sub(start) as f64 * f64::from(queue.get_timestamp_period()) / 1e9)
}
