//! A table of JSON's objects. Its values are typed as those of a piped table are.

use super::objects::Objects;
use super::text::{Block, TextFile};
use crate::columnar::{Cell, Chunk, Declared, Outline, Rows, Style, for_each_member, with_json_cell};
use crate::columnar::{Field, Purpose, Reading, Wanted};
use crate::error::Result;
use crate::formats::table_file::{Decoded, TableFile};
use crate::host::{InOrder, Part, Parts, cores};
use crate::plan::Tuning;
use foldhash::{HashMap, HashSet};

pub struct Ndjson {
    objects: Objects,
    fields: Vec<Field>,
}

/// Adds a member to an outline, with those of its own records.
fn note(outline: &mut Outline, name: &str, value: &str) {
    let own = &mut outline.entry(name, Declared::Nothing).outline;
    if value.starts_with('{') && !own.is_map {
        // It has been read as a part of its row.
        _ = for_each_member(value, &mut |name, value| note(own, name, value));
        own.limit();
    }
}

/// The outline of a block's rows, and which of the `sought` columns have a value there that has no members.
fn outline_of(objects: &Objects, block: &Block, sought: &HashSet<String>) -> Result<(Outline, HashSet<String>)> {
    let (mut outline, mut found) = (Outline::default(), HashSet::default());
    objects.for_each(block, |object| {
        Ok(for_each_member(object, &mut |name, value| {
            note(&mut outline, name, value);
            if sought.contains(name) && !value.starts_with(['{', 'n']) && !found.contains(name) {
                found.insert(name.to_owned());
            }
        }))
    })?;
    Ok((outline, found))
}

/// What is wanted of a value, and of its members.
#[derive(Default)]
struct Projection {
    /// The name under which each column that it makes is gathered, and whether a number stays as it is written.
    columns: Vec<(String, bool)>,
    members: HashMap<Box<str>, Projection>,
}

impl Projection {
    fn push(&self, rows: &mut Rows, value: &str) -> Result<()> {
        for (column, is_as_written) in &self.columns {
            if *is_as_written && value.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                rows.push(column, Cell::Spelled(value, Style::POINT))?;
            } else {
                with_json_cell(value, |cell| rows.push(column, cell))?;
            }
        }
        match value.as_bytes()[0] {
            _ if self.members.is_empty() => Ok(()),
            // It has been read as a part of its row.
            b'{' => self.push_members(rows, value).map(drop),
            // As in `Chunk::member`, a list stands in the place of what its items may have.
            b'[' => self.members.values().try_for_each(|member| member.push(rows, value)),
            _ => Ok(()),
        }
    }

    fn push_members(&self, rows: &mut Rows, object: &str) -> Result<serde_json::Result<()>> {
        let mut pushed = Ok(());
        let read = for_each_member(object, &mut |name, value| {
            if let (Some(member), Ok(())) = (self.members.get(name), &pushed) {
                pushed = member.push(rows, value);
            }
        });
        pushed.map(|()| read)
    }
}

impl Ndjson {
    /// Any row may name a new column or member, so this reads them all, or up to where it has met all that are `sought`.
    /// `watch` is told how many bytes have been read, and its error ends that.
    pub fn open(
        file: TextFile,
        sought: Option<HashSet<String>>,
        tuning: Tuning,
        watch: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Self> {
        let objects = Objects::of(file)?;
        let (own, own_sought) = (objects.clone(), sought.clone().unwrap_or_default());
        let blocks =
            objects.parts(&tuning, move |block| Ok((outline_of(&own, &block, &own_sought)?, block.progress)))?;
        let mut outlines = InOrder::start(cores(), 1, move |crew| {
            crew.run(
                Ok(blocks),
                || (),
                |(), part: Option<(_, Part<_>)>, give| part.map_or(Ok(()), |(_, part)| part(give)),
            )
        })?;
        let (mut outline, mut unmet, mut done) = (Outline::default(), sought, 0);
        while let Some(((more, met), progress)) = outlines.next(&|| watch(done))? {
            done = progress;
            outline.merge(&more);
            outline.limit_members(&more);
            unmet.iter_mut().for_each(|unmet| unmet.retain(|name| !met.contains(name)));
            if unmet.as_ref().is_some_and(HashSet::is_empty) {
                break;
            }
        }
        let fields = outline.members().iter();
        let fields = fields
            .map(|member| Field { outline: member.outline.clone().into(), ..Field::untyped(member.name.clone()) });
        Ok(Self { objects, fields: fields.collect() })
    }

    /// The projection gathers so many columns, each under its place among them.
    fn decode(&self, block: &Block, projection: &Projection, width: usize) -> Result<Decoded> {
        let (mut rows, mut count) = (Rows::default(), 0);
        self.objects.for_each(block, |object| {
            count += 1;
            let read = projection.push_members(&mut rows, object).and_then(|read| rows.end_row().map(|()| read));
            read.map_err(|error| self.objects.file.stored.error(error))
        })?;
        let mut chunks = vec![Chunk::missing(count); width];
        for (place, chunk) in rows.finish(true) {
            chunks[place.parse::<usize>().expect("it is named after its place")] = chunk;
        }
        Ok(Decoded { rows: count, chunks, first_row: None, progress: block.progress })
    }
}

impl TableFile for Ndjson {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn size(&self) -> usize {
        self.objects.file.stored.size() as usize
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, reading: Reading<'a>) -> Result<Parts<'a, Decoded>> {
        let mut projection = Projection::default();
        for (place, Wanted { location, purpose, .. }) in wanted.iter().enumerate() {
            let names = [&self.fields[location.field].name].into_iter().chain(&location.path);
            let own = names.fold(&mut projection, |above, name| above.members.entry(name.as_str().into()).or_default());
            own.columns.push((place.to_string(), *purpose == Purpose::Written));
        }
        self.objects.parts(reading.tuning, move |block| self.decode(&block, &projection, wanted.len()))
    }
}
