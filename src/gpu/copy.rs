//! Element-wise passes over whole arrays, and copies of all or part of one.

use super::array::Array;
use super::blank::Blank;
use super::device::Gpu;
use super::job::{Job, Report};
use super::storage::Reader;
use crate::error::{Error, Result};
use crate::kernels::map::{Convert, ConvertExactly, Map};
use crate::plan::Region;
use crate::shape::{DType, Layout};
use std::ops::Range;

/// `M` of each element of arrays of one shape, and the first index whose result `out` could not hold.
pub fn map<M: Map>(gpu: &Gpu, inputs: &[&Array], common: DType, out: DType) -> Result<(Array, Option<usize>)> {
    let readers = inputs.iter().map(|input| input.reader(gpu)).collect::<Result<Vec<_>>>()?;
    let layouts: Vec<&Layout> = inputs.iter().map(|input| &input.layout).collect();
    let (shape, len) = (inputs[0].shape(), inputs[0].len());
    let mut job = Job::new(gpu, len)?;
    let blank = Blank::new(gpu, out, len, inputs.iter().any(|input| input.is_masked()))?;
    blank.fill::<M>(&mut job, &readers, Region::new(&layouts, &Layout::packed(shape), &[], false), common)?;
    let report = job.finish()?;
    Ok((Array::written(gpu, blank, shape, report), report.refused))
}

pub fn cast(gpu: &Gpu, array: &Array, dtype: DType) -> Result<(Array, Option<usize>)> {
    map::<Convert>(gpu, &[array], dtype, dtype)
}

pub fn contiguous(gpu: &Gpu, array: &Array) -> Result<Array> {
    Ok(cast(gpu, array, array.dtype())?.0)
}

impl Blank {
    /// Copies a view to a place in the blank, rounding to its type.
    pub fn convert(&self, job: &mut Job, reader: &Reader, from: &Layout, to: &Layout) -> Result<()> {
        self.fill::<Convert>(job, std::slice::from_ref(reader), Region::new(&[from], to, &[], false), self.dtype)
    }

    /// The same, but an int that would be rounded is refused.
    pub fn copy(&self, job: &mut Job, reader: &Reader, from: &Layout, to: &Layout) -> Result<()> {
        if !reader.dtype.is_integer() || reader.dtype == self.dtype {
            return self.convert(job, reader, from, to);
        }
        self.fill::<ConvertExactly>(job, std::slice::from_ref(reader), Region::new(&[from], to, &[], false), self.dtype)
    }
}

/// A tile that holds a range of an array's elements, in row-major order.
pub(super) fn copy_range(
    gpu: &Gpu,
    array: &Array,
    reader: &Reader,
    range: Range<usize>,
    dtype: DType,
) -> Result<(Blank, Report)> {
    let mut job = Job::new(gpu, 0)?;
    let blank = Blank::tile(gpu, dtype, range.len(), array.is_masked())?;
    for (part, packed) in array.layout.packed_parts(&range) {
        blank.copy(&mut job, reader, &part, &packed)?;
    }
    Ok((blank, job.finish()?))
}

/// The array packed and in another type, made a tile at a time. Reading an int that would be rounded is an error.
pub fn cast_on_demand(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    let (input, reader) = (array.clone(), array.reader(gpu)?);
    let compute = move |gpu: &Gpu, range: Range<usize>| {
        let (blank, report) = copy_range(gpu, &input, &reader, range.clone(), dtype)?;
        if let Some(index) = report.refused {
            let index = range.start + index;
            return Err(Error::Value(format!(
                "the int at index {index} has no exact {dtype}; cast it if it may be rounded"
            )));
        }
        Ok(blank.into_piece(range.start))
    };
    Ok(Array::computed(gpu, dtype, array.shape(), array.is_masked(), Box::new(compute)))
}

pub fn packed_on_demand(gpu: &Gpu, array: &Array) -> Result<Array> {
    cast_on_demand(gpu, array, array.dtype())
}
