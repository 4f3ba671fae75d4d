//! Copies the keys in each bracket to a run of their own, in any order.

use super::brackets::{self, Brackets, Table};
use super::keys::{self, Keys};
use crate::kernels::launch::{Buffer, Launch, bind, workgroup};
use crate::kernels::sheet::{self, Loading, Sheet, Walk};
use crate::kernels::status;
use cubecl::prelude::*;

/// Runs of keys, one after another.
pub struct Collected {
    pub keys: Buffer,
    /// The number of the run that each key is in.
    pub owners: Buffer,
    /// The number of keys that have been offered to each run. A run keeps only the keys that it has room for.
    pub offered: Buffer,
}

#[cube(launch_unchecked)]
fn collect_keys(
    walk: &Walk,
    table: &Brackets,
    collected: &mut [u32],
    owners: &mut [u32],
    offered: &mut [Atomic<u32>],
    status: &mut [Atomic<u32>],
    #[comptime] loading: Loading,
    #[comptime] keys: Keys,
    #[comptime] held: usize,
) {
    let words = comptime!(keys.words());
    let segment = sheet::own_segment(walk);
    let own = brackets::of_lane(table, segment.lane, held, words);
    for number in 0..select(own.first == own.end, 0u32, sheet::batches(segment.len, loading)) {
        let batch = sheet::load(walk, &segment, number, 0usize, loading);
        #[unroll]
        for index in 0..loading.vector {
            let keyed = keys::keyed(walk, &batch, index, loading, keys);
            let hit = brackets::find(table, &own, &keyed);
            if hit.is_inside {
                let place = offered[hit.number as usize].fetch_add(1u32);
                if place < hit.detail {
                    let at = (hit.at + place) as usize;
                    owners[at] = hit.number;
                    #[unroll]
                    for word in 0..words {
                        collected[at * words + word] = keyed.key[word];
                    }
                }
            }
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    pub fn collect_keys(&self, sheet: &Sheet, keys: Keys, table: &Table, runs: &Collected) {
        // SAFETY: each lane of the sheet is in the table, and the kernel keeps each bracket's keys within its run.
        unsafe {
            collect_keys::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                table.argument(),
                bind(&runs.keys),
                bind(&runs.owners),
                bind(&runs.offered),
                bind(self.status),
                sheet.loading(),
                keys,
                table.held(),
            )
        }
    }
}
