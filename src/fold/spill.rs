//! Holds the terms that do not fit a group's own sums.

use crate::exact::Monomial;
use std::collections::BTreeMap;
use std::ops::Range;

/// Terms whose exponents differ only in this many low bits share a total, which then has room for 2^49 terms.
const SHARED_BITS: u32 = 4;
/// The number of bits of a long total that one term takes.
const TERM_BITS: u32 = 62;

/// A total for each group, sum and exponent that has had a term. The totals take no more memory than the terms would.
#[derive(Default)]
pub struct Spill(BTreeMap<(usize, Monomial, i32), i128>);

/// Splits `±magnitude × 2^exponent` into terms, each a multiple and its exponent. No term starts below the number's
/// lowest set bit, where a slot may have no place for it.
pub fn terms(negative: bool, magnitude: u128, exponent: i32) -> impl Iterator<Item = (i64, i32)> {
    let zeros = magnitude.trailing_zeros() % u128::BITS;
    let (magnitude, exponent) = (magnitude >> zeros, exponent + zeros as i32);
    (0..u128::BITS - magnitude.leading_zeros()).step_by(TERM_BITS as usize).map(move |shift| {
        let multiple = (magnitude >> shift) as i64 & ((1 << TERM_BITS) - 1);
        (if negative { -multiple } else { multiple }, exponent + shift as i32)
    })
}

impl Spill {
    pub fn add(&mut self, group: usize, sum: Monomial, terms: impl IntoIterator<Item = (i64, i32)>) {
        for (multiple, exponent) in terms {
            let shared = exponent >> SHARED_BITS << SHARED_BITS;
            *self.0.entry((group, sum, shared)).or_default() += i128::from(multiple) << (exponent - shared);
        }
    }

    /// Adds the terms of `other`. `group_of` maps each group of `other` to a group of `self`.
    #[cfg(feature = "files")]
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        for ((group, sum, exponent), total) in other.0 {
            *self.0.entry((group_of[group] as usize, sum, exponent)).or_default() += total;
        }
    }

    /// Returns the terms of some groups, each with its group and its sum.
    pub fn of(&self, groups: Range<usize>) -> impl Iterator<Item = (usize, Monomial, (i64, i32))> {
        // `Monomial::A` sorts before every other monomial.
        let first_key = |group: usize| (group, Monomial::A, i32::MIN);
        self.0.range(first_key(groups.start)..first_key(groups.end)).flat_map(|(&(group, sum, exponent), &total)| {
            terms(total < 0, total.unsigned_abs(), exponent).map(move |term| (group, sum, term))
        })
    }
}
