//! Stacks the tables of several files, one under another. Columns match by name, and are missing where a file lacks
//! them.

use super::find::Partition;
use super::overrides::{Overrides, locator};
use super::table_file::{Decoded, TableFile};
use crate::columnar::{
    Bounds, Chunk, Declared, Field, Location, Meaning, Morsel, Nulls, Purpose, Scan, ScanRequest, Spelling, StatedType,
    Style, Wanted, pandas_index,
};
use crate::error::{Error, Result};
use crate::host::{Part, Parts};
use crate::names;
use crate::remedy::Remedy;
use crate::shape::DType;
use arrow_array::{DictionaryArray, Int32Array, Int64Array, StringArray, new_empty_array};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

/// One file of a stack.
pub struct Member {
    pub path: PathBuf,
    pub file: Box<dyn TableFile>,
    /// The columns that the file's folders name. They come after the file's own columns.
    pub partitions: Vec<Partition>,
}

pub struct Stack {
    members: Vec<Member>,
    fields: Vec<Field>,
    /// For each member, where each of the stack's fields comes from.
    origins: Vec<HashMap<usize, Origin>>,
    overrides: Overrides,
}

/// Where one member gets the cells of one of the stack's fields.
#[derive(Clone)]
enum Origin {
    /// The member's own field with this index.
    Field(usize),
    /// The value in the name of a folder, and how it is read.
    Folder(Option<String>, Meaning),
    /// The first number and the step of an index that pandas has described instead of storing it.
    Range(i64, i64),
}

impl Member {
    /// Returns the column for a `RangeIndex` of pandas, if the file describes one. An index without a name only numbers
    /// the rows, and one whose length is not that of the file was left by another table, so both are ignored.
    fn range_index(&self) -> Option<(Field, Origin)> {
        let [range] = &pandas_index(self.file.schema()?)[..] else { return None };
        let [start, stop, step] = [&range["start"], &range["stop"], &range["step"]].map(serde_json::Value::as_i64);
        let rows = ((i128::from(stop?) - i128::from(start?)) as f64 / step? as f64).ceil();
        let name = range["name"].as_str()?.into();
        let field = Field { is_index: true, declared: Declared::Numbers(DType::Int64), ..Field::untyped(name) };
        (rows == self.file.rows()? as f64).then_some((field, Origin::Range(start?, step?)))
    }

    /// Returns the parts of the member's file. A file with a schema and no rows gives one empty part, since the schema
    /// still says what types its columns have.
    fn parts<'a>(&'a self, wanted: Vec<Wanted>, request: ScanRequest<'a>) -> Result<Parts<'a, Decoded>> {
        let Some(schema) = self.file.schema().filter(|_| self.file.rows() == Some(0)) else {
            return self.file.parts(wanted, request);
        };
        let empty = |Wanted { location, .. }: &Wanted| {
            let field = schema.field(location.field);
            Chunk::of_arrow(&new_empty_array(field.data_type()), field).at(&location.path)
        };
        let chunks = wanted.iter().map(empty).collect();
        let part: Part<Decoded> = Box::new(|give| give(Decoded { rows: 0, chunks, first_row: Some(0), progress: 0 }));
        Ok(Box::new(std::iter::once(Ok(part))))
    }

    /// Returns the member's fields, each with its origin. `as_names` has the partitions whose values are text, whatever
    /// they spell.
    fn fields(&self, as_names: &HashSet<&str>) -> Vec<(Field, Origin)> {
        let own = self.file.fields();
        let mut names: HashSet<&str> = own.iter().map(|field| field.name.as_str()).collect();
        let index = self.range_index().filter(|(index, _)| !names.contains(index.name.as_str()));
        let of_folders = self.partitions.iter().filter(|(name, _)| names.insert(name));
        let of_folders = of_folders.map(|(name, value)| {
            let meaning =
                if as_names.contains(name.as_str()) { Meaning::Names } else { Meaning::Spelled(Style::POINT) };
            (Field::untyped(name.clone()), Origin::Folder(value.clone(), meaning))
        });
        own.iter().cloned().zip((0..).map(Origin::Field)).chain(index).chain(of_folders).collect()
    }
}

/// Returns the keys of the partitions that have a value such as `NA`, other than among numbers alone. Writers have
/// their own name for a missing value, so `NA` is then a name too, such as Namibia's.
fn partitions_of_names(members: &[Member]) -> HashSet<&str> {
    let mut spellings = HashMap::<&str, Vec<Spelling>>::new();
    for (key, value) in members.iter().flat_map(|member| &member.partitions) {
        spellings.entry(key).or_default().extend(value.iter().map(|value| Spelling::of(value)));
    }
    spellings.retain(|_, all| {
        all.contains(&Spelling::Missing)
            && (all.contains(&Spelling::Words) || all.iter().all(|&one| one == Spelling::Missing))
    });
    spellings.into_keys().collect()
}

impl Stack {
    /// Stacks some files. The stack has the columns that are `named`, in that order, or else all columns in order of
    /// first appearance.
    pub fn new(members: Vec<Member>, named: Option<&[String]>) -> Result<Self> {
        let repeated = |path: &PathBuf, name: &str| {
            Error::file(path, Remedy::RenameColumn.after(format!("the column name `{name}` is repeated")))
        };
        let (mut places, mut fields, mut origins) = (HashMap::new(), Vec::<Option<Field>>::new(), Vec::new());
        for name in named.unwrap_or_default() {
            if places.insert(name.clone(), places.len()).is_some() {
                return Err(repeated(&members[0].path, name));
            }
        }
        let as_names = partitions_of_names(&members);
        for member in &members {
            let mut own = HashMap::new();
            for (field, origin) in member.fields(&as_names) {
                if named.is_none() && !places.contains_key(&field.name) {
                    places.insert(field.name.clone(), places.len());
                }
                let Some(&place) = places.get(&field.name) else { continue };
                if own.insert(place, origin).is_some() {
                    return Err(repeated(&member.path, &field.name));
                }
                fields.resize(places.len(), None);
                let held = fields[place].get_or_insert_with(|| field.clone());
                // Naming an index makes it an ordinary column.
                held.is_index = (held.is_index || field.is_index) && named.is_none();
                held.declared = held.declared.and(field.declared);
                if !Arc::ptr_eq(&held.outline, &field.outline) {
                    Arc::make_mut(&mut held.outline).merge(&field.outline);
                }
            }
            origins.push(own);
        }
        fields.resize(places.len(), None);
        if let Some((absent, _)) = named.unwrap_or_default().iter().zip(&fields).find(|(_, field)| field.is_none()) {
            let names: Vec<String> = members[0].fields(&as_names).into_iter().map(|(field, _)| field.name).collect();
            return Err(Error::file(
                &members[0].path,
                names::absent("column", absent, "it", &Vec::from_iter(names.iter().map(String::as_str))),
            ));
        }
        let overrides = Overrides { nulls: Nulls::default(), types: HashMap::new() };
        Ok(Self { members, fields: fields.into_iter().flatten().collect(), origins, overrides })
    }

    /// Returns the same stack, with other types for some of its columns or their members, and with more cells null.
    pub fn with_overrides(mut self, types: &[(String, StatedType)], nulls: &Nulls) -> Result<Self> {
        self.overrides.nulls = nulls.clone();
        let locate = locator(&self.fields);
        let locations = Vec::from_iter(types.iter().map(move |(name, _)| locate(name)));
        for ((name, stated), location) in types.iter().zip(locations) {
            let is_left_out = || self.members.iter().any(|member| locator(member.file.fields())(name).is_some());
            match location {
                Some(location) => {
                    self.fields[location.field].undeclare(&location.path);
                    self.overrides.types.insert(location, (name.clone(), stated.clone()));
                }
                None if is_left_out() => {}
                None => {
                    let names = Vec::from_iter(self.fields.iter().map(|field| field.name.as_str()));
                    return Err(Error::file(&self.members[0].path, names::absent("column", name, "it", &names)));
                }
            }
        }
        Ok(self)
    }

    /// Returns where member `index` gets the cells at one of the stack's locations, if it has any.
    fn origin(&self, index: usize, location: &Location) -> Option<&Origin> {
        self.origins[index]
            .get(&location.field)
            .filter(|origin| location.path.is_empty() || matches!(origin, Origin::Field(_)))
    }

    /// Returns the bounds of the cells at a location, in one part of member `index`.
    fn bounds(&self, index: usize, part: usize, location: &Location) -> Bounds {
        match self.origin(index, location) {
            Some(Origin::Folder(value, meaning)) => {
                let cell = self.overrides.apply(location, partition_chunk(value.as_deref(), meaning, 1), None);
                cell.map_or(Bounds::Unknown, Bounds::Constant)
            }
            Some(&Origin::Field(field)) if !self.overrides.change(location) => {
                self.members[index].file.bounds(part, &Location { field, path: location.path.clone() })
            }
            _ => Bounds::Unknown,
        }
    }

    /// Returns the parts of member `index`, without those that their statistics rule out. `places` maps each field of
    /// the stack to its places among the wanted columns, and `before` is the total size of the earlier members.
    fn parts_of<'a>(
        &'a self,
        index: usize,
        places: &HashMap<usize, Vec<usize>>,
        before: usize,
        request: ScanRequest<'a>,
    ) -> Result<Parts<'a, Morsel>> {
        let (member, location) = (&self.members[index], move |place: usize| &request.wanted[place].location);
        let own_places = self.origins[index].keys().filter_map(|field| places.get(field)).flatten();
        let placed = |&place: &usize| Some((place, self.origin(index, location(place))?));
        let mut origins: Vec<(usize, &Origin)> = own_places.filter_map(placed).collect();
        origins.sort_unstable_by_key(|&(place, _)| place);
        let origins: Arc<[_]> = origins.into();
        let own = |&(place, origin): &(usize, &Origin)| {
            let (&Origin::Field(field), mut wanted) = (origin, request.wanted[place].clone()) else { return None };
            if self.overrides.types.contains_key(&wanted.location) {
                wanted.purpose = Purpose::Written;
            }
            wanted.location.field = field;
            Some(wanted)
        };
        let wanted = origins.iter().filter_map(own).collect();
        let is_skipped = move |origins: &[(usize, &Origin)], part: usize| {
            let bounds = |&(place, _): &(usize, &Origin)| (place, self.bounds(index, part, location(place)));
            request.skips.is_some_and(|skips| skips(&Vec::from_iter(origins.iter().map(bounds))))
        };
        let asks_each_part = member.file.has_statistics() && member.file.rows() != Some(0);
        if !member.file.has_statistics() && is_skipped(&origins, 0) {
            return Ok(Box::new(std::iter::empty()));
        }
        let overridden = move |mut morsel: Morsel| {
            let apply = |(place, chunk): (usize, Chunk)| {
                let Wanted { location, purpose, .. } = &request.wanted[place];
                let outline =
                    (*purpose == Purpose::Both).then(|| self.fields[location.field].outline_at(&location.path));
                Ok((place, self.overrides.apply(location, chunk, outline)?))
            };
            let chunks = morsel.chunks.into_iter().map(apply).collect::<Result<_>>();
            morsel.chunks = chunks.map_err(|error| Error::file(&member.path, error))?;
            Ok::<_, Error>(morsel)
        };
        Ok(Box::new(member.parts(wanted, request)?.enumerate().filter_map(move |(number, part)| {
            if asks_each_part && is_skipped(&origins, number) {
                return None;
            }
            let origins = origins.clone();
            let completing = |part: Part<'a, Decoded>| -> Part<'a, Morsel> {
                Box::new(move |give| part(&mut |decoded| give(overridden(completed(decoded, &origins, before))?)))
            };
            Some(part.map(completing))
        })))
    }
}

/// Returns a chunk that repeats the value in the name of a folder `rows` times.
fn partition_chunk(value: Option<&str>, meaning: &Meaning, rows: usize) -> Chunk {
    let Some(value) = value else { return Chunk::missing(rows) };
    Chunk::new(
        DictionaryArray::new(Int32Array::from(vec![0; rows]), Arc::new(StringArray::from(vec![value]))),
        meaning.clone(),
    )
}

/// Turns a member's decoded rows into a morsel, by adding the columns that are not stored in the file.
fn completed(
    Decoded { rows, chunks, first_row, progress }: Decoded,
    origins: &[(usize, &Origin)],
    before: usize,
) -> Morsel {
    let mut own = chunks.into_iter();
    let mut chunk = |origin: &Origin| match origin {
        Origin::Field(_) => own.next().expect("there is a chunk for each wanted field"),
        Origin::Folder(value, meaning) => partition_chunk(value.as_deref(), meaning, rows),
        Origin::Range(start, step) => {
            let first = first_row.expect("a file with a schema counts its rows") as i64;
            let numbers = (first..first + rows as i64).map(|row| start.wrapping_add(row.wrapping_mul(*step)));
            Chunk::new(Int64Array::from_iter_values(numbers), Meaning::Ints(None))
        }
    };
    Morsel {
        rows,
        chunks: origins.iter().map(|&(place, origin)| (place, chunk(origin))).collect(),
        progress: before + progress,
    }
}

impl Scan for Stack {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        self.members.iter().try_fold(0usize, |rows, member| Some(rows.saturating_add(member.file.rows()?)))
    }

    fn size(&self) -> usize {
        self.members.iter().map(|member| member.file.size()).sum()
    }

    fn first_bounds(&self, location: &Location) -> Bounds {
        let has_rows = self.members[0].file.rows().is_some_and(|rows| rows > 0);
        if has_rows { self.bounds(0, 0, location) } else { Bounds::Unknown }
    }

    fn revision(&self) -> usize {
        self.members.iter().map(|member| member.file.revision()).sum()
    }

    fn parts<'a>(&'a self, request: ScanRequest<'a>) -> Result<Parts<'a, Morsel>> {
        let (mut places, mut before) = (HashMap::<usize, Vec<usize>>::new(), 0);
        request
            .wanted
            .iter()
            .enumerate()
            .for_each(|(place, wanted)| places.entry(wanted.location.field).or_default().push(place));
        Ok(Box::new((0..self.members.len()).flat_map(move |index| {
            let parts = self.parts_of(index, &places, before, request);
            before += self.members[index].file.size();
            parts.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        })))
    }
}
