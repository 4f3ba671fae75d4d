//! A prefix scan over a sheet, by reduce-then-scan. Its three steps total each segment, turn the totals into prefixes
//! by doubling (Hillis and Steele), and run through each segment from its prefix.
//!
//! A window has a second input, of the elements that leave it. Each element leaves just after the last result that it
//! is in.

use super::state::{self, DIVISOR_WORDS, ReadParameters, ReadParametersLaunch, RunningLayout};
use crate::kernels::launch::{Buffer, Launch, bind, workgroup};
use crate::kernels::memory::{self, Output};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::reduce::Finish;
use crate::kernels::sheet::{self, Batch, Loading, Packed, Segment, Sheet, Walk};
use crate::kernels::state::ResultSpec;
use crate::kernels::status;
use crate::plan::tuning::FORMULA_TURNS;
use cubecl::prelude::*;

/// A running statistic.
#[derive(Clone, Copy)]
pub struct Running {
    pub layout: RunningLayout,
    pub spec: ResultSpec,
    pub lowest_bit: usize,
    /// The number of elements in a window, if the statistic has one.
    pub window: Option<usize>,
    /// Whether a result is missing wherever the element that enters is missing.
    pub keeps_gaps: bool,
    /// For decimals, the number of places: the elements are the decimals times ten to this power.
    pub scale: Option<u32>,
}

impl Running {
    /// Returns the number of loop turns that one result takes.
    pub fn turns(&self) -> usize {
        let of_decimals = self.scale.map_or(0, |_| 2 * 32 * (self.spec.digits + DIVISOR_WORDS));
        let divides = self.window.is_some() && self.spec.digits > self.spec.out.part_words();
        1 + self.layout.turns() + of_decimals + if divides { FORMULA_TURNS } else { 0 }
    }

    pub(super) fn parameters(&self) -> ReadParametersLaunch {
        let (divisor, count) = (10u64.pow(self.scale.unwrap_or(0)), self.window.unwrap_or(1));
        ReadParametersLaunch::new(self.lowest_bit as u32, count as u32, divisor as u32, (divisor >> 32) as u32)
    }

    pub fn loading(&self, sheet: &Sheet) -> Loading {
        let widest = sheet.loading();
        Loading { vector: if self.layout.is_light() && self.scale.is_none() { widest.vector } else { 1 }, ..widest }
    }
}

/// What the kernel of the last step knows when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    layout: RunningLayout,
    loading: Loading,
    spec: ResultSpec,
    keeps_gaps: bool,
    is_decimal: bool,
}

#[cube]
pub fn load_state(memory: &[u32], number: u32, #[comptime] layout: RunningLayout) -> Array<u32> {
    let words = comptime!(layout.words());
    let mut state = Array::<u32>::new(words);
    #[unroll(layout.is_unrolled())]
    for index in 0..words {
        state[index] = memory[number as usize * words + index];
    }
    state
}

#[cube]
pub fn store_state(memory: &mut [u32], number: u32, state: &Array<u32>, #[comptime] layout: RunningLayout) {
    let words = comptime!(layout.words());
    #[unroll(layout.is_unrolled())]
    for index in 0..words {
        memory[number as usize * words + index] = state[index];
    }
}

/// Lets one element of a batch enter or leave.
#[cube]
pub fn push(
    state: &mut Array<u32>,
    batch: &Batch,
    lowest_bit: u32,
    #[comptime] index: usize,
    #[comptime] leaves: bool,
    #[comptime] loading: Loading,
    #[comptime] layout: RunningLayout,
) {
    let value = sheet::element(batch, index, loading);
    state::push(state, &value, sheet::has_bit(batch.present, index), lowest_bit, leaves, layout);
}

/// Loads the batch that leaves the window, from the last input. Nothing in it is present while the window is being
/// filled.
#[cube]
fn leaving(walk: &Walk, segment: &Segment, number: u32, is_filling: u32, #[comptime] loading: Loading) -> Batch {
    let mut batch = sheet::load(walk, segment, number, comptime!(walk.inputs.len() - 1), loading);
    batch.present = select(is_filling != 0, 0u32, batch.present);
    batch
}

/// Totals each segment, and stores its state in the slot of the next segment. The first slot of a lane gets the state
/// that the lane has so far.
#[cube(launch_unchecked)]
fn total_segments(
    walk: &Walk,
    carried: &[u32],
    slots: &mut [u32],
    status: &mut [Atomic<u32>],
    lowest_bit: u32,
    is_filling: u32,
    #[comptime] loading: Loading,
    #[comptime] layout: RunningLayout,
) {
    let segment = sheet::own_segment(walk);
    if select(segment.len != 0, segment.place == 0, false) {
        store_state(slots, segment.rank, &load_state(carried, segment.lane, layout), layout);
    }
    if select(segment.len != 0, segment.place + 1 < segment.siblings, false) {
        let mut state = Array::<u32>::new(comptime!(layout.words()));
        for number in 0..sheet::batches(segment.len, loading) {
            let entering = sheet::load(walk, &segment, number, 0usize, loading);
            #[unroll]
            for index in 0..loading.vector {
                push(&mut state, &entering, lowest_bit, index, false, loading, layout);
            }
            if comptime!(walk.inputs.len() == 2) {
                let batch = leaving(walk, &segment, number, is_filling, loading);
                #[unroll]
                for index in 0..loading.vector {
                    push(&mut state, &batch, lowest_bit, index, true, loading, layout);
                }
            }
        }
        store_state(slots, segment.rank + 1, &state, layout);
    }
    status::report_end(&*status);
}

/// Turns slots that each cover the last `distance` segments of their lane into slots that cover twice as many.
#[cube(launch_unchecked)]
fn double_prefixes(
    walk: &Walk,
    from: &[u32],
    to: &mut [u32],
    status: &mut [Atomic<u32>],
    distance: u32,
    #[comptime] layout: RunningLayout,
) {
    let segment = sheet::own_segment(walk);
    if segment.len != 0 {
        let mut state = load_state(from, segment.rank, layout);
        if segment.place >= distance {
            state::merge(&mut state, from, (segment.rank - distance) as usize * comptime!(layout.words()), layout);
        }
        store_state(to, segment.rank, &state, layout);
    }
    status::report_end(&*status);
}

/// Runs through each segment from its prefix, and writes a result at each position. The last segment of a lane leaves
/// the state that the next sheet starts from.
#[cube(launch_unchecked)]
fn run_segments<F: Finish>(
    walk: &Walk,
    slots: &[u32],
    carried: &mut [u32],
    output: &mut Output,
    parameters: &ReadParameters,
    start: u32,
    is_filling: u32,
    #[comptime] formula: F,
    #[comptime] key: Key,
) {
    let layout = comptime!(key.layout);
    let loading = comptime!(key.loading);
    let spec = comptime!(key.spec);
    let segment = sheet::own_segment(walk);
    let is_last = segment.place + 1 == segment.siblings;
    if select(segment.len != 0, select(is_filling != 0, is_last, true), false) {
        let mut state = load_state(slots, segment.rank, layout);
        for number in 0..sheet::batches(segment.len, loading) {
            let entering = sheet::load(walk, &segment, number, 0usize, loading);
            let left = leaving(walk, &segment, number, is_filling, loading);
            let target = start + entering.index;
            let wanted = select(is_filling != 0, 0u32, entering.inside);
            let mut given = if comptime!(key.keeps_gaps) { entering.present } else { wanted };
            let mut results = Wide::new();
            #[unroll]
            for index in 0..loading.vector {
                push(&mut state, &entering, parameters.lowest_bit, index, false, loading, layout);
                let totals = state::read(&state, parameters, key.is_decimal, layout, spec);
                given &= select(totals.present[0] < spec.fewest, comptime!(!(1u32 << index)), 0xffff_ffffu32);
                let result = F::finish(&totals, formula, spec);
                wide::append(&mut results, &memory::checked(output, target, &result, !sheet::has_bit(given, index)));
                if comptime!(walk.inputs.len() == 2) {
                    push(&mut state, &left, parameters.lowest_bit, index, true, loading, layout);
                }
            }
            if is_filling == 0 {
                memory::write(output, target, &results, spec.out);
                memory::write_missing(output, target, wanted ^ given);
            }
        }
        if is_last {
            store_state(carried, segment.lane, &state, layout);
        }
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    /// Launches the first step, which totals each segment. While a window `is_filling`, nothing leaves it.
    pub fn total_segments(&self, sheet: &Sheet, running: &Running, carried: &Buffer, slots: &Buffer, is_filling: bool) {
        // SAFETY: each lane of the sheet has a state in `carried`, and each segment one in `slots`.
        unsafe {
            total_segments::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                bind(carried),
                bind(slots),
                bind(self.status),
                running.lowest_bit as u32,
                is_filling.into(),
                running.loading(sheet),
                running.layout,
            )
        }
    }

    pub fn double_prefixes(&self, sheet: &Sheet, layout: RunningLayout, from: &Buffer, to: &Buffer, distance: usize) {
        // SAFETY: each segment has a state in both buffers.
        unsafe {
            double_prefixes::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                bind(from),
                bind(to),
                bind(self.status),
                distance as u32,
                layout,
            )
        }
    }
}

/// Launches the last step with any [`Finish`], for a caller that does not know its type.
pub trait Runner {
    /// Writes the result at each position of a sheet. Without an output, it only fills a window.
    fn run_segments(
        &self,
        launch: &Launch,
        sheet: &Sheet,
        running: &Running,
        slots: &Buffer,
        carried: &Buffer,
        output: Option<&Packed>,
    );
}

impl<F: Finish> Runner for F {
    fn run_segments(
        &self,
        launch: &Launch,
        sheet: &Sheet,
        running: &Running,
        slots: &Buffer,
        carried: &Buffer,
        output: Option<&Packed>,
    ) {
        let Running { layout, spec, keeps_gaps, scale, .. } = *running;
        let key = Key { layout, loading: running.loading(sheet), spec, keeps_gaps, is_decimal: scale.is_some() };
        // Two inputs leave no binding to spare for stores of vectors.
        let by_vectors = sheet.inputs.len() == 1;
        let nowhere = memory::Piece { buffer: launch.status.clone(), start: 0, mask: 0 };
        // SAFETY: each lane has a state in `carried`, each segment has one in `slots`, and the output has the sheet's
        // shape. Nothing is written to the stand-in for an output.
        unsafe {
            run_segments::launch_unchecked::<F>(
                launch.client,
                sheet.workgroups(),
                workgroup(),
                launch.walk_of(sheet),
                bind(slots),
                bind(carried),
                launch.output(output.map_or(&nowhere, |output| &output.piece), by_vectors),
                running.parameters(),
                output.map_or(0, |output| output.start as u32),
                output.is_none().into(),
                *self,
                key,
            )
        }
    }
}
