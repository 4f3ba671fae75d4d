//! Ranks the elements of some blocks, so that the k-th least of any run in a block takes one step for each bit of its
//! length.
//!
//! A merge sort puts a block's **records** in order of value. A second merge sort takes their positions back into
//! order, and notes for each step of each merge whether it took from the half of higher ranks. Those bits are the
//! levels of a wavelet tree, which `selection.rs` goes down.
//!
//! ```text
//! values     7 2 9 4
//! level 1    1 0 1 0    the block by position: 7 and 9 are in the upper half
//! level 0    0 1│0 1    each half by position: 2 4 and 7 9
//! ```

use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Input};
use crate::kernels::number::element;
use crate::kernels::number::real::NAN;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::order::keys::Keys;
use crate::kernels::sheet::Packed;
use crate::kernels::state::extreme;
use crate::kernels::status;
use crate::shape::DType;
use cubecl::prelude::*;
use std::ops::Range;

/// The number of a merge's results that one thread makes. Their bits fill a word.
pub const MERGED_RUN: usize = 32;
/// The lowest bit of the class in a tag. A record is a key and then a tag, which has the element's position below this
/// bit and its class from there on.
const CLASS_BIT: u32 = 30;
/// The class of NaN. Records sort by their class first: numbers, which have 0, then NaN, and then missing cells.
pub const NAN_CLASS: u32 = 1;
pub const MISSING_CLASS: u32 = 2;

/// What the kernels know when they are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ranking {
    pub dtype: DType,
    /// Whether any element is NaN or missing.
    pub has_gaps: bool,
}

impl Ranking {
    pub fn keys(self) -> Keys {
        Keys::rising(self.dtype, false)
    }

    pub fn record_words(self) -> usize {
        self.dtype.words() + 1
    }
}

/// Blocks of `2^levels` slots each. The first `overlap` slots of a block hold the elements that its first window
/// reaches back to.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub ranking: Ranking,
    pub levels: u32,
    pub overlap: usize,
    pub count: usize,
}

impl Blocks {
    pub fn len(&self) -> usize {
        1 << self.levels
    }

    /// Returns the number of windows that end in one block.
    pub fn windows(&self) -> usize {
        self.len() - self.overlap
    }

    pub fn slots(&self) -> usize {
        self.count * self.len()
    }

    /// Returns the number of words in one level. For each run of slots, a level has the number of ones before the run,
    /// and the run's bits.
    pub(super) fn words_per_level(&self) -> usize {
        2 * self.slots() / MERGED_RUN
    }

    /// Returns the number of words in all the levels together.
    pub fn level_words(&self) -> usize {
        self.levels as usize * self.words_per_level()
    }
}

#[derive(CubeLaunch, CubeType)]
struct Filling {
    slots: u32,
    levels: u32,
    windows: u32,
    /// The index of the first element at hand, counted from the first slot of the first block.
    first: u32,
    count: u32,
    /// The index of the first element at hand in the input.
    input_start: u32,
    /// Whether the slots of all other elements are to be filled too, as missing.
    fills_all: u32,
}

#[cube(launch_unchecked)]
fn make_records(
    inputs: &Sequence<Input>,
    records: &mut [u32],
    status: &mut [Atomic<u32>],
    filling: &Filling,
    #[comptime] ranking: Ranking,
) {
    let input = inputs.index(0usize);
    let slot = thread_index();
    let position = slot & ((1u32 << filling.levels) - 1);
    // An element before the first at hand wraps round.
    let index = (slot >> filling.levels) * filling.windows + position - filling.first;
    let is_at_hand = index < filling.count;
    if select(slot < filling.slots, select(is_at_hand, true, filling.fills_all != 0), false) {
        let at = filling.input_start + select(is_at_hand, index, 0u32);
        let value = memory::read(input, at, 1usize, ranking.dtype);
        let mut class = 0u32;
        if comptime!(ranking.has_gaps) {
            if comptime!(!ranking.dtype.is_integer()) {
                class = select(element::classify(&value, ranking.dtype) == NAN, NAN_CLASS, 0u32);
            }
            class = select(select(is_at_hand, memory::missing(input, at, 1usize) != 0, true), MISSING_CLASS, class);
        }
        let keys = comptime!(ranking.keys());
        let key = extreme::key(&value, keys.last, comptime!(keys.elements()));
        store(records, slot, &wide::joined(&key, &wide::filled(position | (class << CLASS_BIT), 1usize)));
    }
    status::report_workgroup(&*status);
}

#[cube]
fn store(memory: &mut [u32], index: u32, item: &Wide) {
    #[unroll]
    for word in 0..comptime!(item.len()) {
        memory[index as usize * comptime!(item.len()) + word] = item[word];
    }
}

/// Returns the class of a sorted record.
#[cube]
pub fn class_at(records: &[u32], slot: u32, #[comptime] ranking: Ranking) -> u32 {
    records[(slot as usize + 1) * comptime!(ranking.record_words()) - 1] >> CLASS_BIT
}

/// What a merge moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Items {
    Records(Ranking),
    Positions,
}

#[derive(CubeLaunch, CubeType)]
struct Merge {
    slots: u32,
    /// The length of the sorted runs, each two of which become one.
    half: u32,
    /// The number of words from one position to the next. The first merge of positions takes them from the tags of the
    /// records.
    stride: u32,
    level_start: u32,
}

#[cube]
fn item_at(from: &[u32], merge: &Merge, index: u32, #[comptime] items: Items) -> Wide {
    let index = min(index, merge.slots - 1);
    match items {
        Items::Records(ranking) => {
            let words = comptime!(ranking.record_words());
            wide::load(from, index as usize * words, words)
        }
        Items::Positions => {
            wide::filled(from[((index + 1) * merge.stride - 1) as usize] & comptime!((1u32 << CLASS_BIT) - 1), 1usize)
        }
    }
}

/// Returns the number by which an item is ordered.
#[cube]
fn order_of(item: &Wide, #[comptime] items: Items) -> Wide {
    match items {
        Items::Records(ranking) => {
            if comptime!(ranking.has_gaps) {
                wide::with_top(item, wide::top(item) >> CLASS_BIT)
            } else {
                wide::slice(item, 0usize, comptime!(item.len() - 1))
            }
        }
        Items::Positions => item.clone(),
    }
}

/// Returns how many of the first `done` results of a merge come from its first half, by a binary search of the merge
/// path.
#[cube]
fn merge_path(from: &[u32], merge: &Merge, pair: u32, done: u32, #[comptime] items: Items) -> u32 {
    let mut low = max(done, merge.half) - merge.half;
    let mut high = min(done, merge.half);
    while low < high {
        let middle = (low + high) / 2;
        let own = order_of(&item_at(from, merge, pair + middle, items), items);
        let rival = order_of(&item_at(from, merge, pair + merge.half + done - middle - 1, items), items);
        let is_beaten = wide::less(&rival, &own);
        low = select(is_beaten, low, middle + 1);
        high = select(is_beaten, middle, high);
    }
    low
}

/// Merges pairs of sorted runs. Each thread makes [`MERGED_RUN`] results, which cover several merges where the halves
/// are short.
#[cube(launch_unchecked)]
fn merge_runs(
    from: &[u32],
    to: &mut [u32],
    levels: &mut [u32],
    status: &mut [Atomic<u32>],
    merge: &Merge,
    #[comptime] items: Items,
) {
    let first = thread_index() * comptime!(MERGED_RUN as u32);
    if first < merge.slots {
        let size = 2 * merge.half;
        let mut pair = first - (first & (size - 1));
        let mut left = pair + merge_path(from, merge, pair, first - pair, items);
        let mut right = merge.half + pair + first - left;
        // Half of each earlier merge came from its second half.
        let ones_before = pair / 2 + first - left;
        let left_item = item_at(from, merge, left, items);
        let right_item = item_at(from, merge, right, items);
        let mut heads = wide::zero(comptime!(2 * left_item.len()));
        wide::assign(&mut heads, &wide::joined(&left_item, &right_item));
        let mut bits = 0u32;
        for step in 0..comptime!(MERGED_RUN as u32).runtime() {
            if first + step == pair + size {
                pair += size;
                left = pair;
                right = pair + merge.half;
                wide::assign(
                    &mut heads,
                    &wide::joined(&item_at(from, merge, left, items), &item_at(from, merge, right, items)),
                );
            }
            let words = comptime!(heads.len() / 2);
            let own = wide::slice(&heads, 0usize, words);
            let rival = wide::slice(&heads, words, words);
            let is_beaten =
                select(right < pair + size, wide::less(&order_of(&rival, items), &order_of(&own, items)), false);
            let takes_right = select(left == pair + merge.half, true, is_beaten);
            store(to, first + step, &wide::choose(takes_right, &rival, &own));
            bits |= wide::bit(takes_right) << step;
            left += wide::bit(!takes_right);
            right += wide::bit(takes_right);
            let next = item_at(from, merge, select(takes_right, right, left), items);
            let both = wide::joined(&wide::choose(takes_right, &own, &next), &wide::choose(takes_right, &next, &rival));
            wide::assign(&mut heads, &both);
        }
        if comptime!(items == Items::Positions) {
            let at = (merge.level_start + 2 * thread_index()) as usize;
            levels[at] = ones_before;
            levels[at + 1] = bits;
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    /// Makes the records of the elements that an input has. `given` is their range, counted from the first slot of the
    /// first block. The first call for some blocks sets `fills_all`, so that every other slot gets a record too.
    pub fn make_records(
        &self,
        blocks: &Blocks,
        input: &Packed,
        given: Range<usize>,
        fills_all: bool,
        records: &Buffer,
    ) {
        let filling = FillingLaunch::new(
            blocks.slots() as u32,
            blocks.levels,
            blocks.windows() as u32,
            given.start as u32,
            given.len() as u32,
            input.start as u32,
            fills_all.into(),
        );
        // SAFETY: there is a record for each slot, and only the elements that are given are read.
        unsafe {
            make_records::launch_unchecked(
                self.client,
                grid_for(blocks.slots()),
                workgroup(),
                self.inputs(std::slice::from_ref(&input.piece)),
                bind(records),
                bind(self.status),
                filling,
                blocks.ranking,
            )
        }
    }

    /// Merges records that are sorted in runs of `2^level` into runs of twice that length.
    pub fn merge_records(&self, blocks: &Blocks, level: u32, from: &Buffer, to: &Buffer) {
        self.merge_runs(blocks, level, [from, to, self.status], Items::Records(blocks.ranking));
    }

    /// Merges runs of positions as [`Self::merge_records`] merges records, and writes that level of the tree. At level
    /// 0 the positions come from the sorted records.
    pub fn merge_positions(&self, blocks: &Blocks, level: u32, from: &Buffer, to: &Buffer, levels: &Buffer) {
        self.merge_runs(blocks, level, [from, to, levels], Items::Positions);
    }

    fn merge_runs(&self, blocks: &Blocks, level: u32, [from, to, levels]: [&Buffer; 3], items: Items) {
        let stride = if level == 0 { blocks.ranking.record_words() } else { 1 };
        let level_start = level as usize * blocks.words_per_level();
        let merge = MergeLaunch::new(blocks.slots() as u32, 1 << level, stride as u32, level_start as u32);
        // SAFETY: both buffers have an item for each slot, and no read goes beyond the last. Records leave the levels
        // alone.
        unsafe {
            merge_runs::launch_unchecked(
                self.client,
                grid_for(blocks.slots() / MERGED_RUN),
                workgroup(),
                bind(from),
                bind(to),
                bind(levels),
                bind(self.status),
                merge,
                items,
            )
        }
    }
}
