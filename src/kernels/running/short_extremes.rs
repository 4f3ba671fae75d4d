//! The kernel for the extremes of short windows. A thread takes a few neighbouring windows, and loads their elements
//! once.
//!
//! ```text
//!            head     common to all     tail
//!          ├───────┼─────────────────┼───────┤
//! window 0 ───────────────────────────
//! window 1  ───────────────────────────
//!   ...
//! window 7        ───────────────────────────
//! ```

use crate::exact::End;
use crate::kernels::launch::{Launch, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Input, Output};
use crate::kernels::number::element;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::Packed;
use crate::kernels::state::batch::{self, Batch};
use crate::kernels::state::{Counter, Elements, ResultSpec, counts, extreme};
use crate::kernels::status;
use crate::plan::tuning::{THREAD_WINDOWS, VECTOR_BYTES};
use crate::shape::{DType, Rectangle};
use cubecl::prelude::*;

/// What the kernel knows when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShortExtremes {
    end: End,
    elements: Elements,
    out: DType,
    /// Whether a window can be left without elements, and is then missing.
    may_be_missing: bool,
}

impl ShortExtremes {
    pub fn new(end: End, spec: ResultSpec) -> Self {
        let elements = spec.state_layout.elements;
        Self { end, elements, out: spec.out, may_be_missing: spec.fewest > 0 && elements.may_skip() }
    }

    /// Returns the number of elements in a load, which is also the number of results in a store.
    pub fn vector(self) -> usize {
        VECTOR_BYTES / self.elements.stored.bytes()
    }
}

#[derive(CubeLaunch, CubeType)]
struct Extent {
    /// The length of a window.
    len: u32,
    lanes: u32,
    /// The number of windows in each lane.
    windows: u32,
    threads_per_lane: u32,
    input_start: u32,
    input_pitch: u32,
    output_start: u32,
    output_pitch: u32,
}

/// The extreme of some elements so far.
#[derive(CubeType)]
struct Best {
    key: Wide,
    /// A number that is 0 until an element has taken part. It is not a true count.
    count: u32,
}

#[cube]
fn nothing(#[comptime] elements: Elements) -> Best {
    Best { key: wide::zero(comptime!(extreme::words(elements))), count: 0u32.runtime() }
}

#[cube]
fn of_batch(batch: &Batch, #[comptime] kind: ShortExtremes) -> Best {
    let screened = batch::screen(batch, kind.elements);
    Best {
        key: extreme::of_batch(batch, screened.used, kind.end, kind.elements),
        count: counts::of_batch(batch, &screened, comptime!(Counter::Used), kind.elements),
    }
}

#[cube]
fn merge_if(is_inside: bool, best: &mut Best, other: &Best) {
    let merged = wide::choose(is_inside, &extreme::merge(&best.key, &other.key), &best.key);
    wide::assign(&mut best.key, &merged);
    best.count |= select(is_inside, other.count, 0u32);
}

#[cube]
fn load(input: &Input, number: u32, #[comptime] kind: ShortExtremes) -> Batch {
    let vector = comptime!(kind.vector());
    let missing = if comptime!(kind.elements.masked) { memory::missing(input, number, vector) } else { 0u32.runtime() };
    let words = memory::read(input, number, vector, comptime!(kind.elements.stored));
    Batch { words, present: missing ^ comptime!((1u32 << vector) - 1), missing, wide: memory::is_wide(input) }
}

/// Returns the extremes of a thread's windows, the first of which starts with the vector `first`. No vector after
/// `last` is read.
#[cube]
fn of_windows(input: &Input, first: u32, last: u32, len: u32, #[comptime] kind: ShortExtremes) -> Sequence<Best> {
    let vector = comptime!(kind.vector() as u32);
    let head = comptime!(THREAD_WINDOWS as u32 / vector);
    let tail_start = max(len / vector, head);
    let mut common = nothing(kind.elements);
    for number in head.runtime()..tail_start {
        merge_if(true, &mut common, &of_batch(&load(input, min(first + number, last), kind), kind));
    }

    let mut bests = Sequence::<Best>::new();
    #[unroll]
    for _ in 0..THREAD_WINDOWS {
        let mut best = nothing(kind.elements);
        merge_if(true, &mut best, &common);
        bests.push(best);
    }
    let end = (len + comptime!(THREAD_WINDOWS as u32 - 1 + vector - 1)) / vector;
    for turn in 0..head + end - tail_start {
        let number = select(turn < head, turn, turn - head + tail_start);
        let loaded = load(input, min(first + number, last), kind);
        #[unroll]
        for index in 0..comptime!(kind.vector()) {
            let words = batch::element_at(&loaded.words, index, kind.elements);
            let present = (loaded.present >> comptime!(index as u32)) & 1;
            let one = of_batch(&Batch { words, present, missing: present ^ 1, wide: memory::is_wide(input) }, kind);
            let position = number * vector + comptime!(index as u32);
            #[unroll]
            for window in 0..THREAD_WINDOWS {
                // A position before the window wraps round.
                merge_if(position - comptime!(window as u32) < len, bests.index_mut(window), &one);
            }
        }
    }
    bests
}

#[cube(launch_unchecked)]
fn write_extremes(inputs: &Sequence<Input>, output: &mut Output, extent: &Extent, #[comptime] kind: ShortExtremes) {
    let vector = comptime!(kind.vector());
    let lane = thread_index() / extent.threads_per_lane;
    let first_window = (thread_index() - lane * extent.threads_per_lane) * comptime!(THREAD_WINDOWS as u32);
    if lane < extent.lanes {
        let lane_start = extent.input_start + lane * extent.input_pitch;
        let first = (lane_start + first_window) / comptime!(vector as u32);
        let last = (lane_start + extent.windows + extent.len - 2) / comptime!(vector as u32);
        let bests = of_windows(inputs.index(0usize), first, last, extent.len, kind);
        #[unroll]
        for store in 0..comptime!(THREAD_WINDOWS / vector) {
            let window = first_window + comptime!((store * vector) as u32);
            let target = extent.output_start + lane * extent.output_pitch + window;
            let mut results = Wide::new();
            let mut gaps = 0u32;
            #[unroll]
            for index in 0..vector {
                let best = bests.index(comptime!(store * vector + index));
                let exists = window + comptime!(index as u32) < extent.windows;
                let is_missing = select(kind.may_be_missing, best.count == 0, false);
                let result = element::encode(&extreme::read(&best.key, kind.end, kind.elements), kind.out, false);
                wide::append(&mut results, &memory::checked(output, target, &result, select(exists, is_missing, true)));
                gaps |= wide::bit(select(exists, is_missing, false)) << comptime!(index as u32);
            }
            if window < extent.windows {
                memory::write(output, target, &results, kind.out);
                if comptime!(kind.may_be_missing) {
                    memory::write_missing(output, target, gaps);
                }
            }
        }
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    /// Writes the extremes of a rectangle of `windows` of length `len`, from the rectangle of the `elements` that they
    /// cover.
    pub fn short_extremes(
        &self,
        kind: ShortExtremes,
        len: usize,
        (elements, input): (&Rectangle, &Packed),
        (windows, output): (&Rectangle, &Packed),
    ) {
        let (lanes, threads_per_lane) = (windows.lanes.len(), windows.positions.len().div_ceil(THREAD_WINDOWS));
        let extent = ExtentLaunch::new(
            len as u32,
            lanes as u32,
            windows.positions.len() as u32,
            threads_per_lane as u32,
            input.start as u32,
            elements.pitch() as u32,
            output.start as u32,
            windows.pitch() as u32,
        );
        let (inputs, output) = (self.inputs(std::slice::from_ref(&input.piece)), self.output(&output.piece, true));
        // SAFETY: each load and each store is a vector that holds an element of its rectangle.
        unsafe {
            write_extremes::launch_unchecked(
                self.client,
                grid_for(lanes * threads_per_lane),
                workgroup(),
                inputs,
                output,
                extent,
                kind,
            )
        }
    }
}
