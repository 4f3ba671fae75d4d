//! Computes `//`, `mod` and `**` of floats on the host, with the same bits as their kernels give.

use super::power::LARGEST_EXPONENT;
use crate::exact::{self, Total};
use crate::shape::DType;
use num_integer::Integer;

/// Returns what the kernel of `floor_divide.rs` gives for two values of a float type, computed on the host.
pub fn floor_divide_on_host(x: f64, y: f64, dtype: DType) -> f64 {
    let quotient = x / y;
    let is_above = |remainder: f64| remainder != 0.0 && (remainder < 0.0) != (y < 0.0);
    let floor = match quotient.floor() {
        _ if quotient.is_nan() || y == 0.0 => quotient,
        _ if x.is_infinite() => f64::NAN,
        _ if y.is_infinite() => {
            if is_above(x) {
                -1.0
            } else {
                quotient
            }
        }
        _ if quotient.abs() >= exact::EXACT_INTS as f64 => return floor_of_long_quotient(x, y, dtype),
        // Rounding may have carried the quotient up to a whole number, and never beyond one.
        whole if whole == quotient && is_above((-whole).mul_add(y, x)) => whole - 1.0,
        floor => floor,
    };
    exact::narrowed(floor, dtype)
}

fn floor_of_long_quotient(x: f64, y: f64, dtype: DType) -> f64 {
    let least = DType::Float64.least_exponent();
    let [x, y] =
        [x, y].map(|value| Total::of(&exact::Real::from_f64(value)).finite.in_units(least).expect("it is a float"));
    exact::Real::whole(x.div_floor(&y)).rounded_to(dtype).expect("it is a float type").to_f64()
}

/// Returns what the kernel of `modulo.rs` gives for two values of a float type, computed on the host.
pub fn modulo_on_host(x: f64, y: f64, dtype: DType) -> f64 {
    let truncated = x % y;
    let is_above_floor = truncated != 0.0 && (truncated < 0.0) != (y < 0.0);
    exact::narrowed(if is_above_floor { truncated + y } else { truncated }.copysign(y), dtype)
}

/// Returns the leading 128 bits of the product of two numbers `0.digits × 2^exponent`, as `real::multiply` gives
/// them.
fn multiply_on_host((a, a_exponent): (u128, i32), (b, b_exponent): (u128, i32)) -> (u128, i32) {
    let (low, high) = a.carrying_mul(b, 0);
    let zeros = high.leading_zeros();
    let digits = high << zeros | low.unbounded_shr(u128::BITS - zeros) | u128::from(low << zeros != 0);
    (digits, a_exponent + b_exponent - zeros as i32)
}

/// Returns what the kernel of `power.rs` gives for one value of a float type, computed on the host.
pub fn power_on_host(x: f64, n: i64, dtype: DType) -> f64 {
    let is_negative = x.is_sign_negative() && n % 2 != 0;
    if n == 0 || x == 0.0 || !x.is_finite() {
        return exact::signed(x.abs().powi(n.signum() as i32), is_negative);
    }
    let (mantissa, last_bit, _) = num_traits::Float::integer_decode(x);
    let zeros = u128::from(mantissa).leading_zeros();
    let base = (u128::from(mantissa) << zeros, i32::from(last_bit) + (u128::BITS - zeros) as i32);
    let (digits, exponent) = (0..n.unsigned_abs().ilog2()).rev().fold(base, |so_far, bit| {
        let square = multiply_on_host(so_far, so_far);
        let (digits, exponent) = if n.unsigned_abs() >> bit & 1 == 1 { multiply_on_host(square, base) } else { square };
        (digits, exponent.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))
    });
    let zeros = digits.trailing_zeros();
    let (digits, last_bit) = (digits >> zeros, exponent - (u128::BITS - zeros) as i32);
    let magnitude = if n > 0 {
        exact::nearest(digits, last_bit, dtype)
    } else {
        exact::nearest_quotient(1, digits, -last_bit, dtype)
    };
    exact::signed(magnitude, is_negative)
}
