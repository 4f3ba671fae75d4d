//! Sums of any monomial by groups, with 512 bits for each total. It is slower than the forms that degrees 1 and 2 have.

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

/// A number of steps of `2^step`, in two's complement, with the lowest word first.
#[derive(Clone, Copy)]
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
        // Subtracting is adding the complement, and one.
        let (flip, mut carry) = (u64::from(term.negative).wrapping_neg(), term.negative);
        for (word, addend) in self.words.iter_mut().zip(shifted) {
            (*word, carry) = word.carrying_add(addend ^ flip, carry);
        }
    }

    /// Its total as multiples, each with its exponent.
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

/// What does not fit a group's total goes to a [`Spill`].
pub struct LongSums {
    pub monomial: Monomial,
    lanes: Vec<Lane>,
}

impl LongSums {
    pub const GROUP_BYTES: usize = size_of::<Lane>();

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
                _ => self.add_odd(&term, group as usize, spill),
            }
        }
    }

    /// A term below the group's step is spilled. Any other takes the place of the group's total, which is spilled.
    #[cold]
    fn add_odd(&mut self, term: &Term, group: usize, spill: &mut Spill) {
        let lane = &mut self.lanes[group];
        if lane.step != NO_STEP && term.exponent < lane.step {
            return spill.add(group, self.monomial, term.pieces());
        }
        spill.add(group, self.monomial, lane.pieces());
        *lane = Lane { step: term.exponent - FIRST_SHIFT, ..Lane::EMPTY };
        lane.add_shifted(term, FIRST_SHIFT as u32);
    }

    /// Adds all of another. `group_of` says which of its own groups each of that one's is.
    pub fn merge(&mut self, other: Self, group_of: &[u32], spill: &mut Spill) {
        for (theirs, &group) in other.lanes.into_iter().zip(group_of) {
            match &mut self.lanes[group as usize] {
                lane if lane.step == NO_STEP => *lane = theirs,
                _ => spill.add(group as usize, self.monomial, theirs.pieces()),
            }
        }
    }

    /// A group's total as multiples, each with its exponent.
    pub fn pieces(&self, group: usize) -> impl Iterator<Item = (i64, i32)> {
        self.lanes[group].pieces()
    }
}
