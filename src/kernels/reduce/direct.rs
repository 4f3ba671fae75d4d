//! The kernel in which one thread adds a short lane and finishes it from registers.

use super::formula::{self, Finish};
use super::registers;
use super::walk::{self, Selection, Walk};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, grid, thread_index, workgroup};
use crate::kernels::memory::{Input, Output, Piece};
use crate::kernels::number::wide;
use crate::kernels::state::{ResultSpec, Totals};
use crate::kernels::status::{self, Status};
use crate::plan::{Pattern, WalkPlan};
use cubecl::prelude::*;

#[cube(launch_unchecked)]
fn direct<F: Finish>(
    inputs: &Sequence<Input>,
    walk: &mut Walk,
    output: &mut Output,
    length: u32,
    repeats: u32,
    #[comptime] pattern: Pattern,
    #[comptime] formula: F,
    #[comptime] spec: ResultSpec,
) {
    let layout = comptime!(spec.state_layout);
    let first = thread_index() * repeats;
    for number in first..min(first + repeats, walk.lanes) {
        let lane = walk::lane(&*walk, number, 0u32, pattern);
        let mut states = registers::empty(pattern, layout);
        let mut cursor = walk::seek(&*walk, &lane, 0u32, pattern);
        let mut misses = 0u32;
        if comptime!(pattern.is_single_batch()) {
            misses = registers::take(&mut states, inputs, &*walk, &lane, &cursor, pattern, layout);
        } else {
            for _ in 0..lane.batches {
                misses |= registers::take(&mut states, inputs, &*walk, &lane, &cursor, pattern, layout);
                walk::advance(&*walk, &lane, &mut cursor, pattern);
            }
        }
        if misses == 0 {
            let state = states.index(0usize);
            let totals = Totals::of_registers(
                &state.counts,
                &state.band,
                &state.digests,
                &wide::from_word(length, 2usize),
                spec,
            );
            formula::store::<F>(output, lane.start.target, &totals, formula, spec);
        } else {
            walk.list[output.status[comptime!(Status::MISSED)].fetch_add(1u32) as usize] = number;
        }
    }
    status::report_end(&output.status);
}

/// Writes the result of each lane that fits a band, and lists the others in `missed`.
pub fn launch<F: Finish>(
    launch: &Launch,
    plan: &WalkPlan,
    inputs: &[Piece],
    output: &Piece,
    missed: &Buffer,
    formula: F,
    spec: ResultSpec,
) -> Result<()> {
    let length = plan.runs_per_lane() * plan.run.len;
    // This kernel takes every lane, and writes the list instead of reading it.
    let (inputs, walk, output) =
        (launch.inputs(inputs), launch.walk(plan, Selection::Listed(missed, 0))?, launch.output(output, false));
    let (count, repeats) = (grid(plan.workgroups.0, 1, 1), plan.repeats as u32);
    // SAFETY: the plan's region lies inside the pieces, and `missed` has a word for each lane that can miss.
    unsafe {
        direct::launch_unchecked::<F>(
            launch.client,
            count,
            workgroup(),
            inputs,
            walk,
            output,
            length as u32,
            repeats,
            plan.pattern,
            formula,
            spec,
        )
    }
    Ok(())
}
