//! Reduces arrays and tables, and assembles the results.

use super::feed::{blame, naming_overflow};
use super::operands::{Aggregate, Operands, form_for, form_in_table, with_units};
use super::results::{Columns, Planned, Reduced, SUMMARY, Stack, keys_of};
use super::scope::Direction;
use super::unfinished::Unfinished;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::reduction::{self, Statistic};
use crate::shape::Unit;
use crate::table::arithmetic::check_not_widened;
use crate::table::batch::Batch;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::scheduler::{Batches, Plan, run};
use std::collections::HashSet;
use std::sync::Arc;

/// A check that is given the shape of each result as soon as that is known, and may refuse it.
pub type Admit<'a> = &'a dyn Fn(Planned) -> Result<()>;

/// The results of a statistic, of which a summary has several. A result that does not apply is absent.
pub type Results = Vec<Option<Reduced>>;

/// Reduces an array, a column or a table.
pub fn reduce(gpu: &Gpu, dataset: &Dataset, aggregate: Aggregate, admit: Admit) -> Result<Results> {
    with_own_offsets(gpu, dataset, aggregate, of_any(gpu, dataset, aggregate, admit)?)
}

/// Gives the dates in each result the UTC offsets that they had in the `input`.
pub fn with_own_offsets(gpu: &Gpu, input: &Dataset, aggregate: Aggregate, results: Results) -> Result<Results> {
    let restored = |result: Reduced| result.with_own_offsets(gpu, input, aggregate.scope);
    results.into_iter().map(|result| result.map(restored).transpose()).collect()
}

fn of_any(gpu: &Gpu, dataset: &Dataset, aggregate: Aggregate, admit: Admit) -> Result<Results> {
    let Aggregate { statistic, other, scope } = aggregate;
    scope.weights.as_ref().map(|_| dataset.require_table()).transpose()?;
    if let (Statistic::Dot, Some(other)) = (statistic, other) {
        for [table, array] in [[dataset, other], [other, dataset]].into_iter().filter(|[_, array]| !array.is_table()) {
            table.require_table().map_or(Ok(()), |table| check_not_widened(table, &array.known_shape()))?;
        }
    }
    match dataset {
        Dataset::Table(table) => of_table(gpu, table, aggregate, admit),
        // A second input may give the result any shape, so only a column without one is reduced as a table.
        Dataset::Column(table) if other.is_none() => {
            let results =
                scope.as_table(gpu, table, |scope| of_table(gpu, table, Aggregate { scope, ..aggregate }, admit))?;
            results.into_iter().map(|result| result.map_or(Ok(None), |result| result.into_array(gpu))).collect()
        }
        _ => {
            let numbers = scope.numbers_of(gpu, dataset, form_for(statistic))?;
            let other = other.map(|other| other.matrix(gpu)).transpose()?;
            let operands = Operands::new(gpu, statistic, &numbers, other.as_ref(), &scope.options)?;
            admit(Planned::Array(reduction::result_shape(operands.arrays[0].shape(), &operands.options)?))?;
            of_array(statistic, operands.unit, statistic.of(gpu, &operands.arrays(), &operands.options)?)
        }
    }
}

/// Wraps the results for an array, with their units.
pub fn of_array(statistic: Statistic, unit: Option<Unit>, results: Vec<Array>) -> Result<Results> {
    Ok(with_units(statistic, unit, results)?.into_iter().map(|result| result.map(Reduced::Array)).collect())
}

/// Assembles the results for a table's columns: tables that start with the `keys`, or records if there are none. Each
/// of the `parts` has the places of some columns among the `names`, their unit, and their results. A column that a
/// result does not apply to is left out of that result.
pub fn of_columns<'a>(
    gpu: &Gpu,
    statistic: Statistic,
    names: &[&str],
    keys: Option<Batch>,
    parts: impl Iterator<Item = Result<(&'a [usize], Option<Unit>, Vec<Array>)>>,
) -> Result<Results> {
    let mut by_result = vec![Columns::default(); if statistic == Statistic::Summary { SUMMARY.len() } else { 1 }];
    for part in parts {
        let (places, unit, results) = part?;
        for (columns, result) in by_result.iter_mut().zip(with_units(statistic, unit, results)?) {
            result.map_or(Ok(()), |result| columns.add(gpu, names, places, &result))?;
        }
    }
    let reduced = |columns: Columns| match &keys {
        Some(keys) => columns.after(keys.rows, keys.columns.clone()).map(Reduced::Table),
        None => columns.after(1, Vec::new()).map(Reduced::Record),
    };
    by_result.into_iter().map(|columns| reduced(columns).map(Some)).collect()
}

/// Takes some columns out of all the results of a summary but `count` and `missing`. Their numbers only stood for cells
/// that are there. The result of any other statistic is a first one, and stays.
pub fn with_counts_only(mut results: Results, counted: HashSet<&str>) -> Results {
    for result in results.iter_mut().skip(2).filter(|_| !counted.is_empty()) {
        match result {
            Some(Reduced::Record(batch) | Reduced::Table(batch)) => {
                let kept = batch.columns.iter().filter(|column| column.is_index || !counted.contains(&*column.name));
                *batch = batch.with(batch.rows, kept.cloned().collect());
            }
            _ => *result = None,
        }
    }
    results
}

fn of_table(gpu: &Gpu, table: &Table, aggregate: Aggregate, admit: Admit) -> Result<Results> {
    let (Aggregate { statistic, scope, .. }, direction) = (aggregate, aggregate.scope.direction(table)?);
    let other = aggregate.other_in_memory(gpu, direction)?;
    run(gpu, table, &scope.request(table, form_in_table(statistic, direction))?, |plan| {
        let width = plan.program.outputs.len() - usize::from(scope.second_column().is_some());
        let other = other.as_ref().map(|other| aggregate.beside_table(gpu, table, width, other)).transpose()?;
        let aggregate = Aggregate { other: other.as_ref(), ..aggregate };
        let reducing = Reducing { aggregate, plan, direction, width, admit };
        reducing.result_rows(table.rows_if_known().unwrap_or(0), 0)?;
        let attempt = |together| match direction.keeps_rows() || scope.options.chunks.is_some() {
            true => reducing.row_by_row(together),
            false => aggregate.of_all_rows(plan, direction, together, |unfinished, ids, rows| {
                let result_rows = reducing.result_rows(rows, ids.map_or(0, |ids| ids.count()))?;
                reducing.finish(gpu, &unfinished, result_rows.map(|_| keys_of(ids)))
            }),
        };
        if direction.keeps_columns() { naming_overflow(attempt) } else { attempt(true) }
    })
}

/// The reduction of a table under one plan.
struct Reducing<'a> {
    aggregate: Aggregate<'a>,
    plan: &'a Arc<Plan>,
    direction: Direction,
    /// The number of columns that are reduced.
    width: usize,
    admit: Admit<'a>,
}

impl Reducing<'_> {
    /// Returns the number of rows in the result for an input of so many `rows` and `groups`, or `None` if the result is
    /// not a table. It fails if `admit` refuses the result.
    fn result_rows(&self, rows: usize, groups: usize) -> Result<Option<usize>> {
        let (scope, keys) = (self.aggregate.scope, self.plan.program.keys.len());
        let shape = reduction::result_shape(&[rows, self.width], &scope.options)?;
        let rows = match self.direction {
            Direction::Across | Direction::Both => return (self.admit)(Planned::Array(shape)).map(|()| None),
            _ if keys > 0 => Some(groups),
            Direction::Down if scope.options.chunks.is_none() => scope.options.keep_dims.then_some(1),
            Direction::Down | Direction::Neither => Some(shape[0]),
        };
        (self.admit)(Planned::Table { rows: rows.unwrap_or(1), columns: self.width, keys }).map(|()| rows)
    }

    fn finish(&self, gpu: &Gpu, unfinished: &[Unfinished], keys: Option<Batch>) -> Result<Results> {
        let (statistic, names) = (self.aggregate.statistic, self.plan.program.names());
        let results =
            |own: &Unfinished| own.results(gpu, statistic).map_err(|error| blame(error, &names, &own.columns));
        if !self.direction.keeps_columns() {
            return of_array(statistic, unfinished[0].unit, results(&unfinished[0])?);
        }
        let parts = unfinished.iter().map(|own| Ok((&own.columns[..], own.unit, results(own)?)));
        let counted = self.plan.program.outputs.iter().filter(|output| output.is_presence());
        Ok(with_counts_only(
            of_columns(gpu, statistic, &names, keys, parts)?,
            counted.map(|output| &*output.name).collect(),
        ))
    }

    /// Reduces a table in which each row, or each chunk of rows, has results of its own.
    fn row_by_row(&self, together: bool) -> Result<Results> {
        let Self { aggregate, plan, direction, .. } = *self;
        let (needs_all_rows, mut batches) = (aggregate.needs_all_rows(plan, direction)?, Batches::new(plan)?);
        let len = aggregate.scope.options.chunks.filter(|_| direction == Direction::Down).unwrap_or(1);
        let (gpu, whole_chunks, mut stacks) = (&batches.gpu(), batches.portion_rows() / len * len, Vec::new());
        loop {
            let first_row = batches.given;
            let unfinished = if needs_all_rows || whole_chunks == 0 {
                aggregate.by_kernels(&mut batches, (!needs_all_rows).then_some(len), direction, together)?
            } else {
                let batch = batches.next_rows(whole_chunks)?;
                aggregate.operands(gpu, &batch, direction, together)?.into_iter().map(Unfinished::from).collect()
            };
            self.result_rows(batches.given, 0)?;
            let keys = Batch::new((batches.given - first_row).div_ceil(len), Vec::new());
            let (results, is_last) = (self.finish(gpu, &unfinished, Some(keys))?, !batches.has_more()?);
            if is_last && first_row == 0 {
                return Ok(results);
            }
            stacks.resize_with(results.len(), Stack::default);
            for (stack, part) in stacks.iter_mut().zip(results) {
                part.map_or(Ok(()), |part| stack.push(gpu, part))?;
            }
            if is_last {
                return Ok(stacks.into_iter().map(|stack| stack.finish(gpu)).collect());
            }
        }
    }
}
