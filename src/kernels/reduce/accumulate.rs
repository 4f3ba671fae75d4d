//! The kernel that adds a box of elements to its lanes' slots.

use super::registers::{self, Registers};
use super::share::{self, Share, Sharing, sharing_argument};
use super::walk::{Selection, Walk};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid, workgroup};
use crate::kernels::memory::{Input, Piece};
use crate::kernels::state::{StateLayout, carry};
use crate::kernels::{place, status};
use crate::plan::{Pattern, STAGE_WORDS, Segment, THREADS, Traversal, WalkPlan};
use cubecl::prelude::*;

#[cube]
fn write_digests(
    states: &Sequence<Registers>,
    walk: &Walk,
    sharing: &Sharing,
    share: &Share,
    digests: &mut [u32],
    #[comptime] pattern: Pattern,
    #[comptime] layout: StateLayout,
) {
    let width = comptime!(pattern.width());
    let len = comptime!(layout.digest_words());
    #[unroll]
    for column in 0..comptime!(if len > 0 { width } else { 0 }) {
        let index = share.number * comptime!(width as u32) + comptime!(column as u32);
        if select(share.works, index < walk.lanes, false) {
            let mut row = index;
            if comptime!(pattern.traversal == Traversal::Segments) {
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
    #[comptime] layout: StateLayout,
) {
    let width = comptime!(pattern.width() as u32);
    let tally_words = comptime!(layout.tally_words() as u32);
    let share = share::of_this_thread(walk, sharing, pattern, layout);
    let mut states = registers::empty(pattern, layout);
    if comptime!(pattern.staged) {
        let stage = Shared::<[Atomic<u32>]>::new_slice(STAGE_WORDS);
        share::add_to_stage(&mut states, inputs, walk, sharing, &share, &stage, pattern, layout);
        for word in range_stepped(UNIT_POS, share::staged_words(sharing, pattern, layout), comptime!(THREADS as u32)) {
            let value = stage[word as usize].load();
            if value != 0 {
                let index = (CUBE_POS_X << share::lane_bits(sharing)) * width + word / tally_words;
                let first = place::locate(&walk.origin, &walk.table, &walk.kept, index / width, pattern.nested).target;
                let slot = share::slot_of(walk, sharing, first, index, pattern);
                carry::add_word(&*slots, slot * comptime!(layout.slot_words() as u32) + word % tally_words, value);
            }
        }
    } else if share::takes_part(&share, pattern) {
        share::add(&mut states, inputs, walk, sharing, &share, &*slots, pattern, layout);
    }
    write_digests(&states, walk, sharing, &share, digests, pattern, layout);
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
        layout: StateLayout,
    ) -> Result<()> {
        let (inputs, walk, sharing) = (self.inputs(inputs), self.walk(plan, selection)?, sharing_argument(plan));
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
                layout,
            )
        }
        Ok(())
    }
}
