//! Merges the partial states of arrays and tables, and finishes them.

use super::operands::options_for;
use super::reduction::{Results, of_array, of_columns, with_counts_only};
use super::results::keys_of;
use crate::columnar::{Clocks, GroupIds, NumberType, check_key_names, no_column_of_numbers, restore_keys};
use crate::error::{Error, Result};
use crate::exact::stored::{Document, StoredColumn, damaged};
use crate::exact::{agree, check_read_alike, common_unit};
use crate::gpu::Gpu;
use crate::reduction::{State, Statistic};
use crate::shape::{DType, DateKind, DateType, Unit};
use crate::table::batch::Batch;
use std::collections::HashMap;

/// The least number of bytes that a group takes for each column while it is merged.
const LANE_BYTES: usize = 128;

/// Returns the groups of all the documents, and for each document the ids that its own groups have among them. Without
/// keys, it returns `None`.
fn group_ids(gpu: &Gpu, documents: &[Document], columns: usize) -> Result<Option<(GroupIds, Vec<Vec<u32>>)>> {
    let names_of = |document: &Document| Vec::from_iter(document.keys.iter().map(|key| key.name.clone()));
    let names = names_of(&documents[0]);
    if let Some(other) = documents.iter().map(names_of).find(|other| *other != names) {
        return Err(Error::Value(message!("cannot merge a state with the keys {names:?} with one that has {other:?}")));
    }
    if names.is_empty() {
        return Ok(None);
    }
    check_key_names(&names)?;
    let mut ids = GroupIds::new(&names, documents.iter().any(|document| document.keys[0].in_file));
    let own_ids = documents.iter().map(|document| {
        gpu.report_progress(0, 0)?;
        let own = ids.of_rows(&document.keys.iter().map(restore_keys).collect::<Result<Vec<_>>>()?)?;
        ids.check_room(columns * LANE_BYTES).map(|()| own)
    });
    let own_ids = own_ids.collect::<Result<_>>()?;
    Ok(Some((ids, own_ids)))
}

/// Gives a unit of dates the kind that the parts share, or else that of instants in UTC.
fn with_date_kind<'a>(unit: Unit, parts: impl Iterator<Item = &'a StoredColumn> + Clone) -> Result<Unit> {
    let Unit::Date(dates) = unit else { return Ok(unit) };
    let kinds = parts.filter(|part| part.has_values()).map(|part| DateKind::of_stored_name(part.date_kind.as_deref()));
    Clocks::of_kinds(kinds.clone()).check()?;
    let kind = kinds.reduce(DateKind::merged).filter(|&kind| kind != DateKind::Offsets);
    Ok(Unit::Date(DateType { kind: kind.unwrap_or(DateKind::UTC), ..dates }))
}

/// Merges stored states. Returns the statistic that they are states of, and its results.
pub fn merge(gpu: &Gpu, mut documents: Vec<Document>) -> Result<(Statistic, Results)> {
    let Some(first) = documents.first() else {
        return Err(Error::Value("there are no partial states to merge: the list is empty".into()));
    };
    let (statistic, options) = State::settings_of(first)?;
    let names = agree(&mut documents, statistic == Statistic::Summary)?;
    if names.is_empty() && documents.iter().any(|document| document.numeric_only.is_some()) {
        return Err(no_column_of_numbers());
    }
    let (names, grouped) = (Vec::from_iter(names.iter().map(String::as_str)), group_ids(gpu, &documents, names.len())?);
    let mut parts_by_name = HashMap::<&str, Vec<(usize, &StoredColumn)>>::new();
    for (number, document) in documents.iter().enumerate() {
        document.parts.iter().for_each(|part| parts_by_name.entry(&part.name).or_default().push((number, part)));
    }
    let is_counted = |name: &&str| parts_by_name[name].iter().any(|(_, part)| part.counted);
    let counted = names.iter().copied().filter(is_counted).collect();
    let finish = |name: &&str| {
        let parts = parts_by_name[name].iter().map(|&(_, part)| part);
        check_read_alike(parts.clone()).map_err(|error| error.in_column(name))?;
        let seconds = Vec::from_iter(parts.clone().filter_map(StoredColumn::of_second_input));
        check_read_alike(seconds.iter()).and(common_unit(seconds.iter())).map_err(|error| error.in_column("x"))?;
        let unit = common_unit(parts.clone())?
            .map(|unit| with_date_kind(unit, parts))
            .transpose()
            .map_err(|error| error.in_column(name))?;
        let mut merged =
            State::new(statistic, &options_for(statistic, NumberType { unit, ..DType::Int64.into() }, &options)?);
        for &(number, part) in &parts_by_name[name] {
            gpu.report_progress(0, 0)?;
            let state = State::of_parts(&documents[number], [part])?;
            match &grouped {
                Some((ids, own_ids)) => merged.merge_groups(&state, &own_ids[number], ids.count())?,
                None => merged.merge(&state)?,
            }
        }
        Ok((unit, merged.finish(gpu)?))
    };
    let mut finished = names.iter().map(finish).collect::<Result<Vec<_>>>()?;
    let shapes = finished.iter().map(|(_, results)| results[0].shape());
    let shape = shapes.clone().next().unwrap_or_default();
    if let Some((other, name)) = shapes.zip(&names).find(|(other, _)| *other != shape) {
        return Err(Error::Value(message!(
            "cannot merge a column of shape {shape:?} with `{name}`, of shape {other:?}"
        )));
    }
    let keys = match (&grouped, documents[0].columns, shape) {
        (Some((ids, _)), ..) => Some(keys_of(Some(ids))),
        (None, false, _) if finished.len() == 1 => {
            let (unit, results) = finished.remove(0);
            return Ok((statistic, with_counts_only(of_array(statistic, unit, results)?, counted)));
        }
        (None, true, []) => None,
        (None, true, &[rows]) => Some(Batch::new(rows, Vec::new())),
        _ => return Err(damaged("its parts do not suit its form")),
    };
    let places = Vec::from_iter(0..names.len());
    let parts = places.chunks(1).zip(finished).map(|(place, (unit, results))| Ok((place, unit, results)));
    Ok((statistic, with_counts_only(of_columns(gpu, statistic, &names, keys, parts)?, counted)))
}
