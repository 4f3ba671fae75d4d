//! Loads the batches that missed their band once more, and adds them the slow way. This is done outside the hot loop,
//! so it costs that loop nothing, and threads that missed different batches run it together.

use super::walk::{self, Cursor, Lane, Walk};
use crate::kernels::memory::Input;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::{self, Batch};
use crate::kernels::state::sums::{ladder, tally};
use crate::kernels::state::{Elements, StateLayout};
use crate::plan::Pattern;
use cubecl::prelude::*;

/// The batches that missed their band. `bits` has a bit for each lane of each batch from `first_batch` on.
#[derive(CubeType)]
pub struct Misses {
    pub first_batch: u32,
    pub bits: u32,
}

#[cube]
fn addends(batch: &Batch, #[comptime] elements: Elements) -> Wide {
    batch::addends(batch, &batch::screen(batch, elements), elements)
}

/// Repeats one load of a batch, and returns what it adds to one of the thread's lanes.
#[cube]
fn reload(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    load: &Cursor,
    wanted_column: u32,
    #[comptime] pattern: Pattern,
    #[comptime] elements: Elements,
) -> Wide {
    let batches = walk::load(inputs, walk, lane, load, false, comptime!(Pattern { loads: 1, ..pattern }), elements);
    let mut words = addends(batches.index(0usize), elements);
    #[unroll]
    for column in 1..comptime!(pattern.width()) {
        let chosen = wanted_column == comptime!(column as u32);
        let next = wide::choose(chosen, &addends(batches.index(column), elements), &words);
        wide::assign(&mut words, &next);
    }
    words
}

/// Returns the word at which the sums of one of the thread's lanes start.
#[cube]
fn sums_at(places: &Sequence<u32>, wanted_column: u32, #[comptime] layout: StateLayout) -> u32 {
    let mut tally = places[0];
    #[unroll]
    for column in 1..comptime!(places.len()) {
        tally = select(wanted_column == comptime!(column as u32), places[column], tally);
    }
    tally + comptime!(layout.sums_at() as u32)
}

#[cube]
fn add_one_by_one(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    tallies: &[Atomic<u32>],
    places: &Sequence<u32>,
    misses: &Misses,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    let width = comptime!(pattern.width() as u32);
    let elements = comptime!(layout.elements);
    let mut left = misses.bits;
    while left != 0 {
        let index = u32::trailing_zeros(left);
        left &= left - 1;
        let cursor = walk::seek(walk, lane, misses.first_batch + index / width, pattern);
        for load in 0..comptime!(pattern.loads as u32).runtime() {
            let words =
                reload(inputs, walk, lane, &walk::at_load(&cursor, load, pattern), index % width, pattern, elements);
            let at = sums_at(places, index % width, layout);
            #[unroll]
            for element in 0..comptime!(words.len() / elements.words()) {
                tally::spill(tallies, at, &batch::element_at(&words, element, elements), comptime!(layout.sums()));
            }
        }
    }
}

/// Adds the batches that missed by way of ladders. Each ladder takes as many batches of one lane as it has room for.
#[cube]
fn add_by_ladders(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    tallies: &[Atomic<u32>],
    places: &Sequence<u32>,
    misses: &Misses,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    let width = comptime!(pattern.width() as u32);
    let sums = comptime!(layout.sums());
    let every_batch_of_a_lane = comptime!(u32::MAX / ((1u32 << width) - 1));
    let mut left = misses.bits;
    while left != 0 {
        let column = u32::trailing_zeros(left) % width;
        let mut of_this_lane = left & (every_batch_of_a_lane << column);
        let mut ladder = ladder::empty();
        let mut room = comptime!((ladder::MOST_ELEMENTS * pattern.width() / pattern.batch()) as u32).runtime();
        while min(of_this_lane, room) != 0 {
            let index = u32::trailing_zeros(of_this_lane);
            of_this_lane ^= 1u32 << index;
            left ^= 1u32 << index;
            room -= 1;
            let cursor = walk::seek(walk, lane, misses.first_batch + index / width, pattern);
            for load in 0..comptime!(pattern.loads as u32).runtime() {
                let words =
                    reload(inputs, walk, lane, &walk::at_load(&cursor, load, pattern), column, pattern, sums.elements);
                ladder::push(&mut ladder, &words, sums);
            }
        }
        ladder::deposit(tallies, sums_at(places, column, layout), &mut ladder, sums);
    }
}

/// Adds the batches that missed to their lanes' tallies. `places` has the start of each lane's tally.
#[cube]
pub fn add(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    tallies: &[Atomic<u32>],
    places: &Sequence<u32>,
    misses: &Misses,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    if comptime!(pattern.ladder && ladder::suits(layout.sums())) {
        add_by_ladders(inputs, walk, lane, tallies, places, misses, pattern, layout);
    } else {
        add_one_by_one(inputs, walk, lane, tallies, places, misses, pattern, layout);
    }
}
