//! Finds a CSV's separator and its header. Whatever could be read in two ways is an error that says how to settle it.

use super::header::{self, Look, look};
use super::options::{CsvOptions, can_separate};
use super::records::{Records, Unclosed, filled_width, is_filled};
use crate::error::Result;
use crate::formats::text::{Block, Text, error_at, last_line_end, next_line};
use crate::host::OpenFile;
use crate::remedy::{Message, Remedy};

const SEPARATORS: [(u8, &str, Remedy); 4] = [
    (b',', "commas", Remedy::SeparateByComma),
    (b';', "semicolons", Remedy::SeparateBySemicolon),
    (b'\t', "tabs", Remedy::SeparateByTab),
    (b'|', "bars", Remedy::SeparateByBar),
];
/// The rows below a header that must agree with it.
const SAMPLED_ROWS: usize = 8;
/// The most lines above a header that are taken for a title.
const TITLE_LINES: usize = 50;
/// The text is read so much at a time until it holds those lines, or so much in all if it holds a few long ones.
const HEAD_STEP: usize = 64 << 10;
const HEAD_BYTES: usize = 4 << 20;

pub struct Dialect {
    pub separator: u8,
    pub names: Vec<String>,
    /// Where the rows start in the text.
    pub data_start: usize,
}

/// The first lines that are not skipped.
struct Head<'a> {
    text: &'a str,
    is_whole: bool,
    options: &'a CsvOptions,
}

struct Row {
    start: usize,
    end: usize,
    fields: Vec<String>,
    /// The fields up to the last that is not empty.
    width: usize,
}

/// The first rows from some line on, as one separator has them.
struct Reading {
    separator: u8,
    header: Row,
    rows: Vec<Row>,
}

/// Those of one line's fields, up to the last that is not empty.
fn looks_in(line: &str, separator: u8) -> Vec<Look> {
    let mut fields = Vec::new();
    if Records::new(line, 0, separator).read(&mut fields).is_err() {
        return vec![Look::Name];
    }
    fields[..filled_width(&fields, line)].iter().map(|field| look(&field.clean(line))).collect()
}

/// Whether all the lines after the first have numbers, as rows do. Lines of settings, such as `Station,North`, seldom do.
fn is_numeric(lines: &[Vec<Look>]) -> bool {
    lines.iter().filter(|line| !line.is_empty()).skip(1).all(|line| line.contains(&Look::Number))
}

impl Row {
    fn filled(&self) -> Vec<&str> {
        self.fields[..self.width].iter().map(String::as_str).collect()
    }

    fn looks(&self) -> impl Iterator<Item = Look> {
        self.fields[..self.width].iter().map(|field| look(field))
    }
}

impl Reading {
    /// Whether it has several columns, and all its rows have those.
    fn is_table(&self, no_header: bool) -> bool {
        let width = if no_header { self.header.fields.len() } else { self.header.width };
        width > 1 && self.rows.iter().all(|row| (row.width..=row.fields.len()).contains(&width))
    }

    /// The first column may be an index, which has no name.
    fn has_names(&self) -> bool {
        self.header.looks().skip(usize::from(self.header.fields[0].is_empty())).all(|look| look == Look::Name)
    }

    fn has_a_column_of_numbers(&self) -> bool {
        (0..self.header.width).any(|column| {
            let looks = || self.rows.iter().map(|row| look(&row.fields[column]));
            looks().any(|look| look == Look::Number) && looks().all(|look| matches!(look, Look::Number | Look::Missing))
        })
    }

    fn doubt(&self) -> Option<Message> {
        header::doubt(&self.header.filled(), &Vec::from_iter(self.rows.iter().map(Row::filled)))
    }
}

impl Head<'_> {
    /// Nothing if no row is filled.
    fn reading(&self, start: usize, separator: u8) -> Result<Option<Reading>, Unclosed> {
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
                    });
                }
                Ok(true) => {}
            }
            fields.clear();
        }
        let mut rows = rows.into_iter();
        let header = rows.next();
        let above_footer = if self.is_whole { rows.len().saturating_sub(footer) } else { SAMPLED_ROWS };
        Ok(header.map(|header| Reading {
            separator,
            header,
            rows: rows.take(above_footer.min(SAMPLED_ROWS)).collect(),
        }))
    }

    fn tables(&self, start: usize, separators: &[u8]) -> Vec<Reading> {
        let readings = separators.iter().filter_map(|&separator| self.reading(start, separator).ok()?);
        readings.filter(|reading| reading.is_table(self.options.no_header)).collect()
    }

    /// The first table of numbers that has only narrower lines above it, and whether those could be nothing but a title.
    fn below_a_title(&self, start: usize, separators: &[u8]) -> Option<(Reading, bool)> {
        let bytes = self.text.as_bytes();
        let next = |&line: &usize| Some(next_line(bytes, line)).filter(|&next| next < bytes.len());
        let starts: Vec<usize> = std::iter::successors(Some(start), next).take(TITLE_LINES + 1).collect();
        starts[1..].iter().find_map(|&line| {
            let [table] = <[_; 1]>::try_from(self.tables(line, separators)).ok()?;
            let above = starts.windows(2).take_while(|line| line[0] < table.header.start);
            let above: Vec<Vec<Look>> =
                above.map(|line| looks_in(&self.text[line[0]..line[1]], table.separator)).collect();
            // A log that has gained a column has narrower lines above its second header too.
            let has_rows =
                above.iter().filter(|line| !line.is_empty()).skip(1).any(|line| line.contains(&Look::Number));
            let is_title = !has_rows || above.last().is_some_and(Vec::is_empty) && !is_numeric(&above);
            let is_narrower = above.iter().all(|line| line.len() < table.header.width);
            (table.has_a_column_of_numbers() && is_narrower).then_some((table, is_title))
        })
    }

    /// The separator that Excel's `sep=` line names, and where the next line starts.
    fn named_separator(&self) -> Option<(u8, usize)> {
        let line = self.text.trim_start();
        let separator = line.strip_prefix('"').unwrap_or(line).strip_prefix("sep=")?.bytes().next()?;
        can_separate(separator).then(|| (separator, next_line(self.text.as_bytes(), self.text.len() - line.len())))
    }

    /// `usual` is the separator that the file's name suggests.
    fn only_reading(&self, usual: u8) -> Result<Reading, Refusal> {
        let options = self.options;
        let (named, start) = self.named_separator().map_or((None, 0), |(separator, start)| (Some(separator), start));
        let others = SEPARATORS.iter().map(|row| row.0).filter(|&other| other != usual);
        let mut separators: Vec<u8> =
            options.separator.or(named).map_or_else(|| [usual].into_iter().chain(others).collect(), |said| vec![said]);

        let mut tables = self.tables(start, &separators);
        if options.decimal_comma == Some(true) && separators.len() > 1 {
            // Commas then separate only if nothing else does.
            separators.retain(|&separator| separator != b',');
            let is_only_table = tables.len() == 1;
            tables.retain(|table| is_only_table || table.separator != b',');
        }
        if let [first, second, ..] = &tables[..] {
            let row_of = |reading: &Reading| {
                SEPARATORS.into_iter().find(|row| row.0 == reading.separator).expect("it is one of them")
            };
            let ((_, these, _), (_, those, remedy)) = (row_of(first), row_of(second));
            return Err(Refusal::Doubt(
                remedy.after(format!("its columns could be separated by {these} or by {those}")),
            ));
        }
        if let Some(table) = tables.pop() {
            return Ok(table);
        }
        let titled = self.below_a_title(start, &separators);
        let may_skip = options.skip.is_none() && !options.no_header;
        let has_title = titled.is_some();
        if let Some((table, _)) = titled.filter(|(table, is_title)| may_skip && *is_title && table.has_names()) {
            return Ok(table);
        }

        // It has one column, or a row is wrong, which the reader will name.
        let splitting = separators
            .iter()
            .find_map(|&separator| self.reading(start, separator).ok()?.filter(|reading| reading.header.width > 1));
        let reading = match splitting {
            Some(reading) => reading,
            None => self.reading(start, separators[0]).map_err(Refusal::Unclosed)?.ok_or(Refusal::Empty)?,
        };
        let has_wider_rows = has_title || reading.rows.first().is_some_and(|first| first.width > 1);
        if reading.header.width <= 1 && has_wider_rows && !options.no_header {
            let title = &reading.header.fields[0];
            return Err(Refusal::Doubt(
                Remedy::SkipTitle.after(format!("`{title:.60}` seems to be a title above the header")),
            ));
        }
        Ok(reading)
    }
}

enum Refusal {
    Empty,
    Unclosed(Unclosed),
    Doubt(Message),
}

/// The first lines after those that are skipped, and whether they are all there are.
fn read_head(file: &OpenFile, mut skip: usize) -> Result<(Block, bool)> {
    let (mut text, mut head) = (Text::open(file)?, Block { bytes: Vec::new(), start: 0, progress: 0 });
    // A block must not end between the two bytes of a line ending, which would count twice.
    let whole_lines = |bytes: &[u8]| last_line_end(bytes.strip_suffix(b"\r").unwrap_or(bytes));
    let mut lines = 0;
    while lines < TITLE_LINES + 2 * SAMPLED_ROWS && (lines < 3 || head.bytes.len() < HEAD_BYTES) {
        let Some(Block { bytes, .. }) = text.next_block(HEAD_STEP, whole_lines)? else { return Ok((head, true)) };
        let mut at = 0;
        while at < bytes.len() {
            let line = &bytes[at..next_line(&bytes, at)];
            at += line.len();
            if skip > 0 {
                (skip, head.start) = (skip - 1, head.start + line.len());
            } else {
                lines += usize::from(!line.trim_ascii().is_empty());
                head.bytes.extend_from_slice(line);
            }
        }
    }
    Ok((head, false))
}

impl Dialect {
    pub fn of(file: &OpenFile, usual_separator: u8, options: &CsvOptions) -> Result<Self> {
        let (block, is_whole) = read_head(file, options.skip.unwrap_or(0))?;
        let head = Head { text: block.as_str(file)?, is_whole, options };
        let reading = head.only_reading(usual_separator).map_err(|refusal| match refusal {
            Refusal::Empty => file.error("the file is empty: it has no header"),
            Refusal::Unclosed(Unclosed(at)) => error_at(file, block.start + at, Unclosed::PROBLEM),
            Refusal::Doubt(doubt) => file.error(doubt),
        })?;
        if let Some(doubt) = reading.doubt().filter(|_| options.skip.is_none() && !options.no_header) {
            return Err(file.error(doubt));
        }
        let Reading { separator, header: Row { start, end, mut fields, width }, .. } = reading;
        if options.no_header {
            let names = (0..fields.len()).map(|index| format!("column{index}")).collect();
            return Ok(Self { separator, names, data_start: block.start + start });
        }
        fields.truncate(width.max(1));
        Ok(Self { separator, names: fields, data_start: block.start + end })
    }
}
