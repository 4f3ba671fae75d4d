//! Element-wise passes over whole arrays, and copies of all or part of one.

use super::array::Array;
use super::blank::Blank;
use super::context::Gpu;
use super::job::{Job, Report};
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::kernels::map::{Convert, Map};
use crate::plan::Region;
use crate::shape::{DType, Layout};
use std::ops::Range;
use std::sync::Arc;

/// `M` of each element of arrays of one shape, and the first index whose result `out` could not hold.
pub fn map<M: Map>(gpu: &Gpu, inputs: &[&Array], common: DType, out: DType) -> Result<(Array, Option<usize>)> {
    let layouts: Vec<&Layout> = inputs.iter().map(|input| &input.layout).collect();
    let (shape, len) = (inputs[0].shape(), inputs[0].len());
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    let mut job = Job::new(gpu, len)?;
    let blank = Blank::new(gpu, out, len, inputs.iter().any(|input| input.is_masked()))?;
    let readers = inputs.iter().map(|input| input.reader(gpu)).collect::<Result<Vec<_>>>()?;
    blank.fill::<M>(&mut job, &readers, Region::new(&layouts, &Layout::packed(shape), &[], false), common)?;
    let report = job.finish()?;
    let mut result = Array::written(gpu, blank, shape, report);
    result.is_declared = inputs.iter().all(|input| input.is_declared);
    Ok((result, report.refused))
}

pub fn cast(gpu: &Gpu, array: &Array, dtype: DType) -> Result<(Array, Option<usize>)> {
    map::<Convert>(gpu, &[array], dtype, dtype)
}

pub fn contiguous(gpu: &Gpu, array: &Array) -> Result<Array> {
    Ok(cast(gpu, array, array.dtype())?.0)
}

/// A portion that holds a range of an array's elements, in row-major order.
pub(super) fn copy_range(
    gpu: &Gpu,
    array: &Array,
    reader: &Reader,
    range: Range<usize>,
    dtype: DType,
) -> Result<(Blank, Report)> {
    let mut job = Job::new(gpu, 0)?;
    let blank = Blank::portion(gpu, dtype, range.len(), array.is_masked())?;
    for (part, packed) in array.layout.packed_parts(&range) {
        blank.copy(&mut job, reader, &part, &packed)?;
    }
    Ok((blank, job.finish()?))
}

/// The array packed and in another type, made a portion at a time. Reading an int that would be rounded is an error.
pub fn cast_on_demand(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    let input = array.clone();
    input.cache(gpu)?;
    let compute = move |gpu: &Gpu, range: Range<usize>| {
        let (blank, report) = copy_range(gpu, &input, &input.reader_as_is(gpu), range.clone(), dtype)?;
        if let Some(index) = report.refused {
            let index = range.start + index;
            return Err(Error::Value(format!(
                "the int at index {index} has no exact {dtype}; cast it if it may be rounded"
            )));
        }
        Ok(blank.into_piece(range.start))
    };
    Ok(Array::computed(gpu, dtype, array.shape(), array.is_masked(), Arc::new(compute)))
}

pub fn packed_on_demand(gpu: &Gpu, array: &Array) -> Result<Array> {
    cast_on_demand(gpu, array, array.dtype())
}
