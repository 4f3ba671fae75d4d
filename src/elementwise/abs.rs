//! Takes the absolute value of each element.

use super::prelude::*;

struct Abs;

#[cube]
impl Map for Abs {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        encode_real(complex::magnitude(&operand(a, 0usize, types), comptime!(types.out.precision())), types)
    }
}

/// Returns the magnitude of each element. The magnitude of a complex number is real.
pub fn abs(gpu: &Gpu, array: &Array) -> Result<Array> {
    checked::<Abs>(gpu, &[array], Mapping::new(array.dtype(), array.dtype().part()), "absolute value")
}
