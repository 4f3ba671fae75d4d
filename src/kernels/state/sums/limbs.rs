//! The quick ways to add up a batch of floats that lie within a band. `base` is always the band's lowest biased
//! exponent.

use super::terms::Sum;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::channel;
use cubecl::prelude::*;

/// The number of exponents that a band spans beyond its lowest. It is also the number of bits in a limb.
pub const SPAN: u32 = 27;
/// The most limbs that are added at a time. They add up to at most 2^31, which a word holds.
pub const LIMB_TERMS: usize = 16;

/// Returns `value × 2^shift` in `len` words.
#[cube]
fn signed_at(value: i32, #[comptime] shift: usize, #[comptime] len: usize) -> Wide {
    wide::signed_at(&wide::filled(u32::reinterpret(value), 1usize), shift, len)
}

/// A `float32`'s mantissa, shifted to its place in a band, as `high × 2^27 + low`.
#[derive(CubeType)]
struct Limbs {
    /// The lower word of the shifted mantissa. Its lowest 27 bits are `low`.
    unmasked_low: u32,
    high: i32,
}

/// Splits a `float32` into limbs, with shifts. Splitting by float multiplies is no shorter, and Mesa 26's lavapipe
/// converts floats to ints one at a time.
#[cube]
fn limbs_of(bits: u32, base: u32, #[comptime] is_signed: bool) -> Limbs {
    let unsigned = bits & 0x7fff_ffff;
    // The element is normal or zero, so `min` gives the hidden bit.
    let magnitude = (bits & 0x7f_ffff) | min(unsigned, 0x80_0000u32);
    let sign = if comptime!(is_signed) { wide::sign_fill(bits) } else { 0u32.runtime() };
    let mantissa = (magnitude ^ sign) - sign;
    Limbs {
        unmasked_low: mantissa << (((unsigned >> 23) - base) & 31),
        high: i32::reinterpret(mantissa) >> i32::reinterpret((base + SPAN - (unsigned >> 23)) & 31),
    }
}

/// Returns the sum of up to [`LIMB_TERMS`] `float32`, in two words.
///
/// The lower limbs are not masked, so their sum wraps; but it is then the lower word of the total, and the upper limbs'
/// sum gives the rest.
#[cube]
pub fn add_float32(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut low = 0u32;
    let mut high = 0i32;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let bits = wide::top(&channel(words, i, comptime!(sum.channel(0, 0)), sum.elements));
        let limbs = limbs_of(bits, base, comptime!(sum.is_signed()));
        low += limbs.unmasked_low;
        high += limbs.high;
    }
    let shifted = signed_at(high, 27usize, 2usize);
    wide::pair(low, shifted[1] + wide::bit(low < shifted[0]))
}

/// Returns the number of exponents that `terms` values of `float32` may span, if their sum in a `float64` is to be
/// exact.
pub fn span_in_float64(terms: usize) -> u32 {
    f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - terms.next_power_of_two().ilog2()
}

/// Returns the sum of `float32` that lie within [`span_in_float64`], in two words. Nothing is rounded, so a driver may
/// reorder the additions.
#[cube]
pub fn add_in_float64(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut total = 0f64;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let bits = wide::top(&channel(words, i, comptime!(sum.channel(0, 0)), sum.elements));
        total += f64::cast_from(f32::reinterpret(bits & comptime!(u32::MAX >> u32::from(!sum.is_signed()))));
    }
    let bits = u64::reinterpret(total);
    let top = u32::cast_from(bits >> 32);
    let exponent = (top >> 20) & 0x7ff;
    let mantissa_at_top = select(exponent == 0, 0u64, (bits << 11) | 0x8000_0000_0000_0000u64);
    // The mantissa's last bit is worth 2^(exponent - 1023 - 63), and the band's 2^(base - 127 - 23).
    let shift = (base + comptime!(1023u32 + 63 - 127 - 23) - exponent) & 63;
    let magnitude = mantissa_at_top >> u64::cast_from(shift);
    wide::negated_if(top >> 31 != 0, &wide::pair(u32::cast_from(magnitude), u32::cast_from(magnitude >> 32)))
}

/// Returns the sum of up to [`LIMB_TERMS`] `float64`, in three words.
///
/// A mantissa of 53 bits, shifted left by up to 27 to its place in the band, has at most 80. Three words view it:
///
/// ```text
/// bit    85       58 54       31 27         0
///         │        │  │        │  │         │
///                              ├─ from_0 ───┤
///                  ├─ from_27 ────┤
///         ├─ from_54 ─┤
/// ```
///
/// A limb is the low 27 bits of a view, which is the view less the next one times 2^27. That subtraction is linear, so
/// it is done once, on the sums of the views. Those wrap, but the limbs' sums fit a word and so come out right.
#[cube]
pub fn add_float64(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut from_0 = 0u32;
    let mut from_27 = 0u32;
    let mut from_54 = 0u32;
    let mut minus_negatives = 0u32;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let element = channel(words, i, comptime!(sum.channel(0, 0)), sum.elements);
        let exponent = (element[1] >> 20) & 0x7ff;
        // The element is normal or zero, so `min` gives the hidden bit.
        let hidden_bit = min(exponent, 1u32);
        let mantissa_from_0 = element[0];
        let mantissa_from_27 = ((element[1] & 0xf_ffff) << 5) | (element[0] >> SPAN) | (hidden_bit << 25);
        // The masks matter only for a zero, or for a batch that missed and will be thrown away.
        let shift = (exponent - base) & 31;
        let short_of_a_limb = (base + SPAN - exponent) & 31;
        // `-x` is `!x + 1`: each view is complemented here, and the ones are added at the end.
        let sign = if comptime!(sum.is_signed()) { wide::sign_fill(element[1]) } else { 0u32.runtime() };
        from_0 += (mantissa_from_0 << shift) ^ sign;
        from_27 += ((mantissa_from_27 << shift) | (mantissa_from_0 >> short_of_a_limb)) ^ sign;
        from_54 += (mantissa_from_27 >> short_of_a_limb) ^ sign;
        minus_negatives += sign;
    }
    // Only the highest limbs have a sign. The sum of the lowest must be read as unsigned: with the 1 of its negation,
    // each of them can reach 2^27.
    let low = wide::from_word(from_0 - (from_27 << SPAN) - minus_negatives, 3usize);
    let middle = signed_at(i32::reinterpret(from_27 - (from_54 << SPAN)), 27usize, 3usize);
    let high = signed_at(i32::reinterpret(from_54), 54usize, 3usize);
    wide::add(&wide::add(&low, &middle), &high)
}

#[cube]
fn signed_i64_at(value: i64, #[comptime] shift: usize, #[comptime] len: usize) -> Wide {
    let bits = u64::reinterpret(value);
    wide::signed_at(&wide::pair(u32::cast_from(bits), u32::cast_from(bits >> 32)), shift, len)
}

/// Returns the sum of up to [`LIMB_TERMS`] products of two `float32`, in `len` words. A product of limbs has at most 54
/// bits, so the products of each weight add up in an `i64` without carries.
#[cube]
pub fn add_float32_products(words: &Wide, bases: &Wide, #[comptime] sum: Sum, #[comptime] len: usize) -> Wide {
    let left = comptime!(sum.input(0));
    let right = comptime!(sum.input(1));
    let mut lowest = 0i64;
    let mut middle = 0i64;
    let mut highest = 0i64;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let a = limbs_of(wide::top(&channel(words, i, left, sum.elements)), bases[left], true);
        let b = limbs_of(wide::top(&channel(words, i, right, sum.elements)), bases[right], true);
        let a_low = i64::cast_from(a.unmasked_low & comptime!((1u32 << SPAN) - 1));
        let b_low = i64::cast_from(b.unmasked_low & comptime!((1u32 << SPAN) - 1));
        lowest += a_low * b_low;
        middle += a_low * i64::cast_from(b.high) + i64::cast_from(a.high) * b_low;
        highest += i64::cast_from(a.high) * i64::cast_from(b.high);
    }
    wide::add(
        &wide::add(&signed_i64_at(lowest, 0usize, len), &signed_i64_at(middle, 27usize, len)),
        &signed_i64_at(highest, 54usize, len),
    )
}
