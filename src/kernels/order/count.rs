//! The counting pass of a radix select. It counts the keys in each bracket by their leading bits, and notes bounds on
//! them.
//!
//! No atomic operation takes a key of several words, so each word has bounds of its own. Together they bound the keys,
//! and they meet if all the keys are equal.

use super::brackets::{self, Brackets, Table};
use super::counters::{self, Counters, Counts};
use super::keys::{self, Keys};
use crate::kernels::launch::{Buffer, Launch, bind, workgroup};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::{self, Loading, Sheet, Walk};
use crate::kernels::status;
use cubecl::prelude::*;

/// Returns the number of words in a bracket's bounds. They hold the highest of each word of the keys, and then the
/// complement of the lowest.
fn bound_words(keys: Keys) -> usize {
    2 * keys.words()
}

/// Returns the number of words that are noted for a bracket: its bounds, and the flag of [`Noted::has_skipped_nan`].
pub fn noted_words(keys: Keys) -> usize {
    bound_words(keys) + 1
}

/// What a pass has noted of a bracket, beside its counts.
pub struct Noted {
    /// A lower bound on the bracket's keys. `highest` is an upper bound.
    pub lowest: u128,
    pub highest: u128,
    /// Whether the lane has a NaN without a rank. This is noted in a lane's first bracket, and only for keys without
    /// positions.
    pub has_skipped_nan: bool,
}

impl Noted {
    pub fn read(words: &[u32]) -> Self {
        let (flag, bounds) = words.split_last().expect("it has the words of a bracket");
        let (highest, lowest) = bounds.split_at(bounds.len() / 2);
        Self {
            lowest: Keys::join(lowest.iter().map(|word| !word)),
            highest: Keys::join(highest.iter().copied()),
            has_skipped_nan: *flag != 0,
        }
    }
}

#[cube]
fn note(bounds: &[Atomic<u32>], bracket: u32, seen: &Wide) {
    #[unroll]
    for word in 0..comptime!(seen.len()) {
        let at = bracket as usize * comptime!(seen.len() + 1) + word;
        if bounds[at].load() < seen[word] {
            bounds[at].fetch_max(seen[word]);
        }
    }
}

#[cube(launch_unchecked)]
fn count_keys(
    walk: &Walk,
    table: &Brackets,
    counts: &mut Counts,
    bounds: &mut [Atomic<u32>],
    status: &mut [Atomic<u32>],
    #[comptime] loading: Loading,
    #[comptime] keys: Keys,
    #[comptime] held: usize,
) {
    let len = comptime!(bound_words(keys));
    let segment = sheet::own_segment(walk);
    let own = brackets::of_lane(table, segment.lane, held, comptime!(keys.words()));
    let mut seen = wide::zero(comptime!(held * len));
    let mut skipped_nan = 0u32;
    let mut streak = counters::start(&*counts);
    for number in 0..select(own.first == own.end, 0u32, sheet::batches(segment.len, loading)) {
        let batch = sheet::load(walk, &segment, number, 0usize, loading);
        #[unroll]
        for index in 0..loading.vector {
            let keyed = keys::keyed(walk, &batch, index, loading, keys);
            if comptime!(keys.skips_nan && !keys.has_position) {
                skipped_nan |= wide::bit(select(keyed.has_rank, false, sheet::has_bit(batch.present, index)));
            }
            let hit = brackets::find(table, &own, &keyed);
            if hit.is_inside {
                counters::add(&*counts, &mut streak, hit.at + wide::word_at(&hit.offset, hit.detail));
                let both_ways = wide::joined(&keyed.key, &wide::xor(&keyed.key, 0xffff_ffffu32));
                if comptime!(held == 0) {
                    note(&*bounds, hit.number, &both_ways);
                }
                #[unroll]
                for place in 0..held {
                    let is_own = hit.number == own.first + comptime!(place as u32);
                    #[unroll]
                    for word in 0..len {
                        let at = comptime!(place * len + word);
                        seen[at] = max(seen[at], select(is_own, both_ways[word], 0u32));
                    }
                }
            }
        }
    }
    counters::end(&*counts, &streak);
    if skipped_nan != 0 {
        bounds[own.first as usize * comptime!(noted_words(keys)) + len].store(1u32);
    }
    #[unroll]
    for place in 0..held {
        let bracket = own.first + comptime!(place as u32);
        if bracket < own.end {
            note(&*bounds, bracket, &wide::slice(&seen, comptime!(place * len), len));
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    pub fn count_keys(&self, sheet: &Sheet, keys: Keys, table: &Table, counters: &Counters, bounds: &Buffer) {
        // SAFETY: each lane of the sheet is in the table, and each bracket has its counters and its bounds.
        unsafe {
            count_keys::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                table.argument(),
                counters.argument(),
                bind(bounds),
                bind(self.status),
                sheet.loading(),
                keys,
                table.held(),
            )
        }
    }
}
