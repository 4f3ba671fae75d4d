//! Clips each element to a lower or an upper bound.

use super::prelude::*;

/// The map that replaces a number by its bound if it lies beyond that: below it with `BELOW`, and otherwise above it.
/// NaN lies beyond nothing, and a bound of NaN gives NaN.
struct Bounded<const BELOW: bool>;

#[cube]
impl<const BELOW: bool> Map for Bounded<BELOW> {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let x = real_operand(a, 0usize, types);
        let bound = real_operand(b, 1usize, types);
        let is_beyond = if comptime!(BELOW) { real::less(&x, &bound) } else { real::less(&bound, &x) };
        let takes_bound = select(x.kind == NAN, false, select(bound.kind == NAN, true, is_beyond));
        encode_real(real::choose(takes_bound, &bound, &x), types)
    }
}

fn bounded<M: Map>(gpu: &Gpu, array: &Array, bound: &Array) -> Result<Array> {
    binary::<M>(gpu, array, bound, Mapping::within(ordered(array.dtype().common(bound.dtype()))?))
}

/// Returns each element, or its bound if that is greater, in their common type. NaN in either gives NaN.
pub fn at_least(gpu: &Gpu, array: &Array, low: &Array) -> Result<Array> {
    bounded::<Bounded<true>>(gpu, array, low)
}

/// Returns each element, or its bound if that is less, in their common type. NaN in either gives NaN.
pub fn at_most(gpu: &Gpu, array: &Array, high: &Array) -> Result<Array> {
    bounded::<Bounded<false>>(gpu, array, high)
}
