//! CSV and TSV. Whatever could be read in two ways is an error that says how to settle it.

use super::columns::{Progress, check_room, choose_columns};
use crate::error::{Error, Result};
use crate::host::{Cell, Cells, OpenFile};
use crate::remedy::Remedy;
use csv::{ErrorKind, Reader, ReaderBuilder, StringRecord};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

/// A line added after the file. A quote that is never closed swallows it, and is noticed that way.
const END: &str = "\u{1a}end";
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "subtotal"];
const SEPARATORS: [(char, &str, Remedy); 4] = [
    (';', "semicolons", Remedy::SeparateBySemicolon),
    ('\t', "tabs", Remedy::SeparateByTab),
    (',', "commas", Remedy::SeparateByComma),
    ('|', "bars", Remedy::SeparateByBar),
];
/// Rows between reports of progress.
const PACE: u64 = 1 << 14;

#[derive(Default, PartialEq, Eq)]
pub struct CsvOptions {
    pub separator: Option<u8>,
    /// Whether the decimal mark is a comma, if that was said.
    pub decimal_comma: Option<bool>,
    /// Lines above the header.
    pub skip: Option<usize>,
    /// Rows below the data.
    pub footer: Option<usize>,
    pub no_header: bool,
}

/// The rows that are not blank.
struct Rows<'a> {
    file: &'a OpenFile,
    reader: Reader<Box<dyn Read + 'a>>,
    skipped: u64,
    last_line: u64,
}

/// A field without its padding, or the quotes that padding hid from the parser.
fn clean(field: &str) -> &str {
    if let [b'!'..=b'~', .., b'!'..=b'~'] = field.as_bytes() {
        return field;
    }
    let trimmed = field.trim();
    let padded = field.starts_with([' ', '\t']).then_some(trimmed);
    padded.and_then(|text| text.strip_prefix('"')?.strip_suffix('"')).map_or(trimmed, str::trim)
}

impl<'a> Rows<'a> {
    fn new(file: &'a OpenFile, separator: u8, skip: usize) -> Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, file.clone());
        let mut skipped = 0;
        while skipped < skip && input.skip_until(b'\n').map_err(|error| file.error(error))? > 0 {
            skipped += 1;
        }
        let input: Box<dyn Read> = Box::new(input.chain(&b"\n"[..]).chain(END.as_bytes()));
        let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input);
        Ok(Self { file, reader, skipped: skipped as u64, last_line: 0 })
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        self.file.error(format!("line {}: {problem}", self.last_line))
    }

    fn next(&mut self, row: &mut StringRecord) -> Result<bool> {
        loop {
            let line = self.reader.position().line();
            let read = self.reader.read_record(row);
            self.last_line = self.skipped + row.position().map_or(line, csv::Position::line);
            match read {
                Err(error) if !matches!(error.kind(), ErrorKind::Utf8 { .. }) => return Err(self.file.error(error)),
                Ok(false) => return Ok(false),
                Ok(true) if row.len() == 1 && &row[0] == END => return Ok(false),
                Ok(true) if row.as_slice().ends_with(END) => return Err(self.error("a quote is never closed")),
                Ok(true) if row.len() == 1 && matches!(row[0].trim(), "" | "\u{1a}") => {}
                Ok(true) if !row.as_slice().contains('\0') => return Ok(true),
                _ => {
                    return Err(
                        self.error("the text is not UTF-8; save the file in that encoding (in Excel, \"CSV UTF-8\")")
                    );
                }
            }
        }
    }
}

fn is_number(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

/// The fields up to the last that is not empty.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|field| clean(field).is_empty()).count()
}

/// Why the first two rows are not plainly a header and a row of data.
fn doubt(header: &StringRecord, first: Option<&StringRecord>, options: &CsvOptions) -> Option<String> {
    let count = |row: &StringRecord, mark: char| row.as_slice().matches(mark).count();
    let splits = |&(mark, ..): &(char, &str, Remedy)| {
        let agrees =
            first.map_or(header.len() == 1, |first| header.len() == 1 || count(first, mark) == count(header, mark));
        let titled = header.len() == 1 && first.is_some_and(|first| first.len() > 1 && count(first, mark) == 0);
        options.separator.is_none() && count(header, mark) > 0 && agrees && !titled
    };
    let titled = first.is_some_and(|first| width(header) <= 1 && width(first) > 1);
    let separator = SEPARATORS.into_iter().find(splits);
    if clean(&header[0]).starts_with("sep=") {
        Some(Remedy::SkipSeparatorLine.after("it starts with a `sep=` line"))
    } else if let Some((_, marks, remedy)) = separator {
        Some(remedy.after(format!("its columns seem to be separated by {marks}")))
    } else if options.no_header {
        None
    } else if titled {
        Some(Remedy::SkipTitle.after(format!("`{:.60}` seems to be a title above the header", &header[0])))
    } else if options.skip.is_none() && header.iter().take(width(header)).all(|field| is_number(clean(field))) {
        Some(Remedy::SettleHeader.after("its first line holds only numbers"))
    } else {
        None
    }
}

fn cell<'a>(text: &'a str, decimal_comma: Option<bool>) -> Result<Cell<'a>, String> {
    if decimal_comma == Some(true) {
        if text.contains('.')
            && (is_number(text) || (text.contains(',') && is_number(&text.replace('.', "").replace(',', "."))))
        {
            return Err(Remedy::RemoveThousands.after("has a point, though the decimal mark is a comma"));
        }
        if let Some(value) = text.contains(',').then(|| text.replace(',', ".")).filter(|text| is_number(text)) {
            return Ok(Cell::Float(value.parse().expect("it is a number")));
        }
    }
    let cell = Cell::spelled(text);
    if decimal_comma.is_none()
        && matches!(cell, Cell::Text(_))
        && text.contains(',')
        && is_number(&text.replace(['.', ','], ""))
    {
        return Err(Remedy::NameDecimalMark.after("has a decimal comma or a thousands separator"));
    }
    Ok(cell)
}

pub fn read(
    file: &OpenFile,
    separator: u8,
    options: &CsvOptions,
    wanted: Option<&[String]>,
    progress: Progress,
) -> Result<Vec<(String, Cells)>> {
    let mut rows = Rows::new(file, options.separator.unwrap_or(separator), options.skip.unwrap_or(0))?;
    let (mut header, mut row) = (StringRecord::new(), StringRecord::new());
    while width(&header) == 0 {
        if !rows.next(&mut header)? {
            return Err(file.error("the file is empty: it has no header"));
        }
    }
    let mut more = rows.next(&mut row)?;
    if let Some(doubt) = doubt(&header, more.then_some(&row), options) {
        return Err(file.error(doubt));
    }
    let name = |(index, field)| if options.no_header { format!("column{index}") } else { clean(field).to_owned() };
    let names: Vec<String> = header
        .iter()
        .take(if options.no_header { header.len() } else { width(&header) })
        .enumerate()
        .map(name)
        .collect();
    let chosen = choose_columns(file, &names, wanted)?;
    let mut columns = vec![Cells::default(); chosen.len()];
    let (mut count, mut filled, mut total) = (0usize, 0, None);
    let mut add = |row: &StringRecord, line: u64| {
        let failed = |problem: String| file.error(format!("line {line}: {problem}"));
        let width = width(row);
        if width > names.len() || (row.len() < names.len() && width > 0) {
            let cause = format!("it has {} fields and the header has {}", row.len(), names.len());
            return Err(failed(Remedy::CheckDialect.after(cause)));
        }
        for (cells, &index) in columns.iter_mut().zip(&chosen) {
            let text = clean(row.get(index).unwrap_or_default());
            let failed = |problem: String| failed(format!("\"{text:.80}\" in column `{}` {problem}", names[index]));
            cells.push(cell(text, options.decimal_comma).map_err(failed)?);
        }
        count += 1;
        if width > 0 {
            let label = clean(&row[0]).trim_end_matches(':');
            (filled, total) = (count, TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word)).then_some(line));
        }
        if count.is_power_of_two() { check_room(file, count, chosen.len()) } else { Ok(()) }
    };
    if options.no_header {
        add(&header, 1)?;
    }
    // A row is data once as many rows as the footer has have come after it. What still waits at the end is the footer.
    let (footer_rows, mut waiting) = (options.footer.unwrap_or(0), VecDeque::new());
    while more {
        waiting.push_back((row, rows.last_line));
        if waiting.len() > footer_rows {
            let (oldest, line) = waiting.pop_front().expect("a row has just been queued");
            add(&oldest, line)?;
            // The next row is read into its buffers.
            row = oldest;
        } else {
            row = StringRecord::new();
        }
        if rows.reader.position().record().is_multiple_of(PACE) {
            progress(rows.reader.position().byte() as usize, file.size() as usize)?;
        }
        more = rows.next(&mut row)?;
    }
    if let Some(line) = total.filter(|_| options.footer.is_none() && filled > 1) {
        return Err(file.error(Remedy::SettleFooter.after(format!("line {line} seems to be a row of totals"))));
    }
    // Spreadsheets end a file with rows of bare separators.
    columns.iter_mut().for_each(|cells| cells.resize(filled));
    Ok(chosen.into_iter().map(|index| names[index].clone()).zip(columns).collect())
}
