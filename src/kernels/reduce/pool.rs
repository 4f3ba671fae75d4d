//! Adds up the registers of a subgroup's threads that share a lane. Their atomic additions would all go to the same few
//! words of the stage, and so take turns.
//!
//! Nothing says which threads make a subgroup. So a thread hands its total only to a thread that is seen to have the
//! same lane, and in the end each thread adds whatever it still holds to the stage.

use super::registers::Registers;
use crate::kernels::number::element::Unpacked;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::sums::{Sums, band, tally};
use crate::kernels::state::{StateLayout, counts};
use cubecl::prelude::*;

/// The most bits by which a total is shifted, to move the totals to one exponent. A total gets one more word, and the
/// sum over the largest subgroup, of 128 threads, takes the other 7 bits of that word.
const MOST_SHIFT: u32 = 25;
/// The number of low bits in a key that say where in the stage a tally lies. An exponent lies above them.
const PLACE_BITS: u32 = 12;

/// Adds up the numbers of threads whose keys agree, as a tree of shuffles. In each such pair of threads, one takes the
/// sum and the other is left with zero. The distance within a pair doubles for as long as it is below `reach`.
#[cube]
fn shuffle_reduce(number: &mut Wide, key: u32, reach: u32) {
    let len = comptime!(number.len());
    let mut distance = 1u32;
    while distance < reach {
        let agrees = plane_shuffle_xor(key, distance) == key;
        let mut theirs = Wide::new();
        #[unroll]
        for word in 0..len {
            theirs.push(plane_shuffle_xor(number[word], distance));
        }
        let handed = wide::choose(UNIT_POS_PLANE & distance == 0, &wide::add(&*number, &theirs), &wide::zero(len));
        let next = wide::choose(agrees, &handed, &*number);
        wide::assign(number, &next);
        distance *= 2;
    }
}

/// Pools one sum across the subgroup, and returns what this thread is left with.
#[cube]
fn pooled(state: &Registers, at: u32, reach: u32, #[comptime] sums: Sums, #[comptime] index: usize) -> Unpacked {
    let own = band::total(&state.band, sums, index);
    let is_zero = wide::is_zero(&own.magnitude);
    let lowest = plane_min(select(is_zero, 0xffff_ffffu32, own.exponent));
    let exponent = select(select(is_zero, true, own.exponent - lowest <= MOST_SHIFT), lowest, own.exponent);
    let widened = wide::slice(&own.magnitude, 0usize, comptime!(own.magnitude.len() + 1));
    let shifted = wide::shift_in(&widened, (own.exponent - exponent) % 32, 0u32);

    let mut total = wide::negated_if(own.negative, &shifted);
    shuffle_reduce(&mut total, (exponent << PLACE_BITS) | at, reach);
    let negative = wide::top(&total) >> 31 != 0;
    Unpacked { negative, magnitude: wide::negated_if(negative, &total), exponent, kind: own.kind }
}

/// Adds the counts and the band to the tally that starts at `at`. Every thread of the workgroup must call this
/// together. `members` is the number of threads that share each lane.
#[cube]
pub fn deposit(state: &Registers, stage: &[Atomic<u32>], at: u32, members: u32, #[comptime] layout: StateLayout) {
    // A shuffle from a thread that is absent could give anything, so only a full subgroup pools.
    let reach = select(plane_sum(1u32) == PLANE_DIM, min(members, PLANE_DIM), 1u32);
    let sums = comptime!(layout.sums());
    #[unroll]
    for index in 0..comptime!(sums.count()) {
        let start = at + comptime!((layout.sums_at() + tally::start_of(sums, index)) as u32);
        tally::add_term(stage, start, &pooled(state, at, reach, sums, index), false, comptime!(sums.get(index)));
    }
    if comptime!(!layout.counters().is_empty()) {
        // The counts are far too small to carry into each other, so they are added as one long number.
        let mut all_counts = wide::slice(&state.counts, 0usize, comptime!(state.counts.len()));
        shuffle_reduce(&mut all_counts, at, reach);
        counts::deposit(stage, at, &mut all_counts);
    }
}
