//! Reads raw arrays, which are little-endian elements with no header.

use crate::error::{Error, Result};
use crate::host::{OpenFile, Source, UnreadArray};
use crate::shape::{DType, Layout, infer_shape};

pub fn open(file: &OpenFile, dtype: DType, dims: Option<&[i64]>) -> Result<UnreadArray> {
    raw_array(file.clone(), file.size() as usize, dtype, dims)
        .map(UnreadArray::in_file)
        .map_err(|error| file.error(error))
}

/// Returns the `bytes` bytes of a source as an array. One of `dims` may be -1, and without `dims` the array has one
/// axis.
pub fn raw_array(
    source: impl Source + 'static,
    bytes: usize,
    dtype: DType,
    dims: Option<&[i64]>,
) -> Result<UnreadArray> {
    if !bytes.is_multiple_of(dtype.bytes()) {
        return Err(Error::Shape(message!(
            "{bytes} bytes are not a whole number of {dtype} elements of {} bytes",
            dtype.bytes()
        )));
    }
    let shape = infer_shape(dims.unwrap_or(&[-1]), bytes / dtype.bytes())?;
    Ok(UnreadArray::new(dtype, Layout::packed(&shape), source))
}
