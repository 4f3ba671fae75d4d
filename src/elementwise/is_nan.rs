//! Tests which elements are NaN.

use super::prelude::*;

struct IsNan;

#[cube]
impl Map for IsNan {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let dtype = comptime!(types.inputs[0]);
        element::truth(if comptime!(dtype.is_integer()) { false.runtime() } else { element::classify(a, dtype) == NAN })
    }
}

/// Returns whether each element, or either of its parts, is NaN.
pub fn is_nan(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::map_or_defer::<IsNan>(gpu, &[array], &Mapping::new(array.dtype(), DType::Bool))
}
