//! Takes the square root of each element.

use super::prelude::*;

struct Sqrt;

#[cube]
impl Map for Sqrt {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(&complex::sqrt(&operand(a, 0usize, types), comptime!(types.out.precision())), types.out, false)
    }
}

/// Returns the square root of each element. Ints give `float64`, and a negative real number gives NaN.
pub fn sqrt(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::map_or_defer::<Sqrt>(gpu, &[array], &Mapping::dividing(float_type(array.dtype())))
}
