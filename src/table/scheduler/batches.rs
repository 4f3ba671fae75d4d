//! Gives the rows of a table in order, a batch at a time.

use super::pass::{Pass, fold};
use super::plan::Plan;
use super::queue::Queue;
use crate::columnar::{Cells, GroupIds};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::MemoryGuard;
use crate::plan::tuning::tables::widening;
use crate::reduction::Groups;
use crate::shape::Span;
use crate::table::batch::{Batch, check_room};
use crate::table::program::Output;
use std::sync::Arc;

/// A group's slot on a device takes about as much memory as this many of its rows, and a push to the device visits
/// every slot. So a portion waits until it has this many rows for each group.
const ROWS_FOR_A_SLOT: usize = 64;

/// A cursor over the rows that a plan produces.
pub struct Batches {
    plan: Arc<Plan>,
    rows: Rows,
    /// The number of rows that have been given so far.
    pub given: usize,
}

enum Rows {
    /// The rows are wanted just as they lie in memory, so they keep any copies that a device has of them.
    Held(Batch, Option<Arc<GroupIds>>),
    /// The rows come from a pass, and wait in the queue until they are asked for.
    Read(Box<Pass<Queue>>, Queue),
}

/// Returns the outputs as one batch, if they are all unchanged columns of a table in memory.
fn held(plan: &Arc<Plan>) -> Result<Option<Rows>> {
    let Plan { program, table, .. } = &**plan;
    let field_of = |input: usize| program.inputs[input].location.field;
    let has_members = program.inputs.iter().any(|input| !input.location.path.is_empty());
    let computes_nothing = program.steps.is_empty() && !has_members && program.outputs.iter().all(Output::keeps_cells);
    let Some(held) = table.source.held.as_ref().filter(|_| computes_nothing) else { return Ok(None) };
    let mut batch = held.gathered(program.outputs.iter().map(|output| (held, field_of(output.value))));
    for (column, output) in batch.columns.iter_mut().zip(&program.outputs) {
        (column.name, column.is_index) = (output.name.clone(), output.is_index);
    }
    if program.keys.is_empty() {
        return Ok(Some(Rows::Held(batch, None)));
    }
    let fields = Vec::from_iter(program.keys.iter().map(|(name, input)| (name.clone(), field_of(*input))));
    let latest = table.source.known().groups.clone().filter(|(keys, ..)| *keys == fields);
    let (_, ids, groups) = match latest {
        Some(latest) => latest,
        None => {
            let folded = fold(plan, Vec::new(), Queue::default())?;
            let of_rows = folded.state.0.into_iter().flat_map(|morsel| morsel.groups);
            let ids = folded.ids.expect("it has keys");
            let groups = Groups::new(of_rows.collect(), ids.count())?;
            table.source.known().groups.insert((fields, ids.into(), groups)).clone()
        }
    };
    batch.groups = Some(groups);
    Ok(Some(Rows::Held(batch, Some(ids))))
}

impl Batches {
    pub fn new(plan: &Arc<Plan>) -> Result<Self> {
        // A row is given with its group, so every bucket must have its group id before the first row is given.
        if plan.unknown_buckets().is_some() {
            fold(plan, Vec::new(), ())?;
        }
        let read = || Pass::start(plan, (0..plan.program.outputs.len()).collect(), Queue::default());
        let rows = held(plan)?.map_or_else(|| read().map(|pass| Rows::Read(pass.into(), Queue::default())), Ok)?;
        Ok(Self { plan: plan.clone(), rows, given: 0 })
    }

    /// Returns the groups so far, or `None` if there are no keys.
    pub fn ids(&self) -> Option<&GroupIds> {
        match &self.rows {
            Rows::Held(_, ids) => ids.as_deref(),
            Rows::Read(pass, _) => pass.ids.as_ref(),
        }
    }

    /// Returns whether any row is left. To find out, it may read as far as the next row.
    pub fn has_more(&mut self) -> Result<bool> {
        match &mut self.rows {
            Rows::Held(batch, _) => Ok(self.given < batch.rows),
            Rows::Read(pass, queue) => loop {
                queue.0.retain(|morsel| morsel.rows > 0);
                if !queue.0.is_empty() || !pass.advance(queue)? {
                    return Ok(!queue.0.is_empty());
                }
            },
        }
    }

    /// Returns the device to use for work on the batches. If they come from a pass, the pass reports the progress, and
    /// work on this device does not.
    pub fn gpu(&self) -> Gpu {
        if let Rows::Held(..) = self.rows { self.plan.gpu.clone() } else { self.plan.gpu.for_steps() }
    }

    /// Calls `take` with each portion that is left. If no row is left, it calls it once with an empty batch.
    pub fn for_each(&mut self, mut take: impl FnMut(&Gpu, Batch) -> Result<()>) -> Result<()> {
        loop {
            take(&self.gpu(), self.portion(usize::MAX)?)?;
            if !self.has_more()? {
                return Ok(());
            }
        }
    }

    /// Returns all the rows that are left, as one batch.
    pub fn rest(&mut self) -> Result<Batch> {
        let expected = self.plan.table.rows_if_known().filter(|_| matches!(self.rows, Rows::Read(..)));
        Batch::check_room([expected.unwrap_or(0), self.plan.program.outputs.len()])?;
        self.next_rows(usize::MAX)
    }

    /// Returns the next batch, which has about [`Self::portion_rows`] rows and never more than `most_rows`.
    pub fn portion(&mut self, most_rows: usize) -> Result<Batch> {
        let (rows, most_bytes) = (self.portion_rows(), self.plan.gpu.tuning().held_table_bytes);
        // A cell that is a list may be as large as many rows.
        let is_enough = |taken: usize, bytes: usize, groups: usize| {
            (taken >= rows || bytes > most_bytes) && taken >= (ROWS_FOR_A_SLOT * groups).min(u32::MAX as usize / 2)
        };
        self.take(most_rows, is_enough)
    }

    /// Returns the number of rows that a device takes at a time. A table that is in memory goes all at once.
    pub fn portion_rows(&self) -> usize {
        if let Rows::Held(..) = self.rows { usize::MAX } else { self.rows_to_copy() }
    }

    /// Returns the number of rows in a portion that is to be copied, even if the table is in memory.
    pub fn rows_to_copy(&self) -> usize {
        let width = self.plan.program.outputs.len().max(1);
        (self.plan.gpu.tuning().portion_cells * widening(width) / width).max(1)
    }

    /// Returns the next `rows` rows, or fewer if the table ends first.
    pub fn next_rows(&mut self, rows: usize) -> Result<Batch> {
        self.take(rows, |_, _, _| false)
    }

    /// Returns the next batch of at most `most_rows`. A batch that is read ends sooner if `is_enough` accepts its
    /// numbers of rows, bytes and groups.
    pub fn take(&mut self, most_rows: usize, is_enough: impl Fn(usize, usize, usize) -> bool) -> Result<Batch> {
        let mut batch = match &mut self.rows {
            Rows::Held(batch, _) => batch.rows_of(Span::run(self.given, most_rows.min(batch.rows - self.given))),
            Rows::Read(pass, queue) => {
                let outputs = &self.plan.program.outputs;
                let (mut columns, mut groups) = (vec![Cells::default(); outputs.len()], Vec::new());
                let (mut rows, mut bytes, mut memory_guard) = (0, 0, MemoryGuard::default());
                while rows < most_rows && !is_enough(rows, bytes, pass.ids.as_ref().map_or(0, GroupIds::count)) {
                    let Some(mut morsel) = queue.0.pop_front() else {
                        if pass.advance(queue)? { continue } else { break }
                    };
                    if morsel.rows > most_rows - rows {
                        queue.0.push_front(morsel.split_off(most_rows - rows));
                    }
                    for (place, chunk) in morsel.outputs {
                        bytes += columns[place].push_at(rows, chunk);
                    }
                    (rows, bytes) = (rows + morsel.rows, bytes + size_of_val(&morsel.groups[..]));
                    groups.extend(morsel.groups);
                    check_room(&mut memory_guard, [rows, 1], bytes)?;
                }
                let column = |(mut cells, output): (Cells, &Output)| {
                    cells.pad(rows);
                    output.column(cells)
                };
                let mut batch = Batch::new(rows, columns.into_iter().zip(outputs).map(column).collect());
                batch.groups = pass.ids.as_ref().map(|ids| Groups::new(groups, ids.count())).transpose()?;
                batch
            }
        };
        (batch.origin, batch.first_row) = (self.plan.table.source.origin, self.given);
        self.given += batch.rows;
        Ok(batch)
    }
}
