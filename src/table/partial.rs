//! Partial states with a table's columns, and with units.

use super::reduce::{Reduced, Scope, scoped, with_unit};
use super::{Column, Data, Quantity, Table, mixed_units};
use crate::error::{Error, Result};
use crate::exact::stored::{Document, Part, damaged};
use crate::gpu::Gpu;
use crate::reduction::{Accumulator, Options, Reduction, State};
use crate::remedy::Remedy;
use crate::shape::Unit;
use std::collections::HashMap;

pub fn partial(gpu: &Gpu, data: &Data, reduction: Reduction, scope: &Scope) -> Result<Document> {
    if scope.by.is_some() || scope.options.chunks.is_some() {
        let cause = "the lanes of groups and of chunks differ from shard to shard";
        return Err(Error::Options(Remedy::ExportWholeLanes.after(cause)));
    }
    let of_numbers = |numbers: &Quantity, name: &str, options: &Options| {
        let (_, options) = with_unit(reduction, numbers.unit, options)?;
        let mut document = State::of_array(gpu, &numbers.array, reduction, &options)?.document();
        document.parts.iter_mut().for_each(|part| (part.name, part.unit) = (name.into(), numbers.unit));
        Ok(document)
    };
    let (table, axes) = match data {
        Data::Array(numbers) => return of_numbers(numbers, "", &scope.options),
        Data::Table(table) => scoped(table, scope)?,
    };
    let Some(axes) = axes else { return of_numbers(&table.matrix(gpu)?, "", &scope.options) };
    let options = Options { axes: Some(vec![0; axes.len()]), ..scope.options.clone() };
    let mut document = Document { columns: true, parts: Vec::new(), ..State::new(reduction, &options).document() };
    for column in &table.columns {
        let of_column = of_numbers(column.quantity()?, &column.name, &options)?;
        document.axes = of_column.axes;
        document.parts.extend(of_column.parts);
    }
    Ok(document)
}

/// Whether it came from an empty list, which may have been a table or an array of any shape.
fn is_void(document: &Document) -> bool {
    !document.columns && document.parts.iter().all(|part| part.length == 0 && part.lanes.len() == 1)
}

/// The unit of the parts that have values. Without any, it is that of the parts that have a unit.
fn common_unit(parts: &[(&Document, &Part)]) -> Result<Option<Unit>> {
    let has_values = |part: &Part| part.lanes.iter().any(|lane| lane.count > 0);
    let any_values = parts.iter().any(|(_, part)| has_values(part));
    let decides = |part: &&Part| if any_values { has_values(part) } else { part.unit.is_some() };
    let mut units = parts.iter().map(|&(_, part)| part).filter(decides).map(|part| part.unit);
    let unit = units.next().flatten();
    units.find(|&other| other != unit).map_or(Ok(unit), |other| Err(Error::Type(mixed_units(unit, other))))
}

/// Merges the parts of one name.
fn merge_parts(gpu: &Gpu, parts: &[(&Document, &Part)]) -> Result<Quantity> {
    let (reduction, options) = State::settings_of(parts[0].0)?;
    let (unit, options) = with_unit(reduction, common_unit(parts)?, &options)?;
    let mut accumulator = Accumulator::new(gpu, reduction, &options)?;
    for &(document, part) in parts {
        gpu.report_progress(0, 0)?;
        accumulator.merge(&State::of_parts(document, [part])?)?;
    }
    Ok(Quantity { array: accumulator.finish()?, unit })
}

pub fn merge(gpu: &Gpu, documents: &[Document]) -> Result<Reduced> {
    if documents.is_empty() {
        return Err(Error::Value("there are no partial states to merge: the list is empty".into()));
    }
    let columns = documents.iter().any(|document| document.columns);
    if documents.iter().any(|document| document.columns != columns && !is_void(document)) {
        return Err(Error::Value("cannot merge a state of a table's columns with one of an array".into()));
    }
    let (mut by_name, mut places) = (Vec::<Vec<(&Document, &Part)>>::new(), HashMap::new());
    for document in documents.iter().filter(|document| document.columns == columns) {
        for part in &document.parts {
            let place = *places.entry(&part.name).or_insert(by_name.len());
            by_name.resize(by_name.len().max(place + 1), Vec::new());
            by_name[place].push((document, part));
        }
    }
    let merged = by_name.iter().map(|parts| Ok((parts[0].1.name.clone(), merge_parts(gpu, parts)?)));
    let mut merged = merged.collect::<Result<Vec<_>>>()?;
    let shape = merged.first().map_or_else(Vec::new, |(_, numbers)| numbers.array.shape().to_vec());
    if let Some((name, other)) = merged.iter().find(|(_, numbers)| numbers.array.shape() != shape) {
        let other = other.array.shape();
        return Err(Error::Value(format!(
            "cannot merge a column of shape {shape:?} with `{name}`, of shape {other:?}"
        )));
    }
    match (columns, &shape[..]) {
        (false, _) if merged.len() == 1 => Ok(Reduced::Array(merged.remove(0).1)),
        (true, []) => Ok(Reduced::Record(merged)),
        (true, &[rows]) => {
            let columns = merged.into_iter().map(|(name, numbers)| Column::computed(&name, numbers));
            Ok(Reduced::Table(Table::new(rows, columns.collect())))
        }
        _ => Err(damaged("its parts do not suit its form")),
    }
}
