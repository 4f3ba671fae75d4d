//! Takes all the jobs through one pass, by either route, and then makes the further passes that some jobs need.

use super::jobs::{Job, Jobs, Work};
use super::on_host::{State, States};
use super::on_kernels::Progress;
use crate::columnar::{Cells, Chunk, Column, GroupIds};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::reduction::Statistic;
use crate::shape::Span;
use crate::table::aggregate::covariance::{Relating, of_folded_pairs};
use crate::table::aggregate::distinct::HashPartition;
use crate::table::aggregate::offsets::{SourceRows, restore_offsets};
use crate::table::aggregate::operands::result_unit;
use crate::table::aggregate::quantile::{Quantiles, quantiles};
use crate::table::aggregate::results::{Reduced, counts_column, keys_of};
use crate::table::aggregate::route::prefers_host;
use crate::table::aggregate::scope::Scope;
use crate::table::batch::Batch;
use crate::table::dataset::Dataset;
use crate::table::measure::{Kind, Measure};
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, Folded, Plan, changed, fold, run};
use std::sync::Arc;

/// The jobs of a pass that has come to its end.
pub struct Ended<'a> {
    pub plan: &'a Arc<Plan>,
    pub progress: Vec<Progress>,
    pub ids: Option<&'a GroupIds>,
    pub rows: usize,
}

impl Jobs<'_> {
    /// Runs the jobs, and returns the keys and a column for each measure.
    pub fn columns(&self, gpu: &Gpu) -> Result<(Batch, Vec<Column>)> {
        let (keys, found) =
            self.first_pass(gpu, HashPartition::ALL, |ended| Ok((keys_of(ended.ids), self.finish(ended)?)))?;
        let mut columns = vec![None; self.split.measures.len()];
        for (job, found) in self.all.iter().zip(found) {
            let found = match (found, job.work) {
                (Some(found), _) => found,
                (None, Work::Distinct) => {
                    vec![counts_column(self.distinct_by_partitions(gpu, job, HashPartition::ALL, keys.rows)?)]
                }
                (None, _) => self.quantiles_by_kernels(gpu, job)?,
            };
            if found.iter().any(|column| column.cells.len() != keys.rows) {
                return Err(changed());
            }
            job.measures.iter().zip(found).for_each(|(&place, column)| columns[place] = Some(column));
        }
        let mut columns = Vec::from_iter(columns.into_iter().flatten());
        let inputs = self.split.measures.iter().map(|measure| Vec::from_iter(measure.inputs.first().copied()));
        let source_rows = SourceRows::Keys(&self.request.keys, &keys.columns);
        restore_offsets(gpu, &self.split.table, source_rows, columns.iter_mut().zip(inputs).collect())?;
        Ok((keys, columns))
    }

    /// Gives the jobs all the rows, and then calls `finish` with them. A distinct count takes only the values in
    /// `partition`.
    pub fn first_pass<T>(&self, gpu: &Gpu, partition: HashPartition, finish: impl Fn(Ended) -> Result<T>) -> Result<T> {
        run(gpu, &self.split.table, &self.request, |plan| {
            let quantile_jobs = self.all.iter().filter(|job| job.work == Work::Quantiles).count();
            let states = self
                .all
                .iter()
                .map(|job| State::new(plan, job, quantile_jobs, partition))
                .collect::<Result<Vec<_>>>()?;
            let needs_kernels = |job: &Job| matches!(job.work, Work::Reduce(_) | Work::Relate(_) | Work::Quantiles);
            let is_covered = states.iter().all(Option::is_some);
            let is_on_host = is_covered && (prefers_host(plan) || !self.all.iter().any(needs_kernels));
            // The fold takes long decimals as they come, except in pairs.
            let has_pairs = self.all.iter().any(|job| matches!(job.work, Work::Relate(_)));
            let needs_all_rows = (!is_on_host || has_pairs) && self.needs_all_rows(plan)?;
            let is_folded = if needs_all_rows { is_covered && !has_pairs } else { is_on_host };
            if !is_folded {
                let mut batches = Batches::new(plan)?;
                let progress = self.by_kernels(plan, &mut batches, states, needs_all_rows)?;
                return finish(Ended { plan, progress, ids: batches.ids(), rows: batches.given });
            }
            let states = States(
                states.into_iter().flatten().zip(&self.all).map(|(state, job)| (state, job.inputs.clone())).collect(),
            );
            let Folded { state, ids, rows } = fold(plan, (0..plan.program.outputs.len()).collect(), states)?;
            let progress = state.0.into_iter().map(|(state, _)| Progress::OnHost(state)).collect();
            finish(Ended { plan, progress, ids: ids.as_ref(), rows })
        })
    }

    /// Returns whether any job takes all the rows at once, as the processor's slow way for decimals does.
    fn needs_all_rows(&self, plan: &Arc<Plan>) -> Result<bool> {
        let has_decimals = |job: &Job| plan.program.outputs[job.inputs[0]].column_type.scale().is_some();
        let has_no_state =
            |job: &Job| matches!(job.work, Work::Reduce(own) if own.needs_all_elements(has_decimals(job)));
        Ok(self.all.iter().any(has_no_state) || plan.has_long_decimals(false)?)
    }

    fn by_kernels(
        &self,
        plan: &Plan,
        batches: &mut Batches,
        states: Vec<Option<State>>,
        needs_all_rows: bool,
    ) -> Result<Vec<Progress>> {
        let start = |(job, state): (&Job, Option<State>)| match job.work {
            Work::Reduce(_) => Progress::Reducing(Vec::new()),
            Work::Relate(relation) => Progress::Relating(Relating::new(relation, &job.options, needs_all_rows).into()),
            Work::Quantiles if !prefers_host(plan) => Progress::Later,
            _ => Progress::OnHost(state.expect("the host covers it")),
        };
        let mut all = Vec::from_iter(self.all.iter().zip(states).map(start));
        loop {
            let (gpu, batch) =
                (&batches.gpu(), if needs_all_rows { batches.rest() } else { batches.portion(usize::MAX) }?);
            let is_last = !batches.has_more()?;
            self.all.iter().zip(&mut all).try_for_each(|(job, progress)| progress.push(gpu, job, &batch, is_last))?;
            if is_last {
                return Ok(all);
            }
        }
    }

    /// Returns the columns of each job's measures, or `None` for a job that needs more passes.
    fn finish(&self, Ended { plan, progress, ids, rows }: Ended) -> Result<Vec<Option<Vec<Column>>>> {
        let finish = |(job, progress): (&Job, Progress)| match self.finish_job(plan, job, progress, ids, rows) {
            Err(Error::Empty(_)) if job.measures.len() == 1 => Ok(Some(vec![no_value()])),
            found => found.map_err(|error| error.in_field(&self.split.measures[job.measures[0]].field)),
        };
        self.all.iter().zip(progress).map(finish).collect()
    }

    fn finish_job(
        &self,
        plan: &Plan,
        job: &Job,
        progress: Progress,
        ids: Option<&GroupIds>,
        rows: usize,
    ) -> Result<Option<Vec<Column>>> {
        let (gpu, count) = (&plan.gpu, ids.map_or(1, GroupIds::count));
        let inputs = Vec::from_iter(job.inputs.iter().map(|&place| &plan.program.outputs[place]));
        // Each group has a matrix of 2 by 2, whose second cell is about both columns.
        let between = |matrices: Array| {
            let all = Quantity::from(matrices).to_column(gpu, "")?;
            Ok::<_, Error>(all.with_cells(all.cells.select(Span { start: 1, len: count, step: 4 })))
        };
        let (statistic, unfinished) = match (progress, job.work) {
            (Progress::Reducing(mut unfinished), Work::Reduce(statistic)) => (statistic, unfinished.remove(0)),
            (Progress::OnHost(State::Totals(totals)), Work::Reduce(statistic)) => {
                (statistic, totals.unfinished(&inputs, &Vec::from_iter(ids.map(GroupIds::count)), rows).remove(0))
            }
            (Progress::Relating(relating), _) => return Ok(Some(vec![between(relating.finish(gpu)?)?])),
            (Progress::OnHost(State::Pairs(pairs)), Work::Relate(relation)) => {
                return Ok(Some(vec![between(of_folded_pairs(gpu, *pairs, &inputs, relation, &job.options, count)?)?]));
            }
            (Progress::OnHost(State::KeptValues(values)), _) => {
                return values.finish(
                    gpu,
                    &Vec::from_iter(job.measures.iter().map(|&place| self.split.measures[place].measure)),
                    count,
                );
            }
            (Progress::OnHost(State::Sizes(sizes)), _) => return Ok(Some(vec![counts_column(sizes.finish(count))])),
            (Progress::OnHost(State::Distinct(distinct)), _) => {
                return Ok(distinct.finish(count).map(|counts| vec![counts_column(counts)]));
            }
            (Progress::OnHost(State::Ends(ends)), _) => return Ok(Some(vec![ends.finish(inputs[0], count)])),
            _ => return Ok(None),
        };
        let column = |(part, results): (Statistic, Array)| {
            Quantity::new(results, result_unit(part, unfinished.unit)?).to_column(gpu, "")
        };
        statistic
            .parts()
            .into_iter()
            .zip(unfinished.results(gpu, statistic)?)
            .map(column)
            .collect::<Result<_>>()
            .map(Some)
    }

    /// Returns the distinct counts of a partition that does not fit the memory. It splits the partition, and makes a
    /// pass for each piece.
    fn distinct_by_partitions(&self, gpu: &Gpu, job: &Job, whole: HashPartition, count: usize) -> Result<Vec<u64>> {
        let (alone, mut totals) = (Jobs::new(self.split, vec![job.measures.clone()]), vec![0; count]);
        for partition in whole.split()? {
            let counts = alone.first_pass(gpu, partition, |mut ended| match ended.progress.pop() {
                Some(Progress::OnHost(State::Distinct(distinct))) if ended.ids.map_or(1, GroupIds::count) == count => {
                    Ok(distinct.finish(count))
                }
                _ => Err(changed()),
            })?;
            let counts = counts.map_or_else(|| self.distinct_by_partitions(gpu, job, partition, count), Ok)?;
            totals.iter_mut().zip(counts).for_each(|(total, more)| *total += more);
        }
        Ok(totals)
    }

    /// Returns a column for each quantile of a job. The quantiles that agree in their method and type share their
    /// passes.
    fn quantiles_by_kernels(&self, gpu: &Gpu, job: &Job) -> Result<Vec<Column>> {
        let (split, first) = (self.split, &self.split.measures[job.measures[0]]);
        let mut table = split.table.columns_at((0..split.keys).chain([first.inputs[0]]));
        table.columns[split.keys].0.name.clone_from(&first.field);
        let asked = Vec::from_iter(job.measures.iter().map(|&place| match split.measures[place].measure {
            measure @ Measure { kind: Kind::Quantile(fraction, method), .. } => {
                (fraction, (method, measure.out_dtype), measure)
            }
            _ => unreachable!("it is a job of quantiles"),
        }));
        let mut columns = vec![None; asked.len()];
        while let Some(next) = columns.iter().position(Option::is_none) {
            let (_, how @ (method, _), measure) = asked[next];
            let alike = Vec::from_iter((next..asked.len()).filter(|&place| asked[place].1 == how));
            let fractions = &Vec::from_iter(alike.iter().map(|&place| asked[place].0));
            let scope = Scope { by: split.key_names(), ..Scope::new().options(measure.options()) };
            let all = match quantiles(
                gpu,
                &Dataset::Table(table.clone()),
                &scope,
                Quantiles { fractions, is_list: false, method },
            ) {
                Ok(Reduced::Table(mut found) | Reduced::Record(mut found)) => {
                    found.columns.pop().expect("it has the column")
                }
                Ok(Reduced::Array(_) | Reduced::Column(_)) => unreachable!("it is of a table's column"),
                Err(Error::Empty(_)) => Column::inferred("", Chunk::missing(alike.len()).into()),
                Err(error) => return Err(error),
            };
            for (start, &place) in alike.iter().enumerate() {
                let rows = Span { start, len: all.cells.len() / alike.len(), step: alike.len() as i64 };
                columns[place] = Some(all.with_cells(all.cells.select(rows)));
            }
        }
        Ok(columns.into_iter().flatten().collect())
    }
}

/// Returns the column of a measure that has no value because there are no rows: one missing cell.
pub fn no_value() -> Column {
    Column::inferred("", Cells::from(Chunk::missing(1)))
}
