//! The kernel in which one thread adds a short lane and finishes it from registers.

use super::accumulator;
use super::totals::{self, Finish, Goal};
use super::walk::{self, Selection, Walk};
use crate::kernels::memory::{self, Input, Output, Piece, Status};
use crate::kernels::number::wide;
use crate::kernels::{Launch, grid, workgroup};
use crate::plan::{Pattern, ScanPlan, THREADS};
use cubecl::prelude::*;
use cubecl::server::Handle;

#[cube(launch_unchecked)]
fn direct<F: Finish>(
    inputs: &Sequence<Input>,
    walk: &mut Walk,
    output: &mut Output,
    length: u32,
    repeats: u32,
    #[comptime] pattern: Pattern,
    #[comptime] goal: Goal,
) {
    memory::report_launch(&output.status);
    let recipe = comptime!(goal.recipe);
    let first = (CUBE_POS_X * comptime!(THREADS as u32) + UNIT_POS) * repeats;
    for number in first..min(first + repeats, walk.lanes) {
        let lane = walk::lane(&*walk, number, 0u32, pattern);
        let mut states = accumulator::empty(pattern, recipe);
        let mut cursor = walk::seek(&*walk, &lane, 0u32, pattern);
        let mut misses = 0u32;
        if comptime!(pattern.is_single_batch()) {
            misses = accumulator::take(&mut states, inputs, &*walk, &lane, &cursor, pattern, recipe);
        } else {
            for _ in 0..lane.batches {
                misses |= accumulator::take(&mut states, inputs, &*walk, &lane, &cursor, pattern, recipe);
                walk::advance(&*walk, &lane, &mut cursor, pattern);
            }
        }
        if misses == 0 {
            let totals = totals::from_registers(states.index(0usize), &wide::from_word(length, 2usize), goal);
            totals::store::<F>(output, lane.start.target, &totals, goal);
        } else {
            walk.list[output.status[comptime!(Status::MISSED)].fetch_add(1u32) as usize] = number;
        }
    }
}

/// Writes the result of each lane that fits a window, and lists the others in `missed`.
pub fn launch<F: Finish>(
    launch: &Launch,
    plan: &ScanPlan,
    inputs: &[Piece],
    output: &Piece,
    missed: &Handle,
    goal: Goal,
) {
    let length = plan.runs.iter().map(|dim| dim.len).product::<usize>() * plan.run.len;
    // This kernel takes every lane, and writes the list instead of reading it.
    let (inputs, walk, output) =
        (launch.inputs(inputs), launch.walk(plan, Selection::Listed(missed, 0)), launch.output(output, false));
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
            goal,
        )
    }
}
