//! Reports the errors that floor division and its remainder share: an int that is divided by zero, and a quotient that
//! overflows.

use super::prelude::*;
use crate::host::Scalar;
use crate::kernels::status::LAST_REPORTED_INDEX;

pub fn divide_whole<M: Map>(gpu: &Gpu, a: &Array, b: &Array, mapping: Mapping) -> Result<Array> {
    if !mapping.out.is_integer() {
        return binary::<M>(gpu, a, b, mapping);
    }
    broadcasting(a, b, |inputs| {
        let (result, refused) = gpu::map::<M>(gpu, inputs, &mapping)?;
        let Some(index) = refused else { return Ok(result) };
        // Only the least int over -1 overflows.
        if index <= LAST_REPORTED_INDEX && gpu::value_at(gpu, inputs[1], index)? == Scalar::Int(-1) {
            return Err(Error::overflow("quotient", mapping.out.name()));
        }
        Err(by_zero("an int"))
    })
}

/// Returns the error for a division by zero. `dividend` says what was divided.
pub fn by_zero(dividend: &str) -> Error {
    Error::Value(message!("division by zero: {dividend} has no infinity or NaN; leave such cells out, or use floats"))
}
