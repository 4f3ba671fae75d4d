//! A lane's exact state as a formula on the device sees it.

use super::counts::{self, Counter};
use super::digest::Digest;
use super::layout::{Component, StateLayout};
use super::sums::band::{self, Band};
use super::sums::spread;
use super::{extreme, position, product};
use crate::exact::{End, LaneState, Monomial};
use crate::kernels::number::complex::Number;
use crate::kernels::number::real::{self, FINITE, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::DType;
use cubecl::prelude::*;

/// What a formula needs of a lane's state, and the result that it is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResultSpec {
    pub state_layout: StateLayout,
    pub out: DType,
    /// The number of words of digits that the sums need, or 0 if the formula reads no sum.
    pub digits: usize,
    /// Whether the formula reads [`Totals::spread`].
    pub spread: bool,
    /// The fewest elements that give a result. With fewer, the result is missing.
    pub fewest: u32,
    /// Whether NaN and infinities that were skipped count toward `fewest`. A lane of nothing else then gives NaN.
    pub counts_skipped: bool,
}

impl ResultSpec {
    /// Returns the number of sums that the formula reads.
    pub fn sum_count(self) -> usize {
        if self.digits > 0 { self.state_layout.sums().count() } else { 0 }
    }

    /// Returns the counters of skipped elements that [`Totals::present`] includes.
    fn skipped(self) -> Vec<Counter> {
        let is_included = |counter: &Counter| self.counts_skipped && self.state_layout.has(Component::Count(*counter));
        [Counter::Nan, Counter::Infinite].into_iter().filter(is_included).collect()
    }

    /// Returns whether a lane on the host has too few elements for a result.
    pub fn is_missing(self, lane: &LaneState) -> bool {
        let skipped = if self.counts_skipped { lane.nan + lane.infinite } else { 0 };
        lane.count + skipped < self.fewest.into()
    }
}

#[derive(CubeType)]
pub struct Totals {
    /// The number of elements that take part, in two words.
    pub count: Wide,
    /// The number of elements that count toward [`ResultSpec::fewest`].
    pub present: Wide,
    /// The value of `count × Σ|a|² - |Σa|²`, or NaN if an element is not finite.
    pub spread: Real,
    counts: Wide,
    /// The leading digits of each sum.
    sums: Sequence<Real>,
    digests: Wide,
}

#[cube]
fn counted(counts: &Wide, #[comptime] counter: Counter, #[comptime] layout: StateLayout) -> Wide {
    let index = comptime!(layout.counters().binary_search(&counter).expect("the count is among the components"));
    counts::read(counts, index)
}

/// Returns the number of elements that take part. If the state layout does not count them, all `length` of them do.
#[cube]
pub fn count_used(counts: &Wide, length: &Wide, #[comptime] layout: StateLayout) -> Wide {
    if comptime!(layout.has(Component::Count(Counter::Used))) {
        counted(counts, Counter::Used, layout)
    } else {
        length.clone()
    }
}

#[cube]
fn digest_of(totals: &Totals, #[comptime] digest: Digest, #[comptime] layout: StateLayout) -> Wide {
    wide::slice(&totals.digests, comptime!(layout.digest_at(digest)), comptime!(digest.words(layout.elements)))
}

#[cube]
impl Totals {
    pub fn counter(&self, #[comptime] counter: Counter, #[comptime] spec: ResultSpec) -> Wide {
        if comptime!(counter == Counter::Used) {
            self.count.clone()
        } else {
            counted(&self.counts, counter, spec.state_layout)
        }
    }

    /// Returns the sum of a monomial, with its imaginary part if it has one.
    pub fn sum(&self, #[comptime] monomial: Monomial, #[comptime] spec: ResultSpec) -> Number {
        let first = comptime!(spec.state_layout.sums().index_of(monomial));
        let mut sum = Number::new();
        #[unroll]
        for index in first..comptime!(first + spec.state_layout.sums().parts(monomial)) {
            sum.push(real::copied(self.sums.index(index)));
        }
        sum
    }

    pub fn extreme(&self, #[comptime] end: End, #[comptime] spec: ResultSpec) -> Number {
        extreme::read(
            &digest_of(self, comptime!(Digest::Extreme(end)), spec.state_layout),
            end,
            comptime!(spec.state_layout.elements),
        )
    }

    pub fn position(&self, #[comptime] end: End, #[comptime] spec: ResultSpec) -> Wide {
        position::read(&digest_of(self, comptime!(Digest::Position(end)), spec.state_layout))
    }

    pub fn product(&self, #[comptime] spec: ResultSpec) -> Number {
        product::read(
            &digest_of(self, comptime!(Digest::Product), spec.state_layout),
            comptime!(spec.state_layout.elements),
        )
    }

    /// Puts the totals together. `sums` has the first sums of the state layout, up to the last that the formula reads.
    pub fn new(
        count: Wide,
        counts: Wide,
        sums: Sequence<Real>,
        spread: Real,
        digests: Wide,
        #[comptime] spec: ResultSpec,
    ) -> Totals {
        let mut present = wide::zero(2usize);
        wide::assign(&mut present, &count);
        #[unroll]
        for index in 0..comptime!(spec.skipped().len()) {
            let more = wide::add(&present, &counted(&counts, comptime!(spec.skipped()[index]), spec.state_layout));
            wide::assign(&mut present, &more);
        }
        Totals { count, present, spread, counts, sums, digests }
    }

    /// Returns the totals of a lane that one thread has added, and whose elements all fitted its band.
    pub fn of_registers(
        counts: &Wide,
        band: &Band,
        digests: &Wide,
        length: &Wide,
        #[comptime] spec: ResultSpec,
    ) -> Totals {
        let sums = comptime!(spec.state_layout.sums());
        let counts = counts::widened(counts);
        let count = count_used(&counts, length, spec.state_layout);
        let mut values = Sequence::<Real>::new();
        #[unroll]
        for index in 0..comptime!(spec.sum_count()) {
            let total = band::total(band, sums, index);
            let scale = i32::reinterpret(total.exponent) + comptime!(sums.get(index).least_exponent());
            values.push(real::new(total.negative, &total.magnitude, scale, FINITE, spec.digits));
        }
        let spread =
            if comptime!(spec.spread) { spread::of_band(band, &count, sums, spec.digits) } else { real::zero(1usize) };
        Totals::new(count, counts, values, spread, digests.clone(), spec)
    }
}
