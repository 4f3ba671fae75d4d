//! Finds the totals of windows of any lengths, as differences of prefix sums. One kernel stores the state before each
//! element, and another subtracts two such states.

use super::state::{self, ReadParameters, RunningLayout};
use super::steps::{self, Running};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Output};
use crate::kernels::number::wide;
use crate::kernels::reduce::Finish;
use crate::kernels::sheet::{self, Loading, Packed, Sheet, Walk};
use crate::kernels::state::ResultSpec;
use crate::kernels::status;
use cubecl::prelude::*;

/// Some windows, each of which ends one element after the window before it.
pub struct Differences<'a> {
    /// The prefixes in which the windows end, and the index among them that lies just after the end of the first
    /// window.
    pub ends: (&'a Buffer, usize),
    /// The prefixes in which the windows start, and the same index counted among these. It may lie beyond the last of
    /// them.
    pub starts: (&'a Buffer, usize),
    pub lengths: &'a [u32],
}

/// Stores the prefixes of a sheet of one lane, which starts at the index `first` of the prefixes.
#[cube(launch_unchecked)]
fn store_prefixes(
    walk: &Walk,
    slots: &[u32],
    carried: &mut [u32],
    prefixes: &mut [u32],
    status: &mut [Atomic<u32>],
    lowest_bit: u32,
    first: u32,
    #[comptime] loading: Loading,
    #[comptime] layout: RunningLayout,
) {
    let segment = sheet::own_segment(walk);
    if segment.len != 0 {
        let mut state = steps::load_state(slots, segment.rank, layout);
        if segment.place == 0 {
            steps::store_state(prefixes, first, &state, layout);
        }
        for number in 0..sheet::batches(segment.len, loading) {
            let batch = sheet::load(walk, &segment, number, 0usize, loading);
            #[unroll]
            for index in 0..loading.vector {
                steps::push(&mut state, &batch, lowest_bit, index, false, loading, layout);
                if sheet::has_bit(batch.inside, index) {
                    steps::store_state(prefixes, first + batch.position + comptime!(index as u32 + 1), &state, layout);
                }
            }
        }
        if segment.place + 1 == segment.siblings {
            steps::store_state(carried, segment.lane, &state, layout);
        }
    }
    status::report_end(&*status);
}

#[derive(CubeLaunch, CubeType)]
struct Windows {
    ends: Box<[u32]>,
    starts: Box<[u32]>,
    lengths: Box<[u32]>,
    count: u32,
    first_end: u32,
    first_end_among_starts: u32,
    first_target: u32,
}

#[cube(launch_unchecked)]
fn finish_differences<F: Finish>(
    windows: &Windows,
    output: &mut Output,
    parameters: &ReadParameters,
    #[comptime] formula: F,
    #[comptime] is_decimal: bool,
    #[comptime] layout: RunningLayout,
    #[comptime] spec: ResultSpec,
) {
    let index = thread_index();
    if index < windows.count {
        let len = windows.lengths[index as usize];
        let mut state = steps::load_state(&windows.ends, windows.first_end + index, layout);
        let start = (windows.first_end_among_starts + index - len) as usize;
        state::subtract(&mut state, &windows.starts, start * comptime!(layout.words()), layout);
        let own = ReadParameters {
            lowest_bit: parameters.lowest_bit,
            count: len,
            divisor_low: parameters.divisor_low,
            divisor_high: parameters.divisor_high,
        };
        let totals = state::read(&state, &own, is_decimal, layout, spec);
        let is_missing = totals.present[0] < spec.fewest;
        let target = windows.first_target + index;
        let result = memory::checked(output, target, &F::finish(&totals, formula, spec), is_missing);
        memory::write(output, target, &result, spec.out);
        memory::write_missing(output, target, wide::bit(is_missing));
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    /// Stores the state before each element and after the last, from the state in `slots` that each segment starts
    /// with. The state after the last element also goes to `carried`.
    pub fn store_prefixes(
        &self,
        sheet: &Sheet,
        running: &Running,
        slots: &Buffer,
        carried: &Buffer,
        prefixes: &Buffer,
    ) {
        // SAFETY: each segment has a state in `slots`, and the prefixes have room for one more than the lane has
        // elements.
        unsafe {
            store_prefixes::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                bind(slots),
                bind(carried),
                bind(prefixes),
                bind(self.status),
                running.lowest_bit as u32,
                sheet.rectangle.positions.start as u32,
                running.loading(sheet),
                running.layout,
            )
        }
    }
}

/// Launches the kernel that subtracts prefixes with any [`Finish`], for a caller that does not know its type.
pub trait Subtracter {
    fn finish_differences(
        &self,
        launch: &Launch,
        running: &Running,
        differences: &Differences,
        output: &Packed,
    ) -> Result<()>;
}

impl<F: Finish> Subtracter for F {
    fn finish_differences(
        &self,
        launch: &Launch,
        running: &Running,
        differences: &Differences,
        output: &Packed,
    ) -> Result<()> {
        let Differences { ends: (ends, first_end), starts: (starts, first_end_among_starts), lengths } = *differences;
        let windows = WindowsLaunch::new(
            bind(ends),
            bind(starts),
            launch.table(lengths.into())?,
            lengths.len() as u32,
            first_end as u32,
            first_end_among_starts as u32,
            output.start as u32,
        );
        // SAFETY: each window ends among `ends` and starts among `starts`, and the output has a place for it.
        unsafe {
            finish_differences::launch_unchecked::<F>(
                launch.client,
                grid_for(lengths.len()),
                workgroup(),
                windows,
                launch.output(&output.piece, false),
                running.parameters(),
                *self,
                running.scale.is_some(),
                running.layout,
                running.spec,
            )
        }
        Ok(())
    }
}
