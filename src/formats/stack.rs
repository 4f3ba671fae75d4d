//! The tables of some files, one under another. Columns match by name, and are missing where a file lacks them.

use super::find::Partition;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::{Part, Parts};
use crate::names;
use crate::remedy::Remedy;
use crate::shape::DType;
use crate::table::cells::{Chunk, Mark, Meaning, Spelling};
use crate::table::{Batch, Batches, Declared, Field, Wanted, pandas_index};
use arrow_array::{DictionaryArray, Int32Array, Int64Array, StringArray, new_empty_array};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

pub struct Member {
    pub path: PathBuf,
    pub batches: Box<dyn Batches>,
    /// The columns that its folders name. Its own columns come first.
    pub partitions: Vec<Partition>,
}

pub struct Stack {
    members: Vec<Member>,
    fields: Vec<Field>,
    /// For each member, where each of the stack's fields comes from.
    origins: Vec<HashMap<usize, Origin>>,
}

#[derive(Clone)]
enum Origin {
    Field(usize),
    /// The value in the name of a folder, and how it is read.
    Folder(Option<String>, Meaning),
    /// The first number and the step of an index that pandas has described instead of storing it.
    Range(i64, i64),
}

impl Member {
    /// One without a name only numbers the rows. One that does not fit them was left by another table.
    fn range_index(&self) -> Option<(Field, Origin)> {
        let [range] = &pandas_index(self.batches.schema()?)[..] else { return None };
        let [start, stop, step] = [&range["start"], &range["stop"], &range["step"]].map(serde_json::Value::as_i64);
        let rows = ((i128::from(stop?) - i128::from(start?)) as f64 / step? as f64).ceil();
        let field =
            Field { name: range["name"].as_str()?.into(), is_index: true, declared: Declared::Numbers(DType::Int64) };
        (rows == self.batches.rows()? as f64).then_some((field, Origin::Range(start?, step?)))
    }

    /// Even without rows, a schema says what its columns are.
    fn parts<'a>(&'a self, gpu: &'a Gpu, wanted: Vec<Wanted>) -> Result<Parts<'a, Batch>> {
        let Some(schema) = self.batches.schema().filter(|_| self.batches.rows() == Some(0)) else {
            return self.batches.parts(gpu, wanted);
        };
        let fields = wanted.iter().map(|wanted| schema.field(wanted.field));
        let chunks = fields.map(|field| Chunk::of_arrow(&new_empty_array(field.data_type()), field)).collect();
        let part: Part<Batch> = Box::new(|give| give(Batch { rows: 0, chunks, first_row: Some(0), progress: 0 }));
        Ok(Box::new(std::iter::once(Ok(part))))
    }

    /// `as_names` has the partitions whose values are text, whatever they spell.
    fn fields(&self, as_names: &HashSet<&str>) -> Vec<(Field, Origin)> {
        let own = self.batches.fields();
        let mut names: HashSet<&str> = own.iter().map(|field| field.name.as_str()).collect();
        let index = self.range_index().filter(|(index, _)| !names.contains(index.name.as_str()));
        let of_folders = self.partitions.iter().filter(|(name, _)| names.insert(name));
        let of_folders = of_folders.map(|(name, value)| {
            let meaning = if as_names.contains(name.as_str()) { Meaning::Names } else { Meaning::Spelled(Mark::Point) };
            (Field::untyped(name.clone()), Origin::Folder(value.clone(), meaning))
        });
        own.iter().cloned().zip((0..).map(Origin::Field)).chain(index).chain(of_folders).collect()
    }
}

/// The partitions that have a value such as `NA`, and not among numbers. Writers have their own name for a missing value,
/// so that one is a name too, such as Namibia's.
fn partitions_of_names(members: &[Member]) -> HashSet<&str> {
    let mut spellings = HashMap::<&str, Vec<Spelling>>::new();
    for (key, value) in members.iter().flat_map(|member| &member.partitions) {
        spellings.entry(key).or_default().extend(value.iter().map(|value| Spelling::of(value, Mark::Point)));
    }
    spellings.retain(|_, all| {
        all.contains(&Spelling::Missing)
            && (all.contains(&Spelling::Words) || all.iter().all(|&one| one == Spelling::Missing))
    });
    spellings.into_keys().collect()
}

impl Stack {
    /// It has the columns that are `named`, in that order, or else all in order of first appearance.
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
                held.declared = if held.declared == field.declared { field.declared } else { Declared::Nothing };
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
        Ok(Self { members, fields: fields.into_iter().flatten().collect(), origins })
    }

    /// `before` is the size of the members before it.
    fn parts_of<'a>(
        &'a self,
        gpu: &'a Gpu,
        index: usize,
        before: usize,
        wanted: &[Wanted],
    ) -> Result<Parts<'a, Batch>> {
        let origins: Arc<[Option<&Origin>]> =
            wanted.iter().map(|wanted| self.origins[index].get(&wanted.field)).collect();
        let own = |(wanted, origin): (&Wanted, &Option<&Origin>)| match origin {
            Some(Origin::Field(field)) => Some(Wanted { field: *field, ..*wanted }),
            _ => None,
        };
        let parts = self.members[index].parts(gpu, wanted.iter().zip(&*origins).filter_map(own).collect())?;
        Ok(Box::new(parts.map(move |part| -> Result<Part<Batch>> {
            let (part, origins) = (part?, origins.clone());
            Ok(Box::new(move |give| part(&mut |batch| give(widened(batch, &origins, before)))))
        })))
    }
}

/// A member's batch, with the columns that it lacks.
fn widened(Batch { rows, chunks, first_row, progress }: Batch, origins: &[Option<&Origin>], before: usize) -> Batch {
    let mut own = chunks.into_iter();
    let chunk = |origin: &Option<&Origin>| match origin {
        Some(Origin::Field(_)) => own.next().expect("there is a chunk for each wanted field"),
        Some(Origin::Folder(Some(value), meaning)) => {
            let repeated = DictionaryArray::new(
                Int32Array::from(vec![0; rows]),
                Arc::new(StringArray::from(vec![value.as_str()])),
            );
            Chunk::new(repeated, meaning.clone())
        }
        Some(Origin::Range(start, step)) => {
            let first = first_row.expect("a file with a schema counts its rows") as i64;
            let numbers = (first..first + rows as i64).map(|row| start.wrapping_add(row.wrapping_mul(*step)));
            Chunk::new(Int64Array::from_iter_values(numbers), Meaning::Ints(None))
        }
        Some(Origin::Folder(None, _)) | None => Chunk::missing(rows),
    };
    Batch { rows, chunks: origins.iter().map(chunk).collect(), first_row: None, progress: before + progress }
}

impl Batches for Stack {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        self.members.iter().try_fold(0usize, |rows, member| Some(rows.saturating_add(member.batches.rows()?)))
    }

    fn size(&self) -> usize {
        self.members.iter().map(|member| member.batches.size()).sum()
    }

    fn parts<'a>(&'a self, gpu: &'a Gpu, wanted: Vec<Wanted>) -> Result<Parts<'a, Batch>> {
        let mut before = 0;
        Ok(Box::new((0..self.members.len()).flat_map(move |index| {
            let parts = self.parts_of(gpu, index, before, &wanted);
            before += self.members[index].batches.size();
            parts.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        })))
    }
}
