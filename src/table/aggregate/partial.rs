//! Exports the partial states of arrays and tables, with their names, units and keys.

use super::feed::blame;
use super::operands::{Aggregate, Operands, form_for, form_in_table};
use super::scope::Scope;
use super::unfinished::Unfinished;
use crate::columnar::{GroupIds, store_keys};
use crate::error::{Error, Result};
use crate::exact::stored::{ColumnChoice, Document, KeyColumn, SecondInput};
use crate::gpu::Gpu;
use crate::reduction::{Reduction, State, Statistic, positions_do_not_merge};
use crate::remedy::Remedy;
use crate::shape::Unit;
use crate::table::bind::Request;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::expr::Expr;
use crate::table::program::Output;
use crate::table::scheduler::run;
use std::collections::HashMap;

/// Reduces a dataset to a stored state, which can be merged with the states of other shards.
pub fn partial(gpu: &Gpu, dataset: &Dataset, aggregate: Aggregate) -> Result<Document> {
    let Aggregate { statistic, other, scope } = aggregate;
    if statistic.takes_pairs() && other.is_none() && scope.against.is_none() {
        return Err(positions_do_not_merge(statistic.name()));
    }
    if scope.options.chunks.is_some() {
        return Err(Error::Options(Remedy::ExportWholeLanes.after("the lanes of chunks differ from shard to shard")));
    }
    State::new(statistic, &scope.options).check_storable(&[])?;
    match (dataset, &scope.by) {
        (Dataset::Table(table), _) => of_table(gpu, table, aggregate),
        (Dataset::Column(table), _) if other.is_none() => {
            let mut document =
                scope.as_table(gpu, table, |scope| of_table(gpu, table, Aggregate { scope, ..aggregate }))?;
            document.parts.iter_mut().for_each(|part| part.name.clear());
            Ok(Document { columns: false, ..document })
        }
        // An empty list may be a table that a filter emptied.
        (Dataset::Array(numbers), Some(names)) if numbers.shape() == [0] => {
            let keys = names.iter().map(|name| KeyColumn { name: name.clone(), ..KeyColumn::default() });
            Ok(Document { keys: keys.collect(), ..without_columns(aggregate) })
        }
        (Dataset::Array(numbers), None) if numbers.shape() == [0] && scope.against.is_some() => {
            Ok(without_columns(aggregate))
        }
        _ => {
            let numbers = scope.numbers_of(gpu, dataset, form_for(statistic))?;
            let other = other.map(|other| other.matrix(gpu)).transpose()?;
            let operands = Operands::new(gpu, statistic, &numbers, other.as_ref(), &scope.options)?;
            let mut document = exported(gpu, statistic, &operands.into(), &[], &[])?;
            second_inputs(&mut document).for_each(|second| second.unit = other.as_ref().and_then(|other| other.unit));
            Ok(document)
        }
    }
}

fn without_columns(aggregate: Aggregate) -> Document {
    Document {
        columns: true,
        parts: Vec::new(),
        ..State::new(aggregate.statistic, &aggregate.scope.options).document()
    }
}

/// Returns the stored state of one column, or of an array. `outputs` are the columns of a table that went into it.
pub(super) fn exported(
    gpu: &Gpu,
    statistic: Statistic,
    unfinished: &Unfinished,
    names: &[&str],
    outputs: &[Output],
) -> Result<Document> {
    let mut document =
        unfinished.state(gpu, statistic).map_err(|error| blame(error, names, &unfinished.columns))?.document();
    let name = unfinished.columns.first().map_or("", |&place| names[place]);
    // A count is the same however the numbers were written.
    let types =
        outputs.iter().map(|output| &output.column_type).filter(|_| statistic != Statistic::One(Reduction::Count));
    let has_amounts = types.clone().any(|own| own.has_amounts);
    let symbol = types.filter_map(|own| own.symbol).next();
    let is_counted = statistic == Statistic::Summary && outputs.iter().any(Output::is_presence);
    for part in &mut document.parts {
        part.counted = is_counted;
        (part.name, part.unit) = (name.into(), unfinished.unit);
        part.date_kind = Unit::dates(unfinished.unit).and_then(|dates| dates.kind.stored_name());
        (part.guessed, part.symbol) = (has_amounts && part.scale > 0, symbol.map(|symbol| symbol.to_string()));
    }
    Ok(document)
}

fn second_inputs(document: &mut Document) -> impl Iterator<Item = &mut SecondInput> {
    document.parts.iter_mut().flat_map(|part| &mut part.second)
}

/// Notes the unit and the notation of the column that was read beside the others.
pub(super) fn describe_second_column(document: &mut Document, Output { column_type, .. }: &Output) {
    for second in second_inputs(document) {
        (second.unit, second.guessed) = (column_type.unit(), column_type.has_amounts && second.scale > 0);
        second.symbol = column_type.symbol.map(|symbol| symbol.to_string());
    }
}

pub(super) fn stored_keys(ids: Option<&GroupIds>) -> Result<Vec<KeyColumn>> {
    ids.into_iter()
        .flat_map(|ids| ids.as_they_came().map(|(name, cells)| store_keys(name, &cells, ids.in_file)))
        .collect()
}

/// Lists the columns that were kept because they have numbers, and those that were left out. A blank column that was
/// kept is in neither list.
fn column_choice(table: &Table, scope: &Scope, outputs: &[Output]) -> ColumnChoice {
    let is_blank: HashMap<_, _> = outputs.iter().map(|output| (&output.name, output.column_type.is_blank)).collect();
    let names = |wanted: Option<bool>| {
        let fields = table.fields().filter(|field| !field.is_index && !scope.is_key(&field.name));
        fields.filter(|field| is_blank.get(&field.name).copied() == wanted).map(|field| field.name.clone()).collect()
    };
    ColumnChoice { kept: names(Some(false)), left_out: names(None) }
}

fn of_table(gpu: &Gpu, table: &Table, aggregate: Aggregate) -> Result<Document> {
    let (Aggregate { statistic, scope, .. }, direction) = (aggregate, aggregate.scope.direction(table)?);
    if direction.keeps_rows() {
        State::new(statistic, &scope.options).check_storable(&[table.rows(gpu)?])?;
    }
    // A shard without a column of numbers is no error, because another shard may have the numbers.
    let request = Request { needs_numbers: false, ..scope.request(table, form_in_table(statistic, direction))? };
    let other = aggregate.other_in_memory(gpu, direction)?;
    let (mut document, has_columns) = run(gpu, table, &request, |plan| {
        let second = scope.second_among(&plan.program.outputs);
        let width = plan.program.outputs.len() - usize::from(second.is_some());
        let other = other.as_ref().map(|other| aggregate.beside_table(gpu, table, width, other)).transpose()?;
        Aggregate { other: other.as_ref(), ..aggregate }.of_all_rows(plan, direction, false, |unfinished, ids, _| {
            let (mut document, names) = (without_columns(aggregate), plan.program.names());
            for own in &unfinished {
                let outputs = own
                    .columns
                    .first()
                    .map_or(&plan.program.outputs[..], |&place| &plan.program.outputs[place..=place]);
                let Document { axes, parts, .. } = exported(gpu, statistic, own, &names, outputs)?;
                (document.axes, document.columns) = (axes, direction.keeps_columns());
                document.parts.extend(parts);
            }
            if let Some(place) = second {
                describe_second_column(&mut document, &plan.program.outputs[place]);
            } else if let Some(other) = &other {
                let unit = other.matrix(gpu)?.unit;
                second_inputs(&mut document).for_each(|second| second.unit = unit);
            }
            document.keys = stored_keys(ids)?;
            document.numeric_only =
                scope.leaves_columns_out().then(|| column_choice(table, scope, &plan.program.outputs));
            Ok((document, !unfinished.is_empty()))
        })
    })?;
    // Where only other shards have a column, a summary counts this shard's cells of it as missing. So the state needs
    // the number of rows in each lane, even without a column.
    if statistic == Statistic::Summary && !has_columns {
        let all_missing = table.select(scope.by.iter().flatten())?.insert("", Expr::null())?;
        let Document { axes, mut parts, .. } = of_table(gpu, &all_missing, aggregate)?;
        (document.axes, document.stand_in) = (axes, parts.pop());
    }
    Ok(document)
}
