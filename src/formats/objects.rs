//! Finds the objects of a JSON file that is a table. Such a file has an object on each line, or is one array of
//! objects.

use super::text::{self, Block, TextFile, last_line_end};
use crate::columnar::{JsonCursor, JsonFault, JsonResult, MOST_DEPTH};
use crate::error::Result;
use crate::host::Parts;
use crate::plan::Tuning;
use memchr::{memchr2, memchr2_iter};

/// The number of bytes that are read at a time in the search for the first character that is not white space.
const FIRST_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Objects {
    pub file: TextFile,
    /// The position just after the opening bracket, if the file is one array.
    array_start: Option<usize>,
}

/// Returns the position just after the quote that closes a string, given a position within the string.
fn string_end(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr2(b'"', b'\\', json.get(at..)?)? + 1;
        if json[at - 1] == b'"' {
            return Some(at);
        }
        at += 1;
    }
}

/// Returns the position just after the last closed item, in bytes that start between the items of an array. An item
/// that is nested too deeply ends where it passes the limit, so that it is refused without being read to its end.
fn last_item_end(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut end) = (0, 0, None);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match (byte, depth) {
            (b'"', _) => at = string_end(bytes, at).unwrap_or(bytes.len()),
            (b'{' | b'[', MOST_DEPTH) => return Some(at),
            (b'{' | b'[', _) => depth += 1,
            (b'}' | b']', 0) => break,
            (b'}' | b']', 1) => (depth, end) = (0, Some(at)),
            (b'}' | b']', _) => depth -= 1,
            _ => {}
        }
    }
    end
}

/// Returns each line that is not blank, with its position.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let lines =
        ends.scan(0, |next, end| Some(std::mem::replace(next, end + 1)).map(|start| (start, &text[start..end])));
    lines.filter(|(_, line)| !line.trim_start().is_empty())
}

fn check_end(cursor: &mut JsonCursor) -> JsonResult {
    if cursor.peek().is_none() { Ok(()) } else { Err(cursor.expected("nothing more")) }
}

/// Calls `read` on each item in a block of an array. A comma must come before each item, except before the block's
/// first if `is_first` says that it is the first of the array.
fn read_items(
    cursor: &mut JsonCursor,
    mut is_first: bool,
    mut read: impl FnMut(&mut JsonCursor) -> JsonResult,
) -> JsonResult {
    while cursor.peek().is_some() && !cursor.takes(b']') {
        if !std::mem::take(&mut is_first) && !cursor.takes(b',') {
            return Err(cursor.expected("`,` or `]`"));
        }
        read(cursor)?;
    }
    check_end(cursor)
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

    /// Returns a part for each block of objects.
    pub fn parts<'a, T>(
        &self,
        tuning: &Tuning,
        decode: impl Fn(Block) -> Result<T> + Send + Sync + 'a,
    ) -> Result<Parts<'a, T>> {
        let (mut text, size) = (self.file.read()?, tuning.text_bytes);
        let Some(start) = self.array_start else {
            return Ok(text::parts(move || text.next_block(size, last_line_end), decode));
        };
        text.skip(start)?;
        let (file, mut is_closed) = (self.file.stored.clone(), false);
        let next_block = move || match text.next_block(size, last_item_end)? {
            // The error is given once, and the next call ends the parts.
            None if !std::mem::replace(&mut is_closed, true) => Err(file.error("its array is never closed")),
            block => Ok(block.inspect(|block| is_closed = block.bytes.trim_ascii_end().ends_with(b"]"))),
        };
        Ok(text::parts(next_block, decode))
    }

    /// Calls `read` on each object of a block. `read` must move the cursor past the object.
    pub fn for_each(&self, block: &Block, mut read: impl FnMut(&mut JsonCursor) -> JsonResult) -> Result<()> {
        let text = block.as_str(&self.file)?;
        let error_after = |start: usize, JsonFault(fault)| self.file.error_at(block.start + start + fault.0, fault.1);
        if let Some(start) = self.array_start {
            return read_items(&mut JsonCursor::new(text), block.start == start, read)
                .map_err(|fault| error_after(0, fault));
        }
        lines(text).try_for_each(|(start, line)| {
            let cursor = &mut JsonCursor::new(line);
            read(cursor).and_then(|()| check_end(cursor)).map_err(|fault| error_after(start, fault))
        })
    }
}
