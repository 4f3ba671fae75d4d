//! What this crate's tests and benchmark need, and no user does. None of it is kept from one release to the next.

use crate::elementwise::{self, Places};
use crate::error::Result;
use crate::gpu::{Array, Gpu, Job, Timing};
use crate::host::Values;
use crate::reduction::Reduction;
use crate::shape::DType;
#[cfg(feature = "files")]
use crate::table::{Dataset, Table};
use cubecl::prelude::Client;

pub use crate::kernels::launch::Buffer;
pub use crate::plan::Tuning;

pub fn tuning(gpu: &Gpu) -> Tuning {
    *gpu.tuning()
}

pub fn with_tuning(gpu: &Gpu, tuning: Tuning) -> Gpu {
    let mut gpu = gpu.clone();
    gpu.settings.tuning = gpu.device.allowed(tuning);
    gpu
}

pub fn every_reduction() -> Vec<Reduction> {
    Reduction::all()
}

/// An array that is read as a file is, with any bytes in its missing cells. `missing` has a flag for each, or is empty.
pub fn lazy(gpu: &Gpu, dtype: DType, shape: &[usize], bytes: Vec<u8>, missing: Vec<bool>) -> Array {
    Array::lazy(gpu, Values { dtype, bytes, missing }.stored(shape).in_file())
}

/// The table that the plugin makes of the shell's records. Each cell is null, text or a number.
#[cfg(feature = "files")]
pub fn piped_table(names: &[&str], records: &[Vec<serde_json::Value>]) -> Result<Table> {
    use crate::columnar::{Cell, Rows};
    let mut rows = Rows::default();
    for record in records {
        for (name, value) in names.iter().zip(record) {
            let number = || value.as_i64().map(Cell::Int).or(value.as_f64().map(Cell::Float));
            rows.push(name, value.as_str().map(Cell::Text).or_else(number).unwrap_or(Cell::Null))?;
        }
        rows.end_row()?;
    }
    Ok(Table::piped(records.len(), rows.finish(false)))
}

/// Some rows of a table, as the plugin takes them.
#[cfg(feature = "files")]
pub fn take_rows(gpu: &Gpu, table: &Table, rows: &[i64]) -> Result<Table> {
    Dataset::Table(table.clone()).take(gpu, 0, rows)?.as_table().cloned()
}

/// The same table with what has been noted done, if it is in memory, as after each of the plugin's commands.
#[cfg(feature = "files")]
pub fn settled(gpu: &Gpu, table: Table) -> Result<Table> {
    table.settled(gpu)
}

pub fn round_to_places(gpu: &Gpu, array: &Array, places: i64) -> Result<Array> {
    elementwise::round_to_places(gpu, array, Places::new(places)?)
}

/// The processor alone, as where there is no driver.
pub fn without_device() -> Gpu {
    Gpu::without_device()
}

/// The same device, as the plugin's operators have it.
pub fn deferring(gpu: &Gpu) -> Gpu {
    gpu.timed(Timing::AtFirstUse)
}

/// Whether its elements are still to be made.
pub fn is_deferred(array: &Array) -> bool {
    array.is_computed()
}

/// Whether kernels have read a lazy array, which leaves a copy on the device unless it is streamed.
pub fn is_cached(array: &Array) -> bool {
    array.resident_bytes() > 0
}

/// The same device, as if it were the default one and had no room for files.
pub fn folding(gpu: &Gpu) -> Gpu {
    let mut gpu = gpu.clone();
    (gpu.settings.is_named, gpu.settings.tuning.folds_files) = (false, true);
    gpu
}

// For the benchmark's own kernels.

pub fn is_wide(gpu: &Gpu) -> bool {
    gpu.device.is_wide
}

pub fn has_subgroups(gpu: &Gpu) -> bool {
    gpu.device.has_subgroups
}

/// Submits nothing but the ledger's own check, and waits for that.
pub fn round_trip(gpu: &Gpu) -> Result<()> {
    gpu.device.allocator.read(&[], gpu.tuning().polls_for).map(drop)
}

/// CubeCL's own, whose work the ledger knows nothing of.
pub fn client(gpu: &Gpu) -> Client {
    gpu.device.connection.driver().expect("the device works").client.clone()
}

/// The same buffer, for that client.
fn for_client(gpu: &Gpu, mut buffer: Buffer) -> Buffer {
    buffer.handle.service = client(gpu).service_id();
    buffer
}

pub fn in_wgpu(gpu: &Gpu) -> (wgpu::Device, wgpu::Queue) {
    gpu.device.connection.driver().expect("the device works").in_wgpu()
}

/// Has the device write two timestamps: at the start of the next kernel, and at the end of each.
pub fn write_timestamps(gpu: &Gpu, to: Option<wgpu::QuerySet>) -> Result<()> {
    gpu.device.connection.driver()?.record(|recorder| {
        recorder.commands.timestamps = to.map(|queries| (queries, false));
        Ok(())
    })
}

/// A buffer like those of results.
pub fn result_buffer(gpu: &Gpu, bytes: usize) -> Result<Buffer> {
    Ok(for_client(gpu, gpu.claim_held(bytes)?.uninitialized(bytes)?))
}

/// The buffers of a packed, resident array.
pub fn buffers(gpu: &Gpu, array: &Array) -> Result<Vec<Buffer>> {
    let (reader, len) = (array.reader(gpu)?, gpu.piece_len(array.dtype(), array.is_masked()));
    let mut job = Job::new(gpu, 0)?;
    (0..array.len())
        .step_by(len)
        .map(|start| Ok(for_client(gpu, reader.piece(&mut job, start..start + 1)?.buffer)))
        .collect()
}

/// The bytes of arrays, caches and scratch.
pub fn bytes_in_use(gpu: &Gpu) -> usize {
    let usage = gpu.device.allocator.usage();
    usage.held + usage.scratch
}

pub fn is_idle(gpu: &Gpu) -> bool {
    gpu.device.connection.driver().expect("the device works").is_idle()
}
