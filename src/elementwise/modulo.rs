//! Takes the remainder of floor division, which has the sign of the divisor.

use super::division::divide_whole;
use super::prelude::*;

struct Modulo;

#[cube]
impl Map for Modulo {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let x = real_operand(a, 0usize, types);
        let y = real_operand(b, 1usize, types);
        let truncated = whole::divide(&x, &y);
        let rest = real::choose(truncated.is_above_floor, &real::add(&truncated.remainder, &y), &truncated.remainder);
        let is_undefined = select(x.kind == FINITE, select(y.kind == NAN, true, real::is_zero(&y)), true);
        let nan = real::special(false, NAN, comptime!(x.digits.len()));
        encode_real(real::choose(is_undefined, &nan, &real::with_sign(&rest, y.negative)), types)
    }
}

pub fn modulo(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    let dtype = ordered(numeric_type(a.dtype(), b.dtype()))?;
    divide_whole::<Modulo>(gpu, a, b, Mapping { cost: MapCost::of_remainder(dtype), ..Mapping::within(dtype) })
}
