//! Rounds each element down to a multiple of a whole step, in a kernel and on the host.

use super::prelude::*;
use crate::exact;

/// The words of digits that hold either input, with bits to spare for rounding.
const DIGITS: usize = 3;

struct Multiple;

#[cube]
impl Map for Multiple {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        // Neither input is converted to the other's type, which might round it.
        let number = element::decode(a, comptime!(types.inputs[0]), DIGITS);
        let divisor = element::decode(b, comptime!(types.inputs[1]), DIGITS);
        let x = number.index(0usize);
        let step = divisor.index(0usize);
        let truncated = whole::divide(x, step);
        let toward_zero = real::add(x, &real::negated(&truncated.remainder));
        let below =
            real::choose(truncated.is_above_floor, &real::add(&toward_zero, &real::negated(step)), &toward_zero);
        encode_real(real::choose(x.kind == FINITE, &below, x), types)
    }
}

/// Returns the greatest multiple of a step that is not above each element, in the same type.
pub fn multiple_below(gpu: &Gpu, array: &Array, step: i64) -> Result<Array> {
    if step <= 0 {
        return Err(Error::Value("a step must be above zero".into()));
    }
    let dtype = ordered(array.dtype())?;
    let mapping = Mapping { cost: MapCost::of_remainder(dtype), ..Mapping::within(dtype) };
    broadcasting(array, &Array::scalar(gpu, step), |inputs| checked::<Multiple>(gpu, inputs, mapping, "multiple"))
}

/// Returns what [`multiple_below`] gives for one value of a float type, computed on the host.
pub fn multiple_below_on_host(x: f64, step: i64, dtype: DType) -> f64 {
    // Floats beyond 2^126 lie much further apart than any step.
    if x.is_nan() || x.abs() >= 2f64.powi(126) {
        return x;
    }
    let multiple = x.floor() as i128 - (x.floor() as i128).rem_euclid(step.into());
    exact::signed(exact::nearest(multiple.unsigned_abs(), 0, dtype), multiple < 0)
}
