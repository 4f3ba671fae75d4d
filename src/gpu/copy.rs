//! Copies arrays in order to cast, pack, join or pad them, either at once or a portion at a time.

use super::array::Array;
use super::context::Gpu;
use super::job::Job;
use super::map::map;
use super::output_buffer::OutputBuffer;
use super::reader::Origin;
use crate::error::{Error, Result};
use crate::kernels::map::{Convert, Mapping};
use crate::shape::{DType, Runs};
use std::ops::Range;
use std::sync::Arc;

/// Copies an array into another type. Returns the copy, and the first index whose value that type could not hold.
pub fn cast(gpu: &Gpu, array: &Array, dtype: DType) -> Result<(Array, Option<usize>)> {
    map::<Convert>(gpu, &[array], &Mapping::copy(dtype))
}

pub fn contiguous(gpu: &Gpu, array: &Array) -> Result<Array> {
    Ok(cast(gpu, array, array.dtype())?.0)
}

/// Returns the array in `dtype`, the type that it has in common with another array. It is converted a portion at a
/// time, and reading an int that would be rounded is an error.
pub fn widened_on_demand(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    if array.dtype() == dtype {
        return Ok(array.clone());
    }
    let (reader, storage) = (array.reader(gpu)?, array.whole_storage());
    // Runs may reach into the gaps of a view, and an int there is no reason to fail.
    let may_be_rounded = array.dtype().is_integer() && array.dtype().bytes() == 8;
    let has_gaps = array.len() != storage.len() || array.layout.strides.contains(&0);
    if !matches!(reader.origin, Origin::Source(_)) || may_be_rounded && has_gaps {
        return Ok(cast_on_demand(gpu, array, dtype));
    }
    // A streamed file keeps its own order, so that it can still be cut to suit the other array.
    let widen = move |gpu: &Gpu, runs: &Runs| {
        let (mut job, output) =
            (Job::new(gpu, 0)?, OutputBuffer::portion(gpu, dtype, runs.packed_len(), storage.is_masked())?);
        let [in_storage, in_portion] = runs.layouts();
        output.copy(&mut job, &reader, &in_storage, &in_portion)?;
        match job.finish()?.refused {
            Some(place) => Err(inexact(format!("at index {} (in stored order)", runs.in_storage(place)), dtype)),
            None => Ok(output.into_piece(0)),
        }
    };
    Ok(array.widened(gpu, dtype, Arc::new(widen)))
}

fn inexact(place: String, dtype: DType) -> Error {
    Error::Value(message!("the int {place} has no exact {dtype}; cast it if it may be rounded"))
}

/// Returns the array packed and in another type. It is converted a portion at a time, and reading an int that would be
/// rounded is an error.
fn cast_on_demand(gpu: &Gpu, array: &Array, dtype: DType) -> Array {
    joined_on_demand(gpu, vec![array.clone()], array.shape(), dtype)
}

/// Concatenates arrays that agree in all but their first axis, along that axis and in `dtype`. The result is made a
/// portion at a time, and reading an int that would be rounded is an error.
pub fn joined_on_demand(gpu: &Gpu, parts: Vec<Array>, shape: &[usize], dtype: DType) -> Array {
    let masked = parts.iter().any(Array::is_masked);
    let compute = move |gpu: &Gpu, range: Range<usize>| {
        let (mut job, output) = (Job::new(gpu, 0)?, OutputBuffer::portion(gpu, dtype, range.len(), masked)?);
        let mut start = 0;
        for part in &parts {
            let (from, to) = (range.start.max(start), range.end.min(start + part.len()));
            if from < to {
                for (view, mut packed) in part.layout.packed_parts(&(from - start..to - start)) {
                    packed.offset += (from - range.start) as i64;
                    output.copy(&mut job, &part.reader_as_is(gpu), &view, &packed)?;
                }
            }
            start += part.len();
        }
        match job.finish()?.refused {
            Some(index) => Err(inexact(format!("at index {}", range.start + index), dtype)),
            None => Ok(output.into_piece(range.start)),
        }
    };
    Array::computed(gpu, dtype, shape, masked, Arc::new(compute))
}

/// Concatenates at once arrays of one type that agree in all but their first axis. A lone array is returned as it is.
pub fn joined(gpu: &Gpu, mut parts: Vec<Array>) -> Result<Array> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let (dtype, mut shape) = (parts[0].dtype(), parts[0].shape().to_vec());
    shape[0] = parts.iter().map(|part| part.shape()[0]).sum();
    contiguous(gpu, &joined_on_demand(gpu, parts, &shape, dtype))
}

/// Returns the array with `before` missing rows before it and `after` missing rows after it. Rows are the places along
/// axis 0.
pub fn padded(gpu: &Gpu, array: &Array, [before, after]: [usize; 2]) -> Result<Array> {
    let missing = |rows: usize| Array::missing(gpu, array.dtype(), &[&[rows], &array.shape()[1..]].concat());
    let mut parts = vec![missing(before)?, array.clone(), missing(after)?];
    parts.retain(|part| part.shape()[0] > 0);
    array.cache(gpu)?;
    let mut result = if parts.is_empty() { array.clone() } else { joined(gpu, parts)? };
    result.is_declared = array.is_declared;
    Ok(result)
}

pub fn packed_on_demand(gpu: &Gpu, array: &Array) -> Result<Array> {
    array.cache(gpu)?;
    Ok(cast_on_demand(gpu, array, array.dtype()))
}
