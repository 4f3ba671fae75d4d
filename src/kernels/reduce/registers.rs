//! The state that one thread holds of one lane, and how it takes in a batch.

use super::walk::{self, Cursor, Lane, Walk};
use crate::kernels::memory::Input;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::{self, Batch};
use crate::kernels::state::sums::band::{self, Band};
use crate::kernels::state::sums::tally;
use crate::kernels::state::{Digest, StateLayout, counts, extreme, position, product};
use crate::plan::Pattern;
use cubecl::prelude::*;

#[derive(CubeType)]
pub struct Registers {
    pub counts: Wide,
    pub band: Band,
    pub digests: Wide,
}

/// Returns whether the sums go through a band. Even a bare kernel has one for ints: they always fit it, so it is no
/// more code than doing without.
fn has_band(pattern: Pattern, layout: StateLayout) -> bool {
    layout.sums().count() > 0 && !(pattern.bare && layout.may_miss())
}

/// Returns empty registers for each of a thread's lanes.
#[cube]
pub fn empty(#[comptime] pattern: Pattern, #[comptime] layout: StateLayout) -> Sequence<Registers> {
    let mut states = Sequence::<Registers>::new();
    #[unroll]
    for _ in 0..comptime!(pattern.width()) {
        states.push(Registers {
            counts: wide::zero(comptime!(layout.counters().len())),
            band: band::empty(comptime!(layout.sums())),
            digests: wide::zero(comptime!(layout.digest_words())),
        });
    }
    states
}

/// Adds the counts and the band to the tally that starts at `at`, and empties them.
#[cube]
pub fn deposit(
    state: &mut Registers,
    tallies: &[Atomic<u32>],
    at: u32,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    if comptime!(has_band(pattern, layout)) {
        tally::deposit(tallies, at + comptime!(layout.sums_at() as u32), &mut state.band, comptime!(layout.sums()));
    }
    counts::deposit(tallies, at, &mut state.counts);
}

/// Takes in a batch for each of the thread's lanes. Returns a bit for each lane whose batch missed its band, and whose
/// sums are therefore still to be added.
#[cube]
pub fn take(
    states: &mut Sequence<Registers>,
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) -> u32 {
    #[allow(unused_assignments)]
    let mut missed = 0u32;
    // Most batches of a long run lie wholly inside it, and have code of their own that needs no bounds.
    if comptime!(pattern.long && !layout.elements.may_skip() && layout.workload().light) {
        if walk::is_interior(walk, lane, cursor, pattern) {
            missed = push_all(
                states,
                &walk::load(inputs, walk, lane, cursor, true, pattern, layout.elements),
                walk,
                lane,
                cursor,
                pattern,
                layout,
            );
        } else {
            missed = push_all(
                states,
                &walk::load(inputs, walk, lane, cursor, false, pattern, layout.elements),
                walk,
                lane,
                cursor,
                pattern,
                layout,
            );
        }
    } else {
        missed = push_all(
            states,
            &walk::load(inputs, walk, lane, cursor, false, pattern, layout.elements),
            walk,
            lane,
            cursor,
            pattern,
            layout,
        );
    }
    missed
}

#[cube]
fn push_all(
    states: &mut Sequence<Registers>,
    batches: &Sequence<Batch>,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) -> u32 {
    let mut missed = 0u32;
    #[unroll]
    for column in 0..comptime!(pattern.width()) {
        let fits = push(states.index_mut(column), batches.index(column), walk, lane, cursor, pattern, layout);
        missed |= select(fits, 0u32, comptime!(1u32 << column));
    }
    missed
}

/// Takes in one lane's batch. Returns false if its sums are still to be added.
#[cube]
fn push(
    state: &mut Registers,
    batch: &Batch,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) -> bool {
    let elements = comptime!(layout.elements);
    let screened = batch::screen(batch, elements);
    #[unroll]
    for index in 0..comptime!(layout.counters().len()) {
        state.counts[index] += counts::of_batch(batch, &screened, comptime!(layout.counters()[index]), elements);
    }
    #[unroll]
    for index in 0..comptime!(layout.digests().len()) {
        let digest = comptime!(layout.digests()[index]);
        let at = comptime!(layout.digest_at(digest));
        let held = wide::slice(&state.digests, at, comptime!(digest.words(elements)));
        match digest {
            Digest::Extreme(end) => {
                let key = extreme::of_batch(batch, screened.used, end, elements);
                wide::assign_at(&mut state.digests, at, &extreme::merge(&held, &key));
            }
            Digest::Position(end) => {
                let key = extreme::of_batch(batch, screened.used, end, elements);
                // Few batches hold a new extreme, and only those pay for finding its place.
                if select(screened.used != 0, position::may_be_replaced(&held, &key), false) {
                    let ties = position::ties(batch, &key, end, elements) & screened.used;
                    let rival = position::of_element(&key, &walk::first_position(walk, lane, cursor, ties, pattern));
                    wide::assign_at(&mut state.digests, at, &position::merge(&held, &rival));
                }
            }
            Digest::Product => {
                let factor = product::of_batch(batch, screened.used, elements);
                wide::assign_at(&mut state.digests, at, &product::merge(&held, &factor, elements));
            }
        }
    }
    if comptime!(has_band(pattern, layout)) {
        let slack = select(lane.batches == 1, 0u32, band::SLACK);
        band::push(
            &mut state.band,
            &batch::addends(batch, &screened, elements),
            slack,
            batch.wide,
            pattern.in_float64,
            comptime!(layout.sums()),
        )
    } else {
        comptime!(layout.sums().count() == 0).runtime()
    }
}
