//! Bars, for a histogram, or for a table of one label and one number.
//!
//! If there are more rows than lines, each bar stands for some neighbouring rows. Adjoining bins of a histogram are added up.
//! Otherwise the bar reaches from their least value to their greatest.

use super::scale::{LABEL_DIGITS, Point, Scale, as_float, label, order};
use super::spread::{Spread, point, summarize_one};
use super::{DATA_COLOUR, FAULT_COLOUR, Frame, instead};
use crate::columnar::{Cell, Column};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::order::MOST_BINS;
use crate::plugin::show::cells::{Digits, column_written, written};
use crate::plugin::show::text::{Align, ELLIPSIS, Line, clipped, padded, widest};
use crate::reduction::{Options, Reduction};
use crate::shape::DType;
use crate::table::{Dataset, Scope, Table};

/// The last columns of what `gpu histogram` gives.
const HISTOGRAM: [&str; 3] = ["from", "to", "count"];
/// The end of a bar, by the eighths of a character that it covers.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const FULL: &str = "█";
/// A bar that points left can end only in these: a sliver, or a half.
const LEFT_ENDS: [&str; 8] = ["", "▕", "▕", "▐", "▐", "▐", FULL, FULL];

/// A table that is drawn as bars.
pub struct Chart<'a> {
    table: &'a Table,
    labels: Vec<&'a str>,
    value: &'a str,
    is_histogram: bool,
}

/// Writes the edges of bins with the fewest digits that keep each bin's two apart.
fn bin_labels(from: &Column, to: &Column) -> Result<Vec<String>> {
    let edges = |column: &Column, digits| {
        let edge = |cell: Cell| match cell {
            Cell::Float(edge) => label(Cell::Float(edge), digits),
            Cell::Measure(edge, unit) => label(Cell::Measure(edge, unit), digits),
            other => written(other, DType::Float64, Digits::All),
        };
        Vec::from_iter(column.cells.iter().map(edge))
    };
    let differ = |&digits: &usize| edges(from, digits).iter().zip(edges(to, digits)).all(|(from, to)| *from != to);
    let digits = (LABEL_DIGITS..=f64::DIGITS as usize).find(differ).unwrap_or(usize::MAX);
    let [from, to] = [from, to].map(|column| edges(column, digits));
    let [from_width, to_width] = [&from, &to].map(widest);
    let label = |(from, to): (&String, &String)| {
        format!("{} to {}", padded(from, from_width, Align::Right), padded(to, to_width, Align::Right))
    };
    Ok(from.iter().zip(&to).map(label).collect())
}

/// Writes the value of a bar: that of its row, or of its rows the one furthest from zero.
fn value_text(spread: &Spread) -> String {
    let furthest =
        |Scale { least, greatest }| if as_float(least).abs() > as_float(greatest).abs() { least } else { greatest };
    match spread.range.map(furthest) {
        _ if spread.nan > 0 => "NaN".into(),
        _ if spread.inf > 0 => "infinite".into(),
        Some(value @ (Cell::Float(_) | Cell::Measure(..))) => label(value, 2 * LABEL_DIGITS),
        other => written(other.unwrap_or(Cell::Null), DType::Float64, Digits::All),
    }
}

/// Draws bars from a common zero, in so many characters. Only a value of zero has no bar at all.
fn bars(spreads: &[Spread], characters: usize) -> Vec<String> {
    let reach = |spread: &Spread| {
        let [least, greatest]: [Point; 2] = spread.range.map_or([Cell::Int(0); 2], |own| [own.least, own.greatest]);
        [(-as_float(least)).max(0.0), as_float(greatest).max(0.0)]
    };
    let [left, right] = [0, 1].map(|side| spreads.iter().map(|spread| reach(spread)[side]).fold(0.0, f64::max));
    // Dividing by the longer side first keeps the least and the greatest floats finite.
    let longer = left.max(right).max(f64::from_bits(1));
    let whole = left / longer + right / longer;
    let least_room = |side: f64| usize::from(side > 0.0);
    let left_room = ((left / longer / whole.max(1.0) * characters as f64).round() as usize)
        .clamp(least_room(left), characters - least_room(right));
    let eighths = |length: f64, room: usize| match length {
        0.0 => 0,
        _ => ((length / longer / whole * (8 * characters) as f64).round() as usize).clamp(1, 8 * room),
    };
    let bar = |spread: &Spread| {
        let [left, right] = reach(spread);
        let [left, right] = [eighths(left, left_room), eighths(right, characters - left_room)];
        let negative = padded(&(LEFT_ENDS[left % 8].to_owned() + &FULL.repeat(left / 8)), left_room, Align::Right);
        negative + &FULL.repeat(right / 8) + EIGHTHS[right % 8]
    };
    spreads.iter().map(bar).collect()
}

impl<'a> Chart<'a> {
    /// Returns the chart of a table, if it is one for bars.
    pub fn of(gpu: &Gpu, table: &'a Table) -> Result<Option<Self>> {
        let names = table.names();
        let is_histogram = names.ends_with(&HISTOGRAM);
        if !is_histogram && names.len() != 2 {
            return Ok(None);
        }
        let numeric = table.names_of_magnitudes(gpu)?;
        let has_numbers = |name: &str| numeric.iter().any(|own| own == name);
        Ok(match names[..] {
            [ref keys @ .., _, _, value] if HISTOGRAM.into_iter().all(has_numbers) => {
                Some(Self { table, labels: keys.into(), value, is_histogram })
            }
            [label, value] | [value, label] if has_numbers(value) && !has_numbers(label) => {
                Some(Self { table, labels: vec![label], value, is_histogram })
            }
            _ => None,
        })
    }

    /// Whether neighbouring rows may be added up: each is a bin that starts where the one before it ends. The bins of several
    /// groups do not, nor do those that were filtered or sorted.
    fn adds_up(&self, gpu: &Gpu, rows: usize) -> Result<bool> {
        if !self.is_histogram || !self.labels.is_empty() || rows > MOST_BINS {
            return Ok(false);
        }
        let edges = self.table.select(["from", "to"])?.rows_at(gpu, &Vec::from_iter(0..rows))?.columns;
        let mut joints = edges[1].cells.iter().zip(edges[0].cells.iter().skip(1));
        Ok(joints.all(|(end, start)| point(end).zip(point(start)).is_some_and(|(a, b)| order(a, b).is_eq())))
    }

    /// Returns the labels of some rows. That of a bin reaches to the end of the row in `ends`.
    fn labels_at(&self, gpu: &Gpu, rows: &[usize], ends: &[usize]) -> Result<Vec<String>> {
        let cells = |name: &str, rows: &[usize]| {
            self.table.select([name])?.rows_at(gpu, rows).map(|mut batch| batch.columns.remove(0))
        };
        let mut parts = Vec::new();
        for name in &self.labels {
            let texts = column_written(&cells(name, rows)?, Digits::All)?;
            parts.push(Vec::from_iter(texts.iter().map(|text| padded(text, widest(&texts), Align::Left))));
        }
        if self.is_histogram {
            parts.push(bin_labels(&cells("from", rows)?, &cells("to", ends)?)?);
        }
        let label = |bar: usize| Vec::from_iter(parts.iter().map(|part| &*part[bar])).join(" ").trim_end().to_owned();
        Ok((0..rows.len()).map(label).collect())
    }

    /// Returns the label of each bar of `chunk` rows. Rows that are not added up are named by their first and their last.
    fn labels(&self, gpu: &Gpu, rows: usize, chunk: usize, adds_up: bool) -> Result<Vec<String>> {
        let firsts = Vec::from_iter((0..rows).step_by(chunk));
        let lasts = Vec::from_iter(firsts.iter().map(|first| rows.min(first + chunk) - 1));
        if adds_up || chunk == 1 {
            return self.labels_at(gpu, &firsts, &lasts);
        }
        let (starts, ends) = (self.labels_at(gpu, &firsts, &firsts)?, self.labels_at(gpu, &lasts, &lasts)?);
        let label = |(bar, start): (usize, String)| {
            if firsts[bar] == lasts[bar] { start } else { format!("{start} {ELLIPSIS} {}", ends[bar]) }
        };
        Ok(starts.into_iter().enumerate().map(label).collect())
    }

    pub fn draw(&self, gpu: &Gpu, frame: Frame) -> Result<Vec<Line>> {
        let (rows, mut values) = (self.table.rows(gpu)?, self.table.select([self.value])?);
        if rows == 0 {
            return Ok(instead("There are no values to plot.", frame));
        }
        let is_too_tall = rows > frame.screen.height;
        let adds_up = is_too_tall && self.adds_up(gpu, rows)?;
        // A last line says what a bar of several rows shows.
        let needs_note = is_too_tall && !adds_up;
        let chunk = rows.div_ceil(frame.screen.height - usize::from(needs_note));
        let mut in_chunks = Options::new().chunks(chunk);
        if adds_up {
            values = values.reduce(gpu, Reduction::Sum, &Scope::new().options(in_chunks))?;
            in_chunks = Options::new().chunks(1);
        }
        let spreads = summarize_one(gpu, &Dataset::Table(values), in_chunks)?.lanes;
        let (labels, texts) = (self.labels(gpu, rows, chunk, adds_up)?, Vec::from_iter(spreads.iter().map(value_text)));

        let screen_width = frame.screen.width;
        let value_width = widest(&texts).min(screen_width / 3);
        let label_width = widest(&labels).min((screen_width - value_width - 2) * 3 / 5);
        let bars = bars(&spreads, screen_width - label_width - value_width - 2);
        let line = |bar: usize| {
            let mut line = Line::from(padded(&clipped(&labels[bar], label_width), label_width, Align::Left) + " ");
            let text = padded(&clipped(&texts[bar], value_width), value_width, Align::Right) + " ";
            if spreads[bar].nan + spreads[bar].inf > 0 {
                line.push_styled(text, FAULT_COLOUR)
            } else {
                line.push(text)
            }
            line.push_styled(&bars[bar], DATA_COLOUR);
            line
        };
        let note = needs_note.then(|| format!("Each bar has the extremes of {chunk} rows.").into());
        Ok((0..spreads.len()).map(line).chain(note).collect())
    }
}
