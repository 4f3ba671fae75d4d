//! What a caller has said about the cells of a table, whatever its format: their types, and which of them are null.

use crate::columnar::{Chunk, Field, Location, Nulls, StatedType, splits};
use crate::error::Result;
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub enum Types {
    /// Each is that of a column, or of a member of its records.
    Named(Vec<(String, StatedType)>),
    /// That of every column of numbers.
    OfNumbers(StatedType),
}

impl Default for Types {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

/// Where some fields have a column or a member of a name.
pub fn locate(fields: &[Field], name: &str) -> Option<Location> {
    let place = |name: &str| fields.iter().position(|field| field.name == name);
    let member = |(column, rest)| {
        place(column).and_then(|field| Some(Location { field, path: fields[field].outline.path_of(rest)? }))
    };
    place(name).map(Location::from).or_else(|| splits(name).find_map(member))
}

pub struct Overrides {
    pub nulls: Nulls,
    pub types: HashMap<Location, (String, StatedType)>,
}

impl Overrides {
    /// Whether a file's statistics may be untrue of the cells that it gives.
    pub fn change(&self, location: &Location) -> bool {
        !self.nulls.is_empty() || self.types.contains_key(location)
    }

    pub fn apply(&self, location: &Location, chunk: Chunk) -> Result<Chunk> {
        let chunk = self.nulls.removed_from(chunk);
        match self.types.get(location) {
            Some((name, stated)) => stated.convert(&chunk).map_err(|error| error.in_column(name)),
            None => Ok(chunk),
        }
    }
}
