//! Makes constant arrays: one value everywhere, or the identity matrix.

use crate::error::Result;
use crate::gpu::{self, Array, Element, Gpu, Job, OutputBuffer};
use crate::layout;
use crate::shape::{DType, Layout, element_count};

/// Returns an array with one value everywhere.
pub fn full<T: Element>(gpu: &Gpu, value: T, shape: &[usize]) -> Result<Array> {
    layout::contiguous(gpu, &layout::broadcast(&gpu::upload_array(gpu, ndarray::arr0(value))?, shape)?)
}

/// Returns the identity matrix with `size` rows.
pub fn identity(gpu: &Gpu, size: usize, dtype: DType) -> Result<Array> {
    let mut job = Job::new(gpu, size)?;
    let output = OutputBuffer::new(gpu, dtype, element_count(&[size, size])?, false)?;
    let ones = layout::broadcast(&gpu::upload_array(gpu, ndarray::arr0(true))?, &[size])?;
    let diagonal = Layout { offset: 0, shape: vec![size], strides: vec![size as i64 + 1] };
    output.copy(&mut job, &ones.reader(gpu)?, &ones.layout, &diagonal)?;
    Ok(Array::written(gpu, output, &[size, size], job.finish()?))
}
