//! Adds and multiplies in a software driver's own floats, which takes half the time of working the result out in ints.
//!
//! A driver is trusted only to round one operation on normal numbers to a normal number. Zeros, infinities and NaN are
//! decided from their bits. Anything else, such as a subnormal, is refused, and the dispatch is then done again in
//! ints.

use super::element::{self, Encoded, Fields};
use super::real::{self, FINITE, INFINITE, NAN};
use super::wide::{self, Wide};
use crate::shape::DType;
use cubecl::prelude::*;

#[cube]
pub fn as_float64(words: &Wide) -> f64 {
    f64::reinterpret(u64::cast_from(words[0]) | (u64::cast_from(words[1]) << 32))
}

#[cube]
pub fn words_of(x: f64) -> Wide {
    let bits = u64::reinterpret(x);
    wide::pair(u32::cast_from(bits), u32::cast_from(bits >> 32))
}

#[cube]
fn by_driver(a: &Wide, b: &Wide, #[comptime] multiplies: bool) -> Wide {
    if comptime!(a.len() == 1) {
        let x = f32::reinterpret(a[0]);
        let y = f32::reinterpret(b[0]);
        wide::filled(u32::reinterpret(if comptime!(multiplies) { x * y } else { x + y }), 1usize)
    } else {
        let x = as_float64(a);
        let y = as_float64(b);
        words_of(if comptime!(multiplies) { x * y } else { x + y })
    }
}

/// Returns whether a float is normal and not in the lowest binade, into which a subnormal may have been rounded.
#[cube]
fn is_trusted(x: &Wide, #[comptime] dtype: DType) -> bool {
    let fields = comptime!(Fields::of(dtype));
    ((wide::top(x) >> fields.fraction_bits) & fields.special) - 2 < comptime!(fields.special - 2)
}

#[cube]
fn is_trusted_or_zero(x: &Wide, #[comptime] dtype: DType) -> bool {
    select(element::is_zero(x, dtype), true, is_trusted(x, dtype))
}

/// Returns the driver's result, unless `kind` or `is_zero` shows that the true result is NaN, an infinity or zero. An
/// infinity or a zero gets the bit `sign`. The driver's result is refused unless both it and its operands are trusted.
#[cube]
fn with_special_cases(
    result: &Wide,
    trusts_operands: bool,
    kind: u32,
    is_zero: bool,
    sign: u32,
    #[comptime] dtype: DType,
) -> Encoded {
    let fields = comptime!(Fields::of(dtype));
    let is_known = select(is_zero, true, kind != FINITE);
    let top = select(kind == NAN, fields.quiet_nan, sign | select(kind == INFINITE, fields.first_special, 0u32));
    let known = wide::with_top(&wide::zero(comptime!(result.len())), top);
    Encoded {
        words: wide::choose(is_known, &known, result),
        refused: select(is_known, false, !select(trusts_operands, is_trusted(result, dtype), false)),
    }
}

#[cube]
pub fn add(a: &Wide, other: &Wide, #[comptime] subtracts: bool, #[comptime] dtype: DType) -> Encoded {
    let sign = comptime!(Fields::of(dtype).sign);
    let b = wide::with_top(other, wide::top(other) ^ comptime!(if subtracts { sign } else { 0 }));
    let a_kind = element::classify(a, dtype);
    let b_kind = element::classify(&b, dtype);
    let cancels = wide::equal(a, &wide::with_top(&b, wide::top(&b) ^ sign));
    let kind = select(select(cancels, a_kind != FINITE, false), NAN, max(a_kind, b_kind));
    let is_zero = select(cancels, true, select(element::is_zero(a, dtype), element::is_zero(&b, dtype), false));
    // A sum of zero is negative only if both operands are, and an infinity has its own sign.
    let signed =
        select(kind == FINITE, wide::top(a) & wide::top(&b), select(a_kind == FINITE, wide::top(&b), wide::top(a)));
    let trusts_operands = select(is_trusted_or_zero(a, dtype), is_trusted_or_zero(&b, dtype), false);
    with_special_cases(&by_driver(a, &b, false), trusts_operands, kind, is_zero, signed & sign, dtype)
}

#[cube]
pub fn multiply(a: &Wide, b: &Wide, #[comptime] dtype: DType) -> Encoded {
    let is_zero = select(element::is_zero(a, dtype), true, element::is_zero(b, dtype));
    let kind = real::kind_of_product(element::classify(a, dtype), element::classify(b, dtype), is_zero);
    let sign = (wide::top(a) ^ wide::top(b)) & comptime!(Fields::of(dtype).sign);
    with_special_cases(
        &by_driver(a, b, true),
        select(is_trusted(a, dtype), is_trusted(b, dtype), false),
        kind,
        is_zero,
        sign,
        dtype,
    )
}
