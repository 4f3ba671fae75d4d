//! JSON with an object on each line. Its values are typed as those of a piped table are.

use super::text::{self, Block, Text, error_at, last_line_end};
use crate::columnar::{Cell, Chunk, Foreign, Json, Mark, Rows, Spelling};
use crate::columnar::{Field, Reading, Wanted};
use crate::error::{Error, Result};
use crate::formats::table_file::{Decoded, TableFile};
use crate::host::{InOrder, OpenFile, Part, Parts, cores};
use crate::plan::Tuning;
use foldhash::{HashMap, HashSet};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub struct Ndjson {
    file: OpenFile,
    fields: Vec<Field>,
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of an object in their order, with their values as they are written.
struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((Name(name), value)) = members.next_entry::<_, &RawValue>()? {
            self.0.push((name, value.get()));
        }
        Ok(self)
    }
}

/// A line in which what Python writes for NaN and the infinities, which JSON lacks, is digits of the same length.
fn with_digits_for_words(line: &str) -> String {
    let (mut changed, mut rest) = (String::with_capacity(line.len()), line);
    while let Some(first) = rest.chars().next() {
        let word = ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word));
        let string = || {
            <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest))
                .map_or(rest.len(), |raw| raw.get().len())
        };
        let (taken, after) =
            rest.split_at(word.map_or_else(|| if first == '"' { string() } else { first.len_utf8() }, str::len));
        changed += if word.is_some() { &"11111111"[..taken.len()] } else { taken };
        rest = after;
    }
    changed
}

/// The names of a line's members, with their values as they are written.
fn members_of(line: &str) -> serde_json::Result<Vec<(Cow<'_, str>, &str)>> {
    let error = match serde_json::from_str(line) {
        Ok(Object(members)) => return Ok(members),
        Err(error) => error,
    };
    let changed = with_digits_for_words(line);
    let Object(members) = serde_json::from_str(&changed).map_err(|_| error)?;
    let as_written = |value: &str| &line[value.as_ptr().addr() - changed.as_ptr().addr()..][..value.len()];
    Ok(members.into_iter().map(|(name, value)| (name.into_owned().into(), as_written(value))).collect())
}

fn for_each_object<'a>(
    file: &OpenFile,
    block: &'a Block,
    mut take: impl FnMut(Vec<(Cow<'a, str>, &'a str)>) -> Result<()>,
) -> Result<()> {
    let (text, mut start) = (block.as_str(file)?, 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
        let line = &text[start..end];
        if !line.trim().is_empty() {
            let failed = |error: serde_json::Error| {
                let problem = error.to_string().replace(" at line 1 column", " at column");
                error_at(file, block.start + start, format!("it is not one object of JSON: {problem:.200}"))
            };
            take(members_of(line).map_err(failed)?)?;
        }
        start = end + 1;
    }
    Ok(())
}

fn push(rows: &mut Rows, name: &str, text: &str) -> Result<()> {
    match text.as_bytes()[0] {
        b'n' => rows.push(name, Cell::Null),
        first @ (b't' | b'f') => rows.push(name, Cell::Bool(first == b't')),
        // One with half a surrogate pair cannot be unescaped, and stays as it is written.
        b'"' => rows.push(name, Cell::Text(&serde_json::from_str(text).map_or(Cow::from(text), |Name(text)| text))),
        first @ (b'[' | b'{') => {
            let shown = if first == b'[' { "a list" } else { "a record" }.into();
            rows.push(name, Cell::Foreign(&Foreign { identity: text.into(), shown, value: Some(Arc::new(Json)) }))
        }
        _ => rows.push(
            name,
            match Spelling::of(text, Mark::Point) {
                Spelling::Int(value) => Cell::Int(value),
                Spelling::Large(value) => Cell::Large(value),
                Spelling::Float(value) | Spelling::FloatWord(value) => Cell::Float(value),
                _ => Cell::Text(text),
            },
        ),
    }
}

/// A part for each block of lines.
fn parts<'a, T>(
    file: &OpenFile,
    tuning: Tuning,
    decode: impl Fn(Block) -> Result<T> + Send + Sync + 'a,
) -> Result<Parts<'a, T>> {
    let mut text = Text::open(file)?;
    Ok(text::parts(move || text.next_block(tuning.text_bytes, last_line_end), decode))
}

impl Ndjson {
    /// Any row may name a new column, so this reads them all, or up to where it has met all that are `sought`.
    /// `watch` is told how many bytes have been read, and its error ends that.
    pub fn open(
        file: &OpenFile,
        sought: Option<&[String]>,
        tuning: Tuning,
        watch: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Self> {
        let own_file = file.clone();
        let names_in = move |block: Block| {
            let (mut seen, mut names) = (HashSet::default(), Vec::new());
            for_each_object(&own_file, &block, |members| {
                let new = members.into_iter().filter(|(name, _)| seen.insert(name.clone()));
                names.extend(new.map(|(name, _)| name.into_owned()));
                Ok(())
            })?;
            Ok((names, block.progress))
        };
        let blocks = parts(file, tuning, names_in)?;
        let mut found = InOrder::start(cores(), 1, move |crew| {
            crew.run(
                Ok(blocks),
                || (),
                |(), part: Option<(_, Part<_>)>, give| part.map_or(Ok(()), |(_, part)| part(give)),
            )
        })?;
        let (mut seen, mut fields, mut done) = (HashSet::default(), Vec::new(), 0);
        while let Some((names, progress)) = found.next(&|| watch(done))? {
            done = progress;
            fields.extend(names.into_iter().filter(|name| seen.insert(name.clone())).map(Field::untyped));
            if sought.is_some_and(|sought| sought.iter().all(|name| seen.contains(name))) {
                break;
            }
        }
        Ok(Self { file: file.clone(), fields })
    }

    /// `places` says where each wanted name goes among the chunks.
    fn decode(&self, block: &Block, places: &HashMap<&str, usize>) -> Result<Decoded> {
        let (mut rows, mut count) = (Rows::default(), 0);
        for_each_object(&self.file, block, |members| {
            let mut wanted = members.iter().filter(|(name, _)| places.contains_key(&**name));
            count += 1;
            wanted
                .try_for_each(|(name, value)| push(&mut rows, name, value))
                .and_then(|()| rows.end_row())
                .map_err(|error: Error| self.file.error(error))
        })?;
        let mut chunks = vec![Chunk::missing(count); places.len()];
        rows.finish(true).into_iter().for_each(|(name, chunk)| chunks[places[name.as_str()]] = chunk);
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
        self.file.size() as usize
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, reading: Reading<'a>) -> Result<Parts<'a, Decoded>> {
        let places = wanted.iter().map(|wanted| self.fields[wanted.field].name.as_str()).zip(0..).collect();
        parts(&self.file, *reading.tuning, move |block| self.decode(&block, &places))
    }
}
