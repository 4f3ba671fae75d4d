use super::prelude::*;
use crate::kernels::number::native;

struct Add;

#[cube]
impl Map for Add {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        if comptime!(types.is_native) {
            native::add(a, b, false, types.out)
        } else {
            element::encode(
                &complex::add(&operand(a, 0usize, types), &operand(b, 1usize, types), false),
                types.out,
                false,
            )
        }
    }
}

pub fn add(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    arithmetic::<Add>(gpu, a, b, "sum")
}
