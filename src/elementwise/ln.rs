//! Takes the natural logarithm of each element.

use super::prelude::*;
use crate::kernels::number::logarithm;

struct Ln;

#[cube]
impl Map for Ln {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let x = real_operand(a, 0usize, types);
        encode_real(logarithm::ln(&x, comptime!(x.digits.len())), types)
    }
}

/// Returns the natural logarithm of each real element, within 1 ulp and with the same bits on every device. Ints give
/// `float64`. Zero gives `-inf`, and a negative number NaN.
pub fn ln(gpu: &Gpu, array: &Array) -> Result<Array> {
    array.dtype().check_real("logarithm")?;
    let mapping = Mapping { cost: MapCost::LONG, ..Mapping::within(float_type(array.dtype())) };
    gpu::map_or_defer::<Ln>(gpu, &[array], &mapping)
}
