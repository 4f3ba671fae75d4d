//! Converts an array to another element type.

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::kernels::map::{Convert, Mapping};
use crate::kernels::status::LAST_REPORTED_INDEX;
use crate::shape::{DType, unravel};

/// Returns whether a cast from the type `of` to `dtype` cannot fail, though it may round.
fn holds_any_value(dtype: DType, of: DType) -> bool {
    dtype.is_complex() || !dtype.is_integer() && !of.is_complex()
}

/// Works as [`cast`] does. But if the cast cannot fail, the copy is made a portion at a time at each use, and takes no
/// memory.
#[cfg(feature = "plugin")]
pub fn cast_on_demand(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    match holds_any_value(dtype, array.dtype()) {
        _ if dtype == array.dtype() => Ok(array.clone()),
        true => gpu::map_on_demand::<Convert>(gpu, &[array], &Mapping::copy(dtype)).map(Array::declared),
        false => cast(gpu, array, dtype),
    }
}

/// Returns a copy in another type. Floats round to nearest. It is an error if an int type cannot hold a value, or if a
/// real type would lose an imaginary part.
pub fn cast(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    if holds_any_value(dtype, array.dtype()) {
        return gpu::map_or_defer::<Convert>(gpu, &[array], &Mapping::copy(dtype)).map(Array::declared);
    }
    let (result, refused) = gpu::cast(gpu, array, dtype)?;
    Err(Error::Value(match refused {
        None => return Ok(result.declared()),
        Some(index) if index > LAST_REPORTED_INDEX => message!("a value past index 2^31 does not fit {dtype}"),
        Some(index) => {
            let (value, place) = (gpu::value_at(gpu, array, index)?, unravel(index, array.shape()));
            message!("{value} (at index {place:?}) does not fit {dtype}; choose a type that holds it")
        }
    }))
}
