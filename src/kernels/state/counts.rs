//! The counts of a state. Each is one word in a thread's registers, and two in a tally.

use super::batch::{Batch, Screened, element_at};
use super::carry;
use super::elements::{Elements, NanPolicy};
use crate::exact::LaneState;
use crate::fold::Census;
use crate::kernels::number::element;
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

pub const WORDS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// The elements that take part.
    Used,
    /// The elements that take part and are not zero.
    Nonzero,
    Missing,
    /// The NaN that were skipped.
    Nan,
    /// The infinities that were skipped.
    Infinite,
}

#[cube]
fn nonzero(batch: &Batch, #[comptime] elements: Elements) -> u32 {
    let mut bits = 0u32;
    #[unroll]
    for i in 0..comptime!(batch.words.len() / elements.words()) {
        let is_zero = element::is_zero(&element_at(&batch.words, i, elements), comptime!(elements.dtype()));
        bits |= select(is_zero, 0u32, comptime!(1u32 << i));
    }
    bits
}

/// Returns what a count gains from a batch.
#[cube]
pub fn of_batch(
    batch: &Batch,
    screened: &Screened,
    #[comptime] counter: Counter,
    #[comptime] elements: Elements,
) -> u32 {
    let bits = match counter {
        Counter::Used => {
            if comptime!(elements.nan == NanPolicy::Lose) {
                batch.present
            } else {
                screened.used
            }
        }
        Counter::Nonzero => screened.used & nonzero(batch, elements),
        Counter::Missing => batch.missing,
        Counter::Nan => screened.nan,
        Counter::Infinite => screened.infinite,
    };
    u32::count_ones(bits)
}

/// Adds a thread's counts to those that start at `at`, and empties them.
#[cube]
pub fn deposit(tallies: &[Atomic<u32>], at: u32, counts: &mut Wide) {
    #[unroll]
    for index in 0..comptime!(counts.len()) {
        carry::add_word(tallies, at + comptime!((WORDS * index) as u32), counts[index]);
        counts[index] = 0u32;
    }
}

/// Returns a thread's counts, laid out as in a tally.
#[cube]
pub fn widened(counts: &Wide) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for index in 0..comptime!(counts.len()) {
        wide::append(&mut words, &wide::from_word(counts[index], WORDS));
    }
    words
}

/// Returns one of the counts of a tally.
#[cube]
pub fn read(counts: &Wide, #[comptime] index: usize) -> Wide {
    wide::slice(counts, comptime!(WORDS * index), WORDS)
}

impl Counter {
    pub fn of(self, lane: &LaneState) -> u64 {
        match self {
            Self::Used => lane.count,
            Self::Nonzero => lane.nonzero,
            Self::Missing => lane.missing,
            Self::Nan => lane.nan,
            Self::Infinite => lane.infinite,
        }
    }

    pub fn read_on_host(self, words: &[u32], lane: &mut LaneState) {
        let field = match self {
            Self::Used => &mut lane.count,
            Self::Nonzero => &mut lane.nonzero,
            Self::Missing => &mut lane.missing,
            Self::Nan => &mut lane.nan,
            Self::Infinite => &mut lane.infinite,
        };
        *field = wide::to_u64(words);
    }

    /// Corrects a count for the cells that the fold has found to be missing or not finite. Until then, every cell is
    /// counted as taking part.
    pub fn correct_on_host(self, words: &mut [u32], census: Census, policy: NanPolicy) {
        let skipped_nan = if policy == NanPolicy::Propagate { 0 } else { census.nan };
        let skipped_infinite = if policy == NanPolicy::FiniteOnly { census.inf + census.minus_inf } else { 0 };
        let count = wide::to_u64(words);
        let corrected = match self {
            Self::Used if policy == NanPolicy::Lose => count - census.missing,
            Self::Used => count - (census.missing + skipped_nan + skipped_infinite),
            Self::Missing => count + census.missing,
            Self::Nan => count + skipped_nan,
            Self::Infinite => count + skipped_infinite,
            Self::Nonzero => unreachable!("the fold does not look for zeros"),
        };
        wide::set_u64(words, corrected);
    }

    pub fn write_on_host(self, words: &mut [u32], lane: &LaneState, policy: NanPolicy) {
        let losers = if self == Self::Used && policy == NanPolicy::Lose { lane.nan } else { 0 };
        wide::set_u64(words, self.of(lane) + losers);
    }
}
