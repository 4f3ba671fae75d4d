//! Hooks that this crate's tests and benchmark need, and no user does. Any of them may change in any release.

use crate::error::Result;
use crate::gpu::{Array, Gpu, Job, Timing};
use crate::host::{UnreadArray, Values};
use crate::reduction::{Options, Reduction};
use crate::shape::DType;
use cubecl::prelude::Client;

#[cfg(feature = "files")]
use {
    crate::elementwise::{self, Places},
    crate::table::{Dataset, Table},
};

pub use crate::kernels::launch::Buffer;
pub use crate::plan::Tuning;

pub fn tuning(gpu: &Gpu) -> Tuning {
    *gpu.tuning()
}

/// Returns the same device under another tuning, less any setting that the device does not support.
pub fn with_tuning(gpu: &Gpu, tuning: Tuning) -> Gpu {
    let mut gpu = gpu.clone();
    gpu.settings.tuning = gpu.device.allowed(tuning);
    gpu
}

/// Returns options with chunks or groups as the type of those without, for a test that picks among them at run time.
pub fn unmarked<Lanes>(options: Options<Lanes>) -> Options {
    options.unmarked()
}

pub fn every_reduction() -> Vec<Reduction> {
    Reduction::all()
}

/// Makes an array that is read as a file is, and whose missing cells may hold any bytes. `missing` has a flag for each
/// cell, or is empty.
pub fn lazy(gpu: &Gpu, dtype: DType, shape: &[usize], bytes: Vec<u8>, missing: Vec<bool>) -> Array {
    Array::lazy(gpu, UnreadArray { in_file: true, ..Values { dtype, bytes, missing }.into_unread(shape) })
}

/// Makes the table that the plugin would make of the shell's records. Each cell is null, text or a number.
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

/// Takes the given rows of a table, as the plugin does.
#[cfg(feature = "files")]
pub fn take_rows(gpu: &Gpu, table: &Table, rows: &[i64]) -> Result<Table> {
    Dataset::Table(table.clone()).take(gpu, 0, rows)?.require_table().cloned()
}

/// Applies a table's pending operations if it is in memory, as the plugin does after each command.
#[cfg(feature = "files")]
pub fn settled(gpu: &Gpu, table: Table) -> Result<Table> {
    table.settled(gpu)
}

#[cfg(feature = "files")]
pub fn round_to_places(gpu: &Gpu, array: &Array, places: i64) -> Result<Array> {
    elementwise::round_to_places(gpu, array, Places::new(places)?)
}

/// Returns a `Gpu` that has only the processor, as on a machine without a driver.
pub fn without_device() -> Gpu {
    Gpu::without_device()
}

/// Returns the same device with long element-wise work deferred to its first use, as the plugin's operators have it.
pub fn deferring(gpu: &Gpu) -> Gpu {
    gpu.timed(Timing::AtFirstUse)
}

/// Returns whether the array's elements are still to be computed.
pub fn is_deferred(array: &Array) -> bool {
    array.is_computed()
}

/// Returns whether a lazy array has a copy on the device. Kernels that read it leave one, unless it is streamed.
pub fn is_cached(array: &Array) -> bool {
    array.resident_bytes() > 0
}

/// Returns the same device, set to fold files as if it were the default device and had no room for them.
pub fn folding(gpu: &Gpu) -> Gpu {
    let mut gpu = gpu.clone();
    (gpu.settings.is_named, gpu.settings.tuning.folds_files) = (false, true);
    gpu
}

// The rest serves the benchmark's own kernels.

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

/// Returns CubeCL's own client, whose work the ledger knows nothing of.
pub fn client(gpu: &Gpu) -> Client {
    gpu.device.connection.driver().expect("the device works").client.clone()
}

/// Returns the same buffer with a handle that [`client`] accepts.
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

/// Allocates a buffer in the same way as the buffer of a result.
pub fn result_buffer(gpu: &Gpu, bytes: usize) -> Result<Buffer> {
    Ok(for_client(gpu, gpu.reserve_held(bytes)?.uninitialized(bytes)?))
}

/// Returns the buffers of a packed, resident array.
pub fn buffers(gpu: &Gpu, array: &Array) -> Result<Vec<Buffer>> {
    let (reader, len) = (array.reader(gpu)?, gpu.piece_len(array.dtype(), array.is_masked()));
    let mut job = Job::new(gpu, 0)?;
    (0..array.len())
        .step_by(len)
        .map(|start| Ok(for_client(gpu, reader.piece(&mut job, start..start + 1)?.buffer)))
        .collect()
}

/// Returns the bytes of device memory that arrays, caches and scratch have reserved.
pub fn bytes_in_use(gpu: &Gpu) -> usize {
    let usage = gpu.device.allocator.usage();
    usage.held + usage.scratch
}

pub fn is_idle(gpu: &Gpu) -> bool {
    gpu.device.connection.driver().expect("the device works").is_idle()
}
