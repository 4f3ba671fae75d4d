//! Exact sums in registers, for floats whose exponents lie within 27 of each other, and for all ints.

use super::limbs::{LIMB_TERMS, SPAN, add_float32, add_float32_products, add_float64, add_in_float64, span_in_float64};
use super::terms::{Sum, Sums, term};
use crate::kernels::number::element::{self, Fields, Unpacked};
use crate::kernels::number::real::FINITE;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::channel;
use crate::kernels::state::elements::Elements;
use crate::plan::MAX_THREAD_ELEMENTS;
use crate::shape::DType;
use cubecl::prelude::*;

/// The number of exponents that are left free above the batch that anchors a band, for the larger elements of later
/// batches.
pub const SLACK: u32 = 5;

/// Returns whether an element can lie outside a band.
pub fn may_miss(sums: Sums) -> bool {
    sums.count() > 0 && sums.elements.has_floats()
}

fn words_of(sum: Sum) -> usize {
    let factor_bits = |dtype: DType| if dtype.is_integer() { dtype.range_bits() } else { dtype.precision() + SPAN };
    let sign_bits = 1;
    (sum.total_bits(factor_bits, MAX_THREAD_ELEMENTS) + sign_bits).div_ceil(32)
}

/// Returns the number of words before the sum at `index`.
fn start_of(sums: Sums, index: usize) -> usize {
    sums.iter().take(index).map(words_of).sum()
}

#[derive(CubeType)]
pub struct Band {
    /// The lowest biased exponent that the band takes, for each input. For an input of ints it stays 1.
    bases: Wide,
    /// The words of each sum in turn, in two's complement.
    words: Wide,
}

#[cube]
pub fn empty(#[comptime] sums: Sums) -> Band {
    Band {
        bases: wide::filled(1u32, comptime!(sums.elements.inputs())),
        words: wide::zero(comptime!(start_of(sums, sums.count()))),
    }
}

/// Empties a band, which lets the next batch anchor it anew.
#[cube]
pub fn clear(band: &mut Band) {
    let len = comptime!(band.words.len());
    wide::assign(&mut band.words, &wide::zero(len));
}

/// Returns the exponent of a sum's last bit, as [`term`] counts exponents.
#[cube]
fn base_of(band: &Band, #[comptime] sum: Sum) -> u32 {
    let mut base = 0u32;
    #[unroll]
    for factor in 0..comptime!(sum.degree()) {
        base += band.bases[comptime!(sum.input(factor))] - 1;
    }
    base
}

/// Returns one of a band's sums, as a term for a tally.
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

/// Moves a band whose sums are zero to suit the batch. Returns whether one input's elements lie within the band, and
/// within `span` exponents of each other.
#[cube]
fn anchor(
    band: &mut Band,
    words: &Wide,
    slack: u32,
    #[comptime] span: u32,
    #[comptime] input: usize,
    #[comptime] elements: Elements,
) -> bool {
    let dtype = comptime!(elements.dtype_of(input));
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

/// Returns the sum of a batch's terms, in units of the exponent `base`. This way suits any sum; `limbs.rs` has quicker
/// ones.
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
            let aligned = if comptime!(sum.has_floats()) {
                wide::shift_left(&magnitude, x.exponent - base, comptime!(sum.degree() * SPAN as usize / 32 + 1))
            } else {
                magnitude
            };
            let next = wide::add_signed(&total, &aligned, x.negative);
            wide::assign(&mut total, &next);
        }
    }
    total
}

/// Adds a batch to a band and returns true, or adds nothing and returns false if the batch does not fit. If `is_wide`
/// is set, the kernel may use 64-bit ints.
#[cube]
pub fn push(
    band: &mut Band,
    words: &Wide,
    slack: u32,
    #[comptime] is_wide: bool,
    #[comptime] may_use_float64: bool,
    #[comptime] sums: Sums,
) -> bool {
    let elements = comptime!(sums.elements);
    let adds_single_floats = comptime!(may_miss(sums) && elements.inputs() == 1 && elements.dtype().part_words() == 1);
    let in_float64 = comptime!(may_use_float64 && adds_single_floats && sums.get(0).degree() == 1);
    let span = comptime!(if in_float64 { span_in_float64(words.len() / elements.words()) } else { SPAN });
    let mut fits = true;
    #[unroll]
    for input in 0..comptime!(elements.inputs()) {
        if comptime!(!elements.dtype_of(input).is_integer()) {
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
            let added = if comptime!(is_wide && sum.degree() == 2 && elements.dtype() == DType::Float32) {
                add_float32_products(&some, &band.bases, sum, comptime!(words_of(sum)))
            } else if comptime!(sum.degree() > 1 || !sum.has_floats()) {
                add_terms(&some, base_of(&*band, sum), sum)
            } else if in_float64 {
                add_in_float64(&some, band.bases[comptime!(sum.input(0))], sum)
            } else if comptime!(elements.dtype().part_words() == 1) {
                add_float32(&some, band.bases[comptime!(sum.input(0))], sum)
            } else {
                add_float64(&some, band.bases[comptime!(sum.input(0))], sum)
            };
            let next = wide::add(&total, &added);
            wide::assign(&mut total, &next);
        }
        let updated = wide::choose(fits, &total, &held);
        wide::assign_at(&mut band.words, start, &updated);
    }
    fits
}
