//! A thread's share of a lane that several threads add, and how it reaches the lane's tally.

use super::missed::{self, Misses};
use super::pool;
use super::registers::{self, Registers};
use super::walk::{self, Walk};
use crate::kernels::memory::{self, Input};
use crate::kernels::state::StateLayout;
use crate::plan::{Pattern, STAGE_WORDS, THREADS, Traversal, WalkPlan};
use cubecl::prelude::*;

/// How lanes are shared among threads. [`WalkPlan`] explains the fields.
#[derive(CubeLaunch, CubeType)]
pub struct Sharing {
    pub member_bits: u32,
    lanes_fastest: u32,
    batches_per_thread: u32,
    pub period: u32,
    pub threads_per_lane: u32,
}

pub fn sharing_argument(plan: &WalkPlan) -> SharingLaunch {
    SharingLaunch::new(
        plan.members.ilog2(),
        plan.lanes_fastest.into(),
        plan.batches_per_thread as u32,
        plan.period as u32,
        plan.threads_per_lane() as u32,
    )
}

/// A thread's share of the work.
#[derive(CubeType)]
pub struct Share {
    /// The number of the thread's lane, or vector of lanes, within the dispatch.
    pub number: u32,
    /// The thread's index among the threads that share the lane.
    pub thread: u32,
    /// Whether the lane exists, and has anything left for this thread.
    pub works: bool,
    /// The word of the stage at which the tally of the thread's first lane starts, if the workgroup stages its tallies.
    staged_at: u32,
}

/// Returns the base-2 logarithm of the number of lanes, or vectors of lanes, in a workgroup.
#[cube]
pub fn lane_bits(sharing: &Sharing) -> u32 {
    comptime!(THREADS.ilog2()) - sharing.member_bits
}

/// Returns the number of words in the tallies of a workgroup's lanes. The plan makes them fit the stage, but the number
/// is clamped because a kernel may run on after the write of its plan was lost.
#[cube]
pub fn staged_words(sharing: &Sharing, #[comptime] pattern: Pattern, #[comptime] layout: StateLayout) -> u32 {
    min(comptime!((pattern.width() * layout.tally_words()) as u32) << lane_bits(sharing), comptime!(STAGE_WORDS as u32))
}

/// Returns `UNIT_POS` by way of shared memory. Lavapipe would otherwise work it out again after each barrier, with 32
/// divisions for a subgroup.
#[cube]
fn stored_unit() -> u32 {
    let mut units = Shared::<[u32]>::new_slice(THREADS);
    units[(UNIT_POS ^ 1) as usize] = UNIT_POS ^ 1;
    sync_cube();
    units[UNIT_POS as usize]
}

/// Returns this thread's share. Every thread of the workgroup must call this, because it may have a barrier.
#[cube]
pub fn of_this_thread(
    walk: &Walk,
    sharing: &Sharing,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) -> Share {
    let width = comptime!(pattern.width() as u32);
    let lane_bits = lane_bits(sharing);
    let unit = if comptime!(pattern.in_step) { stored_unit() } else { UNIT_POS };
    let fastest = sharing.lanes_fastest != 0;
    let local = select(fastest, unit & ((1u32 << lane_bits) - 1), unit >> sharing.member_bits);
    let member = select(fastest, unit >> lane_bits, unit & ((1u32 << sharing.member_bits) - 1));
    let number = (CUBE_POS_X << lane_bits) + local;
    let thread = (CUBE_POS_Y << sharing.member_bits) + member;
    let works = select(number * width < walk.lanes, thread < sharing.threads_per_lane, false);
    Share { number, thread, works, staged_at: local * comptime!(width * layout.tally_words() as u32) }
}

/// Returns the slot of the lane `index`, whose vector of lanes has the target `first`.
#[cube]
pub fn slot_of(walk: &Walk, sharing: &Sharing, first: u32, index: u32, #[comptime] pattern: Pattern) -> u32 {
    let width = comptime!(pattern.width() as u32);
    let step = memory::in_vectors(walk.kept.last.target, comptime!(pattern.width()));
    let mut slot = select(walk.listed == 0, first + index % width * step, index);
    if comptime!(width > 1) {
        if sharing.period != 0 {
            slot = walk.origin.target + index % sharing.period * step;
        }
    }
    slot
}

/// Returns the word at which the tally of each of a thread's lanes starts. The first lane has the target `first`.
#[cube]
fn places(
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    first: u32,
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) -> Sequence<u32> {
    let width = comptime!(pattern.width() as u32);
    let mut places = Sequence::<u32>::new();
    #[unroll]
    for column in 0..width {
        places.push(if comptime!(pattern.staged) {
            share.staged_at + comptime!(column * layout.tally_words() as u32)
        } else {
            slot_of(walk, sharing, first, share.number * width + column, pattern)
                * comptime!(layout.slot_words() as u32)
        });
    }
    places
}

/// Returns whether the thread must call [`add`]. Threads that are in step must all reach each barrier, even with
/// nothing to add.
#[cube]
pub fn takes_part(share: &Share, #[comptime] pattern: Pattern) -> bool {
    select(pattern.in_step, true, share.works)
}

/// Adds the counts and the sums of a thread's share to the tallies. The thread's digests stay in `states`, and so does
/// whatever is to be pooled.
#[cube]
pub fn add(
    states: &mut Sequence<Registers>,
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    tallies: &[Atomic<u32>],
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    let width = comptime!(pattern.width());
    let first_lane = share.number * comptime!(width as u32);
    let mut number = share.number;
    if walk.listed != 0 {
        number = walk.list[(walk.listed - 1 + share.number) as usize];
    }
    let lane = walk::lane(walk, number, share.thread & ((1u32 << walk.team_bits) - 1), pattern);

    let in_segments = comptime!(pattern.traversal == Traversal::Segments);
    let first = (share.thread >> walk.team_bits) * sharing.batches_per_thread;
    let left = select(share.works, max(lane.batches, first) - first, 0u32);
    let own_batches = if comptime!(in_segments) { left } else { min(left, sharing.batches_per_thread) };
    let turns = if comptime!(pattern.in_step) { sharing.batches_per_thread } else { own_batches };
    // The last vector of columns may reach beyond the lanes, so this mask has a bit for each lane that exists.
    let real_lanes = (1u32 << min(walk.lanes - first_lane, comptime!(width as u32))) - 1;
    let stretch = comptime!(pattern.stretch() as u32);
    let mut cursor = walk::seek(walk, &lane, first, pattern);
    let mut turn = 0u32;
    while turn < turns {
        let mut misses = Misses { first_batch: first + turn, bits: 0u32.runtime() };
        let stop = min(turn + stretch, turns);
        while turn < stop {
            if select(pattern.in_step, turn < own_batches, true) {
                let missed_lanes = registers::take(states, inputs, walk, &lane, &cursor, pattern, layout) & real_lanes;
                misses.bits |= missed_lanes << (turn % stretch * comptime!(width as u32));
                walk::advance(walk, &lane, &mut cursor, pattern);
            }
            if comptime!(pattern.in_step) {
                sync_cube();
            }
            turn += 1;
        }
        let is_last = if comptime!(pattern.pooled) { false.runtime() } else { turn == turns };
        if select(misses.bits != 0, true, is_last) {
            let places = places(walk, sharing, share, lane.start.target, pattern, layout);
            if comptime!(layout.may_miss()) {
                missed::add(inputs, walk, &lane, tallies, &places, &misses, pattern, layout);
            }
            // After a miss the bands are emptied too, which lets them move to the exponents of the later elements.
            #[unroll]
            for column in 0..width {
                if first_lane + comptime!(column as u32) < walk.lanes {
                    registers::deposit(states.index_mut(column), tallies, places[column], pattern, layout);
                }
            }
        }
    }
}

/// Does what [`add`] does, into the workgroup's own tallies, which are complete when it returns. Every thread of the
/// workgroup must call this.
#[cube]
pub fn add_to_stage(
    states: &mut Sequence<Registers>,
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    stage: &[Atomic<u32>],
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    for word in range_stepped(UNIT_POS, staged_words(sharing, pattern, layout), comptime!(THREADS as u32)) {
        stage[word as usize].store(0u32);
    }
    sync_cube();
    if takes_part(share, pattern) {
        add(states, inputs, walk, sharing, share, stage, pattern, layout);
    }
    if comptime!(pattern.pooled) {
        // Threads that have taken different branches need not meet again without this barrier.
        sync_cube();
        pool::deposit(states.index(0usize), stage, share.staged_at, 1u32 << sharing.member_bits, layout);
    }
    sync_cube();
}
