//! Measures how far one finite number is from another, as `|actual - expected|`, and tests that distance against
//! `atol + rtol × |expected|`.
//!
//! Each step is rounded to `float64`, as NumPy's are, except that ints are subtracted exactly. A software driver does
//! the steps itself where all of them are sure to give normal numbers, which takes a fraction of the time.
//!
//! The driver's floats are not trusted with a portion that has a number beyond 2^±400 or an int beyond 2^52. The steps
//! are then worked out in ints, as they always are on other devices.

use super::sides::Sides;
use crate::kernels::number::element::{self, Fields};
use crate::kernels::number::real::{self, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::number::{complex, native};
use crate::kernels::status;
use crate::shape::DType;
use cubecl::prelude::*;

const PRECISION: u32 = f64::MANTISSA_DIGITS;
const BIAS: u32 = f64::MAX_EXP as u32 - 1;
/// With every number within this power of two of 1, no difference, product or quotient leaves the normal range.
const TRUSTED_POWER: u32 = 400;

/// Returns whether the driver's own floats can be trusted with a tolerance.
pub fn is_trusted_tolerance(tolerance: f64) -> bool {
    tolerance == 0.0 || tolerance.log2().abs() < TRUSTED_POWER.into()
}

#[derive(CubeType)]
pub struct Gap {
    /// The distance, as an int or a `float64`, as [`Sides::has_long_distance`] says. Either way it orders as an
    /// unsigned int does.
    pub distance: Wide,
    /// The distance divided by `|expected|`, as a `float64`. It means nothing if the expected value is zero.
    pub ratio: Wide,
    pub is_within: bool,
    /// Whether the driver's floats cannot be trusted with this pair.
    pub refused: bool,
}

#[cube]
fn bits_of(x: &Real) -> Wide {
    element::encode(&complex::from_real(real::copied(x)), DType::Float64, false).words
}

#[cube]
fn number_of(bits: &Wide) -> Real {
    let number = element::decode(bits, DType::Float64, 2usize);
    real::copied(number.index(0usize))
}

#[cube]
fn in_ints(actual: &Wide, expected: &Wide, atol: &Wide, rtol: &Wide, #[comptime] sides: Sides) -> Gap {
    let expected_type = comptime!(sides.dtypes[1]);
    // A float's own words have bits to spare for rounding; ints and the magnitudes of complex numbers need more.
    let digits = comptime!(2 + usize::from(sides.dtypes.iter().any(|dtype| dtype.is_integer() || dtype.is_complex())));
    let wanted = element::decode(expected, expected_type, digits);
    let difference = complex::add(&element::decode(actual, comptime!(sides.dtypes[0]), digits), &wanted, true);
    let exact_distance = complex::magnitude(&difference, PRECISION);
    let exact_size = complex::magnitude(&wanted, PRECISION);
    let size = if comptime!(expected_type.is_integer()) {
        number_of(&bits_of(&exact_size))
    } else {
        real::resized(&exact_size, 2usize)
    };
    let relative_part = number_of(&bits_of(&real::multiply(&number_of(rtol), &size)));
    let allowed = bits_of(&real::add(&number_of(atol), &relative_part));
    if comptime!(sides.has_long_distance()) {
        Gap {
            distance: wide::shift_right_jammed(&exact_distance.digits, u32::reinterpret(96 - exact_distance.exponent)),
            ratio: bits_of(&real::divide(&exact_distance, &exact_size, PRECISION)),
            is_within: !real::less(&real::resized(&number_of(&allowed), digits), &exact_distance),
            refused: false.runtime(),
        }
    } else {
        let distance = bits_of(&exact_distance);
        Gap {
            ratio: bits_of(&real::divide(&number_of(&distance), &size, PRECISION)),
            is_within: !wide::less(&allowed, &distance),
            distance,
            refused: false.runtime(),
        }
    }
}

/// Converts a real element to a `float64`, which is exact if the element [`is_trusted`].
#[cube]
fn widened(x: &Wide, #[comptime] dtype: DType) -> f64 {
    if comptime!(dtype == DType::Float64) {
        native::as_float64(x)
    } else if comptime!(dtype == DType::Float32) {
        // A driver may take a subnormal for zero, so this is the mantissa times a power of two.
        let parts = element::unpack(x, dtype);
        let exponent = parts.exponent + comptime!((BIAS as i32 + dtype.least_exponent() - 1) as u32);
        let power = native::as_float64(&wide::pair(0u32, (x[0] & 0x8000_0000) | (exponent << 20)));
        f64::cast_from(i32::reinterpret(parts.magnitude[0])) * power
    } else {
        f64::cast_from(i32::reinterpret(x[1])) * 4_294_967_296f64 + f64::cast_from(x[0])
    }
}

#[cube]
fn is_trusted(x: &Wide, #[comptime] dtype: DType) -> bool {
    if comptime!(dtype == DType::Float64) {
        let fields = comptime!(Fields::of(dtype));
        let exponent = (x[1] >> fields.fraction_bits) & fields.special;
        select(
            element::is_zero(x, dtype),
            true,
            exponent - comptime!(BIAS - TRUSTED_POWER) < comptime!(2 * TRUSTED_POWER),
        )
    } else if comptime!(dtype == DType::Float32) {
        true.runtime()
    } else {
        // Below 2^52, the difference of two ints is a `float64` too.
        let parts = element::unpack(x, dtype);
        parts.magnitude[1] >> 20 == 0
    }
}

#[cube]
fn by_driver(actual: &Wide, expected: &Wide, atol: &Wide, rtol: &Wide, #[comptime] sides: Sides) -> Gap {
    let actual_type = comptime!(sides.dtypes[0]);
    let expected_type = comptime!(sides.dtypes[1]);
    let wanted = widened(expected, expected_type);
    let distance = f64::abs(widened(actual, actual_type) - wanted);
    let size = f64::abs(wanted);
    // Passing through an int keeps a driver from fusing the product with the sum, which would round once instead of
    // twice.
    let product_bits = u64::reinterpret(native::as_float64(rtol) * size) | u64::cast_from(status::opaque_zero());
    Gap {
        distance: native::words_of(distance),
        ratio: native::words_of(distance / size),
        is_within: distance <= native::as_float64(atol) + f64::reinterpret(product_bits),
        refused: !select(is_trusted(actual, actual_type), is_trusted(expected, expected_type), false),
    }
}

/// Returns the gap between two elements, which means nothing unless both are finite. The tolerances are `float64`.
#[cube]
pub fn between(actual: &Wide, expected: &Wide, atol: &Wide, rtol: &Wide, #[comptime] sides: Sides) -> Gap {
    if comptime!(sides.is_native) {
        by_driver(actual, expected, atol, rtol, sides)
    } else {
        in_ints(actual, expected, atol, rtol, sides)
    }
}
