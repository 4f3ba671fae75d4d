//! Brings stored states to one set of columns, before they are merged.

use super::stored::{Document, StoredColumn};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Tick, Unit, mixed_units};
use std::collections::HashSet;

/// Makes the documents agree on their columns, and returns the names of those columns. `counts_missing` is set for a
/// summary, which counts missing cells and so needs every column in every document.
pub fn agree(documents: &mut Vec<Document>, counts_missing: bool) -> Result<Vec<String>> {
    let columns = documents.iter().any(|document| document.columns);
    if documents.iter().any(|document| document.columns != columns && !is_from_empty_list(document)) {
        return Err(Error::Value("cannot merge a state of a table's columns with one of an array".into()));
    }
    documents.retain(|document| document.columns == columns);
    agree_on_columns(documents)?;
    let names = names_in(documents);
    agree_on_ticks(documents);
    if counts_missing {
        add_absent_columns(documents, &names);
    }
    Ok(names)
}

/// Returns whether a document came from an empty list, which may have been a table or an array of any shape.
fn is_from_empty_list(document: &Document) -> bool {
    !document.columns && document.parts.iter().all(|part| part.length == 0 && part.lanes.len() == 1)
}

/// Returns the unit that the parts with values share, and fails if they differ. If no part has values, the parts that
/// have a unit decide.
pub fn common_unit<'a>(parts: impl Iterator<Item = &'a StoredColumn> + Clone) -> Result<Option<Unit>> {
    let any_values = parts.clone().any(StoredColumn::has_values);
    let decides = |part: &&StoredColumn| if any_values { part.has_values() } else { part.unit.is_some() };
    let mut units = parts.filter(decides).map(|part| part.unit);
    let unit = units.next().flatten();
    units.find(|&other| other != unit).map_or(Ok(unit), |other| Err(Error::Type(mixed_units(unit, other))))
}

/// Checks that the parts read their text alike. It fails unless one table of all their rows would have read that text
/// as each part did.
pub fn check_read_alike<'a>(parts: impl Iterator<Item = &'a StoredColumn> + Clone) -> Result<()> {
    let parts = parts.filter(|part| part.has_values());
    if parts.clone().any(|part| part.counted) && parts.clone().any(|part| !part.counted) {
        return Err(Error::Type(Remedy::CorrectColumn.after("one shard has text, and another numbers or dates")));
    }
    let has_floats =
        |part: &StoredColumn| part.scale == 0 && part.dtype.parse().is_ok_and(|dtype: DType| !dtype.is_integer());
    if parts.clone().any(|part| part.guessed) && parts.clone().any(has_floats) {
        let problem = "one shard has amounts, which it added as decimals, and another has floats";
        return Err(Error::Type(Remedy::StateTypes.after(problem)));
    }
    let mut symbols = parts.clone().filter_map(|part| part.symbol.as_deref());
    let Some(first) = symbols.next() else { return Ok(()) };
    let is_bare = |part: &StoredColumn| part.symbol.is_none() && part.has_other_than_zero();
    match symbols.find(|&other| other != first) {
        Some(other) => Err(Error::Value(message!("one shard has numbers in {first:.8}, and another in {other:.8}"))),
        None if first == "%" && parts.clone().any(is_bare) => {
            Err(Error::Value("one shard has numbers with %, and another without it".into()))
        }
        None => Ok(()),
    }
}

/// Returns the names of the columns, in order of first appearance. A shard without rows or a schema could not tell its
/// non-numeric columns from its numeric ones, so it adds no names to those of shards that have rows.
fn names_in(documents: &[Document]) -> Vec<String> {
    let parts = || documents.iter().flat_map(|document| &document.parts);
    let any_rows = parts().any(|part| part.length > 0);
    let is_vouched_for =
        |part: &&StoredColumn| !any_rows || part.length > 0 || part.typed || part.dtype != DType::Float64.name();
    let mut unseen: HashSet<&String> = parts().filter(is_vouched_for).map(|part| &part.name).collect();
    parts().map(|part| &part.name).filter(|name| unseen.remove(name)).cloned().collect()
}

/// Makes the shards agree on which columns are left out. A column that one shard has left out for its text has no
/// total, so the shards that found it blank drop it too. It is an error if a shard found numbers in it.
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

/// Gives all the parts of a column of dates the same tick. The column is in microseconds if any of its rows needs that.
fn agree_on_ticks(documents: &mut [Document]) {
    let in_microseconds = |part: &&StoredColumn| part.unit == Some(Unit::Date(Tick::Microsecond.into()));
    let parts = documents.iter().flat_map(|document| &document.parts);
    let names: HashSet<String> = parts.filter(in_microseconds).map(|part| part.name.clone()).collect();
    let parts = documents.iter_mut().flat_map(|document| &mut document.parts);
    parts.filter(|part| names.contains(&part.name)).for_each(StoredColumn::cut_to_microseconds);
}

/// Adds a part for each column that a shard lacks. The cells of such a column are missing, and a summary counts them.
fn add_absent_columns(documents: &mut [Document], names: &[String]) {
    for document in documents {
        let Some(any_part) = document.parts.first().or(document.stand_in.as_ref()) else { continue };
        let present: HashSet<&String> = document.parts.iter().map(|part| &part.name).collect();
        let absent = names.iter().filter(|name| !present.contains(name)).map(|name| any_part.all_missing(name));
        let absent: Vec<StoredColumn> = absent.collect();
        document.parts.extend(absent);
    }
}
