//! The state of a run of elements. It is either the key of one element, or totals from which elements can leave again:
//!
//! ```text
//! ┌───────┬─────────┐    ┌──────────┬───────────────────┬──────┬─────┬─────┬──────┐
//! │  key  │ present │    │    Σx    │        Σx²        │ used │ NaN │ inf │ -inf │
//! └───────┴─────────┘    └──────────┴───────────────────┴──────┴─────┴─────┴──────┘
//!                                     twice as long       a word each, unless every element is finite and takes part
//! ```
//!
//! The sums are in two's complement. The last bit of `Σx` is the lowest that any element has, and that of `Σx²` is its
//! square. Each field wraps by itself, so the state may also be the change from one window to another.

use super::long::{self, Field};
use crate::exact::End;
use crate::kernels::number::element;
use crate::kernels::number::real::{self, FINITE, INFINITE, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::{Elements, NanPolicy, ResultSpec, Totals, counts, extreme};
use crate::plan::tuning::UNROLLED_SUM_WORDS;
use cubecl::prelude::*;

const COUNTS: usize = 4;
/// The number of words that a power of ten has, when it is a divisor.
pub const DIVISOR_WORDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Extreme(End),
    /// The last element that takes part.
    Latest,
    Totals {
        sum_words: usize,
        has_squares: bool,
        has_counts: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunningLayout {
    pub elements: Elements,
    pub contents: Contents,
}

impl RunningLayout {
    /// Returns the end that the state's key is made for, or `None` if the state holds totals.
    fn end(self) -> Option<End> {
        match self.contents {
            Contents::Extreme(end) => Some(end),
            Contents::Latest => Some(End::Highest),
            Contents::Totals { .. } => None,
        }
    }

    fn sum(self) -> Field {
        let len = if let Contents::Totals { sum_words, .. } = self.contents { sum_words } else { 0 };
        Field { start: 0, len, is_unrolled: len <= UNROLLED_SUM_WORDS }
    }

    fn squares(self) -> Field {
        let (sum, has_squares) = (self.sum(), matches!(self.contents, Contents::Totals { has_squares: true, .. }));
        Field { start: sum.len, len: if has_squares { 2 * sum.len } else { 0 }, ..sum }
    }

    fn counts_at(self) -> usize {
        self.sum().len + self.squares().len
    }

    fn counts(self) -> usize {
        if matches!(self.contents, Contents::Totals { has_counts: true, .. }) { COUNTS } else { 0 }
    }

    pub fn words(self) -> usize {
        self.end().map_or(self.counts_at() + self.counts(), |_| extreme::words(self.elements) + 1)
    }

    pub(super) fn is_unrolled(self) -> bool {
        self.sum().is_unrolled
    }

    /// Returns whether the code for one element is short enough to be repeated for a vector of them.
    pub fn is_light(self) -> bool {
        self.is_unrolled() && self.squares().len == 0
    }

    /// Returns the number of loop turns for an element to enter, for the state to be read, and for another element to
    /// leave.
    pub fn turns(self) -> usize {
        let square = self.sum().len * self.squares().len / 2;
        if self.is_unrolled() { 0 } else { 6 * self.words() + square }
    }
}

#[cube]
fn all_words(state: &Array<u32>, #[comptime] layout: RunningLayout) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for index in 0..comptime!(layout.words()) {
        words.push(state[index]);
    }
    words
}

/// Stores the better of two states. The flag of being present is the top word, so any element beats the state of no
/// elements, whatever its key.
#[cube]
fn keep_better(state: &mut Array<u32>, earlier: &Wide, later: &Wide, #[comptime] layout: RunningLayout) {
    let best = if comptime!(layout.contents == Contents::Latest) {
        wide::choose(wide::top(later) != 0, later, earlier)
    } else {
        wide::larger(earlier, later)
    };
    #[unroll]
    for index in 0..comptime!(layout.words()) {
        state[index] = best[index];
    }
}

/// Lets an element enter, or one that has entered leave. `lowest_bit` is as in
/// [`UsedBits`](crate::kernels::bits::UsedBits).
#[cube]
pub fn push(
    state: &mut Array<u32>,
    value: &Wide,
    is_present: bool,
    lowest_bit: u32,
    #[comptime] leaves: bool,
    #[comptime] layout: RunningLayout,
) {
    let elements = comptime!(layout.elements);
    let x = element::unpack(value, comptime!(elements.dtype()));
    let is_used =
        select(is_present, select(comptime!(elements.nan == NanPolicy::Propagate), true, x.kind != NAN), false);
    if comptime!(layout.end().is_some()) {
        let key = extreme::key(value, comptime!(layout.end().expect("it is an extreme")), elements);
        let offered = wide::choose(is_used, &key, &wide::zero(comptime!(key.len())));
        let counts = if comptime!(layout.contents == Contents::Latest) { is_used } else { is_present };
        let so_far = all_words(&*state, layout);
        keep_better(state, &so_far, &wide::joined(&offered, &wide::filled(wide::bit(counts), 1usize)), layout);
    } else {
        let is_added = select(is_used, x.kind == FINITE, false);
        let magnitude = wide::choose(is_added, &x.magnitude, &wide::zero(comptime!(x.magnitude.len())));
        let shift = i32::reinterpret(x.exponent - 1 - lowest_bit);
        long::add_term(state, &magnitude, shift, x.negative != leaves, comptime!(layout.sum()));
        if comptime!(layout.squares().len > 0) {
            let square = wide::multiply(&magnitude, &magnitude);
            long::add_term(state, &square, 2 * shift, leaves, comptime!(layout.squares()));
        }
        if comptime!(layout.counts() > 0) {
            let at = comptime!(layout.counts_at());
            let one = comptime!(if leaves { u32::MAX } else { 1 });
            let step = select(is_used, one, 0u32);
            let of_infinity = select(x.kind == INFINITE, step, 0u32);
            state[at] += step;
            // A NaN is counted even if it is skipped.
            state[comptime!(at + 1)] += select(select(is_present, x.kind == NAN, false), one, 0u32);
            state[comptime!(at + 2)] += select(x.negative, 0u32, of_infinity);
            state[comptime!(at + 3)] += select(x.negative, of_infinity, 0u32);
        }
    }
}

#[cube]
fn add_totals(
    state: &mut Array<u32>,
    memory: &[u32],
    at: usize,
    #[comptime] subtracts: bool,
    #[comptime] layout: RunningLayout,
) {
    long::add_stored(state, memory, at, subtracts, comptime!(layout.sum()));
    long::add_stored(state, memory, at, subtracts, comptime!(layout.squares()));
    #[unroll]
    for index in comptime!(layout.counts_at())..comptime!(layout.words()) {
        state[index] += memory[at + index] * comptime!(if subtracts { u32::MAX } else { 1 });
    }
}

/// Adds the state of some earlier elements, which starts at `at` in memory.
#[cube]
pub fn merge(state: &mut Array<u32>, memory: &[u32], at: usize, #[comptime] layout: RunningLayout) {
    if comptime!(layout.end().is_some()) {
        let own = all_words(&*state, layout);
        keep_better(state, &wide::load(memory, at, comptime!(layout.words())), &own, layout);
    } else {
        add_totals(state, memory, at, false, layout);
    }
}

/// Subtracts the totals that start at `at` in memory.
#[cube]
pub fn subtract(state: &mut Array<u32>, memory: &[u32], at: usize, #[comptime] layout: RunningLayout) {
    add_totals(state, memory, at, true, layout);
}

/// What a kernel must know to read a state, besides the state's own words.
#[derive(CubeLaunch, CubeType)]
pub struct ReadParameters {
    pub lowest_bit: u32,
    /// The number of elements in a state that does not count them.
    pub count: u32,
    /// For decimals, the power of ten that the sum is to be divided by.
    pub divisor_low: u32,
    pub divisor_high: u32,
}

/// Divides a total of decimals' digits by their power of ten. The total has [`DIVISOR_WORDS`] more words than the
/// `digits` of the result.
#[cube]
fn unscaled(total: &Real, divisor: &Wide, #[comptime] digits: usize) -> Real {
    let divisor = real::from_count(divisor, comptime!(digits + DIVISOR_WORDS));
    real::resized(&real::divide(total, &divisor, comptime!(32 * digits as u32)), digits)
}

/// Returns a state as the totals that a formula takes.
#[cube]
pub fn read(
    state: &Array<u32>,
    parameters: &ReadParameters,
    #[comptime] is_decimal: bool,
    #[comptime] layout: RunningLayout,
    #[comptime] spec: ResultSpec,
) -> Totals {
    let mut sums = Sequence::<Real>::new();
    if comptime!(layout.end().is_some()) {
        let words = all_words(state, layout);
        let key = wide::slice(&words, 0usize, comptime!(words.len() - 1));
        Totals::new(wide::from_word(wide::top(&words), 2usize), Wide::new(), sums, real::zero(1usize), key, spec)
    } else {
        let at = comptime!(layout.counts_at());
        let mut counts = wide::from_word(parameters.count, COUNTS);
        #[unroll]
        for index in 0..comptime!(layout.counts()) {
            counts[index] = state[at + index];
        }
        let has_inf = counts[2] != 0;
        let has_minus_inf = counts[3] != 0;
        let has_nan = select(comptime!(layout.elements.nan == NanPolicy::Propagate), counts[1] != 0, false);
        let kind = real::kind_of_sum(has_nan, has_inf, has_minus_inf);
        let scale = i32::reinterpret(parameters.lowest_bit) + comptime!(layout.elements.dtype().least_exponent());
        let digits = comptime!(spec.digits + if is_decimal { DIVISOR_WORDS } else { 0 });
        let divisor = wide::pair(parameters.divisor_low, parameters.divisor_high);
        let sum = comptime!(layout.sum());
        let mut magnitude = Array::<u32>::new(comptime!(sum.len.max(1)));
        if comptime!(sum.len > 0) {
            long::magnitude(state, &mut magnitude, sum);
            let negative = select(kind == FINITE, long::is_negative(state, sum), has_minus_inf);
            let total = long::to_real(&magnitude, negative, scale, kind, digits, sum);
            sums.push(if comptime!(is_decimal) { unscaled(&total, &divisor, spec.digits) } else { total });
        }
        let spread = if comptime!(spec.spread) {
            let squares = comptime!(layout.squares());
            let mut words = Array::<u32>::new(squares.len);
            long::spread(state, &magnitude, counts[0], &mut words, squares);
            let total = long::to_real(&words, false, 2 * scale, select(kind == FINITE, FINITE, NAN), digits, squares);
            if comptime!(is_decimal) {
                unscaled(&total, &wide::multiply(&divisor, &divisor), spec.digits)
            } else {
                total
            }
        } else {
            real::zero(1usize)
        };
        // A state layout's counts begin as these do, with the elements that are used and then the NaN.
        let as_in_slot = counts::widened(&wide::slice(&counts, 0usize, 2usize));
        Totals::new(wide::from_word(counts[0], 2usize), as_in_slot, sums, spread, Wide::new(), spec)
    }
}
