//! One step of a merge sort of every run of keys. Each thread finds where one key goes, by a binary search of the half
//! that the key is not in.

use super::collect::Collected;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::number::wide;
use crate::kernels::status;
use cubecl::prelude::*;

#[cube(launch_unchecked)]
fn merge_halves(
    from: &[u32],
    to: &mut [u32],
    owners: &[u32],
    starts: &[u32],
    status: &mut [Atomic<u32>],
    count: u32,
    half: u32,
    #[comptime] words: usize,
) {
    let index = thread_index();
    if index < count {
        let run = owners[index as usize] as usize;
        let start = starts[run];
        let end = starts[run + 1];
        let in_pair = (index - start) & (2 * half - 1);
        let pair = index - in_pair;
        let is_first = in_pair < half;
        let other = select(is_first, min(pair + half, end), pair);
        let key = wide::load(from, index as usize * words, words);
        let mut low = other;
        let mut high = min(other + half, end);
        while low < high {
            let middle = (low + high) / 2;
            let rival = wide::load(from, middle as usize * words, words);
            // Of equal keys, those of the first half go first.
            let goes_before = select(is_first, wide::less(&rival, &key), !wide::less(&key, &rival));
            low = select(goes_before, middle + 1, low);
            high = select(goes_before, high, middle);
        }
        let place = (pair + (in_pair & (half - 1)) + low - other) as usize;
        #[unroll]
        for word in 0..words {
            to[place * words + word] = key[word];
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    /// Merges sorted stretches of `half` keys, a power of two, into stretches of twice that length. There are `count`
    /// keys of `words` words each. `starts` says where each run starts, and where the last run ends.
    pub fn merge_halves(
        &self,
        runs: &Collected,
        starts: &Buffer,
        to: &Buffer,
        count: usize,
        half: usize,
        words: usize,
    ) {
        // SAFETY: every run is full, so each key has its owner, and it moves only within its run.
        unsafe {
            merge_halves::launch_unchecked(
                self.client,
                grid_for(count),
                workgroup(),
                bind(&runs.keys),
                bind(to),
                bind(&runs.owners),
                bind(starts),
                bind(self.status),
                count as u32,
                half as u32,
                words,
            )
        }
    }
}
