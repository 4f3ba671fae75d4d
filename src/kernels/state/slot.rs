//! Reads a lane's whole slot on the device, and converts it to and from a state on the host.

use super::counts;
use super::layout::StateLayout;
use super::sums::spread;
use super::sums::tally::{self, NetSum};
use super::totals::{ResultSpec, Totals, count_used};
use crate::exact::LaneState;
use crate::kernels::number::real::{self, Real};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

/// Reads the slot `number`, whose lane has `length` elements. If the spec needs a spread, the sums are netted in place.
#[cube]
pub fn read(slots: &mut [u32], number: u32, length: &Wide, #[comptime] spec: ResultSpec) -> Totals {
    let layout = comptime!(spec.state_layout);
    let sums = comptime!(layout.sums());
    let slot = number as usize * comptime!(layout.slot_words());
    let counts = wide::load(&*slots, slot, comptime!(layout.sums_at()));
    let count = count_used(&counts, length, layout);
    let mut net_sums = Sequence::<NetSum>::new();
    let mut values = Sequence::<Real>::new();
    #[unroll]
    for index in 0..comptime!(spec.sum_count()) {
        let start = slot + comptime!(layout.sums_at() + tally::start_of(sums, index));
        let sum = tally::net_sum(slots, start, comptime!(sums.get(index)), spec.digits, spec.spread);
        values.push(real::copied(&sum.value));
        net_sums.push(sum);
    }
    let spread = if comptime!(spec.spread) {
        spread::of_tally(&*slots, &net_sums, &count, sums, spec.digits)
    } else {
        real::zero(1usize)
    };
    let digests = wide::load(&*slots, slot + comptime!(layout.tally_words()), comptime!(layout.digest_words()));
    Totals::new(count, counts, values, spread, digests, spec)
}

/// Returns the state that a slot holds. Unless the state layout counts the elements that take part, all `length` of
/// them do.
pub fn read_on_host(mut slot: &[u32], length: u64, layout: StateLayout) -> LaneState {
    let mut next = |words: usize| slot.split_off(..words).expect("the slot holds every component");
    let (mut lane, sums) = (LaneState { count: length, ..Default::default() }, layout.sums());
    for counter in layout.counters() {
        counter.read_on_host(next(counts::WORDS), &mut lane);
    }
    let totals = sums.iter().map(|sum| (sum.monomial, sum.part, tally::read_on_host(next(tally::words_of(sum)), sum)));
    lane.sums = totals.collect();
    for digest in layout.digests() {
        digest.read_on_host(next(digest.words(layout.elements)), &mut lane, layout.elements);
    }
    lane
}

/// Writes a state into a slot of zeros, as [`read_on_host`] reads it. A total that the state lacks is zero.
pub fn write_on_host(mut slot: &mut [u32], lane: &LaneState, layout: StateLayout) {
    let mut next = |words: usize| slot.split_off_mut(..words).expect("the slot holds every component");
    for counter in layout.counters() {
        counter.write_on_host(next(counts::WORDS), lane, layout.elements.nan);
    }
    for sum in layout.sums().iter() {
        tally::write_on_host(next(tally::words_of(sum)), lane.sums.part(sum.monomial, sum.part), sum);
    }
    for digest in layout.digests() {
        digest.write_on_host(next(digest.words(layout.elements)), lane, layout.elements);
    }
}
