//! The kernel that merges threads' digests as a tree, and then into their lanes' slots.

use super::targets::{self, Lanes, Targets};
use super::walk::Selection;
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::{StateLayout, digest};
use crate::kernels::status;
use crate::plan::Segment;
use cubecl::prelude::*;

/// The number of digests that one thread merges.
pub const FAN_IN: usize = 64;

/// The digests that the threads of a dispatch wrote.
pub struct Digests<'a> {
    pub buffer: &'a Buffer,
    /// The most digests that one lane has.
    pub per_lane: usize,
}

/// One level of the tree, which takes one dispatch.
#[derive(CubeLaunch, CubeType)]
struct Level {
    per_lane: u32,
    /// The distance between the digests that are still to be merged.
    step: u32,
    /// The number of threads for each lane.
    parts: u32,
    /// Whether this is the last level, which writes to the slots.
    last: u32,
    /// Whether each thread stands for a segment of a group.
    segmented: u32,
}

/// Merges each of a state layout's digests in `other` into its counterpart in `into`.
#[cube]
pub fn merge_all(into: &mut Wide, other: &Wide, #[comptime] layout: StateLayout) {
    #[unroll]
    for index in 0..comptime!(layout.digests().len()) {
        let which = comptime!(layout.digests()[index]);
        let at = comptime!(layout.digest_at(which));
        let len = comptime!(which.words(layout.elements));
        let merged = digest::merge(&wide::slice(&*into, at, len), &wide::slice(other, at, len), which, layout.elements);
        wide::assign_at(into, at, &merged);
    }
}

#[cube(launch_unchecked)]
fn merge(
    targets: &Targets,
    level: &Level,
    digests: &mut [u32],
    slots: &mut [u32],
    status: &mut [Atomic<u32>],
    #[comptime] layout: StateLayout,
) {
    let len = comptime!(layout.digest_words());
    let reach = level.step * comptime!(FAN_IN as u32);
    let thread = thread_index();
    let lane = thread / level.parts;
    if lane < targets.count {
        let mut place = thread % level.parts * reach;
        let mut siblings = level.per_lane;
        let mut first = lane * level.per_lane + place;
        let mut slot = select(targets.listed == 0, targets::target(targets, lane), lane);
        if level.segmented != 0 {
            let segment = lane as usize * Segment::WORDS;
            slot = targets.list[segment + comptime!(Segment::GROUP)];
            place = targets.list[segment + comptime!(Segment::PLACE)];
            siblings = targets.list[segment + comptime!(Segment::SIBLINGS)];
            first = targets.list[segment + comptime!(Segment::RANK)];
        }
        if place.is_multiple_of(reach) {
            // The last level starts from the slot's own digest, so its loop must also merge the first thread's.
            let home = slot as usize * comptime!(layout.slot_words()) + comptime!(layout.tally_words());
            let mut merged = wide::load(&*digests, first as usize * len, len);
            if level.last != 0 {
                wide::assign(&mut merged, &wide::load(&*slots, home, len));
            }
            for distance in
                range_stepped(select(level.last != 0, 0u32, level.step), min(reach, siblings - place), level.step)
            {
                merge_all(&mut merged, &wide::load(&*digests, (first + distance) as usize * len, len), layout);
            }
            #[unroll]
            for word in 0..len {
                if level.last != 0 {
                    slots[home + word] = merged[word];
                } else {
                    digests[first as usize * len + word] = merged[word];
                }
            }
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    /// Merges every `step`-th digest, [`FAN_IN`] at a time. The level that reaches them all writes to the slots.
    pub fn merge(
        &self,
        lanes: Lanes,
        digests: &Digests,
        step: usize,
        slots: &Buffer,
        layout: StateLayout,
    ) -> Result<()> {
        let segmented = matches!(lanes.selection, Selection::Segments(_));
        let parts = digests.per_lane.div_ceil(step * FAN_IN);
        let threads = if segmented { 1 } else { parts };
        let level = LevelLaunch::new(
            digests.per_lane as u32,
            step as u32,
            threads as u32,
            (parts == 1).into(),
            segmented.into(),
        );
        let count = grid_for(lanes.count * threads);
        let (digests, slots, status) = (bind(digests.buffer), bind(slots), bind(self.status));
        let targets = self.targets(lanes)?;
        // SAFETY: there are `per_lane` digests and a slot for each lane.
        unsafe {
            merge::launch_unchecked(self.client, count, workgroup(), targets, level, digests, slots, status, layout)
        }
        Ok(())
    }
}
