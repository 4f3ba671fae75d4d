//! Feeds the rows of a table to a reduction, on the host or through kernels.

use super::operands::{Aggregate, Operands};
use super::route::prefers_host;
use super::scope::Direction;
use super::totals::Totals;
use super::unfinished::{LaneStates, Unfinished};
use crate::columnar::GroupIds;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{Accumulator, Options};
use crate::table::batch::Batch;
use crate::table::scheduler::{Batches, Folded, Plan, changed, fold};
use std::sync::Arc;

/// Adds to an error the name of the first of the `columns`. An overflow among several columns is left as it is, because
/// it does not tell which one overflowed.
pub fn blame(error: Error, names: &[&str], columns: &[usize]) -> Error {
    match (columns, &error) {
        ([], _) | ([_, _, ..], Error::Overflow { .. }) => error,
        ([first, ..], _) => error.in_column(names[*first]),
    }
}

/// Calls `attempt` to take the columns together. If they overflow, it calls it again to take them one by one, which
/// fails too but names the column.
pub fn naming_overflow<T>(mut attempt: impl FnMut(bool) -> Result<T>) -> Result<T> {
    match attempt(true) {
        Err(Error::Overflow { column: None, .. }) => attempt(false),
        outcome => outcome,
    }
}

impl Aggregate<'_> {
    /// Returns whether the reduction must have all its rows in memory at once, as the processor's slow way for decimals
    /// must.
    pub(super) fn needs_all_rows(&self, plan: &Arc<Plan>, direction: Direction) -> Result<bool> {
        let has_decimals = plan.program.outputs.iter().any(|output| output.column_type.scale().is_some());
        let has_rows = |shape: Vec<usize>| matches!(shape[..], [rows, _] if rows != 1);
        let other = self.other.is_some_and(|other| has_rows(other.known_shape()) || other.may_have_long_decimals());
        let has_no_state = self.statistic.needs_all_elements(has_decimals);
        Ok(other
            || !direction.keeps_rows() && (has_no_state || plan.has_long_decimals(direction == Direction::Both)?))
    }

    /// Reduces all the rows by either route. It then calls `finish` with the reductions, the groups and the number of
    /// rows.
    pub(super) fn of_all_rows<T>(
        &self,
        plan: &Arc<Plan>,
        direction: Direction,
        together: bool,
        finish: impl FnOnce(Vec<Unfinished>, Option<&GroupIds>, usize) -> Result<T>,
    ) -> Result<T> {
        let (outputs, options) = (&plan.program.outputs, &self.scope.options);
        let totals = match direction == Direction::Down && self.other.is_none() {
            true => Totals::new(self.statistic, &Vec::from_iter(outputs), self.scope.second_among(outputs), options)?,
            false => None,
        };
        let is_on_host = totals.is_some() && prefers_host(plan);
        let needs_all_rows = !is_on_host && (direction.keeps_rows() || self.needs_all_rows(plan, direction)?);
        // The fold takes long decimals as they come.
        let Some(totals) = totals.filter(|_| is_on_host || needs_all_rows) else {
            let mut batches = Batches::new(plan)?;
            let unfinished =
                self.by_kernels(&mut batches, (!needs_all_rows).then_some(usize::MAX), direction, together)?;
            return finish(unfinished, batches.ids(), batches.given);
        };
        let Folded { state, ids, rows } = fold(plan, (0..outputs.len()).collect(), totals)?;
        let shape = Vec::from_iter(ids.as_ref().map(GroupIds::count).or(options.keep_dims.then_some(1)));
        finish(state.unfinished(&Vec::from_iter(outputs), &shape, rows), ids.as_ref(), rows)
    }

    /// Gives kernels at most `most_rows` rows, a portion at a time. If the scope has chunks, those rows are one chunk.
    /// Without `most_rows`, it gives them all the rows that are left, as one batch.
    pub(super) fn by_kernels(
        &self,
        batches: &mut Batches,
        most_rows: Option<usize>,
        direction: Direction,
        together: bool,
    ) -> Result<Vec<Unfinished>> {
        let (gpu, end) = (&batches.gpu(), most_rows.map(|rows| batches.given.saturating_add(rows)));
        let mut unfinished = Vec::<Unfinished>::new();
        loop {
            let batch = if let Some(end) = end { batches.portion(end - batches.given) } else { batches.rest() }?;
            let is_last = end == Some(batches.given) || !batches.has_more()?;
            self.push(gpu, &batch, direction, together, is_last, &mut unfinished)?;
            if is_last {
                return Ok(unfinished);
            }
        }
    }

    /// Adds a batch to the `unfinished` reductions. That list is empty before the first batch.
    pub(super) fn push(
        &self,
        gpu: &Gpu,
        batch: &Batch,
        direction: Direction,
        together: bool,
        is_last: bool,
        unfinished: &mut Vec<Unfinished>,
    ) -> Result<()> {
        let (mut all, names) = (self.operands(gpu, batch, direction, together)?, batch.names());
        if is_last && unfinished.is_empty() {
            all.iter_mut().for_each(|own| own.options.groups.clone_from(&batch.groups));
            unfinished.extend(all.into_iter().map(Unfinished::from));
            return Ok(());
        }
        for (index, operands) in all.iter().enumerate() {
            let Operands { columns, options, unit, .. } = operands;
            if index == unfinished.len() {
                let options = Options {
                    chunks: None,
                    keep_dims: options.keep_dims || options.chunks.is_some(),
                    ..options.clone()
                };
                let lanes = LaneStates::Accumulated(Accumulator::of(gpu, self.statistic, &options)?.into());
                unfinished.push(Unfinished { columns: columns.clone(), unit: *unit, lanes });
            }
            let accumulator = match &mut unfinished[index].lanes {
                LaneStates::Accumulated(accumulator) if !options.has_long_decimals() => accumulator,
                _ => return Err(changed()),
            };
            let pushed = match &batch.groups {
                Some(groups) => accumulator.push_inputs_by_groups(&operands.arrays(), groups),
                None => accumulator.push_inputs(&operands.arrays()),
            };
            pushed.map_err(|error| blame(error, &names, columns))?;
        }
        Ok(())
    }
}
