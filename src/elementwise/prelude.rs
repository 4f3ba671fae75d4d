//! The imports and helpers that the file of each operation needs, to decode its operands and to run its map.

pub use crate::error::{Error, Result};
pub use crate::gpu::{self, Array, Gpu};
pub use crate::kernels::map::{Cell, Map, MapCells, Mapped, Mapping, Types};
pub use crate::kernels::number::complex::{self, Number};
pub use crate::kernels::number::element::{self, Encoded};
pub use crate::kernels::number::real::{self, FINITE, INFINITE, NAN, Real};
pub use crate::kernels::number::whole::{self, Toward};
pub use crate::kernels::number::wide::{self, Wide};
pub use crate::plan::MapCost;
pub use crate::shape::DType;
pub use cubecl::prelude::*;

use crate::layout;
use crate::shape::broadcast_shapes;

/// Returns the words of digits that an operand needs. A float's own words have bits to spare for rounding; ints and the
/// formulas for complex numbers need one more.
fn digits_in(common: DType) -> usize {
    common.part_words() + usize::from(common.is_integer() || common.is_complex())
}

/// Decodes an input as a number of the common type. An int is rounded to a float type first, as NumPy does.
#[cube]
pub fn operand(element: &Wide, #[comptime] which: usize, #[comptime] types: Types) -> Number {
    let dtype = comptime!(types.inputs[which]);
    let common = comptime!(types.common);
    let digits = comptime!(digits_in(common));
    if comptime!(types.inputs[0].is_integer() && types.inputs[1].is_integer() && types.out.is_integer()) {
        element::decode(element, dtype, digits)
    } else {
        element::decode(&element::convert(element, dtype, common).words, common, digits)
    }
}

/// Decodes an input of a comparison, in which no int is rounded. The common type holds any int that has fewer than 64
/// bits.
#[cube]
pub fn exact_operand(element: &Wide, #[comptime] which: usize, #[comptime] types: Types) -> Number {
    let dtype = comptime!(types.inputs[which]);
    let meets_floats = comptime!(!(types.inputs[0].is_integer() && types.inputs[1].is_integer()));
    if comptime!(dtype.is_integer() && dtype.bytes() == 8 && meets_floats) {
        let digits = comptime!(digits_in(types.common));
        let mut number = element::decode(element, dtype, digits);
        if comptime!(types.common.is_complex()) {
            number.push(real::zero(digits));
        }
        number
    } else {
        operand(element, which, types)
    }
}

/// Works as [`operand`] does, for an operation that takes no complex numbers.
#[cube]
pub fn real_operand(element: &Wide, #[comptime] which: usize, #[comptime] types: Types) -> Real {
    let number = operand(element, which, types);
    real::copied(number.index(0usize))
}

#[cube]
pub fn encode_real(x: Real, #[comptime] types: Types) -> Encoded {
    element::encode(&complex::from_real(x), types.out, false)
}

/// Returns the type in which two types meet for arithmetic, where bools count as ints.
pub fn numeric_type(a: DType, b: DType) -> DType {
    Some(a.common(b)).filter(|&common| common != DType::Bool).unwrap_or(DType::Int64)
}

/// Returns the type of a result that may have a fraction.
pub fn float_type(dtype: DType) -> DType {
    if dtype.is_integer() { DType::Float64 } else { dtype }
}

/// Returns the type, or fails if its values have no order.
pub fn ordered(dtype: DType) -> Result<DType> {
    dtype.check_ordered("less or greater").map(|()| dtype)
}

/// Broadcasts two arrays together, and runs an operation on them.
pub fn broadcasting<T>(a: &Array, b: &Array, operation: impl FnOnce(&[&Array]) -> Result<T>) -> Result<T> {
    let shape = broadcast_shapes(a.shape(), b.shape())?;
    let grows = shape != a.shape() && shape != b.shape();
    operation(&[&layout::broadcast(a, &shape)?, &layout::broadcast(b, &shape)?]).map_err(|error| match error {
        Error::OutOfMemory(cause) if grows => {
            Error::OutOfMemory(format!("shapes {:?} and {:?} broadcast to {shape:?}, so {cause}", a.shape(), b.shape()))
        }
        other => other,
    })
}

/// Runs a map that refuses no value on two arrays, which it broadcasts together.
pub fn binary<M: MapCells>(gpu: &Gpu, a: &Array, b: &Array, mapping: Mapping) -> Result<Array> {
    broadcasting(a, b, |inputs| gpu::map_or_defer::<M>(gpu, inputs, &mapping))
}

/// Runs a map, and fails if an int result does not fit its type. `name` is what the error calls that result.
pub fn checked<M: Map>(gpu: &Gpu, inputs: &[&Array], mapping: Mapping, name: &'static str) -> Result<Array> {
    if !mapping.out.is_integer() {
        return gpu::map_or_defer::<M>(gpu, inputs, &mapping);
    }
    let (result, refused) = gpu::map::<M>(gpu, inputs, &mapping)?;
    refused.map_or(Ok(result), |_| Err(Error::overflow(name, mapping.out.name())))
}

/// Runs a sum, a difference or a product in the [`numeric_type`], and fails on overflow as [`checked`] does.
pub fn arithmetic<M: Map>(gpu: &Gpu, a: &Array, b: &Array, name: &'static str) -> Result<Array> {
    let has_native = a.dtype() == b.dtype() && matches!(a.dtype(), DType::Float32 | DType::Float64);
    broadcasting(a, b, |inputs| {
        checked::<M>(gpu, inputs, Mapping { has_native, ..Mapping::within(numeric_type(a.dtype(), b.dtype())) }, name)
    })
}
