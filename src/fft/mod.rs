//! The discrete Fourier transform, of any length.
//!
//! The method is Stockham's mixed-radix FFT, with Bluestein's algorithm for a length that has a prime factor above 13.
//! It uses the device's own floats, so the last bits of a result may differ between devices.

mod steps;

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Job, OutputBuffer};
use crate::plan::{MAX_WORKGROUPS, THREADS};
use crate::remedy::Remedy;
use crate::shape::{Axis, DType, Layout, resolve_axes};
use steps::Steps;

/// Computes the transform over each of the axes, batched over the others: `X[k] = Σ x[j] exp(-2πi jk / n)`.
///
/// 8- and 16-bit floats, `float32` and `complex64` give `complex64`. Other types give `complex128`, for which the
/// device needs 64-bit floats.
pub fn forward(gpu: &Gpu, array: &Array, axes: &[Axis]) -> Result<Array> {
    transform(gpu, array, axes, false)
}

/// Computes the inverse of [`forward`]. The inverse is the direction that divides by `n`.
pub fn inverse(gpu: &Gpu, array: &Array, axes: &[Axis]) -> Result<Array> {
    transform(gpu, array, axes, true)
}

fn transform(gpu: &Gpu, array: &Array, axes: &[Axis], inverse: bool) -> Result<Array> {
    let (axes, dtype) = (resolve_axes(axes, array.shape())?, array.dtype().complex());
    if dtype == DType::Complex128 && !gpu.info().float64 {
        let name = &gpu.info().name;
        let cause = format!("{name} has no float64, which a complex128 transform needs");
        return Err(Error::Type(Remedy::CastToComplex64.after(cause)));
    }
    if axes.iter().any(|&axis| array.shape()[axis] == 0) {
        return Err(Error::Empty("Fourier transform"));
    }
    array.check_device(gpu)?;
    for &axis in axes.iter().filter(|_| array.len() > 0) {
        steps::widest_row(gpu, array.shape()[axis], dtype)?;
    }
    let mut result = array.clone();
    if axes.is_empty() || array.len() == 0 || array.is_masked() {
        result = gpu::cast(gpu, array, dtype)?.0;
    }
    if result.is_masked() {
        return Err(Error::Value("a Fourier transform needs every cell, and some are missing".into()));
    }
    for &axis in axes.iter().filter(|_| array.len() > 0) {
        result = along(gpu, &result, axis, dtype, inverse)?;
    }
    Ok(result)
}

/// Gathers batches of rows along the axis, transforms them, and scatters them into the result.
fn along(gpu: &Gpu, array: &Array, axis: usize, dtype: DType, inverse: bool) -> Result<Array> {
    let (shape, len) = (array.shape(), array.shape()[axis]);
    let (from, to) = (array.layout.with_axes_last(&[axis]), Layout::packed(shape).with_axes_last(&[axis]));
    let (rows, widest) = (array.len() / len, steps::widest_row(gpu, len, dtype)?);
    let room =
        gpu.piece_len(dtype, false).min(MAX_WORKGROUPS * THREADS).min(gpu.tuning().scratch_bytes / dtype.bytes());
    let batch_rows = (room / widest).clamp(1, rows);
    let work_bytes = batch_rows * widest * dtype.bytes();

    // The buffers that must fit are allocated before the tables and the input, which are cached only if there is room.
    let mut job = Job::new(gpu, array.len())?;
    let result = OutputBuffer::new(gpu, dtype, array.len(), false)?;
    let work = [gpu.scratch(work_bytes)?, gpu.scratch(work_bytes)?];
    let steps = Steps::cached(gpu, len, dtype, inverse, &work)?;
    let reader = array.reader(gpu)?;
    for first in (0..rows).step_by(batch_rows) {
        let count = batch_rows.min(rows - first);
        let range = first * len..(first + count) * len;
        let input = match reader.run(&from, &range).filter(|_| array.dtype() == dtype) {
            Some(buffer) => buffer,
            None => {
                let portion = OutputBuffer::portion(gpu, dtype, range.len(), false)?;
                for (part, packed) in from.packed_parts(&range) {
                    portion.convert(&mut job, &reader, &part, &packed)?;
                }
                portion.into_piece(0).buffer
            }
        };
        if let Some(output) = result.reader(gpu).run(&to, &range) {
            steps.run(&mut job, count, &input, &work, &output)?;
        } else {
            let portion = OutputBuffer::portion(gpu, dtype, range.len(), false)?;
            let portion_reader = portion.reader(gpu);
            steps.run(&mut job, count, &input, &work, &portion.into_piece(0).buffer)?;
            for (part, packed) in to.packed_parts(&range) {
                result.convert(&mut job, &portion_reader, &packed, &part)?;
            }
        }
        job.advance(range.len())?;
    }
    Ok(Array::written(gpu, result, shape, job.finish()?))
}
