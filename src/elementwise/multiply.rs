//! Multiplies arrays element by element.

use super::prelude::*;
use crate::kernels::number::native;

struct Multiply;

#[cube]
impl Map for Multiply {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        if comptime!(types.is_native) {
            native::multiply(a, b, types.out)
        } else {
            element::encode(
                &complex::multiply(&operand(a, 0usize, types), &operand(b, 1usize, types)),
                types.out,
                false,
            )
        }
    }
}

pub fn multiply(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    arithmetic::<Multiply>(gpu, a, b, "product")
}
