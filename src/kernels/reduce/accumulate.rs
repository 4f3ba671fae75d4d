//! The kernel that adds a box of elements to its lanes' slots.

use super::missed::{self, Misses};
use super::registers;
use super::walk::{self, Selection, Walk};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid, workgroup};
use crate::kernels::memory::{self, Input, Piece};
use crate::kernels::state::{Recipe, carry};
use crate::kernels::{place, status};
use crate::plan::{Pattern, STAGE_WORDS, Segment, THREADS, Traversal, WalkPlan};
use cubecl::prelude::*;

/// How lanes are shared among threads. [`WalkPlan`] explains the fields.
#[derive(CubeLaunch, CubeType)]
struct Sharing {
    member_bits: u32,
    lanes_fastest: u32,
    batches_per_thread: u32,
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
    let step = memory::in_vectors(walk.kept.last.target, comptime!(pattern.width()));
    let mut slot = select(walk.listed == 0, first + index % width * step, index);
    if comptime!(width > 1) {
        if sharing.period != 0 {
            slot = walk.origin.target + index % sharing.period * step;
        }
    }
    slot
}

#[cube]
fn add_share(
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    tallies: &[Atomic<u32>],
    digests: &mut [u32],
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
    let mut states = registers::empty(pattern, recipe);

    let in_segments = comptime!(pattern.traversal == Traversal::Segments);
    let mut next = (share.thread >> walk.team_bits) * sharing.batches_per_thread;
    let end = if comptime!(in_segments) { lane.batches } else { min(next + sharing.batches_per_thread, lane.batches) };
    // A bit for each lane that exists: the last vector of columns may reach beyond them.
    let real_lanes = (1u32 << min(walk.lanes - first_lane, comptime!(width as u32))) - 1;
    let stretch = comptime!(pattern.stretch() as u32);
    let mut cursor = walk::seek(walk, &lane, next, pattern);
    while next < end {
        let mut misses = Misses { first_batch: next, bits: 0u32.runtime() };
        let stop = min(next + stretch, end);
        if comptime!(pattern.prefetches) {
            let seen = walk::prefetch(inputs.index(0usize), walk, &lane, &cursor, pattern, recipe.elements);
            misses.bits = seen & status::hidden_zero();
        }
        while next < stop {
            let missed_lanes = registers::take(&mut states, inputs, walk, &lane, &cursor, pattern, recipe) & real_lanes;
            misses.bits |= missed_lanes << ((next - misses.first_batch) * comptime!(width as u32));
            walk::advance(walk, &lane, &mut cursor, pattern);
            next += 1;
        }
        if comptime!(recipe.may_miss()) {
            missed::add(inputs, walk, &lane, tallies, &places, &misses, pattern, recipe);
        }
        // After a miss the bands are emptied too, which lets them move to where the data now are.
        if select(misses.bits != 0, true, next == end) {
            #[unroll]
            for column in 0..width {
                if first_lane + comptime!(column as u32) < walk.lanes {
                    registers::deposit(states.index_mut(column), tallies, places[column], pattern, recipe);
                }
            }
        }
    }

    let len = comptime!(recipe.digest_words());
    #[unroll]
    for column in 0..comptime!(if len > 0 { width } else { 0 }) {
        let index = first_lane + comptime!(column as u32);
        if index < walk.lanes {
            let mut row = index;
            if comptime!(in_segments) {
                row = walk.list[index as usize * Segment::WORDS + comptime!(Segment::RANK)];
            } else if sharing.period != 0 {
                row = index % sharing.period * comptime!(width as u32) + index / sharing.period;
            }
            #[unroll]
            for word in 0..len {
                digests[(row * sharing.threads_per_lane + share.thread) as usize * len + word] =
                    states.index(column).digests[word];
            }
        }
    }
}

#[cube(launch_unchecked)]
fn accumulate(
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    slots: &mut [Atomic<u32>],
    digests: &mut [u32],
    status: &mut [Atomic<u32>],
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) {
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
            add_share(inputs, walk, sharing, &share, &stage, digests, pattern, recipe);
        }
        sync_cube();
        for word in range_stepped(UNIT_POS, used, comptime!(THREADS as u32)) {
            let value = stage[word as usize].load();
            if value != 0 {
                let index = (CUBE_POS_X << lane_bits) * width + word / tally_words;
                let first = place::locate(&walk.origin, &walk.table, &walk.kept, index / width, pattern.nested).target;
                let slot = slot_of(walk, sharing, first, index, pattern);
                carry::add_word(&*slots, slot * comptime!(recipe.slot_words() as u32) + word % tally_words, value);
            }
        }
    } else if works {
        add_share(inputs, walk, sharing, &share, &*slots, digests, pattern, recipe);
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    /// Adds to the tallies in `slots`, and writes each thread's digests to `digests`.
    pub fn accumulate(
        &self,
        plan: &WalkPlan,
        selection: Selection,
        inputs: &[Piece],
        slots: &Buffer,
        digests: &Buffer,
        recipe: Recipe,
    ) -> Result<()> {
        let sharing = SharingLaunch::new(
            plan.members.ilog2(),
            plan.lanes_fastest.into(),
            plan.batches_per_thread as u32,
            plan.period as u32,
            plan.threads_per_lane() as u32,
        );
        let (inputs, walk) = (self.inputs(inputs), self.walk(plan, selection)?);
        let (slots, digests, status) = (bind(slots), bind(digests), bind(self.status));
        let count = grid(plan.workgroups.0, plan.workgroups.1, 1);
        // SAFETY: the plan's region lies inside the pieces, and the caller has made a slot and digests for each lane.
        unsafe {
            accumulate::launch_unchecked(
                self.client,
                count,
                workgroup(),
                inputs,
                walk,
                sharing,
                slots,
                digests,
                status,
                plan.pattern,
                recipe,
            )
        }
        Ok(())
    }
}
