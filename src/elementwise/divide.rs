//! Divides arrays by true division, in which ints give floats.

use super::prelude::*;

struct Divide;

#[cube]
impl Map for Divide {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(
            &complex::divide(&operand(a, 0usize, types), &operand(b, 1usize, types), comptime!(types.out.precision())),
            types.out,
            false,
        )
    }
}

pub fn divide(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    binary::<Divide>(gpu, a, b, Mapping::dividing(float_type(numeric_type(a.dtype(), b.dtype()))))
}
