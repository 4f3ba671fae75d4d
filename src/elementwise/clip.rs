use super::prelude::*;

/// A number, or a bound that it lies beyond. NaN lies beyond nothing.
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

/// Each element, or its bound if that is greater, in their common type. NaN in either gives NaN.
pub fn at_least(gpu: &Gpu, array: &Array, low: &Array) -> Result<Array> {
    bounded::<Bounded<true>>(gpu, array, low)
}

/// Each element, or its bound if that is less, in their common type. NaN in either gives NaN.
pub fn at_most(gpu: &Gpu, array: &Array, high: &Array) -> Result<Array> {
    bounded::<Bounded<false>>(gpu, array, high)
}
