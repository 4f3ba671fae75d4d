//! Exact sums in registers, for floats whose exponents lie within 27 of each other, and for all ints.

use super::batch::channel;
use super::recipe::{Recipe, Sum, WINDOW_SPAN};
use crate::kernels::number::element::{self, Fields, Unpacked};
use crate::kernels::number::real::{FINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

/// Exponents left free above the batch that anchors a window, for the larger elements of later batches.
pub const HEADROOM: u32 = 5;

/// This many limbs of 27 bits add up without overflow.
const LIMB_TERMS: usize = 16;

#[derive(CubeType)]
pub struct Window {
    /// The lowest biased exponent that it takes, for each input.
    pub bases: Wide,
    /// The recipe's sums, each in two's complement.
    pub words: Wide,
}

#[cube]
pub fn empty(#[comptime] recipe: Recipe) -> Window {
    Window {
        bases: wide::filled(1u32, comptime!(recipe.inputs())),
        words: wide::zero(comptime!(recipe.window_words())),
    }
}

/// The exponent, as [`term`] counts it, of a sum's last bit.
#[cube]
pub fn base_of(window: &Window, #[comptime] sum: Sum) -> u32 {
    if comptime!(sum.degree == 1) { window.bases[0] - 1 } else { window.bases[0] + wide::top(&window.bases) - 2 }
}

/// One sum, as a term.
#[cube]
pub fn total(window: &Window, #[comptime] sum: Sum) -> Unpacked {
    let words = wide::slice(&window.words, sum.window_at, sum.window_words);
    let negative = wide::top(&words) >> 31 != 0;
    Unpacked {
        negative,
        magnitude: wide::negated_if(negative, &words),
        exponent: base_of(window, sum),
        kind: FINITE.runtime(),
    }
}

/// One term of a sum: `magnitude × 2^exponent` in units of the least term.
#[cube]
pub fn term(
    words: &Wide,
    #[comptime] index: usize,
    #[comptime] sum: Sum,
    #[comptime] which: usize,
    #[comptime] recipe: Recipe,
) -> Unpacked {
    let factors = comptime!(sum.term(which));
    let a = element::unpack(&channel(words, index, factors.left, recipe), comptime!(recipe.dtype()));
    if comptime!(sum.degree == 1) {
        let negative = if comptime!(sum.signed) { a.negative } else { false.runtime() };
        Unpacked { negative, magnitude: a.magnitude, exponent: a.exponent - 1, kind: a.kind }
    } else {
        let b = element::unpack(&channel(words, index, factors.right, recipe), comptime!(recipe.dtype()));
        let worst = max(a.kind, b.kind);
        let has_zero = min(wide::folded(&a.magnitude), wide::folded(&b.magnitude)) == 0;
        Unpacked {
            negative: if comptime!(sum.signed) {
                (a.negative != b.negative) != factors.negated
            } else {
                false.runtime()
            },
            magnitude: wide::multiply(&a.magnitude, &b.magnitude),
            exponent: a.exponent + b.exponent - 2,
            kind: select(select(has_zero, worst != FINITE, false), NAN, worst),
        }
    }
}

/// Moves a window that holds zero to suit the batch, and says whether one input's elements lie within it.
#[cube]
fn anchor(
    window: &mut Window,
    words: &Wide,
    headroom: u32,
    #[comptime] input: usize,
    #[comptime] recipe: Recipe,
) -> bool {
    let dtype = comptime!(recipe.dtype());
    let fields = comptime!(Fields::of(dtype));
    let mut largest = 0u32;
    let mut smallest = 0xffff_ffffu32;
    #[unroll]
    for i in 0..comptime!(words.len() / recipe.element_words()) {
        #[unroll]
        for part in 0..comptime!(dtype.parts()) {
            let key =
                element::magnitude_key(&channel(words, i, comptime!(input * dtype.parts() + part), recipe), dtype);
            largest = max(largest, key);
            // Zero wraps round, so it fits every window.
            smallest = min(smallest, key - 1);
        }
    }
    let top = largest >> fields.fraction_bits;
    // The bounds keep subnormals, infinities and NaN out.
    let wanted = min(max(top + headroom, comptime!(1 + WINDOW_SPAN)), comptime!(fields.special - 1)) - WINDOW_SPAN;
    let base = select(wide::is_zero(&window.words), wanted, window.bases[input]);
    window.bases[input] = base;
    select(top <= base + WINDOW_SPAN, smallest >= (base << fields.fraction_bits) - 1, false)
}

/// `value × 2^shift` in `len` words.
#[cube]
fn signed_at(value: i32, #[comptime] shift: usize, #[comptime] len: usize) -> Wide {
    let extended = wide::sign_extended(&wide::filled(u32::reinterpret(value), 1usize), comptime!(len - shift / 32));
    wide::joined(&wide::zero(comptime!(shift / 32)), &wide::shift_in(&extended, comptime!(shift as u32 % 32), 0u32))
}

/// Two limbs of 27 bits. The lower is not masked: its sum wraps, and the upper's sum says what to take off.
/// Splitting by float multiplies is no shorter, and Mesa 26's lavapipe converts floats to ints one at a time.
#[cube]
fn add_float32(words: &Wide, base: u32, #[comptime] sum: Sum, #[comptime] recipe: Recipe) -> Wide {
    let mut low = 0u32;
    let mut high = 0i32;
    let limit = base + WINDOW_SPAN;
    #[unroll]
    for i in 0..comptime!(words.len() / recipe.element_words()) {
        let bits = wide::top(&channel(words, i, comptime!(sum.term(0).left), recipe));
        let unsigned = bits & 0x7fff_ffff;
        // The element is normal or zero, so `min` gives the hidden bit.
        let magnitude = (bits & 0x7f_ffff) | min(unsigned, 0x80_0000u32);
        let sign = if comptime!(sum.signed) { wide::sign_fill(bits) } else { 0u32.runtime() };
        let mantissa = (magnitude ^ sign) - sign;
        low += mantissa << (((unsigned >> 23) - base) & 31);
        high += i32::reinterpret(mantissa) >> i32::reinterpret((limit - (unsigned >> 23)) & 31);
    }
    let shifted = signed_at(high, 27usize, 2usize);
    wide::pair(low, shifted[1] + wide::bit(low < shifted[0]))
}

/// The same with three limbs. Negative elements are complemented, and their count makes up the 1.
#[cube]
fn add_float64(words: &Wide, base: u32, #[comptime] sum: Sum, #[comptime] recipe: Recipe) -> Wide {
    let mut low = 0u32;
    let mut middle = 0u32;
    let mut high = 0u32;
    let mut signs = 0u32;
    #[unroll]
    for i in 0..comptime!(words.len() / recipe.element_words()) {
        let x = channel(words, i, comptime!(sum.term(0).left), recipe);
        let exponent = (x[1] >> 20) & 2047;
        let sign = if comptime!(sum.signed) { wide::sign_fill(x[1]) } else { 0u32.runtime() };
        let upper = ((x[1] & 0xf_ffff) << 5) | (x[0] >> 27) | (min(exponent, 1u32) << 25);
        let left = (exponent - base) & 31;
        let right = (base + WINDOW_SPAN - exponent) & 31;
        low += (x[0] << left) ^ sign;
        middle += ((upper << left) | (x[0] >> right)) ^ sign;
        high += (upper >> right) ^ sign;
        signs += sign;
    }
    let first = signed_at(i32::reinterpret(low - (middle << 27) - signs), 0usize, 3usize);
    let second = signed_at(i32::reinterpret(middle - (high << 27)), 27usize, 3usize);
    wide::add(&wide::add(&first, &second), &signed_at(i32::reinterpret(high), 54usize, 3usize))
}

#[cube]
fn add_terms(words: &Wide, base: u32, #[comptime] sum: Sum, #[comptime] recipe: Recipe) -> Wide {
    let len = comptime!(sum.window_words);
    let mut total = wide::zero(len);
    #[unroll]
    for i in 0..comptime!(words.len() / recipe.element_words()) {
        #[unroll]
        for which in 0..sum.term_count {
            let x = term(words, i, sum, which, recipe);
            let magnitude = wide::slice(&x.magnitude, 0usize, len);
            let aligned = if comptime!(recipe.may_miss()) {
                wide::shift_left(&magnitude, x.exponent - base, 2usize)
            } else {
                magnitude
            };
            let next = wide::add_signed(&total, &aligned, x.negative);
            wide::assign(&mut total, &next);
        }
    }
    total
}

/// Adds the batch, or adds nothing and gives false.
#[cube]
pub fn push(window: &mut Window, words: &Wide, headroom: u32, #[comptime] recipe: Recipe) -> bool {
    let mut fits = true;
    if comptime!(recipe.may_miss()) {
        #[unroll]
        for input in 0..comptime!(recipe.inputs()) {
            fits = select(anchor(window, words, headroom, input, recipe), fits, false);
        }
    }
    #[unroll]
    for index in 0..comptime!(recipe.sum_count()) {
        let sum = comptime!(recipe.sum(index));
        let held = wide::slice(&window.words, sum.window_at, sum.window_words);
        let mut total = held.clone();
        let len = comptime!(words.len().min(LIMB_TERMS * recipe.element_words()));
        #[unroll]
        for group in 0..comptime!(words.len() / len) {
            let some = wide::slice(words, comptime!(group * len), len);
            let added = if comptime!(sum.degree == 2 || !recipe.may_miss()) {
                add_terms(&some, base_of(&*window, sum), sum, recipe)
            } else if comptime!(recipe.dtype().part_words() == 1) {
                add_float32(&some, window.bases[0], sum, recipe)
            } else {
                add_float64(&some, window.bases[0], sum, recipe)
            };
            let next = wide::add(&total, &added);
            wide::assign(&mut total, &next);
        }
        let kept = wide::choose(fits, &total, &held);
        wide::assign_at(&mut window.words, sum.window_at, &kept);
    }
    fits
}
