//! The kernel that merges threads' records as a tree, and then into their lanes' slots.

use super::finish::{self, Lanes, Targets};
use super::recipe::Recipe;
use super::walk::Selection;
use super::{record, slot};
use crate::kernels::number::wide;
use crate::kernels::{Launch, bind, grid, memory, workgroup};
use crate::plan::{SEGMENT_WORDS, THREADS};
use cubecl::prelude::*;
use cubecl::server::Handle;

/// Records that one thread merges.
pub const FAN_IN: usize = 64;

/// The records that a scan wrote.
pub struct Records<'a> {
    pub handle: &'a Handle,
    /// The most that one lane has.
    pub per_lane: usize,
}

#[derive(CubeLaunch, CubeType)]
struct Level {
    per_lane: u32,
    /// The distance between the records that are still to be merged.
    step: u32,
    /// Threads for each lane.
    parts: u32,
    last: u32,
    segmented: u32,
}

#[cube(launch_unchecked)]
fn merge(
    targets: &Targets,
    level: &Level,
    records: &mut [u32],
    slots: &mut [u32],
    status: &mut [Atomic<u32>],
    #[comptime] recipe: Recipe,
) {
    memory::report_launch(&*status);
    let len = comptime!(recipe.record_words());
    let reach = level.step * comptime!(FAN_IN as u32);
    let thread = CUBE_POS_X * comptime!(THREADS as u32) + UNIT_POS;
    let lane = thread / level.parts;
    if lane < targets.count {
        let mut place = thread % level.parts * reach;
        let mut siblings = level.per_lane;
        let mut first = lane * level.per_lane + place;
        let mut slot = select(targets.listed == 0, finish::target(targets, lane), lane);
        if level.segmented != 0 {
            let segment = lane as usize * SEGMENT_WORDS;
            slot = targets.list[segment + 2];
            place = targets.list[segment + 3];
            siblings = targets.list[segment + 4];
            first = targets.list[segment + 5];
        }
        if place.is_multiple_of(reach) {
            // The last level starts from the slot's own record, and so also merges the first.
            let home = slot as usize * comptime!(recipe.slot_words()) + comptime!(recipe.tally_words());
            let mut merged = slot::read(&*records, first as usize * len, len);
            if level.last != 0 {
                wide::assign(&mut merged, &slot::read(&*slots, home, len));
            }
            for distance in
                range_stepped(select(level.last != 0, 0u32, level.step), min(reach, siblings - place), level.step)
            {
                record::merge(&mut merged, &slot::read(&*records, (first + distance) as usize * len, len), recipe);
            }
            #[unroll]
            for word in 0..len {
                if level.last != 0 {
                    slots[home + word] = merged[word];
                } else {
                    records[first as usize * len + word] = merged[word];
                }
            }
        }
    }
}

impl Launch<'_> {
    /// Merges every `step`-th record, [`FAN_IN`] at a time. The level that reaches them all writes to the slots.
    pub fn merge(&self, lanes: Lanes, records: &Records, step: usize, slots: &Handle, recipe: Recipe) {
        let segmented = matches!(lanes.selection, Selection::Segments(_));
        let parts = records.per_lane.div_ceil(step * FAN_IN);
        let threads = if segmented { 1 } else { parts };
        let level = LevelLaunch::new(
            records.per_lane as u32,
            step as u32,
            threads as u32,
            (parts == 1).into(),
            segmented.into(),
        );
        let count = grid((lanes.count * threads).div_ceil(THREADS), 1, 1);
        let (records, slots, status) = (bind(records.handle), bind(slots), bind(self.status));
        // SAFETY: there are `per_lane` records and a slot for each lane.
        unsafe {
            merge::launch_unchecked(
                self.client,
                count,
                workgroup(),
                self.targets(lanes),
                level,
                records,
                slots,
                status,
                recipe,
            )
        }
    }
}
