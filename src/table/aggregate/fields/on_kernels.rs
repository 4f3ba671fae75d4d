//! Keeps the state of each job from one batch of rows to the next, on the route of the kernels.

use super::jobs::{Job, Work};
use super::on_host::State;
use crate::columnar::Meaning;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::plan::runs_of;
use crate::reduction::Groups;
use crate::table::aggregate::covariance::Relating;
use crate::table::aggregate::operands::Aggregate;
use crate::table::aggregate::scope::{Direction, Scope};
use crate::table::aggregate::unfinished::Unfinished;
use crate::table::batch::Batch;
use crate::table::dataset::Dataset;
use crate::table::evaluate::Evaluated;
use crate::table::scheduler::GroupState;
use std::collections::BTreeSet;

/// The state of a job after the rows so far.
pub enum Progress {
    /// Kernels reduce the job's input. The list has one entry once there has been a batch.
    Reducing(Vec<Unfinished>),
    Relating(Box<Relating>),
    /// The host keeps the state, and no kernel takes the job's cells.
    OnHost(State),
    /// The job takes passes of its own after this one.
    Later,
}

impl Progress {
    pub fn push(&mut self, gpu: &Gpu, job: &Job, all: &Batch, is_last: bool) -> Result<()> {
        let some = |places: &[usize]| {
            let mut batch = all.gathered(places.iter().map(|&place| (all, place)));
            batch.groups.clone_from(&all.groups);
            batch
        };
        match (self, job.work) {
            (Self::Reducing(unfinished), Work::Reduce(statistic)) => {
                let second = job.inputs.get(1).map(|&place| all.quantity(gpu, place));
                let other = second.transpose()?.map(|numbers| Dataset::Array(numbers.as_column()));
                let aggregate =
                    Aggregate { statistic, other: other.as_ref(), scope: &Scope::new().options(job.options.clone()) };
                aggregate.push(gpu, &some(&job.inputs[..1]), Direction::Down, false, is_last, unfinished)
            }
            (Self::Relating(relating), _) => relating.push(gpu, &some(&job.inputs)),
            (Self::OnHost(state), _) => update(gpu, state, &some(&job.inputs)),
            _ => Ok(()),
        }
    }
}

/// Adds a batch to a state on the host, a morsel at a time.
fn update(gpu: &Gpu, state: &mut State, batch: &Batch) -> Result<()> {
    let (groups, count) =
        batch.groups.as_ref().map_or((&[][..], 1), |groups| (Groups::of_rows(groups), groups.count()));
    // Joining chunks of different kinds would lose what their cells mean, so a morsel ends wherever a chunk does.
    let ends = batch
        .columns
        .iter()
        .flat_map(|column| column.cells.within(0..batch.rows).map(|(first, chunk)| first + chunk.len()));
    let edges = Vec::from_iter(BTreeSet::from_iter(ends.chain([0, batch.rows])));
    for rows in edges.windows(2).flat_map(|edges| runs_of(edges[0]..edges[1], gpu.tuning().morsel_rows)) {
        gpu.report_progress(rows.start, batch.rows)?;
        let chunks = batch.columns.iter().flat_map(|column| column.cells.within(rows.clone())).map(|(_, chunk)| chunk);
        let outputs = chunks.enumerate().filter(|(_, chunk)| !matches!(chunk.meaning, Meaning::Missing)).collect();
        let position = (batch.first_row + rows.start) as u64;
        let morsel = Evaluated { rows: rows.len(), outputs, keys: Vec::new(), position };
        state.update(morsel, groups.get(rows).unwrap_or_default(), count)?;
    }
    Ok(())
}
