//! The kernel that makes each lane's result from its slot, and the trait that launches every kernel with a formula in
//! it.

use super::formula::{self, Finish};
use super::targets::{self, Lanes, Targets};
use super::{direct, rows};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{Output, Piece};
use crate::kernels::number::wide;
use crate::kernels::state::{ResultSpec, slot};
use crate::kernels::status;
use crate::plan::WalkPlan;
use cubecl::prelude::*;

#[cube(launch_unchecked)]
fn finish_slots<F: Finish>(
    targets: &Targets,
    slots: &mut [u32],
    output: &mut Output,
    length_low: u32,
    length_high: u32,
    #[comptime] formula: F,
    #[comptime] spec: ResultSpec,
) {
    let index = thread_index();
    if index < targets.count {
        let totals = slot::read(slots, index, &wide::pair(length_low, length_high), spec);
        formula::store::<F>(output, targets::target(targets, index), &totals, formula, spec);
    }
    status::report_end(&output.status);
}

/// The kernels of any [`Finish`], for a caller that does not know its type.
pub trait Finisher {
    /// Reduces short lanes straight to their results. The lanes that do not fit a band are listed in `missed`.
    fn reduce_directly(
        &self,
        launch: &Launch,
        plan: &WalkPlan,
        inputs: &[Piece],
        output: &Piece,
        missed: &Buffer,
        spec: ResultSpec,
    ) -> Result<()>;

    /// Reduces lanes that each suit one workgroup.
    fn reduce_rows(
        &self,
        launch: &Launch,
        plan: &WalkPlan,
        inputs: &[Piece],
        output: &Piece,
        spec: ResultSpec,
    ) -> Result<()>;

    /// Finishes lanes of a given length from their slots.
    fn finish_slots(
        &self,
        launch: &Launch,
        lanes: Lanes,
        length: usize,
        slots: &Buffer,
        output: &Piece,
        spec: ResultSpec,
    ) -> Result<()>;
}

impl<F: Finish> Finisher for F {
    fn reduce_directly(
        &self,
        launch: &Launch,
        plan: &WalkPlan,
        inputs: &[Piece],
        output: &Piece,
        missed: &Buffer,
        spec: ResultSpec,
    ) -> Result<()> {
        direct::launch(launch, plan, inputs, output, missed, *self, spec)
    }

    fn reduce_rows(
        &self,
        launch: &Launch,
        plan: &WalkPlan,
        inputs: &[Piece],
        output: &Piece,
        spec: ResultSpec,
    ) -> Result<()> {
        rows::launch(launch, plan, inputs, output, *self, spec)
    }

    fn finish_slots(
        &self,
        launch: &Launch,
        lanes: Lanes,
        length: usize,
        slots: &Buffer,
        output: &Piece,
        spec: ResultSpec,
    ) -> Result<()> {
        let (targets, slots, output) = (launch.targets(lanes)?, bind(slots), launch.output(output, false));
        let (count, low, high) = (grid_for(lanes.count), length as u32, (length >> 32) as u32);
        // SAFETY: each lane has a slot, and its target lies inside the piece.
        unsafe {
            finish_slots::launch_unchecked::<F>(
                launch.client,
                count,
                workgroup(),
                targets,
                slots,
                output,
                low,
                high,
                *self,
                spec,
            )
        }
        Ok(())
    }
}
