//! The extreme of a lane. Each value has a key, in the words of one element, that orders as the values do. The state is
//! the largest key so far.

use super::batch::{Batch, element_at};
use super::elements::{Elements, NanPolicy};
use crate::exact::{self, End};
use crate::kernels::number::complex::{self, Number};
use crate::kernels::number::element;
use crate::kernels::number::real::{self, NAN};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::{DType, Kind};
use cubecl::prelude::*;

const SIGN: u32 = 1 << 31;
const ONES: u32 = u32::MAX;

pub fn words(elements: Elements) -> usize {
    elements.dtype().words()
}

/// Returns the mask that reverses the keys' order, if `end` needs that. Complementing every key makes the lowest
/// value's the largest.
fn reversal(end: End) -> u32 {
    if end == End::Lowest { ONES } else { 0 }
}

/// Returns the mask that orders ints as unsigned numbers. Flipping a signed int's top bit puts the negative ones first.
fn int_bias(dtype: DType) -> u32 {
    if dtype.kind() == Kind::Signed { SIGN } else { 0 }
}

/// Returns a value's key, which is larger the nearer the value is to `end`. A NaN that propagates beats every number.
#[cube]
pub fn key(value: &Wide, #[comptime] end: End, #[comptime] elements: Elements) -> Wide {
    let dtype = comptime!(elements.dtype());
    let top = wide::top(value);
    if comptime!(end == End::LargestMagnitude && dtype.is_integer()) {
        element::unpack(value, dtype).magnitude
    } else if comptime!(end == End::LargestMagnitude) {
        wide::with_top(value, top & comptime!(!SIGN))
    } else if comptime!(dtype.is_integer()) {
        wide::xor(&wide::with_top(value, top ^ comptime!(int_bias(dtype))), comptime!(reversal(end)))
    } else {
        // A negative float is complemented, and a positive one has its top bit set.
        let flip = wide::sign_fill(top);
        let ordered =
            wide::xor(&wide::with_top(&wide::xor(value, flip), top ^ (flip | SIGN)), comptime!(reversal(end)));
        if comptime!(elements.nan == NanPolicy::Propagate) {
            wide::choose(element::classify(value, dtype) == NAN, &wide::filled(ONES, comptime!(value.len())), &ordered)
        } else {
            ordered
        }
    }
}

/// Returns the largest key among the elements whose bits are set in `used`.
#[cube]
pub fn of_batch(batch: &Batch, used: u32, #[comptime] end: End, #[comptime] elements: Elements) -> Wide {
    let len = comptime!(words(elements));
    let mut best = wide::zero(len);
    #[unroll]
    for i in 0..comptime!(batch.words.len() / len) {
        let candidate = key(&element_at(&batch.words, i, elements), end, elements);
        let next = merge(&best, &wide::choose(used & comptime!(1u32 << i) != 0, &candidate, &wide::zero(len)));
        wide::assign(&mut best, &next);
    }
    best
}

#[cube]
pub fn merge(a: &Wide, b: &Wide) -> Wide {
    wide::larger(a, b)
}

/// Returns the value that has a key. Without elements, a float's extreme is NaN.
#[cube]
pub fn read(key: &Wide, #[comptime] end: End, #[comptime] elements: Elements) -> Number {
    let dtype = comptime!(elements.dtype());
    let len = comptime!(words(elements));
    let ordered = wide::xor(key, comptime!(reversal(end)));
    let top = wide::top(&ordered);
    if comptime!(end == End::LargestMagnitude && dtype.is_integer()) {
        complex::from_real(real::from_count(key, len))
    } else if comptime!(end == End::LargestMagnitude) {
        element::decode(key, dtype, len)
    } else if comptime!(dtype.is_integer()) {
        element::decode(&wide::with_top(&ordered, top ^ comptime!(int_bias(dtype))), dtype, len)
    } else {
        let flip = wide::sign_fill(top ^ SIGN);
        element::decode(&wide::with_top(&wide::xor(&ordered, flip), top ^ (flip | SIGN)), dtype, len)
    }
}

/// Returns the mask whose exclusive or turns a value of this sign into its key, and back. Only the host uses it.
fn mask(negative: bool, end: End, elements: Elements) -> u64 {
    let (dtype, bits) = (elements.dtype(), 32 * words(elements));
    let (sign, ones) = (1 << (bits - 1), u64::MAX >> (64 - bits));
    let ordering = match dtype.kind() {
        _ if end == End::LargestMagnitude => 0,
        Kind::Bool | Kind::Unsigned => 0,
        Kind::Float | Kind::Complex if negative => ones,
        Kind::Signed | Kind::Float | Kind::Complex => sign,
    };
    ordering ^ if end == End::Lowest { ones } else { 0 }
}

/// Returns the type whose values fill the words of a key.
fn key_type(end: End, elements: Elements) -> DType {
    let dtype = elements.dtype();
    let kind = if end == End::LargestMagnitude || dtype == DType::Bool { Kind::Unsigned } else { dtype.kind() };
    if dtype.is_integer() { DType::of(kind, 4 * words(elements)).expect("ints fill one word or two") } else { dtype }
}

pub fn read_on_host(words: &[u32], end: End, elements: Elements) -> exact::Real {
    let key = wide::to_u64(words);
    let negative = (words[words.len() - 1] ^ reversal(end)) & SIGN == 0;
    exact::Real::from_bits(key ^ mask(negative, end, elements), key_type(end, elements))
}

/// Writes the key of an extreme, which must be a value of the type.
pub fn write_on_host(words: &mut [u32], extreme: &exact::Real, end: End, elements: Elements) {
    let bits = extreme.to_bits(key_type(end, elements)).expect("the extreme has been checked");
    let wins = *extreme == exact::Real::Nan && end != End::LargestMagnitude;
    wide::set_u64(words, if wins { u64::MAX } else { bits ^ mask(extreme.is_negative(), end, elements) });
}

/// Makes an element the extreme if its key is the larger. The element comes as the bits of a `float64`, or of an int
/// that is widened to 64 bits.
pub fn push_on_host(words: &mut [u32], widened: u64, end: End, elements: Elements) {
    let (dtype, float) = (elements.dtype(), f64::from_bits(widened));
    let is_negative = widened >> 63 == 1 && matches!(dtype.kind(), Kind::Signed | Kind::Float);
    let takes_magnitude = end == End::LargestMagnitude && is_negative;
    let bits = match dtype {
        DType::Float32 => (if takes_magnitude { -float } else { float } as f32).to_bits().into(),
        DType::Float64 if takes_magnitude => (-float).to_bits(),
        _ if takes_magnitude => widened.wrapping_neg(),
        _ => widened,
    };
    let wins = !dtype.is_integer() && float.is_nan() && end != End::LargestMagnitude;
    let key = if wins { u64::MAX } else { bits ^ mask(is_negative, end, elements) };
    wide::set_u64(words, wide::to_u64(words).max(key & u64::MAX >> (64 - 32 * words.len())));
}
