//! The kernel that adds a box of elements to its lanes' slots.

use super::accumulator;
use super::batch;
use super::recipe::Recipe;
use super::tally;
use super::walk::{self, Lane, Selection, Walk};
use crate::kernels::memory::{self, Input, Piece};
use crate::kernels::number::wide;
use crate::kernels::place;
use crate::kernels::{Launch, bind, grid, workgroup};
use crate::plan::{Pattern, SEGMENT_WORDS, STAGE_WORDS, ScanPlan, THREADS, Traversal};
use cubecl::prelude::*;
use cubecl::server::Handle;

/// How lanes are shared among threads. [`ScanPlan`] explains the fields.
#[derive(CubeLaunch, CubeType)]
struct Sharing {
    member_bits: u32,
    lanes_fastest: u32,
    turns: u32,
    period: u32,
    threads_per_lane: u32,
}

/// A thread's share of the work.
#[derive(CubeType)]
struct Share {
    /// Which lane, or vector of lanes, of the dispatch.
    number: u32,
    /// Which of the threads that share it.
    thread: u32,
    /// Where the tally of its first lane starts, if the workgroup stages them.
    staged_at: u32,
}

/// The slot of lane `index`, whose vector of lanes has the target `first`.
#[cube]
fn slot_of(walk: &Walk, sharing: &Sharing, first: u32, index: u32, #[comptime] pattern: Pattern) -> u32 {
    let width = comptime!(pattern.width() as u32);
    let step = walk.kept.last.target / width;
    let mut slot = select(walk.listed == 0, first + index % width * step, index);
    if comptime!(width > 1) {
        if sharing.period != 0 {
            slot = walk.origin.target + index % sharing.period * step;
        }
    }
    slot
}

/// Loads the batches that missed once more, and adds them element by element. Outside the hot loop this costs it
/// nothing, and threads that missed different batches run it together.
#[cube]
fn add_missed(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    tallies: &[Atomic<u32>],
    places: &Sequence<u32>,
    misses: &Misses,
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) {
    let width = comptime!(pattern.width() as u32);
    let single = comptime!(Pattern { loads: 1, ..pattern });
    let mut left = misses.bits;
    while left != 0 {
        let index = u32::trailing_zeros(left);
        left &= left - 1;
        let cursor = walk::seek(walk, lane, misses.first_turn + index / width, pattern);
        for load in 0..comptime!(pattern.loads as u32).runtime() {
            let batches = walk::load(inputs, walk, lane, &walk::at_load(&cursor, load, pattern), false, single, recipe);
            let mut words = batch::screen(batches.index(0usize), recipe).words;
            let mut tally = places[0];
            #[unroll]
            for column in 1..comptime!(pattern.width()) {
                let chosen = index % width == comptime!(column as u32);
                let next = wide::choose(chosen, &batch::screen(batches.index(column), recipe).words, &words);
                wide::assign(&mut words, &next);
                tally = select(chosen, places[column], tally);
            }
            #[unroll]
            for element in 0..comptime!(words.len() / recipe.element_words()) {
                tally::spill(tallies, tally, &batch::element_at(&words, element, recipe), recipe);
            }
        }
    }
}

/// A bit for each lane of each turn from `first_turn` on.
#[derive(CubeType)]
struct Misses {
    first_turn: u32,
    bits: u32,
}

#[cube]
fn add_share(
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    tallies: &[Atomic<u32>],
    records: &mut [u32],
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) {
    let width = comptime!(pattern.width());
    let first_lane = share.number * comptime!(width as u32);
    let mut number = share.number;
    if walk.listed != 0 {
        number = walk.list[(walk.listed - 1 + share.number) as usize];
    }
    let lane = walk::lane(walk, number, share.thread & ((1u32 << walk.team_bits) - 1), pattern);
    let mut places = Sequence::<u32>::new();
    #[unroll]
    for column in 0..comptime!(width as u32) {
        places.push(if comptime!(pattern.staged) {
            share.staged_at + comptime!(column * recipe.tally_words() as u32)
        } else {
            slot_of(walk, sharing, lane.start.target, first_lane + column, pattern)
                * comptime!(recipe.slot_words() as u32)
        });
    }
    let mut states = accumulator::empty(pattern, recipe);

    let gathers = comptime!(pattern.traversal == Traversal::Gathered);
    let mut turn = (share.thread >> walk.team_bits) * sharing.turns;
    let end = if comptime!(gathers) { lane.batches } else { min(turn + sharing.turns, lane.batches) };
    // A bit for each lane that exists: the last vector of columns may reach beyond them.
    let real_lanes = (1u32 << min(walk.lanes - first_lane, comptime!(width as u32))) - 1;
    let stretch = comptime!(32 / width as u32);
    let mut cursor = walk::seek(walk, &lane, turn, pattern);
    while turn < end {
        let mut misses = Misses { first_turn: turn, bits: 0u32.runtime() };
        let stop = min(turn + stretch, end);
        while turn < stop {
            let missed = accumulator::take(&mut states, inputs, walk, &lane, &cursor, pattern, recipe) & real_lanes;
            misses.bits |= missed << ((turn - misses.first_turn) * comptime!(width as u32));
            walk::advance(walk, &lane, &mut cursor, pattern);
            turn += 1;
        }
        if comptime!(recipe.may_miss()) {
            add_missed(inputs, walk, &lane, tallies, &places, &misses, pattern, recipe);
        }
        // After a miss the windows are emptied too, which lets them move to where the data now are.
        if select(misses.bits != 0, true, turn == end) {
            #[unroll]
            for column in 0..width {
                if first_lane + comptime!(column as u32) < walk.lanes {
                    let state = states.index_mut(column);
                    tally::deposit(tallies, places[column], &mut state.window, &mut state.counts, recipe);
                }
            }
        }
    }

    let len = comptime!(recipe.record_words());
    #[unroll]
    for column in 0..comptime!(if len > 0 { width } else { 0 }) {
        let index = first_lane + comptime!(column as u32);
        if index < walk.lanes {
            let mut row = index;
            if comptime!(gathers) {
                row = walk.list[index as usize * SEGMENT_WORDS + 5];
            } else if sharing.period != 0 {
                row = index % sharing.period * comptime!(width as u32) + index / sharing.period;
            }
            #[unroll]
            for word in 0..len {
                records[(row * sharing.threads_per_lane + share.thread) as usize * len + word] =
                    states.index(column).record[word];
            }
        }
    }
}

#[cube(launch_unchecked)]
fn scan(
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    slots: &mut [Atomic<u32>],
    records: &mut [u32],
    status: &mut [Atomic<u32>],
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) {
    memory::report_launch(&*status);
    let width = comptime!(pattern.width() as u32);
    let tally_words = comptime!(recipe.tally_words() as u32);
    let lane_bits = comptime!(THREADS.ilog2()) - sharing.member_bits;
    let fastest = sharing.lanes_fastest != 0;
    let local = select(fastest, UNIT_POS & ((1u32 << lane_bits) - 1), UNIT_POS >> sharing.member_bits);
    let member = select(fastest, UNIT_POS >> lane_bits, UNIT_POS & ((1u32 << sharing.member_bits) - 1));
    let number = (CUBE_POS_X << lane_bits) + local;
    let thread = (CUBE_POS_Y << sharing.member_bits) + member;
    let works = select(number * width < walk.lanes, thread < sharing.threads_per_lane, false);
    let share = Share { number, thread, staged_at: local * comptime!(width * tally_words) };
    if comptime!(pattern.staged) {
        let stage = Shared::<[Atomic<u32>]>::new_slice(STAGE_WORDS);
        let used = comptime!(width * tally_words) << lane_bits;
        for word in range_stepped(UNIT_POS, used, comptime!(THREADS as u32)) {
            stage[word as usize].store(0u32);
        }
        sync_cube();
        if works {
            add_share(inputs, walk, sharing, &share, &stage, records, pattern, recipe);
        }
        sync_cube();
        for word in range_stepped(UNIT_POS, used, comptime!(THREADS as u32)) {
            let value = stage[word as usize].load();
            if value != 0 {
                let index = (CUBE_POS_X << lane_bits) * width + word / tally_words;
                let first = place::locate(&walk.origin, &walk.table, &walk.kept, index / width, pattern.nested).target;
                let slot = slot_of(walk, sharing, first, index, pattern);
                tally::add_word(&*slots, slot * comptime!(recipe.slot_words() as u32) + word % tally_words, value);
            }
        }
    } else if works {
        add_share(inputs, walk, sharing, &share, &*slots, records, pattern, recipe);
    }
}

impl Launch<'_> {
    /// Adds to the tallies in `slots`, and writes each thread's record to `records`.
    pub fn scan(
        &self,
        plan: &ScanPlan,
        selection: Selection,
        inputs: &[Piece],
        slots: &Handle,
        records: &Handle,
        recipe: Recipe,
    ) {
        let sharing = SharingLaunch::new(
            plan.members.ilog2(),
            plan.lanes_fastest.into(),
            plan.turns as u32,
            plan.period as u32,
            plan.threads_per_lane() as u32,
        );
        let (inputs, walk) = (self.inputs(inputs), self.walk(plan, selection));
        let (slots, records, status) = (bind(slots), bind(records), bind(self.status));
        let count = grid(plan.workgroups.0, plan.workgroups.1, 1);
        // SAFETY: the plan's region lies inside the pieces, and the caller has made a slot and records for each lane.
        unsafe {
            scan::launch_unchecked(
                self.client,
                count,
                workgroup(),
                inputs,
                walk,
                sharing,
                slots,
                records,
                status,
                plan.pattern,
                recipe,
            )
        }
    }
}
