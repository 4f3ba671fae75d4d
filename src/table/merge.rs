//! Finishes the partial states of arrays and tables together.

use super::answer::{Answer, Outline, Reduced};
use super::frame::Frame;
use super::groups::Numbering;
use super::inputs::Place;
use super::question::with_unit;
use super::stored_keys::restore;
use crate::error::{Error, Result};
use crate::exact::stored::{Document, Part, damaged};
use crate::gpu::Gpu;
use crate::reduction::{Groups, State, Statistic};
use crate::remedy::Remedy;
use crate::shape::{DType, Tick, Unit, mixed_units};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Whether it came from an empty list, which may have been a table or an array of any shape.
fn is_void(document: &Document) -> bool {
    !document.columns && document.parts.iter().all(|part| part.length == 0 && part.lanes.len() == 1)
}

/// The unit of the parts that have values. Without any, it is that of the parts that have a unit.
fn common_unit<'a>(parts: impl Iterator<Item = &'a Part> + Clone) -> Result<Option<Unit>> {
    let any_values = parts.clone().any(Part::has_values);
    let decides = |part: &&Part| if any_values { part.has_values() } else { part.unit.is_some() };
    let mut units = parts.filter(decides).map(|part| part.unit);
    let unit = units.next().flatten();
    units.find(|&other| other != unit).map_or(Ok(unit), |other| Err(Error::Type(mixed_units(unit, other))))
}

/// In order of first appearance. A shard without rows or a schema could not tell its labels from its numbers, so it adds none
/// to those of shards that have rows.
fn names_in(documents: &[Document]) -> Vec<String> {
    let parts = || documents.iter().flat_map(|document| &document.parts);
    let any_rows = parts().any(|part| part.length > 0);
    let is_vouched_for =
        |part: &&Part| !any_rows || part.length > 0 || part.typed || part.dtype != DType::Float64.name();
    let mut unseen: HashSet<&String> = parts().filter(is_vouched_for).map(|part| &part.name).collect();
    parts().map(|part| &part.name).filter(|name| unseen.remove(name)).cloned().collect()
}

/// A column that one shard has left out for its text has no total. Where the others found it blank, they leave it out too.
fn agree_on_columns(documents: &mut [Document]) -> Result<()> {
    let choices = || documents.iter().flat_map(|document| &document.numeric_only);
    let left_out: HashSet<String> = choices().flat_map(|choice| &choice.left_out).cloned().collect();
    if let Some(name) = choices().flat_map(|choice| &choice.kept).find(|&name| left_out.contains(name)) {
        let problem = "has numbers in one shard, and was left out of another for its text";
        return Err(Error::Value(Remedy::CorrectColumn.after(format!("column `{name}` {problem}"))));
    }
    for document in documents.iter_mut().filter(|document| document.columns && document.numeric_only.is_some()) {
        let blank = document.parts.extract_if(.., |part| left_out.contains(&part.name) && !part.has_values());
        let last = blank.last();
        document.stand_in = document.stand_in.take().or(last);
    }
    Ok(())
}

/// A column of dates is in microseconds if any of its rows needs that, and so then are all its parts.
fn agree_on_ticks(documents: &mut [Document]) {
    let in_microseconds = |part: &&Part| part.unit == Some(Unit::Date(Tick::Microsecond));
    let parts = documents.iter().flat_map(|document| &document.parts);
    let names: HashSet<String> = parts.filter(in_microseconds).map(|part| part.name.clone()).collect();
    let parts = documents.iter_mut().flat_map(|document| &mut document.parts);
    parts.filter(|part| names.contains(&part.name)).for_each(Part::cut_to_microseconds);
}

/// The cells of a column that a shard lacks are missing, and a summary counts them.
fn add_absent_columns(documents: &mut [Document], names: &[String]) {
    for document in documents {
        let Some(any_part) = document.parts.first().or(document.stand_in.as_ref()) else { continue };
        let present: HashSet<&String> = document.parts.iter().map(|part| &part.name).collect();
        let absent = names.iter().filter(|name| !present.contains(name)).map(|name| any_part.all_missing(name));
        let absent: Vec<Part> = absent.collect();
        document.parts.extend(absent);
    }
}

/// The numbering of all the groups, and where those of each document lie among them.
fn number_groups(gpu: &Gpu, documents: &[Document], columns: usize) -> Result<Option<(Numbering, Vec<Groups>)>> {
    let names_of = |document: &Document| Vec::from_iter(document.keys.iter().map(|key| key.name.clone()));
    let names = names_of(&documents[0]);
    if let Some(other) = documents.iter().map(names_of).find(|other| *other != names) {
        return Err(Error::Value(format!("cannot merge a state with the keys {names:?} with one that has {other:?}")));
    }
    if names.is_empty() {
        return Ok(None);
    }
    let in_file = documents.iter().any(|document| document.keys[0].in_file);
    let mut numbering = Numbering::new(&names, names.len() + columns, in_file)?;
    let places = documents.iter().map(|document| {
        let keys = document.keys.iter().map(|key| Ok(Arc::new(restore(key)?.into()))).collect::<Result<Vec<_>>>()?;
        numbering.groups(gpu, &keys)
    });
    let places = places.collect::<Result<_>>()?;
    Ok(Some((numbering, places)))
}

/// The statistic that they are states of, and one result for each that it has.
pub fn merge(gpu: &Gpu, mut documents: Vec<Document>) -> Result<(Statistic, Vec<Option<Reduced>>)> {
    let Some(first) = documents.first() else {
        return Err(Error::Value("there are no partial states to merge: the list is empty".into()));
    };
    let (statistic, options) = State::settings_of(first)?;
    let columns = documents.iter().any(|document| document.columns);
    if documents.iter().any(|document| document.columns != columns && !is_void(document)) {
        return Err(Error::Value("cannot merge a state of a table's columns with one of an array".into()));
    }
    documents.retain(|document| document.columns == columns);
    agree_on_columns(&mut documents)?;
    let names = names_in(&documents);
    agree_on_ticks(&mut documents);
    if statistic == Statistic::Summary {
        add_absent_columns(&mut documents, &names);
    }
    let grouped = number_groups(gpu, &documents, names.len())?;

    let mut parts_by_name = HashMap::<&str, Vec<(usize, &Part)>>::new();
    for (number, document) in documents.iter().enumerate() {
        document.parts.iter().for_each(|part| parts_by_name.entry(&part.name).or_default().push((number, part)));
    }
    let answer = |(index, name): (usize, &String)| {
        let parts = &parts_by_name[name.as_str()];
        let unit = common_unit(parts.iter().map(|&(_, part)| part))?;
        let mut merged = State::new(statistic, &with_unit(statistic, unit, &options)?);
        for &(number, part) in parts {
            gpu.report_progress(0, 0)?;
            let state = State::of_parts(&documents[number], [part])?;
            match &grouped {
                Some((numbering, places)) => {
                    merged.merge_groups(&state, places[number].of_rows(), numbering.count())?
                }
                None => merged.merge(&state)?,
            }
        }
        let place = Place { columns: vec![(index, name.clone())], has_column_axis: false, unit };
        Ok(Answer { place, results: merged.finish(gpu)? })
    };
    let answers = names.iter().enumerate().map(answer).collect::<Result<Vec<_>>>()?;
    let outline = match &grouped {
        Some((numbering, _)) => Outline::Table { rows: numbering.count(), keys: Frame::of_keys(gpu, numbering) },
        None => outline_of(columns, &names, &answers)?,
    };
    Ok((statistic, outline.fill(statistic, answers)?))
}

fn outline_of(columns: bool, names: &[String], answers: &[Answer]) -> Result<Outline> {
    let shapes = answers.iter().map(|answer| answer.results[0].shape());
    let shape = shapes.clone().next().unwrap_or_default();
    if let Some((other, name)) = shapes.zip(names).find(|(other, _)| *other != shape) {
        return Err(Error::Value(format!(
            "cannot merge a column of shape {shape:?} with `{name}`, of shape {other:?}"
        )));
    }
    match (columns, shape) {
        (false, _) if answers.len() == 1 => Ok(Outline::Array),
        (true, []) => Ok(Outline::Record),
        (true, &[rows]) => Ok(Outline::Table { rows, keys: Vec::new() }),
        _ => Err(damaged("its parts do not suit its form")),
    }
}
