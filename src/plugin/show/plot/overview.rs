//! A line for each column of a table, or each array of an archive: a small histogram, and the main statistics.

use super::scale::{LABEL_DIGITS, Point, Scale, as_float, label};
use super::spread::{Series, Spread, summarize, summarize_one};
use super::{DATA_COLOUR, FAULT_COLOUR, Frame, instead};
use crate::columnar::Cell;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::order::Bins;
use crate::plugin::archive::Named;
use crate::plugin::show::text::{Align, Line, clipped, clipped_in_the_middle, escaped, padded, render, widest, width};
use crate::reduction::Options;
use crate::table::aggregate::counts_in_bins;
use crate::table::{Dataset, Scope, Table};
use nu_ansi_term::Style;

/// The heights of the bins that are not empty.
const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The last is the number of cells that are missing, NaN or infinite.
const HEADINGS: [&str; 4] = ["min", "mean", "max", "n/a"];
/// On a narrow screen, the figures with these places among the headings are the last to be left out.
const PRIORITY: [usize; 4] = [3, 2, 0, 1];
/// Figures are left out before names are cut to less than this.
const LEAST_NAME_WIDTH: usize = 8;
const GAP: &str = "  ";

struct Row {
    name: String,
    spread: Option<Spread>,
    /// The histogram, or else a word for why there is none.
    shape: std::result::Result<String, &'static str>,
}

/// Returns the number of bins, each of which takes a character. A narrow screen has no room for them.
fn bin_count(frame: Frame) -> usize {
    match frame.screen.width {
        ..50 => 0,
        50..110 => 12,
        _ => 24,
    }
}

/// Returns the bins from the least to the greatest value of a series, if it has a histogram with more than one bar.
fn bins_for(series: &Series, frame: Frame) -> Option<Bins> {
    let range = series.scale().filter(|range| !range.is_flat() && !matches!(range.least, Cell::Date(_)))?;
    // An int or a decimal may have been rounded to a float that lies inside it, and would then be left out.
    let widened =
        |end: f64, outward: fn(f64) -> f64| if end == 0.0 { end } else { outward(end).clamp(f64::MIN, f64::MAX) };
    let ends = [widened(as_float(range.least), f64::next_down), widened(as_float(range.greatest), f64::next_up)];
    (bin_count(frame) > 0).then_some(Bins::Within(bin_count(frame), ends))
}

/// Draws counts as bars. A bin with one value among billions still has one.
fn sparkline(counts: &[u64]) -> String {
    let most = counts.iter().copied().max().unwrap_or(0) as f64;
    let bar = |&count: &u64| if count == 0 { ' ' } else { HEIGHTS[(count as f64 / most * 8.0).ceil() as usize - 1] };
    counts.iter().map(bar).collect()
}

impl Row {
    fn new(name: &str, series: &Series, counts: Option<Vec<u64>>, frame: Frame) -> Self {
        let shape = match (counts, series.scale()) {
            (Some(counts), _) => Ok(sparkline(&counts)),
            (None, Some(Scale { least: Cell::Date(_), .. })) => Err("dates"),
            // All the values are one.
            (None, Some(_)) => Ok(padded("█", bin_count(frame) / 2 + 1, Align::Right)),
            (None, None) if series.has_values => Err("no values"),
            (None, None) if series.lanes[0].nan + series.lanes[0].inf > 0 || series.lanes[0].stddev.is_some() => {
                Err("complex")
            }
            (None, None) => Err("not numbers"),
        };
        Self { name: escaped(name), spread: Some(series.lanes[0]), shape }
    }

    /// Returns its text under each of the headings.
    fn figures(&self) -> [String; 4] {
        let Some(Spread { range, mean, missing, nan, inf, .. }) = self.spread else { return Default::default() };
        let digits = range.map_or(LABEL_DIGITS, Scale::digits);
        // The time of day would take the room of two other figures.
        let brief = |point: Point| match point {
            Cell::Date(date) => date.instant().format("%F").to_string(),
            other => label(other, digits),
        };
        let [least, mean, greatest] = [range.map(|own| own.least), mean, range.map(|own| own.greatest)]
            .map(|point| point.map(brief).unwrap_or_default());
        [least, mean, greatest, (missing + nan + inf).to_string()]
    }
}

/// `more` is the number of rows that the frame had no room for.
fn draw(rows: &[Row], more: usize, frame: Frame) -> Vec<Line> {
    if rows.is_empty() {
        return instead("There are no values to plot.", frame);
    }
    let (figures, bins) = (Vec::from_iter(rows.iter().map(Row::figures)), bin_count(frame));
    let widths: [usize; 4] =
        std::array::from_fn(|place| widest(figures.iter().map(|own| &own[place])).max(HEADINGS[place].len()));
    let longest_name = widest(rows.iter().map(|row| &row.name)).max(width("name"));
    let mut room = frame.screen.width - if bins > 0 { bins + width(GAP) } else { 0 };
    let mut places = Vec::new();
    for place in PRIORITY {
        if room >= longest_name.min(LEAST_NAME_WIDTH) + widths[place] + width(GAP) {
            room -= widths[place] + width(GAP);
            places.push(place);
        }
    }
    places.sort_unstable();
    let name_width = longest_name.min(room);

    let line = |name: &str, shape: (&str, Style), texts: [&str; 4], styles: [Style; 2]| {
        let mut line = Line::default();
        line.push_styled(padded(&clipped_in_the_middle(name, name_width), name_width, Align::Left), styles[0]);
        if bins > 0 {
            line.push(GAP);
            line.push_styled(padded(&clipped(shape.0, bins), bins, Align::Left), shape.1);
        }
        for &place in &places {
            line.push(GAP);
            line.push_styled(padded(texts[place], widths[place], Align::Right), styles[usize::from(place == 3)]);
        }
        line
    };
    let (plain, bold) = (Style::new(), Style::new().bold());
    let mut lines = vec![line("name", ("histogram", bold), HEADINGS, [bold; 2])];
    for (row, figures) in rows.iter().zip(&figures) {
        let shape = row.shape.as_ref().map_or_else(|&word| (word, plain), |bars| (bars, DATA_COLOUR.into()));
        let has_gaps = row.spread.is_some_and(|own| own.missing + own.nan + own.inf > 0);
        let styles = [plain, if has_gaps { FAULT_COLOUR.bold() } else { plain }];
        lines.push(line(&row.name, shape, figures.each_ref().map(String::as_str), styles));
    }
    lines.extend((more > 0).then(|| format!("and {more} more").into()));
    lines
}

/// Returns how many of some rows are drawn. Without a height from the user all are, since any of them may be the faulty one.
fn rows_drawn(rows: usize, frame: Frame) -> usize {
    if frame.has_own_height && rows + 1 > frame.screen.height { frame.screen.height - 2 } else { rows }
}

pub fn of_table(gpu: &Gpu, table: &Table, frame: Frame) -> Result<Vec<Line>> {
    let names = table.names();
    let drawn = rows_drawn(names.len(), frame);
    let table = table.select(&names[..drawn])?;
    let (_, all) = summarize(gpu, &Dataset::Table(table.clone()), &Scope::new())?;
    let bins = Vec::from_iter(all.iter().map(|series| bins_for(series, frame)));
    let counted = all.iter().zip(&bins).filter(|(_, bins)| bins.is_some()).map(|(series, _)| &series.name);
    let counted = Dataset::Table(table.select(counted)?);
    let mut counts = counts_in_bins(gpu, &counted, &Vec::from_iter(bins.iter().flatten().cloned()))?.into_iter();
    let row = |(series, bins): (&Series, &Option<Bins>)| {
        Row::new(&series.name, series, bins.as_ref().and_then(|_| counts.next()), frame)
    };
    Ok(draw(&Vec::from_iter(all.iter().zip(&bins).map(row)), names.len() - drawn, frame))
}

fn row_of_array(gpu: &Gpu, name: &str, array: &Dataset, frame: Frame) -> Result<Row> {
    let series = summarize_one(gpu, array, Options::new())?;
    let counts = bins_for(&series, frame).map(|bins| counts_in_bins(gpu, array, &[bins])).transpose()?;
    Ok(Row::new(name, &series, counts.and_then(|mut counts| counts.pop()), frame))
}

/// Draws the arrays of an archive. As in its summary, one that cannot be read does not hide the others.
pub fn of_arrays(gpu: &Gpu, arrays: &Named, frame: Frame) -> Result<String> {
    let mut rows = Vec::new();
    for (name, array) in &arrays[..rows_drawn(arrays.len(), frame)] {
        rows.push(match array.as_ref().map(|array| row_of_array(gpu, name, array, frame)) {
            Err(_) | Ok(Err(Error::File { .. })) => Row { name: escaped(name), spread: None, shape: Err("unreadable") },
            Ok(row) => row?,
        });
    }
    Ok(render(&draw(&rows, arrays.len() - rows.len(), frame), frame.screen))
}
