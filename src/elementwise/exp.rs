//! Takes the exponential of each element.

use super::prelude::*;
use crate::kernels::number::exponential;

struct Exp;

#[cube]
impl Map for Exp {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let x = real_operand(a, 0usize, types);
        encode_real(exponential::exp(&x, comptime!(x.digits.len()), types.is_native), types)
    }
}

/// Returns `e^x` for each real element, within 1 ulp and with the same bits on every device. Ints give `float64`.
pub fn exp(gpu: &Gpu, array: &Array) -> Result<Array> {
    array.dtype().check_real("exponential")?;
    gpu::map_or_defer::<Exp>(gpu, &[array], &Mapping::exponentiating(float_type(array.dtype())))
}
