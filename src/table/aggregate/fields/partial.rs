//! Exports and merges the partial state of several fields, which has a state for each measure and the formulas over
//! them.

use super::jobs::{Jobs, Work};
use super::on_host::State;
use super::on_kernels::Progress;
use super::passes::{Ended, no_value};
use super::split::{Split, evaluate_formulas, measure_name};
use super::steps;
use crate::columnar::GroupIds;
use crate::error::{Error, Result};
use crate::exact::stored::{Document, damaged};
use crate::gpu::Gpu;
use crate::reduction::positions_do_not_merge;
use crate::table::aggregate::distinct::HashPartition;
use crate::table::aggregate::merge::merge;
use crate::table::aggregate::partial::{describe_second_column, exported, stored_keys};
use crate::table::aggregate::results::{Columns, Reduced};
use crate::table::batch::Batch;
use crate::table::description::Table;
use crate::table::expr::Expr;
use crate::table::measure::Kind;

pub fn partial_fields(
    gpu: &Gpu,
    table: &Table,
    keys: Option<&[String]>,
    fields: &[(String, Expr)],
) -> Result<Document> {
    let mut split = Split::new(table, keys, fields, true)?;
    if split.measures.is_empty() {
        // Merging finds the groups through the states, so there must be at least one state.
        split = Split::new(table, keys, &[fields, &[(measure_name(0), Expr::rows())]].concat(), true)?;
        split.formulas.pop();
    }
    for applied in &split.measures {
        let refusal = match applied.measure.kind {
            Kind::Reduce(statistic) if statistic.takes_pairs() && applied.inputs.len() == 1 => {
                positions_do_not_merge(statistic.name())
            }
            Kind::Reduce(statistic) if statistic.stored_as().is_some() => continue,
            _ => Error::Options(message!("a {} has no partial state", applied.measure.name())),
        };
        return Err(refusal.in_field(&applied.field));
    }
    let (formulas, jobs) = (steps::store(&split.formulas)?, Jobs::apart(&split));
    let (keys, states) = jobs.first_pass(gpu, HashPartition::ALL, |Ended { plan, progress, ids, rows }| {
        let state = |(place, progress): (usize, Progress)| {
            let (job, shape) = (&jobs.all[place], Vec::from_iter(ids.map(GroupIds::count)));
            let Work::Reduce(statistic) = job.work else { unreachable!("only a reduction has a state") };
            let input = &plan.program.outputs[job.inputs[0]..=job.inputs[0]];
            let unfinished = match progress {
                Progress::Reducing(unfinished) => unfinished,
                Progress::OnHost(State::Totals(totals)) => totals.unfinished(&[&input[0]], &shape, rows),
                _ => unreachable!("it is a reduction"),
            };
            let mut document = exported(gpu, statistic, &unfinished[0], &[&measure_name(place)], input)?;
            job.inputs.get(1).inspect(|&&second| describe_second_column(&mut document, &plan.program.outputs[second]));
            Ok(Document { columns: true, ..document })
        };
        Ok((stored_keys(ids)?, progress.into_iter().enumerate().map(state).collect::<Result<_>>()?))
    })?;
    Ok(Document::of_fields(keys, states, formulas))
}

/// Merges stored states of fields, and returns the keys and the fields. Without keys, the result has one row.
pub fn merge_fields(gpu: &Gpu, mut documents: Vec<Document>) -> Result<Reduced> {
    let (formulas, count) = (documents[0].formulas.clone(), documents[0].states.len());
    if documents.iter().any(|document| document.formulas != formulas || document.states.len() != count) {
        return Err(Error::Value("cannot merge states that are not all of the same fields".into()));
    }
    let formulas = steps::restore(&formulas.filter(|_| count > 0).ok_or_else(|| damaged("it has no states"))?, count)?;
    let (has_keys, mut keys, mut measures) = (!documents[0].keys.is_empty(), Batch::new(1, Vec::new()), Vec::new());
    for _ in 0..count {
        let next =
            |document: &mut Document| Document { keys: document.keys.clone(), ..document.states.remove(0) }.checked();
        let states = documents.iter_mut().map(next).collect::<Result<_>>()?;
        measures.push(match merge(gpu, states).map(|(_, results)| <[_; 1]>::try_from(results)) {
            Ok(Ok([Some(Reduced::Table(mut merged) | Reduced::Record(mut merged))]))
                if merged.columns.len() == documents[0].keys.len() + 1 && (has_keys || merged.rows == 1) =>
            {
                let column = merged.columns.pop().expect("it has a column");
                keys = merged;
                column
            }
            Ok(_) => return Err(damaged("a state of a field is not that of one column")),
            Err(Error::Empty(_)) if !has_keys => no_value(),
            Err(error) => return Err(error),
        });
    }
    let fields = evaluate_formulas(gpu, Batch::new(keys.rows, measures), &formulas)?;
    Columns::from(fields.columns).after(keys.rows, keys.columns).map(if has_keys {
        Reduced::Table
    } else {
        Reduced::Record
    })
}
