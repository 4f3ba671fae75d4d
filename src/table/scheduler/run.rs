//! Binds a table, and does some work on it with the types that all its rows decide.
//!
//! Reading the rows twice would double the time. So the work goes ahead on types that are guessed from the first
//! morsel, while every row is checked against them. If a later row changes a type, the table is bound again and the
//! work is done anew.

use super::batches::Batches;
use super::guess::{Guess, guesses};
use super::inferences::Inferences;
use super::pass::fold;
use super::plan::Plan;
use crate::columnar::{ColumnType, Expected, Inference, Purpose, Wanted};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::table::bind::{Bound, Needs, Request, bind};
use crate::table::description::Table;
use crate::table::program::{Op, Program};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Binds the table for a request, and calls `work` with the plan. It does both again until the guessed types hold.
pub fn run<T>(gpu: &Gpu, table: &Table, request: &Request, mut work: impl FnMut(&Arc<Plan>) -> Result<T>) -> Result<T> {
    loop {
        let plan = Arc::new(Plan::bound(gpu, table, request, None)?);
        let outcome = work(&plan);
        // An int that overflows may turn out to be a float, and a mixed or an empty column to be text.
        let may_come_from_guess = |error: &Error| {
            error.is_about_values() || matches!(error, Error::Shape(_) | Error::Empty(_) | Error::Options(_))
        };
        if outcome.as_ref().is_err_and(|error| !may_come_from_guess(error)) {
            return outcome;
        }
        if plan.guesses_hold()? {
            // The work may have kept the plan for later passes. Those cannot be started again, so the verdict is fixed
            // here.
            _ = plan.verdict.set(true);
            let counted = table.filters.last().zip(plan.part_rows.get());
            counted.inspect(|(filter, part_rows)| _ = filter.rows.set(part_rows.iter().sum()));
            return outcome;
        }
    }
}

/// Calls `work` on types that the first `rows` suggest, without checking them, which is enough for work that only shows
/// some cells. If that fails, it falls back on [`run`].
pub fn glance<T>(
    gpu: &Gpu,
    table: &Table,
    request: &Request,
    rows: usize,
    work: impl Fn(&Arc<Plan>) -> Result<T>,
) -> Result<T> {
    match Plan::bound(gpu, &table.detached(), request, Some(rows)).and_then(|plan| work(&plan.into())) {
        Err(error) if !matches!(error, Error::Interrupted) => run(gpu, table, request, work),
        outcome => outcome,
    }
}

/// Returns the row of the table at which each part of its scan starts, and then the number of its rows.
pub fn part_starts(gpu: &Gpu, table: &Table) -> Result<Arc<[usize]>> {
    run(gpu, table, &Request { reads_every_part: true, ..Request::default() }, |plan| {
        fold(plan, Vec::new(), ())?;
        Ok(plan.part_starts().into())
    })
}

/// Reads to their end those of the `fields` whose types are not known, so that the table's source learns the types.
fn infer_types(gpu: &Gpu, table: &Table, mut fields: Vec<Wanted>) -> Result<()> {
    fields.retain(|wanted| !table.source.known().types.contains_key(&wanted.location));
    fields.iter_mut().for_each(|wanted| (wanted.purpose, wanted.expected) = (Purpose::Numbers, Expected::Anything));
    let guesses: BTreeMap<usize, Guess> = guesses(gpu, &table.source, &fields)?.into_iter().enumerate().collect();
    if guesses.is_empty() {
        return Ok(());
    }
    let plan = Arc::new(Plan::new(gpu, table.clone(), Program { inputs: fields, ..Program::default() }, guesses));
    fold(&plan, Vec::new(), ()).map(drop).or_else(|error| plan.verdict.get().map(drop).ok_or(error))
}

impl Plan {
    /// Binds the table, with a guess for the type of each input that is not known. With `first_rows`, the types that
    /// depend on the cells of a step are guessed too, from so many rows.
    fn bound(gpu: &Gpu, table: &Table, request: &Request, first_rows: Option<usize>) -> Result<Self> {
        let needs = Needs::new(table, request);
        let inputs = Vec::from_iter(needs.wanted(table).into_iter().map(|(_, wanted)| wanted));
        loop {
            let known = |wanted: &Wanted| table.source.known().types.get(&wanted.location).cloned();
            let mut types: Vec<Option<ColumnType>> = inputs.iter().map(known).collect();
            // A key needs no guess, because its cells are grouped as they come.
            let unknown =
                (0..inputs.len()).filter(|&input| types[input].is_none() && inputs[input].purpose != Purpose::Key);
            let (unknown, fields): (Vec<usize>, Vec<Wanted>) =
                unknown.map(|input| (input, inputs[input].clone())).unzip();
            let revision = table.source.scan.revision();
            let mut guesses: BTreeMap<usize, Guess> =
                unknown.into_iter().zip(guesses(gpu, &table.source, &fields)?).collect();
            // The scan has revised its reading, so the guesses are made again. A guess of floats from cells that were
            // misread would have them all read as floats, and so confirm itself.
            if table.source.scan.revision() != revision {
                continue;
            }
            guesses.iter().for_each(|(&input, guess)| types[input] = Some(guess.column_type.clone()));
            let types =
                types.into_iter().map(|own| own.unwrap_or_else(|| Inference::default().column_type())).collect();
            match bind(table, request, &needs, types) {
                Ok(Bound { program, to_infer }) if to_infer.is_empty() => {
                    for step in &program.steps {
                        if let Op::Given(literal, _) = &step.op {
                            literal.download(gpu)?;
                        }
                    }
                    let covers_dates = program.reads_spelled_dates();
                    guesses.values_mut().for_each(|guess| guess.covers_dates = covers_dates);
                    return Ok(Self::new(gpu, table.clone(), program, guesses));
                }
                Ok(Bound { program, to_infer }) if let Some(enough) = first_rows => {
                    let probe = Arc::new(Self::new(gpu, table.clone(), program, guesses));
                    let first = Batches::new(&probe)?.take(usize::MAX, |rows, _, _| rows >= enough)?;
                    for (column, inferred) in first.columns.iter().zip(to_infer) {
                        _ = inferred.set(Inference::of_all(&column.cells).column_type());
                    }
                }
                // Neither an error nor a type that is to be kept may rest on a guess.
                _ if !guesses.values().all(Guess::is_final) => infer_types(gpu, table, fields)?,
                Ok(Bound { program, to_infer }) => {
                    let probe = Arc::new(Self::new(gpu, table.clone(), program, BTreeMap::new()));
                    let mut found =
                        fold(&probe, (0..to_infer.len()).collect(), Inferences::default())?.state.of_outputs;
                    for (place, inferred) in to_infer.iter().enumerate() {
                        _ = inferred.set(found.remove(&place).unwrap_or_default().column_type());
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns whether every guess was right. This takes a pass if the work has not made a whole one.
    fn guesses_hold(&self) -> Result<bool> {
        let is_open = |guess: &Guess| self.verdict.get().map_or(!guess.is_final(), |all_held| !all_held);
        let open = || {
            self.guesses
                .iter()
                .filter(|(_, guess)| is_open(guess))
                .map(|(&input, guess)| (self.program.inputs[input].clone(), guess))
        };
        infer_types(&self.gpu, &self.table, open().map(|(wanted, _)| wanted).collect())?;
        let known = self.table.source.known();
        Ok(self.verdict.get() != Some(&false)
            && !self.is_stale()
            && open()
                .all(|(wanted, guess)| known.types.get(&wanted.location).is_some_and(|found| guess.agrees_with(found))))
    }
}
