//! Finds the records and the fields of CSV text, without copying them.
//!
//! A quote opens a field only at its start, padding aside. Anywhere else it is an ordinary character, as in `5" nail`.
//!
//! The search compares a vector of bytes at a time. The `csv` crate would not serve, because it cannot say where a
//! block may be cut, or tell `""` from a blank line. The tests read back what that crate writes.

use crate::columnar::Numeral;
use crate::formats::text::{Fault, last_line_end};
use crate::remedy::Remedy;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use memchr::memchr;
use std::borrow::Cow;

const QUOTE: u8 = b'"';
/// The character that DOS ended a file with.
const END_OF_FILE: char = '\u{1a}';

/// Where a field lies in its text, with any padding and quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    pub start: u32,
    pub end: u32,
}

impl Field {
    #[inline(always)]
    pub fn raw(self, text: &str) -> &[u8] {
        &text.as_bytes()[self.start as usize..self.end as usize]
    }

    pub fn is_quoted(self, text: &str) -> bool {
        self.raw(text).trim_ascii_start().first() == Some(&QUOTE)
    }

    /// Returns the field's text without its quotes, and without the padding outside them. Padding inside the quotes is
    /// dropped only round a number.
    #[inline]
    pub fn clean(self, text: &str) -> Cow<'_, str> {
        let raw = &text[self.start as usize..self.end as usize];
        if let [b'#'..=b'~', .., b'#'..=b'~'] | [b'#'..=b'~'] = raw.as_bytes() {
            return raw.into();
        }
        let trimmed = raw.trim_matches(|letter: char| letter.is_whitespace() || letter == END_OF_FILE);
        let Some(close) = trimmed.starts_with('"').then(|| closing_quote(trimmed.as_bytes(), 0)).flatten() else {
            return trimmed.into();
        };
        let (inside, after) = (&trimmed[1..close], &trimmed[close + 1..]);
        if after.is_empty() && !inside.contains('"') {
            return unpadded_if_number(inside).into();
        }
        (inside.replace("\"\"", "\"") + after).into()
    }
}

fn unpadded_if_number(text: &str) -> &str {
    let unpadded = text.trim();
    if unpadded.len() < text.len() && Numeral::of(unpadded).is_some() { unpadded } else { text }
}

/// Counts the fields up to the last that is not empty.
pub fn filled_width(fields: &[Field], text: &str) -> usize {
    fields.iter().rposition(|field| !field.clean(text).is_empty()).map_or(0, |last| last + 1)
}

/// Whether a record is a blank line, and so no row at all. A lone `""` is a row: that is how a missing cell is written
/// in a file of one column.
pub fn is_blank_line(fields: &[Field], text: &str) -> bool {
    matches!(fields, [only] if only.clean(text).is_empty() && !only.raw(text).contains(&QUOTE))
}

/// Whether a record is more than a blank line, or the bare separators that spreadsheets pad a file with.
pub fn is_filled(fields: &[Field], text: &str) -> bool {
    if fields.len() == 1 { !is_blank_line(fields, text) } else { filled_width(fields, text) > 0 }
}

fn opens_field(bytes: &[u8], quote: usize, separator: u8) -> bool {
    let is_padding = |byte: u8| byte != separator && matches!(byte, b' ' | b'\t');
    let before = bytes[..quote].iter().rev().find(|&&byte| !is_padding(byte));
    before.is_none_or(|&byte| byte == separator || matches!(byte, b'\n' | b'\r'))
}

/// Returns the position of the quote that closes a field. Two quotes in a row stand for one, and close nothing.
fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut from = opening + 1;
    loop {
        let quote = from + memchr(QUOTE, &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&QUOTE) {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// Returns the position just after the last line ending that is not in quotes, in bytes that start with a record.
pub fn last_record_end(bytes: &[u8], separator: u8) -> Option<usize> {
    let (mut unquoted, mut start, mut from) = (Vec::new(), 0, 0);
    while let Some(quote) = memchr(QUOTE, &bytes[from..]).map(|distance| from + distance) {
        from = quote + 1;
        if opens_field(bytes, quote, separator) {
            unquoted.push(start..quote);
            start = closing_quote(bytes, quote).map_or(bytes.len(), |close| close + 1);
            from = start;
        }
    }
    unquoted.push(start..bytes.len());
    unquoted.into_iter().rev().find_map(|stretch| Some(stretch.start + last_line_end(&bytes[stretch])?))
}

/// The position of a quote that is never closed.
#[derive(Debug, PartialEq, Eq)]
pub struct Unclosed(pub usize);

impl Unclosed {
    pub const PROBLEM: &str = "a quote is never closed";
}

pub struct Records<'a> {
    bytes: &'a [u8],
    separator: u8,
    /// Where the next record starts.
    position: usize,
    /// A bit for each separator, line ending and quote that is still to come among the 64 bytes from `marked`.
    marks: u64,
    marked: usize,
}

impl<'a> Records<'a> {
    /// Starts to read records at the position `start`. The text must be shorter than 4 GiB.
    #[inline(always)]
    pub fn new(text: &'a str, start: usize, separator: u8) -> Self {
        let mut records = Self { bytes: text.as_bytes(), separator, position: start, marks: 0, marked: 0 };
        records.mark_from(start);
        records
    }

    pub fn position(&self) -> usize {
        self.position
    }

    #[inline(always)]
    fn mark_from(&mut self, start: usize) {
        let (ahead, separator) = (&self.bytes[start.min(self.bytes.len())..], self.separator);
        let mut padded = [b'0' + u8::from(separator == b'0'); 64];
        let window = ahead.first_chunk::<64>().unwrap_or_else(|| {
            padded[..ahead.len()].copy_from_slice(ahead);
            &padded
        });
        // The instructions that every processor has are quick enough here, and can be inlined.
        self.marks = dispatch!(Level::baseline(), simd => {
            let bytes = u8x64::from_slice(simd, window);
            (bytes.simd_eq(separator) | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r') | bytes.simd_eq(QUOTE)).to_bitmask()
        });
        self.marked = start;
    }

    #[inline(always)]
    fn next_mark(&mut self) -> Option<usize> {
        while self.marks == 0 {
            if self.marked + 64 >= self.bytes.len() {
                return None;
            }
            self.mark_from(self.marked + 64);
        }
        let at = self.marked + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        Some(at)
    }

    #[inline(always)]
    fn skip_to(&mut self, position: usize) {
        match position - self.marked {
            passed @ ..64 => self.marks &= u64::MAX << passed,
            _ => self.mark_from(position),
        }
    }

    /// Appends the fields of the next record, and returns whether there was one. Inlining keeps the reader's position
    /// in registers.
    #[inline(always)]
    pub fn read(&mut self, fields: &mut Vec<Field>) -> Result<bool, Unclosed> {
        let (bytes, mut start) = (self.bytes, self.position);
        if start >= bytes.len() {
            return Ok(false);
        }
        let end = loop {
            let Some(at) = self.next_mark() else { break bytes.len() };
            if bytes[at] == self.separator {
                fields.push(Field { start: start as u32, end: at as u32 });
                start = at + 1;
            } else if bytes[at] != QUOTE {
                break at;
            } else if opens_field(bytes, at, self.separator) {
                self.skip_to(closing_quote(bytes, at).ok_or(Unclosed(at))? + 1);
            }
        };
        fields.push(Field { start: start as u32, end: end as u32 });
        self.position = bytes.len().min(end + 1);
        if bytes[end..].starts_with(b"\r\n") {
            self.position += 1;
            self.skip_to(self.position);
        }
        Ok(true)
    }
}

/// Splits a block into its fields, row after row, with `width` in each row. Blank lines are dropped.
pub fn split(text: &str, separator: u8, width: usize) -> Result<Vec<Field>, Fault> {
    let (mut records, mut fields) = (Records::new(text, 0, separator), Vec::with_capacity(text.len() / 8));
    let unclosed = |Unclosed(at)| Fault { at, problem: Unclosed::PROBLEM.into() };
    loop {
        let (at, first) = (records.position(), fields.len());
        if !records.read(&mut fields).map_err(unclosed)? {
            return Ok(fields);
        }
        let row = &fields[first..];
        if row.len() == width && width > 1 {
            continue;
        }
        let (count, filled) = (row.len(), filled_width(row, text));
        if filled > width || count < width && filled > 0 {
            return Err(Fault {
                at,
                problem: Remedy::CheckDialect.after(format!("it has {count} fields and the header has {width}")),
            });
        }
        let kept = if is_blank_line(row, text) { 0 } else { width };
        fields.resize(first + kept, Field::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn all(text: &str) -> Vec<(usize, Vec<String>)> {
        let (mut records, mut fields, mut all) = (Records::new(text, 0, b','), Vec::new(), Vec::new());
        while records.read(&mut fields).unwrap() {
            all.push((records.position(), fields.drain(..).map(|field| field.clean(text).into_owned()).collect()));
        }
        all
    }

    proptest! {
        #[test]
        fn what_the_csv_crate_writes_is_read_back_and_cut_between_records(
            rows in prop::collection::vec(prop::collection::vec("[aé,\"\r\n ]{0,40}", 1..5), 1..9),
            ending in prop::sample::select(&[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]),
            cut: prop::sample::Index,
        ) {
            let mut writer = csv::WriterBuilder::new().flexible(true).terminator(ending).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let (ends, found): (Vec<usize>, Vec<Vec<String>>) = all(&text).into_iter().unzip();
            // The writer puts no quotes round a field for its spaces alone.
            let read = |field: &String| {
                if field.contains([',', '"', '\r', '\n']) { field } else { field.trim() }.to_owned()
            };
            prop_assert_eq!(found, Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(read)))));

            // A cut may fall between the two bytes of a line ending, which only adds a blank line.
            let cut = cut.index(text.len());
            let last_end = ends.iter().rfind(|&&end| end <= cut || end == cut + 1 && text[..end].ends_with("\r\n"));
            prop_assert_eq!(last_record_end(&text.as_bytes()[..cut], b','), last_end.map(|&end| end.min(cut)));
        }
    }

    #[test]
    fn a_quote_opens_a_field_only_at_its_start() {
        let fields: Vec<_> = all("5\" nail, \"a,b\" ,\"c\"d\r1").into_iter().map(|record| record.1).collect();
        assert_eq!(fields, [vec!["5\" nail", "a,b", "cd"], vec!["1"]]);
        assert_eq!(Records::new("a,\"b\n", 0, b',').read(&mut Vec::new()), Err(Unclosed(2)));
    }
}
