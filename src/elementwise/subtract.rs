use super::prelude::*;
use crate::kernels::number::native;

struct Subtract;

#[cube]
impl Map for Subtract {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        if comptime!(types.is_native) {
            native::add(a, b, true, types.out)
        } else {
            element::encode(
                &complex::add(&operand(a, 0usize, types), &operand(b, 1usize, types), true),
                types.out,
                false,
            )
        }
    }
}

pub fn subtract(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    arithmetic::<Subtract>(gpu, a, b, "difference")
}
