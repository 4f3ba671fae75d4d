//! Sums over a type's whole range, in a lane's tally. Each is laid out as:
//!
//! ```text
//! ┌─────┬─────┬──────┬────────────────────────┬────────────────────────┐
//! │ NaN │ inf │ -inf │ the positive terms     │ the negative terms     │
//! └─────┴─────┴──────┴────────────────────────┴────────────────────────┘
//!   two words each     a side                   a side, if it is signed
//! ```
//!
//! The first three fields count terms. Each side adds the magnitudes of its terms, because in a single signed total a
//! borrow could run the whole length. Such a fixed-point sum is known as a Kulisch accumulator, or superaccumulator.

use super::band::{self, Band};
use super::leading;
use super::terms::{Sum, Sums, term};
use crate::exact::{Dyadic, Total};
use crate::fold::Special;
use crate::kernels::number::element::Unpacked;
use crate::kernels::number::real::{self, FINITE, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::carry::{add_and_carry, add_word};
use crate::shape::{DType, MAX_ELEMENTS};
use cubecl::prelude::*;
use num_bigint::{BigInt, Sign};
use std::ops::Range;

const NAN_AT: usize = 0;
const INF_AT: usize = 2;
const MINUS_INF_AT: usize = 4;
const POSITIVE_AT: usize = 6;

fn side_words(sum: Sum) -> usize {
    sum.total_bits(DType::range_bits, MAX_ELEMENTS).div_ceil(32)
}

fn negative_at(sum: Sum) -> usize {
    POSITIVE_AT + if sum.is_signed() { side_words(sum) } else { 0 }
}

pub fn words_of(sum: Sum) -> usize {
    negative_at(sum) + side_words(sum)
}

/// Returns the number of words before the sum at `index`.
pub fn start_of(sums: Sums, index: usize) -> usize {
    sums.iter().take(index).map(words_of).sum()
}

/// Adds a term to the sum that starts at `start`. `spills` says that the term is a single element's, and so seldom has
/// a word of zeros.
#[cube]
pub fn add_term(tallies: &[Atomic<u32>], start: u32, term: &Unpacked, #[comptime] spills: bool, #[comptime] sum: Sum) {
    let len = comptime!(term.magnitude.len() + 1);
    let finite = term.kind == FINITE;
    let side = select(term.negative, comptime!(negative_at(sum) as u32), comptime!(POSITIVE_AT as u32));
    let infinity = select(term.negative, comptime!(MINUS_INF_AT as u32), comptime!(INF_AT as u32));
    let special = select(term.kind == NAN, comptime!(NAN_AT as u32), infinity);
    let at = start + select(finite, side + term.exponent / 32, special);
    let aligned = wide::shift_in(&wide::slice(&term.magnitude, 0usize, len), term.exponent % 32, 0u32);
    let words = wide::choose(finite, &aligned, &wide::from_word(1u32, len));
    let mut carry = 0u32;
    #[unroll]
    for i in 0..len {
        let addend = words[i] + carry;
        carry = wide::bit(addend < carry);
        // Testing each word of a spill costs more in divergence than its atomic does. A tally has room for them all.
        if select(spills, true, addend != 0) {
            carry |= add_and_carry(tallies, at as usize + i, addend);
        }
    }
    add_word(tallies, at + comptime!(len as u32), carry);
}

/// Adds one element, whatever its value, to the sums that start at `at`.
#[cube]
pub fn spill(tallies: &[Atomic<u32>], at: u32, words: &Wide, #[comptime] sums: Sums) {
    #[unroll]
    for index in 0..comptime!(sums.count()) {
        let sum = comptime!(sums.get(index));
        #[unroll]
        for which in 0..comptime!(sum.term_count()) {
            add_term(
                tallies,
                at + comptime!(start_of(sums, index) as u32),
                &term(words, 0usize, sum, which),
                true,
                sum,
            );
        }
    }
}

/// Adds a band to the sums that start at `at`, and empties the band.
#[cube]
pub fn deposit(tallies: &[Atomic<u32>], at: u32, band: &mut Band, #[comptime] sums: Sums) {
    #[unroll]
    for index in 0..comptime!(sums.count()) {
        let start = at + comptime!(start_of(sums, index) as u32);
        add_term(tallies, start, &band::total(&*band, sums, index), false, comptime!(sums.get(index)));
    }
    band::clear(band);
}

/// A sum whose sides have been netted, and the index `at` of its larger side. Every word of its magnitude that is not
/// zero lies in `low..high`.
#[derive(CubeType)]
pub struct NetSum {
    pub value: Real,
    pub at: usize,
    pub low: u32,
    pub high: u32,
}

#[cube]
fn has_nonzero_count(slots: &[u32], at: usize) -> bool {
    (slots[at] | slots[at + 1]) != 0
}

/// Subtracts a sum's smaller side from its larger, and returns the leading `digits` words. If `in_place` is set, the
/// difference replaces the larger side, and zeros replace the smaller.
#[cube]
pub fn net_sum(
    slots: &mut [u32],
    start: usize,
    #[comptime] sum: Sum,
    #[comptime] digits: usize,
    #[comptime] in_place: bool,
) -> NetSum {
    let positive = start + POSITIVE_AT;
    let negative = start + comptime!(negative_at(sum));
    let mut end = comptime!(side_words(sum)).runtime();
    let mut below_zero = false;
    if comptime!(sum.is_signed()) {
        let mut found = 0usize;
        for i in 0..end {
            let plus = slots[positive + i];
            let minus = slots[negative + i];
            below_zero = select(plus == minus, below_zero, plus < minus);
            found = select((plus | minus) == 0, found, i + 1);
        }
        end = found;
    }
    let larger = select(below_zero, negative, positive);
    let smaller = select(below_zero, positive, negative);
    let mut net = leading::new(digits);
    let mut borrow = 0u32;
    for i in 0..end {
        let from = slots[larger + i];
        let taken = if comptime!(sum.is_signed()) { slots[smaller + i] } else { 0u32.runtime() };
        let word = from - taken - borrow;
        borrow = select(from == taken, borrow, wide::bit(from < taken));
        if comptime!(sum.is_signed() && in_place) {
            slots[larger + i] = word;
            slots[smaller + i] = 0u32;
        }
        leading::feed(&mut net, i as u32, word);
    }
    let has_inf = has_nonzero_count(&*slots, start + INF_AT);
    let has_minus_inf = has_nonzero_count(&*slots, start + MINUS_INF_AT);
    let kind = real::kind_of_sum(has_nonzero_count(&*slots, start + NAN_AT), has_inf, has_minus_inf);
    let value = leading::to_real(
        &net,
        select(kind == FINITE, below_zero, has_minus_inf),
        kind,
        comptime!(sum.least_exponent()),
    );
    NetSum { value, at: larger, low: net.low, high: net.high }
}

pub fn read_on_host(words: &[u32], sum: Sum) -> Total {
    let side = |at: usize| BigInt::from_slice(Sign::Plus, &words[at..][..side_words(sum)]);
    let net = side(POSITIVE_AT) - if sum.is_signed() { side(negative_at(sum)) } else { BigInt::ZERO };
    let [nan, inf, minus_inf] = [NAN_AT, INF_AT, MINUS_INF_AT].map(|at| wide::to_u64(&words[at..at + 2]) > 0);
    Total { finite: Dyadic::new(net, sum.least_exponent()), nan, inf, minus_inf }
}

/// Returns the reason why `count` elements cannot have this total, or `None` if they can. Totals that pass still fit a
/// tally when they are merged.
pub fn objection(total: &Total, count: u64, sum: Sum) -> Option<&'static str> {
    let Some(units) = total.finite.in_units(sum.least_exponent()) else {
        return Some("a total is too fine for its type");
    };
    let bound = BigInt::from(count) << sum.total_bits(DType::range_bits, 1);
    let wrong_sign = !sum.is_signed() && (units.sign() == Sign::Minus || total.minus_inf);
    (wrong_sign || units.magnitude() >= bound.magnitude()).then_some("a total is out of range")
}

/// Writes a total into words of zeros. There must be no [`objection`] to the total.
pub fn write_on_host(words: &mut [u32], total: &Total, sum: Sum) {
    let units = total.finite.in_units(sum.least_exponent()).expect("the total has been checked");
    let (sign, digits) = units.to_u32_digits();
    let side = if sign == Sign::Minus { negative_at(sum) } else { POSITIVE_AT };
    words[side..][..digits.len()].copy_from_slice(&digits);
    for (at, seen) in [(NAN_AT, total.nan), (INF_AT, total.inf), (MINUS_INF_AT, total.minus_inf)] {
        words[at] = seen.into();
    }
}

/// The place of a sum in a slot. The host adds to a sum too often to work its layout out each time.
pub struct Place {
    positive: Range<usize>,
    negative: Option<Range<usize>>,
    start: usize,
    least_exponent: i32,
}

impl Place {
    pub fn new(start: usize, sum: Sum) -> Self {
        let side = |at: usize| start + at..start + at + side_words(sum);
        let negative = sum.is_signed().then(|| side(negative_at(sum)));
        Self { positive: side(POSITIVE_AT), negative, start, least_exponent: sum.least_exponent() }
    }

    /// Adds `multiple × 2^exponent`. A sum without a negative side may be given a term that corrects an earlier one.
    pub fn add_term(&self, slot: &mut [u32], multiple: i64, exponent: i32) {
        let (side, multiple) = match &self.negative {
            Some(negative) => ([&self.positive, negative][usize::from(multiple < 0)], multiple.abs()),
            None => (&self.positive, multiple),
        };
        let shift = (exponent - self.least_exponent) as usize;
        let mut carry = i128::from(multiple) << (shift % 32);
        for (index, word) in slot[side.start + shift / 32..side.end].iter_mut().enumerate() {
            carry += i128::from(*word);
            (*word, carry) = (carry as u32, carry >> 32);
            // A term may reach three words. Always taking those is quicker than a branch that cannot be foreseen.
            if index >= 2 && carry == 0 {
                break;
            }
        }
    }

    /// Notes a term that is not finite.
    pub fn add_special(&self, slot: &mut [u32], special: Special) {
        let at = match special {
            Special::MinusInf if self.negative.is_some() => MINUS_INF_AT,
            Special::MinusInf | Special::Inf => INF_AT,
            Special::Nan => NAN_AT,
        };
        slot[self.start + at] = 1;
    }
}
