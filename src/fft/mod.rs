//! The discrete Fourier transform, of any length.
//!
//! It uses the device's own floats, so its last bits may differ between devices.

mod steps;

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Blank, Gpu, Job};
use crate::plan::{MAX_WORKGROUPS, THREADS};
use crate::shape::{DType, Layout, resolve_axes};
use steps::Steps;

/// The transform over each of the axes, batched over the others: `X[k] = Σ x[j] exp(-2πi jk / n)`.
///
/// 16-bit floats, `float32` and `complex64` give `complex64`. Other types give `complex128`, for which the device
/// needs 64-bit floats.
pub fn forward(gpu: &Gpu, array: &Array, axes: &[i64]) -> Result<Array> {
    transform(gpu, array, axes, false)
}

/// The inverse of [`forward`], which divides by `n`.
pub fn inverse(gpu: &Gpu, array: &Array, axes: &[i64]) -> Result<Array> {
    transform(gpu, array, axes, true)
}

fn transform(gpu: &Gpu, array: &Array, axes: &[i64], inverse: bool) -> Result<Array> {
    let (axes, dtype) = (resolve_axes(axes, array.shape())?, array.dtype().complex());
    if dtype == DType::Complex128 && !gpu.info().float64 {
        let name = &gpu.info().name;
        return Err(Error::Type(format!(
            "{name} has no float64, which a complex128 transform needs; use `gpu cast complex64`"
        )));
    }
    if axes.iter().any(|&axis| array.shape()[axis] == 0) {
        return Err(Error::Empty("Fourier transform"));
    }
    let mut result = array.clone();
    if axes.is_empty() || array.len() == 0 || array.is_masked() {
        result = gpu::cast(gpu, array, dtype)?.0;
    }
    if result.is_masked() {
        return Err(Error::Value("a Fourier transform needs every cell, and some are missing".into()));
    }
    for &axis in axes.iter().filter(|_| array.len() > 0) {
        result = along(gpu, &result, axis, &*Steps::cached(gpu, array.shape()[axis], dtype, inverse)?)?;
    }
    Ok(result)
}

/// Gathers slabs of rows along the axis, transforms them, and scatters them into the result.
fn along(gpu: &Gpu, array: &Array, axis: usize, steps: &Steps) -> Result<Array> {
    let (shape, len, dtype) = (array.shape(), array.shape()[axis], steps.dtype);
    let order: Vec<usize> = (0..shape.len()).filter(|&other| other != axis).chain([axis]).collect();
    let (from, to) = (array.layout.permuted(&order), Layout::packed(shape).permuted(&order));
    let (reader, rows) = (array.reader(gpu)?, array.len() / len);
    let room = gpu.piece_len(dtype, false).min(MAX_WORKGROUPS * THREADS).min(gpu.tuning.scratch_bytes / dtype.bytes());
    let slab_rows = (room / steps.widest).clamp(1, rows);
    let work = [(); 2].map(|()| gpu.client().empty(slab_rows * steps.widest * dtype.bytes()));
    let result = Blank::new(gpu, dtype, array.len(), false)?;
    let mut job = Job::new(gpu, array.len())?;
    for first in (0..rows).step_by(slab_rows) {
        let count = slab_rows.min(rows - first);
        let range = first * len..(first + count) * len;
        let input = match reader.run(&from, &range).filter(|_| array.dtype() == dtype) {
            Some(handle) => handle,
            None => {
                let tile = Blank::tile(gpu, dtype, range.len(), false)?;
                for (part, packed) in from.packed_parts(&range) {
                    tile.convert(&mut job, &reader, &part, &packed)?;
                }
                tile.into_piece(0).handle
            }
        };
        if let Some(output) = result.reader().run(&to, &range) {
            steps.run(&mut job, count, &input, &work, &output);
        } else {
            let tile = Blank::tile(gpu, dtype, range.len(), false)?;
            let tile_reader = tile.reader();
            steps.run(&mut job, count, &input, &work, &tile.into_piece(0).handle);
            for (part, packed) in to.packed_parts(&range) {
                result.convert(&mut job, &tile_reader, &packed, &part)?;
            }
        }
        job.advance(range.len())?;
    }
    Ok(Array::written(gpu, result, shape, job.finish()?))
}
