//! What this crate's tests and benchmark need, and no user does. None of it is kept from one release to the next.

use crate::error::Result;
use crate::gpu::{Array, Gpu, Job, Timing};
use crate::host::Values;
use crate::reduction::Reduction;
use crate::shape::DType;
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
pub fn piped_table(gpu: &Gpu, names: &[&str], records: &[Vec<serde_json::Value>]) -> Result<crate::table::Table> {
    use crate::table::cells::Rows;
    let mut rows = Rows::default();
    for record in records {
        for (name, value) in names.iter().zip(record) {
            rows.push(name, self::rows::cell(value))?;
        }
        rows.end_row()?;
    }
    Ok(crate::table::Table(crate::table::Frame::piped(gpu, records.len(), rows.finish(false)).into()))
}

/// What the plugin does to the rows and columns of a table.
#[cfg(feature = "files")]
pub mod rows {
    use crate::error::Result;
    use crate::gpu::Gpu;
    use crate::table::Table;
    use crate::table::cells::Cell;
    use crate::table::expression::Term;

    pub use crate::table::expression::{Binary, Expression, Function};

    /// It is null, text or a number.
    pub fn constant(gpu: &Gpu, value: &serde_json::Value) -> Expression {
        Term::plain(gpu, cell(value)).into()
    }

    pub(super) fn cell(value: &serde_json::Value) -> Cell<'_> {
        let number = || value.as_i64().map(Cell::Int).or(value.as_f64().map(Cell::Float));
        value.as_str().map(Cell::Text).or_else(number).unwrap_or(Cell::Null)
    }

    pub fn passing(gpu: &Gpu, table: &Table, condition: &Expression) -> Result<Table> {
        table.0.passing(gpu, condition).map(Table)
    }

    pub fn insert(gpu: &Gpu, table: &Table, name: &str, value: Expression) -> Result<Table> {
        table.0.insert(gpu, name, value).map(Table)
    }

    pub fn select(table: &Table, names: &[&str]) -> Result<Table> {
        table.0.select(&Vec::from_iter(names.iter().map(|&name| name.into()))).map(Table)
    }

    pub fn take(gpu: &Gpu, table: &Table, rows: &[i64]) -> Result<Table> {
        table.0.take(gpu, 0, rows).map(Table)
    }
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
