//! Exact sums in registers, for floats whose exponents lie within 27 of each other, and for all ints.

use super::terms::{Sum, Sums, term};
use crate::kernels::number::element::{self, Fields, Unpacked};
use crate::kernels::number::real::FINITE;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::channel;
use crate::kernels::state::elements::Elements;
use crate::plan::MAX_THREAD_ELEMENTS;
use cubecl::prelude::*;

/// The exponents that a band spans beyond its lowest, and the bits of a limb.
const SPAN: u32 = 27;
/// This many limbs add up to at most 2^31, which a word holds.
const LIMB_TERMS: usize = 16;
/// Exponents left free above the batch that anchors a band, for the larger elements of later batches.
pub const SLACK: u32 = 5;

/// Whether an element can lie outside a band.
pub fn may_miss(sums: Sums) -> bool {
    sums.count() > 0 && !sums.elements.stored.is_integer()
}

fn words_of(sum: Sum) -> usize {
    let dtype = sum.elements.dtype();
    let channel_bits = if dtype.is_integer() { dtype.range_bits() } else { dtype.precision() + SPAN };
    let sign_bits = 1;
    (sum.total_bits(channel_bits, MAX_THREAD_ELEMENTS) + sign_bits).div_ceil(32)
}

/// The words before the sum at `index`.
fn start_of(sums: Sums, index: usize) -> usize {
    sums.iter().take(index).map(words_of).sum()
}

#[derive(CubeType)]
pub struct Band {
    /// The lowest biased exponent that it takes, for each input.
    bases: Wide,
    /// Each sum in turn, in two's complement.
    words: Wide,
}

#[cube]
pub fn empty(#[comptime] sums: Sums) -> Band {
    Band {
        bases: wide::filled(1u32, comptime!(sums.elements.inputs)),
        words: wide::zero(comptime!(start_of(sums, sums.count()))),
    }
}

/// Empties it, which lets the next batch anchor it anew.
#[cube]
pub fn clear(band: &mut Band) {
    let len = comptime!(band.words.len());
    wide::assign(&mut band.words, &wide::zero(len));
}

/// The exponent, as [`term`] counts it, of a sum's last bit.
#[cube]
fn base_of(band: &Band, #[comptime] sum: Sum) -> u32 {
    if comptime!(sum.degree() == 1) {
        band.bases[comptime!(sum.input())] - 1
    } else {
        band.bases[comptime!(sum.input())] + band.bases[comptime!(sum.second_input())] - 2
    }
}

/// One sum, as a term.
#[cube]
pub fn total(band: &Band, #[comptime] sums: Sums, #[comptime] index: usize) -> Unpacked {
    let sum = comptime!(sums.get(index));
    let words = wide::slice(&band.words, comptime!(start_of(sums, index)), comptime!(words_of(sum)));
    let negative = wide::top(&words) >> 31 != 0;
    Unpacked {
        negative,
        magnitude: wide::negated_if(negative, &words),
        exponent: base_of(band, sum),
        kind: FINITE.runtime(),
    }
}

/// Moves a band that holds zero to suit the batch. Says whether one input's elements lie within it, and within `span`
/// exponents of each other.
#[cube]
fn anchor(
    band: &mut Band,
    words: &Wide,
    slack: u32,
    #[comptime] span: u32,
    #[comptime] input: usize,
    #[comptime] elements: Elements,
) -> bool {
    let dtype = comptime!(elements.dtype());
    let fields = comptime!(Fields::of(dtype));
    let mut largest = 0u32;
    let mut smallest = 0xffff_ffffu32;
    #[unroll]
    for i in 0..comptime!(words.len() / elements.words()) {
        #[unroll]
        for part in 0..comptime!(dtype.parts()) {
            let key =
                element::magnitude_key(&channel(words, i, comptime!(input * dtype.parts() + part), elements), dtype);
            largest = max(largest, key);
            // Zero wraps round, so it fits every band.
            smallest = min(smallest, key - 1);
        }
    }
    let top = largest >> fields.fraction_bits;
    // The bounds keep subnormals, infinities and NaN out.
    let wanted = min(max(top + slack, comptime!(1 + SPAN)), comptime!(fields.special - 1)) - SPAN;
    let base = select(wide::is_zero(&band.words), wanted, band.bases[input]);
    band.bases[input] = base;
    let bottom = if comptime!(span < SPAN) { max(base + span, top) - span } else { base };
    select(top <= base + SPAN, smallest >= (bottom << fields.fraction_bits) - 1, false)
}

/// `value × 2^shift` in `len` words.
#[cube]
fn signed_at(value: i32, #[comptime] shift: usize, #[comptime] len: usize) -> Wide {
    let extended = wide::sign_extended(&wide::filled(u32::reinterpret(value), 1usize), comptime!(len - shift / 32));
    wide::joined(&wide::zero(comptime!(shift / 32)), &wide::shift_in(&extended, comptime!(shift as u32 % 32), 0u32))
}

/// The sum of up to [`LIMB_TERMS`] `float32`, in two words.
///
/// A signed mantissa, shifted to its place, is `high × 2^27 + low` for two limbs. The lower is not masked, so its sum
/// wraps; but it is then the lower word of the total, and the upper limbs' sum gives the rest.
/// Splitting by float multiplies is no shorter, and Mesa 26's lavapipe converts floats to ints one at a time.
#[cube]
fn add_float32(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut low = 0u32;
    let mut high = 0i32;
    let limit = base + SPAN;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let bits = wide::top(&channel(words, i, comptime!(sum.first.left), sum.elements));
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

/// The exponents that so many `float32` may span, if their sum in a `float64` is to be exact.
fn span_in_float64(terms: usize) -> u32 {
    f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - terms.next_power_of_two().ilog2()
}

/// The sum of `float32` that lie within [`span_in_float64`], in two words. Nothing is rounded, so a driver may reorder it.
#[cube]
fn add_in_float64(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut total = 0f64;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let bits = wide::top(&channel(words, i, comptime!(sum.first.left), sum.elements));
        total += f64::cast_from(f32::reinterpret(bits & comptime!(u32::MAX >> u32::from(!sum.signed))));
    }
    let bits = u64::reinterpret(total);
    let top = u32::cast_from(bits >> 32);
    let exponent = (top >> 20) & 0x7ff;
    let mantissa_at_top = select(exponent == 0, 0u64, (bits << 11) | 0x8000_0000_0000_0000u64);
    // Its last bit is worth 2^(exponent - 1023 - 63), and the band's 2^(base - 127 - 23).
    let shift = (base + comptime!(1023u32 + 63 - 127 - 23) - exponent) & 63;
    let magnitude = mantissa_at_top >> u64::cast_from(shift);
    wide::negated_if(top >> 31 != 0, &wide::pair(u32::cast_from(magnitude), u32::cast_from(magnitude >> 32)))
}

/// The sum of up to [`LIMB_TERMS`] `float64`, in three words.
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
fn add_float64(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let mut from_0 = 0u32;
    let mut from_27 = 0u32;
    let mut from_54 = 0u32;
    let mut minus_negatives = 0u32;
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        let element = channel(words, i, comptime!(sum.first.left), sum.elements);
        let exponent = (element[1] >> 20) & 0x7ff;
        // The element is normal or zero, so `min` gives the hidden bit.
        let hidden_bit = min(exponent, 1u32);
        let mantissa_from_0 = element[0];
        let mantissa_from_27 = ((element[1] & 0xf_ffff) << 5) | (element[0] >> SPAN) | (hidden_bit << 25);
        // The masks matter only for a zero, or for a batch that missed and will be thrown away.
        let shift = (exponent - base) & 31;
        let short_of_a_limb = (base + SPAN - exponent) & 31;
        // `-x` is `!x + 1`: each view is complemented here, and the ones are added at the end.
        let sign = if comptime!(sum.signed) { wide::sign_fill(element[1]) } else { 0u32.runtime() };
        from_0 += (mantissa_from_0 << shift) ^ sign;
        from_27 += ((mantissa_from_27 << shift) | (mantissa_from_0 >> short_of_a_limb)) ^ sign;
        from_54 += (mantissa_from_27 >> short_of_a_limb) ^ sign;
        minus_negatives += sign;
    }
    // Only the highest limbs have a sign. The lowest must not be read with one: with its 1, each can reach 2^27.
    let low = wide::from_word(from_0 - (from_27 << SPAN) - minus_negatives, 3usize);
    let middle = signed_at(i32::reinterpret(from_27 - (from_54 << SPAN)), 27usize, 3usize);
    let high = signed_at(i32::reinterpret(from_54), 54usize, 3usize);
    wide::add(&wide::add(&low, &middle), &high)
}

#[cube]
fn add_terms(words: &Wide, base: u32, #[comptime] sum: Sum) -> Wide {
    let len = comptime!(words_of(sum));
    let mut total = wide::zero(len);
    #[unroll]
    for i in 0..comptime!(words.len() / sum.elements.words()) {
        #[unroll]
        for which in 0..comptime!(sum.term_count()) {
            let x = term(words, i, sum, which);
            let magnitude = wide::slice(&x.magnitude, 0usize, len);
            let aligned = if comptime!(sum.elements.stored.is_integer()) {
                magnitude
            } else {
                wide::shift_left(&magnitude, x.exponent - base, 2usize)
            };
            let next = wide::add_signed(&total, &aligned, x.negative);
            wide::assign(&mut total, &next);
        }
    }
    total
}

/// Adds the batch, or adds nothing and gives false. If the kernel `is_wide`, it may use a `float64`.
#[cube]
pub fn push(band: &mut Band, words: &Wide, slack: u32, #[comptime] is_wide: bool, #[comptime] sums: Sums) -> bool {
    let elements = comptime!(sums.elements);
    let in_float64 =
        comptime!(is_wide && may_miss(sums) && elements.dtype().part_words() == 1 && sums.get(0).degree() == 1);
    let span = comptime!(if in_float64 { span_in_float64(words.len() / elements.words()) } else { SPAN });
    let mut fits = true;
    if comptime!(may_miss(sums)) {
        #[unroll]
        for input in 0..elements.inputs {
            fits = select(anchor(band, words, slack, span, input, elements), fits, false);
        }
    }
    #[unroll]
    for index in 0..comptime!(sums.count()) {
        let sum = comptime!(sums.get(index));
        let start = comptime!(start_of(sums, index));
        let held = wide::slice(&band.words, start, comptime!(words_of(sum)));
        let mut total = held.clone();
        let len = comptime!(if in_float64 { words.len() } else { words.len().min(LIMB_TERMS * elements.words()) });
        #[unroll]
        for group in 0..comptime!(words.len() / len) {
            let some = wide::slice(words, comptime!(group * len), len);
            let added = if comptime!(sum.degree() == 2 || !may_miss(sums)) {
                add_terms(&some, base_of(&*band, sum), sum)
            } else if in_float64 {
                add_in_float64(&some, band.bases[comptime!(sum.input())], sum)
            } else if comptime!(elements.dtype().part_words() == 1) {
                add_float32(&some, band.bases[comptime!(sum.input())], sum)
            } else {
                add_float64(&some, band.bases[comptime!(sum.input())], sum)
            };
            let next = wide::add(&total, &added);
            wide::assign(&mut total, &next);
        }
        let updated = wide::choose(fits, &total, &held);
        wide::assign_at(&mut band.words, start, &updated);
    }
    fits
}
