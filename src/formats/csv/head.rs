//! Reads the first lines of a CSV, and splits them as each candidate separator would.

use super::header::{self, Look, look};
use super::options::CsvOptions;
use super::records::{Records, Unclosed, filled_width, is_filled};
use crate::error::Result;
use crate::formats::text::{Block, TextFile, last_line_end, next_line};
use crate::remedy::Message;

/// The number of rows below a header that must agree with it.
const SAMPLED_ROWS: usize = 8;
/// The most lines above a header that are taken for a title.
pub const TITLE_LINES: usize = 50;
/// The number of bytes that are read at a time, until the head has enough lines for a title, a header and the sampled
/// rows.
const HEAD_STEP: usize = 64 << 10;
/// The size at which reading stops early, if the lines are long.
const HEAD_BYTES: usize = 4 << 20;

/// The first lines that are not skipped.
pub struct Head<'a> {
    pub text: &'a str,
    pub is_whole: bool,
    pub options: &'a CsvOptions,
}

pub struct Row {
    pub start: usize,
    pub end: usize,
    pub fields: Vec<String>,
    /// The number of fields up to the last that is not empty.
    pub width: usize,
    /// Whether the row's first field is in quotes.
    pub is_quoted: bool,
}

/// A header and the first rows below it, as one separator splits them.
pub struct Sample {
    pub separator: u8,
    pub header: Row,
    pub rows: Vec<Row>,
}

impl Row {
    pub fn filled(&self) -> Vec<&str> {
        self.fields[..self.width].iter().map(String::as_str).collect()
    }

    pub fn looks(&self) -> impl Iterator<Item = Look> {
        self.fields[..self.width].iter().map(|field| look(field))
    }

    pub fn has_names(&self) -> bool {
        are_names(&self.filled())
    }
}

/// Whether all the fields look like names. The first may be empty, since an index column has no name.
fn are_names(fields: &[&str]) -> bool {
    fields.iter().skip(usize::from(fields.first() == Some(&""))).all(|field| look(field) == Look::Name)
}

/// Whether a line starts with `#`. A spreadsheet puts quotes round a comment that has a separator in it.
pub fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"\"#")
}

impl Sample {
    /// Whether the header has several columns, and every sampled row has the same number.
    pub fn is_table(&self, no_header: bool) -> bool {
        let width = if no_header { self.header.fields.len() } else { self.header.width };
        width > 1 && self.rows.iter().all(|row| (row.width..=row.fields.len()).contains(&width))
    }

    /// Returns the fields of the header and of the rows, in the form in which [`header::doubt`] judges them.
    fn lines(&self) -> (Vec<&str>, Vec<Vec<&str>>) {
        let rows = Vec::from_iter(self.rows.iter().map(Row::filled));
        (header::with_quantiles_as_names(&self.header.filled(), &rows), rows)
    }

    pub fn has_names(&self) -> bool {
        are_names(&self.lines().0)
    }

    pub fn has_a_column_of_numbers(&self) -> bool {
        (0..self.header.width).any(|column| {
            let looks = || self.rows.iter().map(|row| look(&row.fields[column]));
            looks().any(|look| look == Look::Number) && looks().all(|look| matches!(look, Look::Number | Look::Missing))
        })
    }

    pub fn doubt(&self) -> Option<Message> {
        let (first_line, rows) = self.lines();
        header::doubt(&first_line, &rows)
    }
}

impl Head<'_> {
    /// Splits the lines from the position `start` on into a header and some rows. Returns `None` if no row is filled.
    pub fn sample(&self, start: usize, separator: u8) -> Result<Option<Sample>, Unclosed> {
        let (mut records, mut fields, mut rows) = (Records::new(self.text, start, separator), Vec::new(), Vec::new());
        let footer = self.options.footer.unwrap_or(0);
        while rows.len() <= SAMPLED_ROWS.saturating_add(footer) {
            let start = records.position();
            match records.read(&mut fields) {
                Err(unclosed) if rows.is_empty() => return Err(unclosed),
                Ok(false) | Err(_) => break,
                Ok(true) if is_filled(&fields, self.text) => {
                    let (end, width) = (records.position(), filled_width(&fields, self.text));
                    rows.push(Row {
                        start,
                        end,
                        fields: fields.iter().map(|field| field.clean(self.text).into()).collect(),
                        width,
                        is_quoted: fields[0].is_quoted(self.text),
                    });
                }
                Ok(true) => {}
            }
            fields.clear();
        }
        let mut rows = rows.into_iter();
        let header = rows.next();
        let above_footer = if self.is_whole { rows.len().saturating_sub(footer) } else { SAMPLED_ROWS };
        Ok(header.map(|header| Sample { separator, header, rows: rows.take(above_footer.min(SAMPLED_ROWS)).collect() }))
    }

    /// Returns a sample for each separator that makes a table of the lines from the position `start` on.
    pub fn tables(&self, start: usize, separators: &[u8]) -> Vec<Sample> {
        let samples = separators.iter().filter_map(|&separator| self.sample(start, separator).ok()?);
        samples.filter(|sample| sample.is_table(self.options.no_header)).collect()
    }
}

/// Reads the first lines after the `skip` that are skipped, and also returns whether they reach the end of the file.
pub fn read_head(file: &TextFile, mut skip: usize) -> Result<(Block, bool)> {
    let (mut text, mut head) = (file.read()?, Block { bytes: Vec::new(), start: 0, progress: 0 });
    // A block must not end between the two bytes of a line ending, which would count twice.
    let whole_lines = |bytes: &[u8]| last_line_end(bytes.strip_suffix(b"\r").unwrap_or(bytes));
    let mut lines = 0;
    while lines < TITLE_LINES + 2 * SAMPLED_ROWS && ((1..3).contains(&lines) || head.bytes.len() < HEAD_BYTES) {
        let Some(Block { bytes, .. }) = text.next_block(HEAD_STEP, whole_lines)? else { return Ok((head, true)) };
        let mut at = 0;
        while at < bytes.len() {
            let line = &bytes[at..next_line(&bytes, at)];
            at += line.len();
            if skip > 0 {
                (skip, head.start) = (skip - 1, head.start + line.len());
            } else {
                // There may be hundreds of comments above the header.
                lines += usize::from(!line.trim_ascii().is_empty() && (lines > 0 || !is_comment(line)));
                head.bytes.extend_from_slice(line);
            }
        }
    }
    Ok((head, false))
}
