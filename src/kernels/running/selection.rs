//! Finds the quantile of each window in the wavelet tree that `ranks.rs` has made of its block. A thread takes one
//! window.

use super::ranks::{self, Blocks, MERGED_RUN, MISSING_CLASS, NAN_CLASS, Ranking};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Output};
use crate::kernels::number::real::{self, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::number::{complex, element};
use crate::kernels::order::pick::{self, Method};
use crate::kernels::sheet::Packed;
use crate::kernels::status;
use crate::shape::DType;
use cubecl::prelude::*;

/// The number of words before the lengths in the table. The fraction's numerator and denominator, and the power of ten
/// of decimals, take two words each.
const NUMBER_WORDS: usize = 6;

/// What the kernel knows when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selecting {
    pub method: Method,
    pub skips_nan: bool,
    pub is_decimal: bool,
    pub out: DType,
}

#[derive(CubeLaunch, CubeType)]
struct Tree {
    records: Box<[u32]>,
    levels: Box<[u32]>,
    height: u32,
    words_per_level: u32,
}

/// Some neighbouring slots of the node that starts at the slot `node`. At the root they are a window. Lower down, they
/// are the window's elements whose ranks the node has.
#[derive(CubeType)]
struct Run {
    node: u32,
    start: u32,
    end: u32,
}

/// Counts the ones that a level has in the first `slots` slots of a node.
#[cube]
fn count_ones_before(tree: &Tree, level: u32, node: u32, slots: u32) -> u32 {
    // Counting up to the last of the slots, rather than to the next, stays within the level.
    let last = node + max(slots, 1u32) - 1;
    let at = (level * tree.words_per_level + 2 * (last / comptime!(MERGED_RUN as u32))) as usize;
    let within = u32::count_ones(tree.levels[at + 1] << (31 - last % comptime!(MERGED_RUN as u32)));
    select(slots == 0, 0u32, tree.levels[at] + within - node / 2)
}

/// Returns the slot, among the sorted records, of the element that has the rank `wanted` within a window.
#[cube]
fn slot_of_rank(tree: &Tree, window: &Run, wanted: u32) -> u32 {
    let mut node = window.node;
    let mut start = window.start;
    let mut end = window.end;
    let mut rank = wanted;
    for step in 0..tree.height {
        let level = tree.height - 1 - step;
        let upper_start = count_ones_before(tree, level, node, start);
        let upper_end = count_ones_before(tree, level, node, end);
        let lower = (end - upper_end) - (start - upper_start);
        let goes_up = rank >= lower;
        rank -= select(goes_up, lower, 0u32);
        node += wide::bit(goes_up) << level;
        start = select(goes_up, upper_start, start - upper_start);
        end = select(goes_up, upper_end, end - upper_end);
    }
    node
}

/// Counts the elements of a window whose class is below `class`.
#[cube]
fn count_below(tree: &Tree, window: &Run, class: u32, #[comptime] ranking: Ranking) -> u32 {
    let mut node = window.node;
    let mut start = window.start;
    let mut end = window.end;
    let mut count = 0u32;
    for step in 0..tree.height {
        let level = tree.height - 1 - step;
        let upper_start = count_ones_before(tree, level, node, start);
        let upper_end = count_ones_before(tree, level, node, end);
        // If the upper half starts below the class, all the lower half lies there.
        let goes_up = ranks::class_at(&tree.records, node + (1u32 << level), ranking) < class;
        count += select(goes_up, (end - upper_end) - (start - upper_start), 0u32);
        node += wide::bit(goes_up) << level;
        start = select(goes_up, upper_start, start - upper_start);
        end = select(goes_up, upper_end, end - upper_end);
    }
    count + select(ranks::class_at(&tree.records, node, ranking) < class, end - start, 0u32)
}

#[cube]
fn value_of_rank(tree: &Tree, window: &Run, rank: u32, #[comptime] ranking: Ranking) -> Real {
    let at = slot_of_rank(tree, window, rank) as usize * comptime!(ranking.record_words());
    pick::value_of(&wide::load(&tree.records, at, comptime!(ranking.dtype.words())), comptime!(ranking.keys()))
}

/// The point that lies `weight / whole` of the way from a rank to the next.
#[derive(CubeType)]
struct Place {
    rank: u32,
    weight: Wide,
}

/// Returns the place `last × numerator / whole`. It takes a bit of `last` at a time, so that nothing grows far beyond
/// the whole.
#[cube]
fn place_of(last: u32, bits: u32, numerator: &Wide, whole: &Wide) -> Place {
    let divisor = wide::slice(whole, 0usize, 3usize);
    let mut rank = 0u32;
    let mut rest = wide::zero(3usize);
    for step in 0..bits {
        let has_bit = (last >> (bits - 1 - step)) & 1 != 0;
        let addend = wide::choose(has_bit, &wide::slice(numerator, 0usize, 3usize), &wide::zero(3usize));
        let grown = wide::add(&wide::shift_in(&rest, 1u32, 0u32), &addend);
        wide::assign(&mut rest, &grown);
        rank *= 2;
        // The rest is less than three times the whole, so two subtractions are enough.
        #[unroll]
        for _ in 0..2usize {
            let goes = !wide::less(&rest, &divisor);
            let reduced = wide::choose(goes, &wide::subtract(&rest, &divisor), &rest);
            wide::assign(&mut rest, &reduced);
            rank += wide::bit(goes);
        }
    }
    Place { rank, weight: wide::slice(&rest, 0usize, 2usize) }
}

/// Returns whether a method that gives an element takes the element above a place.
#[cube]
fn goes_up(place: &Place, whole: &Wide, #[comptime] method: Method) -> bool {
    if comptime!(method == Method::Higher) {
        !wide::is_zero(&place.weight)
    } else if comptime!(method == Method::Nearest) {
        let rest = wide::subtract(whole, &place.weight);
        select(wide::equal(&rest, &place.weight), place.rank % 2 == 1, wide::less(&rest, &place.weight))
    } else {
        false.runtime()
    }
}

#[derive(CubeLaunch, CubeType)]
struct Windows {
    /// The numbers that [`NUMBER_WORDS`] describes, and then the length of each window.
    table: Box<[u32]>,
    count: u32,
    /// The index of the first window among all the windows of the blocks.
    first: u32,
    in_a_block: u32,
    overlap: u32,
    first_target: u32,
}

#[cube(launch_unchecked)]
fn select_quantiles(
    tree: &Tree,
    windows: &Windows,
    output: &mut Output,
    #[comptime] ranking: Ranking,
    #[comptime] selecting: Selecting,
) {
    let index = thread_index();
    if index < windows.count {
        let len = windows.table[NUMBER_WORDS + index as usize];
        let block = (windows.first + index) / windows.in_a_block;
        let end = windows.first + index - block * windows.in_a_block + windows.overlap + 1;
        let window = Run { node: block << tree.height, start: end - len, end };
        let mut numbers = len;
        let mut present = len;
        if comptime!(ranking.has_gaps) {
            numbers = count_below(tree, &window, NAN_CLASS.runtime(), ranking);
            present = count_below(tree, &window, MISSING_CLASS.runtime(), ranking);
        }
        let is_nan = if comptime!(selecting.skips_nan) { numbers == 0 } else { numbers < max(present, 1u32) };

        let whole = wide::load(&windows.table, 2usize, 2usize);
        let place = place_of(max(numbers, 1u32) - 1, tree.height, &wide::load(&windows.table, 0usize, 2usize), &whole);
        let rank = place.rank + wide::bit(goes_up(&place, &whole, selecting.method));
        let found = value_of_rank(tree, &window, rank, ranking);
        let low = real::choose(is_nan, &real::special(false, NAN, comptime!(found.digits.len())), &found);
        let is_linear = comptime!(selecting.method == Method::Linear);
        // A linear quantile is a sum, and no sum is -0.0.
        let signed = real::with_sign(&low, select(select(is_linear, real::is_zero(&low), false), false, low.negative));
        let mut words = wide::zero(comptime!(selecting.out.words()));
        wide::assign(&mut words, &element::encode(&complex::from_real(signed), selecting.out, true).words);
        if comptime!(is_linear) {
            let has_weight = !wide::is_zero(&place.weight);
            if select(selecting.is_decimal, true, has_weight) {
                let high = value_of_rank(tree, &window, rank + wide::bit(has_weight), ranking);
                let power = wide::load(&windows.table, 4usize, 2usize);
                wide::assign(
                    &mut words,
                    &pick::between(&low, &high, &place.weight, &whole, &power, selecting.out).words,
                );
            }
        }
        let target = windows.first_target + index;
        let result = memory::checked(output, target, &element::accepted(words), present == 0);
        memory::write(output, target, &result, selecting.out);
        memory::write_missing(output, target, wide::bit(present == 0));
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    /// Writes the quantiles of some windows of the blocks. The windows have `lengths`, and start at the index `first`
    /// among all the windows.
    pub fn select_quantiles(
        &self,
        blocks: &Blocks,
        [records, levels]: [&Buffer; 2],
        (first, lengths): (usize, Vec<u32>),
        selecting: Selecting,
        numerator_whole_and_power: [u64; 3],
        output: &Packed,
    ) -> Result<()> {
        let tree = TreeLaunch::new(bind(records), bind(levels), blocks.levels, blocks.words_per_level() as u32);
        let numbers: [u32; NUMBER_WORDS] = bytemuck::cast(numerator_whole_and_power);
        let windows = WindowsLaunch::new(
            self.table([&numbers[..], &lengths].concat())?,
            lengths.len() as u32,
            first as u32,
            blocks.windows() as u32,
            blocks.overlap as u32,
            output.start as u32,
        );
        // SAFETY: each window lies in its block, a descent stays in the node that it starts from, and the output has a
        // place for each result.
        unsafe {
            select_quantiles::launch_unchecked(
                self.client,
                grid_for(lengths.len()),
                workgroup(),
                tree,
                windows,
                self.output(&output.piece, false),
                blocks.ranking,
                selecting,
            )
        }
        Ok(())
    }
}
