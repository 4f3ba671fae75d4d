//! Adds and subtracts arrays.

use super::prelude::*;
use crate::kernels::number::native;

struct Add<const SUBTRACTS: bool>;

#[cube]
impl<const SUBTRACTS: bool> Map for Add<SUBTRACTS> {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        if comptime!(types.is_native) {
            native::add(a, b, SUBTRACTS, types.out)
        } else {
            element::encode(
                &complex::add(&operand(a, 0usize, types), &operand(b, 1usize, types), SUBTRACTS),
                types.out,
                false,
            )
        }
    }
}

pub fn add(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    arithmetic::<Add<false>>(gpu, a, b, "sum")
}

pub fn subtract(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    arithmetic::<Add<true>>(gpu, a, b, "difference")
}
