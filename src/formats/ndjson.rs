//! Reads JSON objects as the rows of a table. The values are typed as those of a piped table are.

use super::objects::Objects;
use super::text::{Block, TextFile};
use crate::columnar::{
    Chunk, Declared, Field, JsonCursor, JsonResult, Outline, Purpose, Rows, ScanRequest, Wanted, with_json_cell,
};
use crate::error::Result;
use crate::formats::table_file::{Decoded, TableFile};
use crate::gpu::Gpu;
use crate::host::{InOrder, Part, Parts, cores};
use foldhash::HashMap;

pub struct Ndjson {
    objects: Objects,
    fields: Vec<Field>,
}

/// Passes over the value of the member `name`, and adds the member to `outline`, along with any members nested in it.
#[inline(always)]
fn note(outline: &mut Outline, name: &str, cursor: &mut JsonCursor) -> JsonResult {
    let own = &mut outline.entry(name, Declared::Nothing).outline;
    if cursor.peek() == Some(b'{') && !own.is_map { note_record(own, cursor) } else { cursor.skip() }
}

fn note_record(outline: &mut Outline, cursor: &mut JsonCursor) -> JsonResult {
    cursor.members(|name, cursor| note(outline, name, cursor)).map(|()| outline.limit())
}

fn outline_of(objects: &Objects, block: &Block) -> Result<Outline> {
    let mut outline = Outline::default();
    objects.for_each(block, |cursor| cursor.members(|name, cursor| note(&mut outline, name, cursor)))?;
    Ok(outline)
}

/// The columns that are wanted from a JSON value, and from its members.
#[derive(Default)]
struct Projection {
    /// For each column that the value goes to, the name under which the column is gathered, and whether numbers stay as
    /// they are written.
    columns: Vec<(String, bool)>,
    members: HashMap<Box<str>, Projection>,
}

impl Projection {
    /// Passes over a value, and gathers what is wanted of it.
    fn read(&self, cursor: &mut JsonCursor, rows: &mut Rows) -> JsonResult {
        let value = cursor.written(|cursor| match cursor.peek() {
            Some(b'{') if !self.members.is_empty() => self.read_members(cursor, rows),
            _ => cursor.skip(),
        })?;
        self.push(value, rows).map_err(|error| cursor.fault(error))
    }

    fn read_members(&self, cursor: &mut JsonCursor, rows: &mut Rows) -> JsonResult {
        cursor.members(|name, cursor| match self.members.get(name) {
            Some(member) => member.read(cursor, rows),
            None => cursor.skip(),
        })
    }

    fn push(&self, value: &str, rows: &mut Rows) -> Result<()> {
        for (column, is_as_written) in &self.columns {
            with_json_cell(value, *is_as_written, |cell| rows.push(column, cell))?;
        }
        // As in `Chunk::member`, a list stands in the place of what its items may have.
        if value.starts_with('[') {
            self.members.values().try_for_each(|member| member.push(value, rows))
        } else {
            Ok(())
        }
    }
}

impl Ndjson {
    /// Opens a file and finds its fields. Any row may name a new column or member, so this reads all the rows.
    pub fn open(gpu: &Gpu, file: TextFile) -> Result<Self> {
        let (size, objects) = (file.stored.size() as usize, Objects::of(file)?);
        let own = objects.clone();
        let blocks = objects.parts(gpu.tuning(), move |block| Ok((outline_of(&own, &block)?, block.progress)))?;
        let mut outlines = InOrder::start(cores(), 1, move |crew| {
            crew.run(
                Ok(blocks),
                || (),
                |(), part: Option<(_, Part<_>)>, give| part.map_or(Ok(()), |(_, part)| part(give)),
            )
        })?;
        let (mut outline, mut done) = (Outline::default(), 0);
        while let Some((more, progress)) = outlines.next(&|| gpu.report_progress(done, size))? {
            done = progress;
            outline.merge(&more);
            outline.limit_members(&more);
        }
        let fields = outline.members().iter();
        let fields = fields
            .map(|member| Field { outline: member.outline.clone().into(), ..Field::untyped(member.name.clone()) });
        Ok(Self { objects, fields: fields.collect() })
    }

    /// Decodes a block into `width` columns. The projection gathers each column under its index, written as text.
    fn decode(&self, block: &Block, projection: &Projection, width: usize) -> Result<Decoded> {
        let (mut rows, mut count) = (Rows::default(), 0);
        self.objects.for_each(block, |cursor| {
            count += 1;
            projection.read_members(cursor, &mut rows)?;
            rows.end_row().map_err(|error| cursor.fault(error))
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

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, request: ScanRequest<'a>) -> Result<Parts<'a, Decoded>> {
        let mut projection = Projection::default();
        for (place, Wanted { location, purpose, .. }) in wanted.iter().enumerate() {
            let names = [&self.fields[location.field].name].into_iter().chain(&location.path);
            let own = names.fold(&mut projection, |above, name| above.members.entry(name.as_str().into()).or_default());
            own.columns.push((place.to_string(), *purpose == Purpose::Written));
        }
        self.objects.parts(request.tuning, move |block| self.decode(&block, &projection, wanted.len()))
    }
}
