//! The kernel that makes each lane's result from its slot.

use super::totals::{self, Finish, Goal};
use super::walk::Selection;
use super::{direct, slot};
use crate::kernels::memory::{self, Output, Piece};
use crate::kernels::number::wide;
use crate::kernels::place::{self, Axes, Place, place_argument};
use crate::kernels::{Launch, bind, grid, workgroup};
use crate::plan::{Dim, ScanPlan, THREADS};
use cubecl::prelude::*;
use cubecl::server::Handle;

/// Lanes, and the target of each.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub offsets: [i64; 4],
    pub kept: &'a [Dim],
    pub selection: Selection<'a>,
    pub count: usize,
}

#[derive(CubeLaunch, CubeType)]
pub struct Targets {
    origin: Place,
    table: Box<[u32]>,
    kept: Axes,
    pub list: Box<[u32]>,
    pub listed: u32,
    pub count: u32,
}

impl Launch<'_> {
    pub(super) fn targets(&self, lanes: Lanes) -> TargetsLaunch {
        let (list, listed) = lanes.selection.arguments(self);
        let (table, [kept]) = self.axes([lanes.kept]);
        TargetsLaunch::new(place_argument(lanes.offsets), table, kept, list, listed, lanes.count as u32)
    }
}

#[cube]
pub fn target(targets: &Targets, index: u32) -> u32 {
    let mut number = index;
    if targets.listed != 0 {
        number = targets.list[(targets.listed - 1 + index) as usize];
    }
    place::locate(&targets.origin, &targets.table, &targets.kept, number, true).target
}

#[cube(launch_unchecked)]
fn finish_slots<F: Finish>(
    targets: &Targets,
    slots: &mut [u32],
    output: &mut Output,
    length_low: u32,
    length_high: u32,
    #[comptime] goal: Goal,
) {
    memory::report_launch(&output.status);
    let index = CUBE_POS_X * comptime!(THREADS as u32) + UNIT_POS;
    if index < targets.count {
        let totals = slot::read_totals(slots, index, &wide::pair(length_low, length_high), goal);
        totals::store::<F>(output, target(targets, index), &totals, goal);
    }
}

fn launch<F: Finish>(launch: &Launch, lanes: Lanes, length: usize, slots: &Handle, output: &Piece, goal: Goal) {
    let (targets, output) = (launch.targets(lanes), launch.output(output, false));
    let (count, low, high) = (grid(lanes.count.div_ceil(THREADS), 1, 1), length as u32, (length >> 32) as u32);
    // SAFETY: each lane has a slot, and its target lies inside the piece.
    unsafe {
        finish_slots::launch_unchecked::<F>(
            launch.client,
            count,
            workgroup(),
            targets,
            bind(slots),
            output,
            low,
            high,
            goal,
        )
    }
}

/// The kernels of one [`Finish`].
#[derive(Clone, Copy)]
pub struct Finisher {
    /// Reduces short lanes at once.
    pub direct: fn(&Launch, &ScanPlan, &[Piece], &Piece, &Handle, Goal),
    /// Finishes lanes of a given length from their slots.
    pub from_slots: fn(&Launch, Lanes, usize, &Handle, &Piece, Goal),
}

impl Finisher {
    pub fn of<F: Finish>() -> Self {
        Self { direct: direct::launch::<F>, from_slots: launch::<F> }
    }
}
