//! Sums any monomial by groups, with 512 bits for each total. This is slower than the short sums of degrees 1 and 2.

use crate::exact::{MAX_DEGREE, Monomial};
use crate::fold::spill::{Spill, terms};
use crate::fold::term::{Number, Term};

const WORDS: usize = 2 * MAX_DEGREE;
/// A term is shifted by less than this, which leaves the total a word for its carries and its sign.
const SHIFTS: u32 = u64::BITS * (WORDS - MAX_DEGREE - 1) as u32;
/// The shift of a group's first term. Normal data strays further below its first value than above it.
const FIRST_SHIFT: i32 = 136;
/// The `step` of a group that has had nothing but zeros. Every term lies below it.
const NO_STEP: i32 = 1 << 20;

/// One group's total, as a number of steps of `2^step` in two's complement, with the lowest word first.
#[derive(Clone, Copy, Debug)]
struct Lane {
    words: [u64; WORDS],
    step: i32,
}

impl Lane {
    const EMPTY: Self = Self { words: [0; WORDS], step: NO_STEP };

    #[inline(always)]
    fn add_shifted(&mut self, term: &Term, shift: u32) {
        let (mut shifted, first) = ([0; WORDS], (shift / u64::BITS) as usize);
        for (index, &word) in term.words.iter().enumerate() {
            let wide = u128::from(word) << (shift % u64::BITS);
            shifted[first + index] |= wide as u64;
            shifted[first + index + 1] = (wide >> u64::BITS) as u64;
        }
        self.add_words(shifted, term.negative);
    }

    #[inline(always)]
    fn add_words(&mut self, words: [u64; WORDS], subtracts: bool) {
        // Subtracting is adding the complement, and one.
        let (flip, mut carry) = (u64::from(subtracts).wrapping_neg(), subtracts);
        for (word, addend) in self.words.iter_mut().zip(words) {
            (*word, carry) = word.carrying_add(addend ^ flip, carry);
        }
    }

    /// Returns the total as multiples, each with its exponent.
    fn pieces(mut self) -> impl Iterator<Item = (i64, i32)> {
        let negative = (self.words[WORDS - 1] as i64) < 0;
        if negative {
            let mut carry = true;
            self.words.iter_mut().for_each(|word| (*word, carry) = (!*word).carrying_add(0, carry));
        }
        let words = self.words.into_iter().zip((self.step..).step_by(u64::BITS as usize));
        words.flat_map(move |(word, exponent)| terms(negative, word.into(), exponent))
    }
}

#[cfg(feature = "files")]
impl Lane {
    /// Two totals are merged only if each then has this many leading bits to spare, which leaves room for all the
    /// terms that can follow.
    const SPARE_BITS: u32 = 8;

    /// Returns the same total in steps of `2^step`, which must be no larger than its own steps. Returns `None` if the
    /// total would then lack its [`Self::SPARE_BITS`].
    fn in_steps(&self, step: i32) -> Option<Self> {
        let (shift, sign) = ((self.step - step) as u32, (self.words[WORDS - 1].cast_signed() >> 63).cast_unsigned());
        let top = self.words.iter().rposition(|&word| word != sign).unwrap_or(0);
        let spare = (WORDS - 1 - top) as u32 * u64::BITS + (self.words[top] ^ sign).leading_zeros();
        let (whole_words, bits) = ((shift / u64::BITS) as usize, shift % u64::BITS);
        let word = |index: usize, below: usize| index.checked_sub(whole_words + below).map_or(0, |at| self.words[at]);
        let shifted = |index: usize| word(index, 0) << bits | word(index, 1).unbounded_shr(u64::BITS - bits);
        (spare >= shift + Self::SPARE_BITS).then(|| Self { words: std::array::from_fn(shifted), step })
    }

    /// Returns the sum of two totals, if both fit the finer of their steps.
    fn plus(&self, other: &Self) -> Option<Self> {
        let step = self.step.min(other.step);
        let mut total = self.in_steps(step)?;
        total.add_words(other.in_steps(step)?.words, false);
        Some(total)
    }
}

/// The sum of one monomial for each group. A term that does not fit its group's total goes to a [`Spill`].
pub struct LongSums {
    pub monomial: Monomial,
    lanes: Vec<Lane>,
}

impl LongSums {
    pub fn new(monomial: Monomial) -> Self {
        Self { monomial, lanes: Vec::new() }
    }

    pub fn grow(&mut self, groups: usize) {
        self.lanes.resize(groups, Lane::EMPTY);
    }

    /// Adds each row, which has a number of each input, to its group.
    pub fn add(&mut self, rows: &[[Number; 2]], groups: &[u32], spill: &mut Spill) {
        for (&row, &group) in rows.iter().zip(groups) {
            let (term, lane) = (Term::of(self.monomial, row), &mut self.lanes[group as usize]);
            match (term.exponent - lane.step) as u32 {
                _ if term.words == [0; MAX_DEGREE] => {}
                shift @ ..SHIFTS => lane.add_shifted(&term, shift),
                _ => self.add_outlier(&term, group as usize, spill),
            }
        }
    }

    /// Adds a term that lies outside the shifts of its group's total. A term below the group's step is spilled. Any
    /// other starts a new total, and the old total is spilled.
    #[cold]
    fn add_outlier(&mut self, term: &Term, group: usize, spill: &mut Spill) {
        let lane = &mut self.lanes[group];
        if lane.step != NO_STEP && term.exponent < lane.step {
            return spill.add(group, self.monomial, term.pieces());
        }
        spill.add(group, self.monomial, lane.pieces());
        *lane = Lane { step: term.exponent - FIRST_SHIFT, ..Lane::EMPTY };
        lane.add_shifted(term, FIRST_SHIFT as u32);
    }

    /// Returns a group's total as multiples, each with its exponent.
    pub fn pieces(&self, group: usize) -> impl Iterator<Item = (i64, i32)> {
        self.lanes[group].pieces()
    }
}

#[cfg(feature = "files")]
impl LongSums {
    pub const GROUP_BYTES: usize = size_of::<Lane>();

    /// Adds the totals of `other`. `group_of` maps each group of `other` to a group of `self`.
    pub fn merge(&mut self, other: Self, group_of: &[u32], spill: &mut Spill) {
        for (theirs, &group) in other.lanes.into_iter().zip(group_of) {
            match &mut self.lanes[group as usize] {
                _ if theirs.step == NO_STEP => {}
                lane if lane.step == NO_STEP => *lane = theirs,
                lane if let Some(total) = lane.plus(&theirs) => *lane = total,
                _ => spill.add(group as usize, self.monomial, theirs.pieces()),
            }
        }
    }
}

#[cfg(all(test, feature = "files"))]
mod tests {
    use super::*;
    use crate::exact::Dyadic;
    use proptest::prelude::*;

    fn value(lane: Lane) -> Dyadic {
        Dyadic::of_terms(&Vec::from_iter(lane.pieces()))
    }

    /// Generates totals of any sign and length.
    fn lanes() -> impl Strategy<Value = Lane> {
        (any::<[u64; WORDS]>(), 0..WORDS, 0..u64::BITS, -150..150).prop_map(|(mut words, top, spare, step)| {
            words[top] = (words[top].cast_signed() >> spare).cast_unsigned();
            let sign = (words[top].cast_signed() >> 63).cast_unsigned();
            words[top + 1..].fill(sign);
            Lane { words, step }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn totals_merge_exactly_or_not_at_all(a in lanes(), b in lanes()) {
            let mut right = value(a);
            right.add(&value(b));
            let is_short = |lane: Lane| lane.words[2..].iter().all(|&word| word == lane.words[WORDS - 1]);
            match a.plus(&b) {
                Some(total) => prop_assert_eq!(value(total), right),
                None => prop_assert!(!is_short(a) || !is_short(b)),
            }
        }
    }
}
