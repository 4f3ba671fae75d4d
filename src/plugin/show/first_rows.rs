//! Prints a table as its first rows, under the names and the types of its columns.

use super::Printed;
use super::cells::{Digits, column_written, type_name};
use super::screen::Screen;
use super::text::{Align, ELLIPSIS, clipped, counted, escaped, padded, widest, width};
use crate::columnar::Column;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::table::Table;

/// The rows that are shown of a long table.
const FIRST_ROWS: usize = 10;
/// A table of up to this many rows is shown whole.
const MOST_ROWS: usize = 20;
/// The names, the types, the rule, the mark of more rows, the names of more columns, and the last line.
const OTHER_LINES: usize = 6;
const GAP: &str = "  ";
/// The narrowest that a column is: "text" and "bool" have as many letters.
const LEAST_WIDTH: usize = 4;

/// The ways to write a table, of which the first that shows every column is taken: the digits of its floats, and the width
/// that text is cut to.
const ATTEMPTS: [(Digits, usize); 4] =
    [(Digits::All, 60), (Digits::All, 30), (Digits::Significant(6), 30), (Digits::Significant(6), 16)];

/// A column as text: its name, its type, and then its cells.
struct Written {
    texts: Vec<String>,
    align: Align,
    is_whole: bool,
}

impl Written {
    fn new(column: &Column, (digits, text_width): (Digits, usize), screen: Screen) -> Result<Self> {
        let own = &column.column_type;
        // Only the edge of the screen cuts a number or a date.
        let is_text = type_name(column) == "text" || own.numbers.is_err();
        let has_dates = own.date_type().is_some();
        let most = if is_text && !has_dates { text_width.min(screen.width) } else { screen.width };
        let cells = Vec::from_iter(column_written(column, digits)?.iter().map(|cell| clipped(cell, most)));
        let is_whole = cells == column_written(column, Digits::All)?;
        let name = clipped(&escaped(&column.name), text_width.max(widest(&cells)).min(screen.width));
        let texts = [name, type_name(column).into()].into_iter().chain(cells).collect();
        Ok(Self { texts, align: if is_text || has_dates { Align::Left } else { Align::Right }, is_whole })
    }

    fn width(&self) -> usize {
        widest(&self.texts)
    }
}

/// Returns as many of the columns as fit side by side, and at least one if there are any.
fn fitting(columns: &[Column], attempt: (Digits, usize), screen: Screen) -> Result<Vec<Written>> {
    let (mut shown, mut taken) = (Vec::new(), 0);
    for column in columns {
        let written = Written::new(column, attempt, screen)?;
        taken += written.width() + if shown.is_empty() { 0 } else { width(GAP) };
        if taken > screen.width && !shown.is_empty() {
            break;
        }
        shown.push(written);
    }
    Ok(shown)
}

fn lines_of(columns: &[Written], rows: usize) -> Vec<String> {
    let widths = Vec::from_iter(columns.iter().map(Written::width));
    let line = |row: usize| {
        let cells = columns.iter().zip(&widths).map(|(column, &to)| padded(&column.texts[row], to, column.align));
        Vec::from_iter(cells).join(GAP)
    };
    let rule = Vec::from_iter(widths.iter().map(|&width| "─".repeat(width))).join(GAP);
    [line(0), line(1), rule].into_iter().chain((2..2 + rows).map(line)).collect()
}

/// Prints a table, and returns its rows if they are known by now. The description is left to the caller.
fn print(gpu: &Gpu, table: &Table, screen: Screen) -> Result<(Printed, Option<usize>)> {
    let wanted = table.rows_if_known().filter(|&rows| rows <= MOST_ROWS).unwrap_or(FIRST_ROWS);
    let wanted = wanted.min(screen.height.saturating_sub(OTHER_LINES).max(1));
    let names = table.names();
    let may_fit = names.len().min(screen.width / (LEAST_WIDTH + width(GAP)) + 1);
    let first = table.glimpse(gpu, may_fit, wanted)?;
    let rows = table.rows_if_known().or((first.rows < wanted).then_some(first.rows));

    let mut columns = Vec::new();
    for attempt in ATTEMPTS {
        let fitted = fitting(&first.columns, attempt, screen)?;
        if fitted.len() > columns.len() {
            columns = fitted;
        }
    }
    let mut lines = if columns.is_empty() { Vec::new() } else { lines_of(&columns, first.rows) };
    let (has_all_rows, others) = (rows == Some(first.rows), &names[columns.len()..]);
    lines.extend((!has_all_rows).then(|| ELLIPSIS.into()));
    if !others.is_empty() {
        let some = Vec::from_iter(others.iter().take(screen.width).map(|name| escaped(name)));
        lines.push(format!("{}: {}", counted(others.len(), "more column"), some.join(", ")));
    }
    let is_whole = has_all_rows && others.is_empty() && columns.iter().all(|column| column.is_whole);
    Ok((Printed { lines, description: String::new(), is_whole }, rows))
}

/// Rows that have not been counted are a question mark.
fn counted_if_known(count: Option<usize>, noun: &str) -> String {
    count.map_or_else(|| format!("? {noun}s"), |count| counted(count, noun))
}

pub fn print_table(gpu: &Gpu, table: &Table, screen: Screen) -> Result<Printed> {
    let (printed, rows) = print(gpu, table, screen)?;
    Ok(Printed {
        description: format!("{} × {}", counted_if_known(rows, "row"), counted(table.width(), "column")),
        ..printed
    })
}

/// Prints the one column of a table that stands for an array of rank 1.
pub fn print_column(gpu: &Gpu, table: &Table, screen: Screen) -> Result<Printed> {
    let (printed, rows) = print(gpu, table, screen)?;
    Ok(Printed { description: format!("a column of {}", counted_if_known(rows, "cell")), ..printed })
}
