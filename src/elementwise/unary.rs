use super::arithmetic::operand;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::kernels::map::{Map, Types};
use crate::kernels::number::complex;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::wide::Wide;
use crate::shape::{DType, unravel};
use cubecl::prelude::*;

struct Abs;

#[cube]
impl Map for Abs {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let magnitude = complex::magnitude(&operand(a, 0usize, types), comptime!(types.out.precision()));
        element::encode(&complex::from_real(magnitude), types.out, false)
    }
}

struct Sqrt;

#[cube]
impl Map for Sqrt {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(&complex::sqrt(&operand(a, 0usize, types), comptime!(types.out.precision())), types.out, false)
    }
}

/// The magnitude of each element. That of a complex number is real.
pub fn abs(gpu: &Gpu, array: &Array) -> Result<Array> {
    let (result, refused) = gpu::map::<Abs>(gpu, &[array], array.dtype(), array.dtype().part())?;
    refused.map_or(Ok(result), |_| Err(Error::Overflow { operation: "absolute value", dtype: array.dtype().name() }))
}

/// The square root of each element. Ints give `float64`, and a negative real number gives NaN.
pub fn sqrt(gpu: &Gpu, array: &Array) -> Result<Array> {
    let out = if array.dtype().is_integer() { DType::Float64 } else { array.dtype() };
    Ok(gpu::map::<Sqrt>(gpu, &[array], out, out)?.0)
}

/// A copy in another type. Floats round to nearest. It is an error if an int type cannot hold a value, or if a real
/// type would lose an imaginary part.
pub fn cast(gpu: &Gpu, array: &Array, dtype: DType) -> Result<Array> {
    let (result, refused) = gpu::cast(gpu, array, dtype)?;
    Err(Error::Value(match refused {
        None => return Ok(result.declared()),
        // Kernels report indices in 31 bits.
        Some(index) if index >= 1 << 31 => format!("a value past index 2^31 does not fit {dtype}"),
        Some(index) => {
            let (value, place) = (gpu::value_at(gpu, array, index)?, unravel(index, array.shape()));
            format!("{value} (at index {place:?}) does not fit {dtype}; choose a type that holds it")
        }
    }))
}
