//! Counts the units in the last place (ulps) between two finite numbers: the steps through a float type's values from
//! one to the other.

use super::sides::Sides;
use crate::kernels::number::element::{self, Fields};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::DType;
use cubecl::prelude::*;

/// Returns the power of two of the smallest normal number.
fn least_normal(dtype: DType) -> i32 {
    dtype.least_exponent() + dtype.precision() as i32 - 1
}

/// Rounds a magnitude to the narrower type, and returns how many steps above zero that value lies. The exponent has no
/// upper bound here, or every number beyond the type's range would be one ulp from its largest value.
#[cube]
fn rank(x: &Wide, #[comptime] dtype: DType, #[comptime] narrower: DType) -> Wide {
    if comptime!(dtype == narrower) {
        wide::with_top(x, wide::top(x) & comptime!(Fields::of(dtype).sign - 1))
    } else {
        let parts = element::unpack(x, dtype);
        // The narrower type's subnormals are as far apart as its lowest normal numbers.
        let lowest = comptime!((least_normal(narrower) - least_normal(dtype) + 1) as u32);
        let exponent = max(parts.exponent, lowest);
        let dropped = comptime!(dtype.precision() - narrower.precision()) + exponent - parts.exponent;
        let binades = wide::from_word(exponent - lowest, comptime!(x.len()));
        let below = wide::shift_in(&binades, comptime!(narrower.precision() - 1), 0u32);
        wide::add(&below, &element::shift_right_rounded(&parts.magnitude, dropped))
    }
}

/// Converts an int to a `float64`, and returns a float as it is.
#[cube]
fn as_float(x: &Wide, #[comptime] dtype: DType) -> Wide {
    if comptime!(dtype.is_integer()) { element::convert(x, dtype, DType::Float64).words } else { x.clone() }
}

/// Returns the ulps between two elements, in the words of one part. For complex numbers it returns the larger of the
/// counts for their two parts.
#[cube]
pub fn between(actual: &Wide, expected: &Wide, #[comptime] narrower: DType, #[comptime] sides: Sides) -> Wide {
    let dtype = comptime!(if sides.dtypes[0].is_integer() { DType::Float64 } else { sides.dtypes[0].part() });
    let len = comptime!(dtype.words());
    let left = as_float(actual, comptime!(sides.dtypes[0]));
    let right = as_float(expected, comptime!(sides.dtypes[1]));
    let mut most = wide::zero(len);
    #[unroll]
    for part in 0..comptime!(actual.len() / len) {
        let a = wide::slice(&left, comptime!(part * len), len);
        let b = wide::slice(&right, comptime!(part * len), len);
        let same_sign = (wide::top(&a) ^ wide::top(&b)) >> 31 == 0;
        // A rank leaves the top bit free, so a sum cannot wrap, and a difference has a sign.
        let apart = wide::add_signed(&rank(&a, dtype, narrower), &rank(&b, dtype, narrower), same_sign);
        let is_negative = select(same_sign, wide::top(&apart) >> 31 != 0, false);
        let next = wide::larger(&most, &wide::negated_if(is_negative, &apart));
        wide::assign(&mut most, &next);
    }
    most
}
