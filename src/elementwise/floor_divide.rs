//! Takes the floor of exact quotients.

use super::division::divide_whole;
use super::prelude::*;

struct FloorDivide;

#[cube]
fn of_ints(x: &Real, y: &Real) -> Real {
    let truncated = whole::divide(x, y);
    // A quotient is rounded away from zero only if there is a remainder, and so a divisor of at least 2. The addition
    // therefore cannot carry out of 64 bits.
    let magnitude = wide::add_with_carry(&truncated.quotient, &wide::zero(2usize), wide::bit(truncated.is_above_floor));
    real::new(x.negative != y.negative, &magnitude, 0i32, select(real::is_zero(y), NAN, FINITE), 2usize)
}

#[cube]
fn of_floats(x: &Real, y: &Real, #[comptime] precision: u32) -> Real {
    // A quotient of more bits than this lies further than 1 from any rounding boundary, so its fraction cannot matter.
    let floor = whole::rounded(&real::divide(x, y, comptime!(2 * precision + 2)), Toward::Below);
    let len = comptime!(floor.digits.len());
    // These two special cases make the quotient agree with the remainder, as in NumPy.
    let is_just_below_zero = select(real::is_zero(&floor), select(real::is_zero(x), false, floor.negative), false);
    let is_undefined = select(x.kind == INFINITE, !real::is_zero(y), false);
    let defined = real::choose(is_just_below_zero, &real::negated(&real::one(len)), &floor);
    real::choose(is_undefined, &real::special(false, NAN, len), &defined)
}

#[cube]
impl Map for FloorDivide {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let x = real_operand(a, 0usize, types);
        let y = real_operand(b, 1usize, types);
        if comptime!(types.out.is_integer()) {
            encode_real(of_ints(&x, &y), types)
        } else {
            encode_real(of_floats(&x, &y, comptime!(types.out.precision())), types)
        }
    }
}

pub fn floor_divide(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    divide_whole::<FloorDivide>(gpu, a, b, Mapping::dividing(ordered(numeric_type(a.dtype(), b.dtype()))?))
}
