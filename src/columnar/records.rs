//! Finds the members of the records in a chunk.

use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use super::mixed::Mixed;
use super::outline::{Declared, MOST_DEPTH, Outline};
use arrow_array::BooleanArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};

impl Chunk {
    /// Makes a chunk of `len` records from their members. `nulls` says which records are present.
    pub fn of_records(len: usize, nulls: Option<&NullBuffer>, members: impl Iterator<Item = (String, Self)>) -> Self {
        let members = members.map(|(name, member)| (name, member.within_records(nulls)));
        Self::new(BooleanArray::new(BooleanBuffer::new_set(len), nulls.cloned()), Meaning::Records(members.collect()))
    }

    /// Returns the cells of a member, made missing wherever their record is missing. Arrow lets them be anything there.
    pub fn within_records(self, nulls: Option<&NullBuffer>) -> Self {
        nulls.filter(|nulls| nulls.null_count() > 0).map(|nulls| self.masked(nulls.inner())).unwrap_or(self)
    }

    /// Returns one member of each cell, which is missing where the cell lacks it. A list, or a value that cannot be
    /// read, may have the member in a way that cannot be told, and so is returned in the member's place.
    pub fn member(&self, name: &str) -> Self {
        self.member_as(name, false)
    }

    /// Does what [`Self::member`] does. With `as_written`, JSON's numbers are kept as their text.
    pub fn member_as(&self, name: &str, as_written: bool) -> Self {
        match &self.meaning {
            Meaning::Records(members) => {
                let found = members.iter().find(|(own, _)| own == name);
                found.map_or_else(|| Self::missing(self.len()), |(_, member)| member.clone())
            }
            Meaning::Mixed(_) => {
                let mut found = Mixed::default();
                found.keeps_text = self.keeps_text();
                self.iter().enumerate().for_each(|(row, cell)| push_member(&mut found, row, cell, name, as_written));
                found.resize(self.len());
                Self::of_mixed(found)
            }
            Meaning::Lists(_) | Meaning::Unreadable(_) => self.clone(),
            _ => Self::missing(self.len()),
        }
    }

    /// Returns which cells are records, or fails with the first cell that is neither a record nor missing.
    pub fn where_records_are(&self) -> Result<NullBuffer, Cell<'_>> {
        let is_there = |cell| match (&self.meaning, cell) {
            (_, Cell::Null) => Ok(false),
            (Meaning::Records(_), _) => Ok(true),
            (_, Cell::Foreign(value)) if value.record().is_some() => Ok(true),
            _ => Err(cell),
        };
        self.iter().map(is_there).collect()
    }

    /// Returns the cells that a path leads to. The path has a member's name for each level.
    pub fn at(self, path: &[String]) -> Self {
        path.iter().fold(self, |chunk, name| chunk.member(name))
    }
}

fn push_member(found: &mut Mixed, row: usize, cell: Cell, name: &str, as_written: bool) {
    let Cell::Foreign(value) = cell else { return };
    // Of two members with one name, the last counts.
    let mut put = |cell: Cell| {
        found.resize(row);
        found.push(cell);
    };
    match value.record() {
        Some(record) => record.members(&value.identity, Some(name), as_written, &mut |_, member| put(member)),
        None => put(cell),
    }
}

impl Outline {
    /// Adds the members that some cells have.
    pub fn note(&mut self, chunk: &Chunk) {
        match &chunk.meaning {
            Meaning::Records(members) => {
                members.iter().for_each(|(name, member)| self.entry(name, Declared::Nothing).outline.note(member))
            }
            Meaning::Mixed(_) => chunk.iter().for_each(|cell| self.note_cell(cell, MOST_DEPTH)),
            _ => {}
        }
    }

    fn note_cell(&mut self, cell: Cell, levels_left: usize) {
        if let (Cell::Foreign(value), 1.., false) = (cell, levels_left, self.is_map)
            && let Some(record) = value.record()
        {
            record.members(&value.identity, None, false, &mut |name, member| {
                self.entry(name, Declared::Nothing).outline.note_cell(member, levels_left - 1)
            });
            self.limit();
        }
    }
}
