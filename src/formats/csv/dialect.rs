//! Finds a CSV's separator and its header. Whatever could be read in two ways is an error that says how to settle it.

use super::comments::after_comments;
use super::head::{Head, Row, Sample, TITLE_LINES, read_head};
use super::header::{Look, look};
use super::options::{CsvOptions, can_separate};
use super::records::{Field, Records, Unclosed, filled_width};
use super::row_names::with_row_names;
use crate::error::Result;
use crate::formats::text::{TextFile, next_line};
use crate::remedy::{Message, Remedy};

const SEPARATORS: [(u8, &str, Remedy); 4] = [
    (b',', "commas", Remedy::SeparateByComma),
    (b';', "semicolons", Remedy::SeparateBySemicolon),
    (b'\t', "tabs", Remedy::SeparateByTab),
    (b'|', "bars", Remedy::SeparateByBar),
];

pub struct Dialect {
    pub separator: u8,
    pub names: Vec<String>,
    /// The position in the text at which the rows start.
    pub data_start: usize,
    /// Whether the header seems to leave out a first column, as R's does. Only the first rows have been looked at.
    pub has_row_names: bool,
}

/// Returns the looks of one line's fields, up to the last field that is not empty.
fn looks_in(line: &str, separator: u8) -> Vec<Look> {
    let mut fields = Vec::new();
    if Records::new(line, 0, separator).read(&mut fields).is_err() {
        return vec![Look::Name];
    }
    // A line such as `Balance:;1.234,56` is no row, whatever it holds.
    let is_setting = fields.first().is_some_and(|first| first.clean(line).ends_with(':'));
    let own_look = |field: &Field| if is_setting { Look::Name } else { look(&field.clean(line)) };
    fields[..filled_width(&fields, line)].iter().map(own_look).collect()
}

/// Whether all the lines after the first have numbers, as rows do. Lines of settings, such as `Station,North`, seldom
/// do.
fn is_numeric(lines: &[Vec<Look>]) -> bool {
    lines.iter().filter(|line| !line.is_empty()).skip(1).all(|line| line.contains(&Look::Number))
}

impl Head<'_> {
    /// Finds the first table of numbers that has only narrower lines above it. Also returns whether those lines could
    /// be nothing but a title.
    fn below_a_title(&self, start: usize, separators: &[u8]) -> Option<(Sample, bool)> {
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

    /// Returns the separator that Excel's `sep=` line names, and where the next line starts.
    fn named_separator(&self) -> Option<(u8, usize)> {
        let line = self.text.trim_start();
        let separator = line.strip_prefix('"').unwrap_or(line).strip_prefix("sep=")?.bytes().next()?;
        can_separate(separator).then(|| (separator, next_line(self.text.as_bytes(), self.text.len() - line.len())))
    }

    /// Finds the one sensible way to split the first lines, and also returns whether the rows start with names. `usual`
    /// is the separator that the file's name suggests.
    fn only_sensible_sample(&self, usual: u8) -> Result<(Sample, bool), Refusal> {
        let options = self.options;
        let (named, start) = self.named_separator().map_or((None, 0), |(separator, start)| (Some(separator), start));
        let others = SEPARATORS.iter().map(|row| row.0).filter(|&other| other != usual);
        let mut separators: Vec<u8> =
            options.separator.or(named).map_or_else(|| [usual].into_iter().chain(others).collect(), |said| vec![said]);
        let start = after_comments(self, start, &separators).map_err(Refusal::Doubt)?;

        let mut tables = self.tables(start, &separators);
        if options.decimal_comma == Some(true) && separators.len() > 1 {
            // Commas then separate only if nothing else does.
            separators.retain(|&separator| separator != b',');
            let is_only_table = tables.len() == 1;
            tables.retain(|table| is_only_table || table.separator != b',');
        }
        if let [first, second, ..] = &tables[..] {
            let row_of = |sample: &Sample| {
                SEPARATORS.into_iter().find(|row| row.0 == sample.separator).expect("it is one of them")
            };
            let ((_, these, _), (_, those, remedy)) = (row_of(first), row_of(second));
            return Err(Refusal::Doubt(
                remedy.after(format!("its columns could be separated by {these} or by {those}")),
            ));
        }
        if let Some(table) = tables.pop() {
            return Ok((table, false));
        }
        let titled = self.below_a_title(start, &separators);
        let may_skip = options.skip.is_none() && !options.no_header;
        let has_title = titled.is_some();
        if let Some((table, _)) = titled.filter(|(table, is_title)| may_skip && *is_title && table.has_names()) {
            return Ok((table, false));
        }
        if let Some(table) = with_row_names(self, start, &separators).filter(|_| !options.no_header) {
            return Ok((table, true));
        }

        // The file has one column, or else a row is wrong, and the reader will name that row.
        let splitting = separators
            .iter()
            .find_map(|&separator| self.sample(start, separator).ok()?.filter(|sample| sample.header.width > 1));
        let sample = match splitting {
            Some(sample) => sample,
            None => self.sample(start, separators[0]).map_err(Refusal::Unclosed)?.ok_or(Refusal::Empty)?,
        };
        let has_wider_rows = has_title || sample.rows.first().is_some_and(|first| first.width > 1);
        if sample.header.width <= 1 && has_wider_rows && !options.no_header {
            let title = &sample.header.fields[0];
            return Err(Refusal::Doubt(
                Remedy::SkipTitle.after(format!("`{title:.60}` seems to be a title above the header")),
            ));
        }
        Ok((sample, false))
    }
}

/// The reason why no dialect was found.
enum Refusal {
    Empty,
    Unclosed(Unclosed),
    Doubt(Message),
}

impl Dialect {
    pub fn of(file: &TextFile, usual_separator: u8, options: &CsvOptions) -> Result<Self> {
        let (block, is_whole) = read_head(file, options.skip.unwrap_or(0))?;
        let head = Head { text: block.as_str(file)?, is_whole, options };
        let (sample, has_row_names) = head.only_sensible_sample(usual_separator).map_err(|refusal| match refusal {
            Refusal::Empty => file.stored.error("the file is empty: it has no header"),
            Refusal::Unclosed(Unclosed(at)) => file.error_at(block.start + at, Unclosed::PROBLEM),
            Refusal::Doubt(doubt) => file.stored.error(doubt),
        })?;
        if let Some(doubt) = sample.doubt().filter(|_| options.skip.is_none() && !options.no_header && !has_row_names) {
            return Err(file.stored.error(doubt));
        }
        let Sample { separator, header: Row { start, end, mut fields, width, .. }, .. } = sample;
        if options.no_header {
            let names = (0..fields.len()).map(|index| format!("column{index}")).collect();
            return Ok(Self { separator, names, data_start: block.start + start, has_row_names });
        }
        fields.truncate(width.max(1));
        Ok(Self { separator, names: fields, data_start: block.start + end, has_row_names })
    }
}
