//! The terms that do not fit a group's own sums.

use crate::exact::Monomial;
use std::collections::BTreeMap;
use std::ops::Range;

/// Terms whose exponents agree but for this many last bits share a total. It then has room for 2^49 of them.
const SHARED_BITS: u32 = 4;
/// The bits of a long total that one term takes.
const TERM_BITS: u32 = 62;

/// A total for each group, sum and exponent that has had a term. So it takes no more memory than those terms would.
#[derive(Default)]
pub struct Spill(BTreeMap<(usize, Monomial, i32), i128>);

/// `±magnitude × 2^exponent` as terms, each a multiple and its exponent. None lies below the number's last bit, where a
/// slot may have no place for it.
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

    /// Adds all of another. `group_of` says which of its own groups each of that one's is.
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        for ((group, sum, exponent), total) in other.0 {
            *self.0.entry((group_of[group] as usize, sum, exponent)).or_default() += total;
        }
    }

    /// The terms of some groups, each with its group and its sum.
    pub fn of(&self, groups: Range<usize>) -> impl Iterator<Item = (usize, Monomial, (i64, i32))> {
        // No monomial comes before this one.
        let first_key = |group: usize| (group, Monomial::A, i32::MIN);
        self.0.range(first_key(groups.start)..first_key(groups.end)).flat_map(|(&(group, sum, exponent), &total)| {
            terms(total < 0, total.unsigned_abs(), exponent).map(move |term| (group, sum, term))
        })
    }
}
