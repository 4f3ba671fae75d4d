//! The rows of a table in order, some at a time.

use super::pass::{Pass, fold};
use super::plan::Plan;
use super::queue::Queue;
use crate::columnar::{Cells, GroupIds};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::Room;
use crate::plan::tuning::widening;
use crate::reduction::Groups;
use crate::shape::Span;
use crate::table::batch::{Batch, check_room};
use crate::table::program::Output;
use std::sync::Arc;

/// A group's slot on a device takes about as much memory as this many of its rows, and a push there visits every slot. So
/// rows wait until there are that many for each group.
const ROWS_FOR_A_SLOT: usize = 64;

pub struct Batches {
    plan: Arc<Plan>,
    rows: Rows,
    /// The rows that have been given.
    pub given: usize,
}

enum Rows {
    /// They are wanted as they lie in memory, so they keep any copies that a device has of them.
    Held(Batch, Option<Arc<GroupIds>>),
    Read(Box<Pass<Queue>>, Queue),
}

/// The outputs as a batch, if they are all columns of a table in memory.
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
        // A row is given with its group, so all the buckets must have theirs before the first.
        if plan.unknown_buckets().is_some() {
            fold(plan, Vec::new(), ())?;
        }
        let read = || Pass::start(plan, (0..plan.program.outputs.len()).collect(), Queue::default());
        let rows = held(plan)?.map_or_else(|| read().map(|pass| Rows::Read(pass.into(), Queue::default())), Ok)?;
        Ok(Self { plan: plan.clone(), rows, given: 0 })
    }

    /// The groups so far, if there are keys.
    pub fn ids(&self) -> Option<&GroupIds> {
        match &self.rows {
            Rows::Held(_, ids) => ids.as_deref(),
            Rows::Read(pass, _) => pass.ids.as_ref(),
        }
    }

    /// Whether any row is left. It may read up to the next.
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

    /// The device, for work on its batches. Where it reads them, the progress is that of the reading.
    pub fn gpu(&self) -> Gpu {
        if let Rows::Held(..) = self.rows { self.plan.gpu.clone() } else { self.plan.gpu.for_steps() }
    }

    /// Shows `take` each portion that is left, and at least one.
    pub fn for_each(&mut self, mut take: impl FnMut(&Gpu, Batch) -> Result<()>) -> Result<()> {
        loop {
            take(&self.gpu(), self.portion(usize::MAX)?)?;
            if !self.has_more()? {
                return Ok(());
            }
        }
    }

    /// All that is left.
    pub fn rest(&mut self) -> Result<Batch> {
        let expected = self.plan.table.rows_if_known().filter(|_| matches!(self.rows, Rows::Read(..)));
        Batch::check_room([expected.unwrap_or(0), self.plan.program.outputs.len()])?;
        self.next_rows(usize::MAX)
    }

    /// The next batch, of about [`Self::portion_rows`] and at most so many.
    pub fn portion(&mut self, most_rows: usize) -> Result<Batch> {
        let (rows, most_bytes) = (self.portion_rows(), self.plan.gpu.tuning().held_table_bytes);
        // A cell that is a list may be as large as many rows.
        let is_enough = |taken: usize, bytes: usize, groups: usize| {
            (taken >= rows || bytes > most_bytes) && taken >= (ROWS_FOR_A_SLOT * groups).min(u32::MAX as usize / 2)
        };
        self.take(most_rows, is_enough)
    }

    /// The rows that a device takes at a time. A table that is in memory goes all at once.
    pub fn portion_rows(&self) -> usize {
        if let Rows::Held(..) = self.rows { usize::MAX } else { self.rows_to_copy() }
    }

    /// The rows of a portion that is to be copied, even from a table that is in memory.
    pub fn rows_to_copy(&self) -> usize {
        let width = self.plan.program.outputs.len().max(1);
        (self.plan.gpu.tuning().portion_cells * widening(width) / width).max(1)
    }

    /// The next batch has so many rows, unless the table ends first.
    pub fn next_rows(&mut self, rows: usize) -> Result<Batch> {
        self.take(rows, |_, _, _| false)
    }

    /// The next batch has at most so many rows. It ends sooner if its rows, bytes and groups are enough.
    pub fn take(&mut self, most_rows: usize, is_enough: impl Fn(usize, usize, usize) -> bool) -> Result<Batch> {
        let mut batch = match &mut self.rows {
            Rows::Held(batch, _) => batch.rows_of(Span::run(self.given, most_rows.min(batch.rows - self.given))),
            Rows::Read(pass, queue) => {
                let outputs = &self.plan.program.outputs;
                let (mut columns, mut groups) = (vec![Cells::default(); outputs.len()], Vec::new());
                let (mut rows, mut bytes, mut room) = (0, 0, Room::default());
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
                    check_room(&mut room, [rows, 1], bytes)?;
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
