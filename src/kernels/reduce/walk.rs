//! The traversals of a reduction, which decide which elements a thread loads for each of its batches.
//!
//! Rows and columns use 16-byte loads. Any other strides, and the rows of a group, go element by element. Shapes and
//! strides are run-time arguments, so a new shape needs no new kernel.
//!
//! On a software driver, the threads that walk down columns keep *in step*, with a barrier after every few rows. The
//! driver then runs them in the order in which those rows lie in memory.

use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind};
use crate::kernels::memory::{self, Input};
use crate::kernels::number::element;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::place::{self, Axes, Place, place_argument};
use crate::kernels::state::Elements;
use crate::kernels::state::batch::Batch;
use crate::plan::{Pattern, Segment, Traversal, WalkPlan};
use cubecl::prelude::*;

/// Which lanes a dispatch takes.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// The lanes whose numbers are in a list, from an index on. Their slots are numbered from 0.
    Listed(&'a Buffer, usize),
    /// The segments of groups in a table.
    Segments(&'a Buffer),
}

impl Selection<'_> {
    /// Returns the `list` and `listed` of a [`Walk`].
    pub(super) fn arguments(self, launch: &Launch) -> (BufferArg, u32) {
        match self {
            Self::All => (launch.no_table(), 0),
            Self::Listed(list, first) => (bind(list), first as u32 + 1),
            Self::Segments(table) => (bind(table), 0),
        }
    }
}

/// A [`WalkPlan`] and a [`Selection`] as a kernel sees them.
#[derive(CubeLaunch, CubeType)]
pub struct Walk {
    pub origin: Place,
    pub table: Box<[u32]>,
    pub kept: Axes,
    runs: Axes,
    step: Place,
    /// The numbers of the listed lanes, or the table of segments.
    pub list: Box<[u32]>,
    /// One more than the index at which the listed lanes start, or 0 if the lanes are not listed.
    pub listed: u32,
    pub lanes: u32,
    run_length: u32,
    batches_per_run: u32,
    pub batches: u32,
    pub team_bits: u32,
}

impl Launch<'_> {
    pub(super) fn walk(&self, plan: &WalkPlan, selection: Selection) -> Result<WalkLaunch> {
        let (list, listed) = selection.arguments(self);
        let (table, [kept, runs]) = self.axes([&plan.kept, &plan.runs])?;
        Ok(WalkLaunch::new(
            place_argument(plan.offsets),
            table,
            kept,
            runs,
            place_argument(plan.run.strides),
            list,
            listed,
            plan.lanes as u32,
            plan.run.len as u32,
            plan.batches_per_run as u32,
            plan.batches() as u32,
            plan.team.ilog2(),
        ))
    }
}

/// The lane of one thread, or the first of its lanes if the thread walks columns.
#[derive(CubeType)]
pub struct Lane {
    pub start: Place,
    /// The thread's index in its team, which is the threads whose loads interleave.
    mate: u32,
    run_length: u32,
    pub batches: u32,
    /// The index at which a segment's row numbers start in the table.
    rows_at: u32,
}

/// The place of a batch within a lane.
#[derive(CubeType)]
pub struct Cursor {
    run_start: Place,
    run: u32,
    batch: u32,
}

#[cube]
pub fn lane(walk: &Walk, number: u32, mate: u32, #[comptime] pattern: Pattern) -> Lane {
    if comptime!(pattern.traversal == Traversal::Segments) {
        let segment = number as usize * Segment::WORDS;
        let rows = walk.list[segment + comptime!(Segment::ROWS)];
        let start = place::stepped(&walk.origin, &walk.kept.last, walk.list[segment + comptime!(Segment::GROUP)]);
        let batches = (rows + comptime!(pattern.loads as u32 - 1)) / comptime!(pattern.loads as u32);
        Lane { start, mate, run_length: rows, batches, rows_at: walk.list[segment + comptime!(Segment::ROWS_AT)] }
    } else {
        let start = place::locate(&walk.origin, &walk.table, &walk.kept, number, pattern.nested);
        Lane { start, mate, run_length: walk.run_length, batches: walk.batches, rows_at: 0u32.runtime() }
    }
}

#[cube]
pub fn seek(walk: &Walk, lane: &Lane, batch: u32, #[comptime] pattern: Pattern) -> Cursor {
    let run = if comptime!(pattern.nested) { batch / walk.batches_per_run } else { 0u32.runtime() };
    let run_start = place::locate(&lane.start, &walk.table, &walk.runs, run, pattern.nested);
    Cursor { run_start, run, batch: batch - run * walk.batches_per_run }
}

#[cube]
pub fn advance(walk: &Walk, lane: &Lane, cursor: &mut Cursor, #[comptime] pattern: Pattern) {
    cursor.batch += 1;
    if comptime!(pattern.nested) {
        if cursor.batch == walk.batches_per_run {
            cursor.batch = 0;
            cursor.run += 1;
            place::assign(
                &mut cursor.run_start,
                &place::locate(&lane.start, &walk.table, &walk.runs, cursor.run, true),
            );
        }
    }
}

/// Returns the cursor of one of a batch's loads, as if the pattern had a single load in each batch.
#[cube]
pub fn at_load(cursor: &Cursor, load: u32, #[comptime] pattern: Pattern) -> Cursor {
    let run_start = place::stepped(&cursor.run_start, &cursor.run_start, 0u32);
    Cursor { run_start, run: cursor.run, batch: cursor.batch * comptime!(pattern.loads as u32) + load }
}

/// Returns the number of a run's elements in one load.
fn along(pattern: Pattern) -> u32 {
    (pattern.vector / pattern.width()) as u32
}

/// Returns the number of elements that lie before a run in its first vector.
#[cube]
fn lead_in(cursor: &Cursor, #[comptime] pattern: Pattern) -> u32 {
    cursor.run_start.a % comptime!(along(pattern))
}

/// Returns the number of one of a batch's loads, counted from the start of the run.
#[cube]
fn load_number(walk: &Walk, lane: &Lane, cursor: &Cursor, load: u32, #[comptime] pattern: Pattern) -> u32 {
    cursor.batch * (comptime!(pattern.loads as u32) << walk.team_bits) + lane.mate + (load << walk.team_bits)
}

/// Returns whether all of a batch lies inside the run.
#[cube]
pub fn is_interior(walk: &Walk, lane: &Lane, cursor: &Cursor, #[comptime] pattern: Pattern) -> bool {
    let first = lead_in(cursor, pattern);
    let whole_loads = (first + lane.run_length) / comptime!(along(pattern));
    let ends_inside = load_number(walk, lane, cursor, comptime!(pattern.loads as u32 - 1), pattern) < whole_loads;
    select(ends_inside, load_number(walk, lane, cursor, 0u32, pattern) >= min(first, 1u32), false)
}

/// Returns a bit for each element of a batch that lies inside the run.
#[cube]
fn inside(walk: &Walk, lane: &Lane, cursor: &Cursor, #[comptime] pattern: Pattern) -> u32 {
    let along = comptime!(along(pattern));
    let first = lead_in(cursor, pattern);
    let end = first + lane.run_length;
    let mut bits = comptime!(u32::MAX >> (32 - pattern.loads as u32 * along)).runtime();
    if select(pattern.long, !is_interior(walk, lane, cursor, pattern), true) {
        bits = 0;
        #[unroll]
        for load in 0..comptime!(pattern.loads as u32) {
            let start = load_number(walk, lane, cursor, load, pattern) * along;
            let below = min(max(end, start) - start, along);
            let skipped = max(first, start) - start;
            bits |= ((((1u32 << below) - 1) >> skipped) << skipped) << comptime!(load * along);
        }
    }
    bits
}

/// Returns where a load reads, in loads from the start of the run. A load beyond the run reads the run's last vector,
/// which is safe.
#[cube]
fn steps_to(walk: &Walk, lane: &Lane, cursor: &Cursor, load: u32, #[comptime] pattern: Pattern) -> u32 {
    let last = (lead_in(cursor, pattern) + lane.run_length - 1) / comptime!(along(pattern));
    let steps = min(load_number(walk, lane, cursor, load, pattern), last);
    if comptime!(pattern.traversal == Traversal::Segments) { walk.list[(lane.rows_at + steps) as usize] } else { steps }
}

/// Loads one batch for each of the thread's lanes. `interior` promises that all of the batch lies inside the run.
#[cube]
pub fn load(
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] interior: bool,
    #[comptime] pattern: Pattern,
    #[comptime] elements: Elements,
) -> Sequence<Batch> {
    let vector = comptime!(pattern.vector);
    let width = comptime!(pattern.width());
    let len = comptime!(elements.dtype().words());
    let mut loaded = Sequence::<Wide>::new();
    let mut gaps = Wide::new();
    #[unroll]
    for load in 0..comptime!(pattern.loads as u32) {
        let steps = if comptime!(interior) {
            load_number(walk, lane, cursor, load, pattern)
        } else {
            steps_to(walk, lane, cursor, load, pattern)
        };
        let mut missing = 0u32;
        #[unroll]
        for input in 0..comptime!(elements.inputs()) {
            let start = if comptime!(input == 0) { cursor.run_start.a } else { cursor.run_start.b };
            let step = if comptime!(input == 0) { walk.step.a } else { walk.step.b };
            let first = start / comptime!(vector as u32);
            let rows = comptime!(pattern.traversal == Traversal::Rows);
            let number = if comptime!(rows) { first + steps } else { first + steps * memory::in_vectors(step, vector) };
            loaded.push(memory::read(inputs.index(input), number, vector, elements.stored));
            if comptime!(elements.masked) {
                missing |= memory::missing(inputs.index(input), number, vector);
            }
        }
        gaps.push(missing);
    }
    let along = comptime!(vector / width);
    let all = comptime!(u32::MAX >> (32 - pattern.loads * along));
    let inside = if comptime!(interior) { all.runtime() } else { inside(walk, lane, cursor, pattern) };
    let mut batches = Sequence::<Batch>::new();
    #[unroll]
    for column in 0..width {
        let mut words = Wide::new();
        let mut missing = 0u32;
        #[unroll]
        for load in 0..pattern.loads {
            missing |= ((gaps[load] >> comptime!(column as u32)) & comptime!((1u32 << along) - 1))
                << comptime!((load * along) as u32);
            #[unroll]
            for word in 0..comptime!(along * elements.words()) {
                let input = comptime!(word / len % elements.inputs());
                let from = loaded.index(comptime!(load * elements.inputs() + input));
                let at = comptime!((column + word / elements.words()) * len + word % len);
                words.push(element::widen(from[at], elements.stored));
            }
        }
        batches.push(Batch {
            words,
            present: inside & (missing ^ 0xffff_ffffu32),
            missing: inside & missing,
            wide: memory::is_wide(inputs.index(0usize)),
        });
    }
    batches
}

/// Returns the lowest position among the elements of a batch whose bits are set.
#[cube]
pub fn first_position(walk: &Walk, lane: &Lane, cursor: &Cursor, bits: u32, #[comptime] pattern: Pattern) -> Wide {
    let backwards = walk.step.position_high >> 31 != 0;
    let index = select(backwards, 31 - u32::leading_zeros(bits), u32::trailing_zeros(bits));
    let along = comptime!(along(pattern));
    let element = steps_to(walk, lane, cursor, index / along, pattern) * along + index % along;
    let at = place::stepped(&cursor.run_start, &walk.step, element - lead_in(cursor, pattern));
    wide::pair(at.position_low, at.position_high)
}
