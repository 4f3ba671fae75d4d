//! The kernel in which a workgroup adds whole lanes and finishes them, so that they need no slots in memory.

use super::formula::{self, Finish};
use super::merge::merge_all;
use super::registers;
use super::share::{self, Sharing, sharing_argument};
use super::walk::{self, Selection, Walk};
use crate::error::Result;
use crate::kernels::launch::{Launch, grid, workgroup};
use crate::kernels::memory::{Input, Output, Piece};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::{ResultSpec, StateLayout, slot};
use crate::kernels::status;
use crate::plan::{Pattern, STAGE_WORDS, THREADS, WalkPlan};
use cubecl::prelude::*;

/// Merges the digests of each lane's threads as a tree, into the place of the lane's first thread. Every thread of the
/// workgroup must call this.
#[cube]
fn merge_digests(own: &mut Wide, digests: &mut [u32], members: u32, #[comptime] layout: StateLayout) {
    let len = comptime!(layout.digest_words());
    // DirectX allows a barrier only in a loop whose length is the same for all threads beyond doubt.
    for level in 0..comptime!(THREADS.ilog2() + 1).runtime() {
        let distance = (1u32 << level) / 2;
        if select(distance < members, UNIT_POS.is_multiple_of(1u32 << level), false) {
            if distance != 0 {
                merge_all(own, &wide::load(&*digests, (UNIT_POS + distance) as usize * len, len), layout);
            }
            #[unroll]
            for word in 0..len {
                digests[UNIT_POS as usize * len + word] = own[word];
            }
        }
        sync_cube();
    }
}

#[cube(launch_unchecked)]
fn rows<F: Finish>(
    inputs: &Sequence<Input>,
    walk: &Walk,
    sharing: &Sharing,
    output: &mut Output,
    length: u32,
    #[comptime] pattern: Pattern,
    #[comptime] formula: F,
    #[comptime] spec: ResultSpec,
) {
    let layout = comptime!(spec.state_layout);
    let tally_words = comptime!(layout.tally_words());
    let digest_words = comptime!(layout.digest_words());
    let stage = Shared::<[Atomic<u32>]>::new_slice(comptime!(if tally_words > 0 { STAGE_WORDS } else { 1 }));
    let mut digests = Shared::<[u32]>::new_slice(comptime!((THREADS * digest_words).max(1)));

    let share = share::of_this_thread(walk, sharing, pattern, layout);
    let mut states = registers::empty(pattern, layout);
    share::add_to_stage(&mut states, inputs, walk, sharing, &share, &stage, pattern, layout);
    if comptime!(digest_words > 0) {
        merge_digests(&mut states.index_mut(0usize).digests, &mut digests, 1u32 << sharing.member_bits, layout);
    }

    // The first threads each finish a lane, so that the other subgroups are free to go.
    let lane_bits = share::lane_bits(sharing);
    let number = (CUBE_POS_X << lane_bits) + UNIT_POS;
    if select(UNIT_POS >> lane_bits == 0, number < walk.lanes, false) {
        // Reading a slot needs plain words, and those of the stage are atomic.
        let mut words = Array::<u32>::new(comptime!(layout.slot_words()));
        for word in 0..tally_words.runtime() {
            words[word] = stage[UNIT_POS as usize * tally_words + word].load();
        }
        #[unroll]
        for word in 0..digest_words {
            words[comptime!(tally_words + word)] =
                digests[(UNIT_POS << sharing.member_bits) as usize * digest_words + word];
        }
        let totals = slot::read(words.as_mut_slice(), 0u32, &wide::from_word(length, 2usize), spec);
        formula::store::<F>(output, walk::lane(walk, number, 0u32, pattern).start.target, &totals, formula, spec);
    }
    status::report_end(&output.status);
}

/// Writes the result of each lane.
pub fn launch<F: Finish>(
    launch: &Launch,
    plan: &WalkPlan,
    inputs: &[Piece],
    output: &Piece,
    formula: F,
    spec: ResultSpec,
) -> Result<()> {
    let (inputs, walk, sharing) = (launch.inputs(inputs), launch.walk(plan, Selection::All)?, sharing_argument(plan));
    let (output, length) = (launch.output(output, false), (plan.runs_per_lane() * plan.run.len) as u32);
    // SAFETY: the plan's region lies inside the pieces, and the tallies of a workgroup's lanes fit the stage.
    unsafe {
        rows::launch_unchecked::<F>(
            launch.client,
            grid(plan.workgroups.0, 1, 1),
            workgroup(),
            inputs,
            walk,
            sharing,
            output,
            length,
            plan.pattern,
            formula,
            spec,
        )
    }
    Ok(())
}
