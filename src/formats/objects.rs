//! Finds the objects of a JSON file that is a table. It has one on each line, or is one array of them.

use super::text::{self, Block, Fault, TextFile, last_line_end};
use crate::columnar::MOST_DEPTH;
use crate::error::Result;
use crate::host::Parts;
use crate::plan::Tuning;
use memchr::{memchr2, memchr2_iter};

/// The text is read so much at a time until something but space comes.
const FIRST_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Objects {
    pub file: TextFile,
    /// Just after the bracket that opens the array, if it is one.
    array_start: Option<usize>,
}

/// The position of each bracket or brace that is not in a string, and how many are open after it.
fn brackets(json: &[u8]) -> impl Iterator<Item = (usize, isize)> {
    let (mut at, mut depth) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let byte = *json.get(at)?;
            at += 1;
            match byte {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'"' => {
                    at = string_end(json, at)?;
                    continue;
                }
                _ => continue,
            }
            return Some((at - 1, depth));
        }
    })
}

/// Just after the quote that closes a string, from a place within it.
fn string_end(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr2(b'"', b'\\', json.get(at..)?)? + 1;
        if json[at - 1] == b'"' {
            return Some(at);
        }
        at += 1;
    }
}

/// A row counts as one level.
fn is_too_deep(json: &[u8]) -> bool {
    json.len() > MOST_DEPTH
        && memchr2_iter(b'{', b'[', json).nth(MOST_DEPTH).is_some()
        && brackets(json).any(|(_, depth)| depth > MOST_DEPTH as isize)
}

/// Just after the last item that has been closed, in bytes that start between the items of an array. One that is too deep ends
/// where that shows, so that it is refused without being read to its end.
fn last_item_end(bytes: &[u8]) -> Option<usize> {
    let mut end = None;
    for (at, depth) in brackets(bytes) {
        match depth {
            0 => end = Some(at + 1),
            ..0 => break,
            _ if depth > MOST_DEPTH as isize => return Some(at + 1),
            _ => {}
        }
    }
    end
}

/// Each line that is not blank, with its position.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let lines =
        ends.scan(0, |next, end| Some(std::mem::replace(next, end + 1)).map(|start| (start, &text[start..end])));
    lines.filter(|(_, line)| !line.trim().is_empty())
}

/// Each item in a block of an array, with its position. A comma comes before each, unless it `is_first` of them all.
fn items(text: &str, mut is_first: bool) -> Result<Vec<(usize, &str)>, Fault> {
    let unfit = |at: usize| Fault { at, problem: "it is not one array of objects, nor an object on each line".into() };
    let (mut found, mut start, mut end) = (Vec::new(), None, 0);
    for (at, depth) in brackets(text.as_bytes()) {
        match (start, depth) {
            (None, 1) if text[end..at].trim() == if std::mem::take(&mut is_first) { "" } else { "," } => {
                start = Some(at)
            }
            (None, -1) if text[end..].trim() == "]" => return Ok(found),
            (None, _) => return Err(unfit(at)),
            (Some(first), 0) => {
                found.push((first, &text[first..=at]));
                (start, end) = (None, at + 1);
            }
            (Some(_), _) => {}
        }
    }
    match start {
        // Reading it tells what is wrong.
        Some(first) => found.push((first, &text[first..])),
        None if !text[end..].trim().is_empty() => return Err(unfit(end)),
        None => {}
    }
    Ok(found)
}

impl Objects {
    pub fn of(file: TextFile) -> Result<Self> {
        let mut text = file.read()?;
        while let Some(Block { bytes, start, .. }) = text.next_block(FIRST_BYTES, |bytes| Some(bytes.len()))? {
            if let Some(first) = bytes.iter().position(|byte| !byte.is_ascii_whitespace()) {
                return Ok(Self { file, array_start: (bytes[first] == b'[').then_some(start + first + 1) });
            }
        }
        Ok(Self { file, array_start: None })
    }

    /// A part for each block of objects.
    pub fn parts<'a, T>(
        &self,
        tuning: &Tuning,
        decode: impl Fn(Block) -> Result<T> + Send + Sync + 'a,
    ) -> Result<Parts<'a, T>> {
        let (mut text, size) = (self.file.read()?, tuning.text_bytes);
        let Some(start) = self.array_start else {
            let line_end =
                |bytes: &[u8]| last_line_end(bytes).or_else(|| is_too_deep(bytes).then(|| last_item_end(bytes))?);
            return Ok(text::parts(move || text.next_block(size, line_end), decode));
        };
        text.skip(start)?;
        let (file, mut is_closed) = (self.file.stored.clone(), false);
        let next_block = move || match text.next_block(size, last_item_end)? {
            // It is said once, and ends the parts.
            None if !std::mem::replace(&mut is_closed, true) => Err(file.error("its array is never closed")),
            block => Ok(block.inspect(|block| is_closed = block.bytes.trim_ascii_end().ends_with(b"]"))),
        };
        Ok(text::parts(next_block, decode))
    }

    /// Has `read` read each object of a block. Its inner error says that the text is not one.
    pub fn for_each<'a>(
        &self,
        block: &'a Block,
        mut read: impl FnMut(&'a str) -> Result<serde_json::Result<()>>,
    ) -> Result<()> {
        let (text, in_block) = (block.as_str(&self.file)?, |fault| self.file.error_in(block, fault));
        let read = |(at, object): (usize, &'a str)| {
            if is_too_deep(object.as_bytes()) {
                return Err(in_block(Fault { at, problem: message!("it is nested more than {MOST_DEPTH} deep") }));
            }
            read(object)?.map_err(|error| {
                let problem = error.to_string().replace(" at line 1 column", " at column");
                in_block(Fault { at, problem: message!("it is not one object of JSON: {problem:.200}") })
            })
        };
        match self.array_start {
            Some(start) => items(text, block.start == start).map_err(in_block)?.into_iter().try_for_each(read),
            None => lines(text).try_for_each(read),
        }
    }
}
