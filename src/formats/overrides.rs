//! What a caller has said about the cells of a table, whatever its format: their types, and which of them are null.

use crate::columnar::{Chunk, Field, Location, Member, Nulls, Outline, StatedType, splits};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::collections::{HashMap, HashSet};
use std::slice;

#[derive(Clone, Debug, Default)]
pub struct Stated {
    pub types: Types,
    pub nulls: Nulls,
}

#[derive(Clone, Debug)]
pub enum Types {
    /// The types of some columns or members of records, each after its name.
    Named(Vec<(String, StatedType)>),
    /// The type of every column of numbers.
    OfNumbers(StatedType),
}

impl Default for Types {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

impl Types {
    /// Returns the columns that are stated to hold something other than numbers.
    pub fn non_numeric_columns(&self) -> HashSet<&str> {
        let named = if let Self::Named(types) = self { &types[..] } else { &[] };
        named.iter().filter(|(_, stated)| !stated.is_of_numbers()).map(|(name, _)| name.as_str()).collect()
    }
}

impl Stated {
    pub fn is_empty(&self) -> bool {
        self.nulls.is_empty() && matches!(&self.types, Types::Named(types) if types.is_empty())
    }
}

/// Returns a function that finds the location of a column or a member among `fields`, given its name.
pub fn locator(fields: &[Field]) -> impl Fn(&str) -> Option<Location> {
    let places: HashMap<&str, usize> = fields.iter().map(|field| field.name.as_str()).zip(0..).collect();
    move |name| {
        let member = |(column, rest)| {
            places.get(column).and_then(|&field| Some(Location { field, path: fields[field].outline.path_of(rest)? }))
        };
        places.get(name).map(|&field| field.into()).or_else(|| splits(name).find_map(member))
    }
}

/// What a caller has stated, with the names resolved to locations.
pub struct Overrides {
    pub nulls: Nulls,
    /// The name and the stated type of each column or member that has one.
    pub types: HashMap<Location, (String, StatedType)>,
}

impl Overrides {
    /// Whether the overrides may change the cells at a location, so that the file's statistics may not hold for them.
    pub fn change(&self, location: &Location) -> bool {
        !self.nulls.is_empty() || self.types.contains_key(location)
    }

    /// Whether the overrides apply to any member of the records at a location.
    fn reach_into(&self, Location { field, path }: &Location) -> bool {
        let is_within =
            |own: &Location| own.field == *field && own.path.len() > path.len() && own.path.starts_with(path);
        !self.nulls.is_empty() || self.types.keys().any(is_within)
    }

    /// Applies the stated nulls and type to the cells at a location. Records that are to be kept come with their
    /// `outline`.
    pub fn apply(&self, location: &Location, chunk: Chunk, outline: Option<&Outline>) -> Result<Chunk> {
        let stated = self.types.get(location);
        let is_non_numeric = stated.is_some_and(|(_, stated)| !stated.is_of_numbers());
        let chunk = if is_non_numeric {
            self.nulls.only_as_written().removed_from(chunk)
        } else {
            self.nulls.removed_from(chunk)
        };
        match (stated, outline) {
            (Some((name, stated)), _) => stated.convert(&chunk).map_err(|error| error.in_column(name)),
            (None, Some(outline)) if !outline.is_empty() && self.reach_into(location) => {
                self.of_records(location, &chunk, outline)
            }
            (None, _) => Ok(chunk),
        }
    }

    /// Rebuilds records from their members, with the overrides applied to each member.
    fn of_records(&self, location: &Location, records: &Chunk, outline: &Outline) -> Result<Chunk> {
        let nulls = records.where_records_are().map_err(|other| {
            let problem = format!("{other} lies among records, whose fields then have no stated types or nulls");
            Error::Value(Remedy::SelectMembers.after(problem))
        })?;
        let member = |Member { name, outline, .. }: &Member| {
            let own = Location { field: location.field, path: [&location.path[..], slice::from_ref(name)].concat() };
            let cells = records.member_as(name, self.types.contains_key(&own));
            Ok((name.clone(), self.apply(&own, cells, Some(outline))?))
        };
        let members = outline.members().iter().map(member).collect::<Result<Vec<_>>>()?;
        Ok(Chunk::of_records(records.len(), Some(&nulls), members.into_iter()))
    }
}
