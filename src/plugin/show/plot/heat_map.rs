//! A heat map of a matrix, with a scale.
//!
//! Each character stands for a block of cells. It shows their mean, unless one of them stands out. A spike that a shade
//! cannot show, because a greater one elsewhere has stretched the scale, gets a mark instead.

use super::scale::{Point, Scale, as_float, order};
use super::spread::{Series, Spread, summarize_one};
use super::{FAULT_COLOUR, Frame};
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::plugin::show::text::{Align, ELLIPSIS, Line, clipped, padded, width};
use crate::reduction::Options;
use crate::table::Dataset;
use indicatif::HumanCount;
use nu_ansi_term::{Color, Style};

const USUAL_HEIGHT: usize = 24;
/// A cell of a small matrix is drawn up to this many characters wide, and half as many high.
const MOST_CELL_WIDTH: usize = 4;
/// A cell stands out if it lies so many usual standard deviations from the mean of its block. Normal noise does once in 10^9.
const OUTLYING: f64 = 6.0;
/// A spike also lies so many of its own block's standard deviations off, which the ends of a smooth slope do not.
const SPIKY: f64 = 3.0;
/// A screen that is narrower has the labels of the scale under it.
const WIDTH_FOR_LEGEND: usize = 40;

/// From the least to the greatest.
const SHADES: [&str; 5] = ["·", "░", "▒", "▓", "█"];
/// The colours of a 256-colour terminal that run from purple through green to yellow, as viridis does. Each shade has three.
const COLOURS: [u8; 15] = [53, 54, 55, 61, 25, 31, 30, 36, 35, 71, 77, 113, 149, 185, 226];
const WHITE: u8 = 231;
const BLACK: u8 = 16;
const RED: u8 = 196;
const NAN: &str = "N";
const INFINITE: &str = "∞";
/// The marks of a block with a spike above its mean, one below, and both, each with its words in the legend.
const SPIKES: [(&str, &str); 3] = [("+", "spike up"), ("-", "spike down"), ("±", "spikes up and down")];

/// Some neighbouring blocks along an axis that are equally long.
#[derive(Clone, Copy)]
struct Blocks {
    first_block: usize,
    first_cell: usize,
    count: usize,
    len: usize,
}

/// Cuts an axis into `count` blocks, of which the first few have one cell more.
fn cut(cells: usize, count: usize) -> impl Iterator<Item = Blocks> + Clone {
    let (len, longer) = (cells / count, cells % count);
    let first = Blocks { first_block: 0, first_cell: 0, count: longer, len: len + 1 };
    let rest = Blocks { first_block: longer, first_cell: longer * (len + 1), count: count - longer, len };
    [first, rest].into_iter().filter(|blocks| blocks.count > 0)
}

/// Summarizes each block of a grid, in row-major order.
fn summarize_blocks(gpu: &Gpu, matrix: &Dataset, [rows, columns]: [usize; 2]) -> Result<Series> {
    let shape = matrix.known_shape();
    let mut lanes = vec![Spread::default(); rows * columns];
    for down in cut(shape[0], rows) {
        for across in cut(shape[1], columns) {
            let in_blocks = |array: &Array| {
                let layout = array.layout.chunked(1, across.first_cell, across.count, across.len);
                Ok(array.viewed(layout.chunked(0, down.first_cell, down.count, down.len)))
            };
            let some = summarize_one(gpu, &matrix.view(gpu, in_blocks)?, Options::new().axes([1, 3]))?;
            for (row, spreads) in (down.first_block..).zip(some.lanes.chunks(across.count)) {
                lanes[row * columns + across.first_block..][..across.count].copy_from_slice(spreads);
            }
        }
    }
    Ok(Series { name: String::new(), has_values: true, unit: None, lanes })
}

/// Returns the value that stands for a block. `usual_stddev` is the median of those of all blocks.
fn shown_value(block: &Spread, scale: Scale, usual_stddev: f64) -> Option<Point> {
    let Scale { least, greatest } = block.range?;
    let mean = block.mean.unwrap_or(greatest);
    let distance = |end: Point| (scale.fraction(end) - scale.fraction(mean)).abs();
    let ends_scale = |&end: &Point| order(end, scale.least).is_eq() || order(end, scale.greatest).is_eq();
    let is_outlier = |&end: &Point| (as_float(end) - as_float(mean)).abs() > OUTLYING * usual_stddev;
    let standing_out = [least, greatest].into_iter().filter(|end| ends_scale(end) || is_outlier(end));
    Some(standing_out.max_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(mean))
}

/// Returns the place of a value among the colours.
fn level(scale: Scale, value: Point) -> usize {
    ((scale.fraction(value) * COLOURS.len() as f64) as usize).min(COLOURS.len() - 1)
}

/// Returns the mark of a block, if it has a spike that the shade of `shown` does not show.
fn spike_mark(block: &Spread, shown: Point, scale: Scale, usual_stddev: f64) -> Option<&'static str> {
    let (range, mean, stddev) = (block.range?, block.mean?, block.stddev?);
    let is_spike = |end: Point| (as_float(end) - as_float(mean)).abs() > (OUTLYING * usual_stddev).max(SPIKY * stddev);
    let character = |value: Point| shade(level(scale, value)).0;
    let is_hidden = |end: Point| character(end) == character(mean) || character(end) != character(shown);
    let [(up, _), (down, _), (both, _)] = SPIKES;
    match [range.greatest, range.least].map(is_spike) {
        [true, true] => Some(both),
        [true, false] => is_hidden(range.greatest).then_some(up),
        [false, true] => is_hidden(range.least).then_some(down),
        [false, false] => None,
    }
}

/// Returns the character of a block that has only finite values.
fn character_on_scale(block: &Spread, scale: Scale, usual_stddev: f64) -> Option<(&'static str, Style)> {
    let shown = shown_value(block, scale, usual_stddev)?;
    let level = level(scale, shown);
    let ink = Color::Fixed(if level < COLOURS.len() / 2 { WHITE } else { BLACK });
    let marked = |mark| (mark, ink.on(Color::Fixed(COLOURS[level])));
    Some(spike_mark(block, shown, scale, usual_stddev).map_or(shade(level), marked))
}

/// Returns the character of a place on the scale. In colour, it is hidden on a background of its own colour.
fn shade(level: usize) -> (&'static str, Style) {
    let colour = Color::Fixed(COLOURS[level]);
    (SHADES[level * SHADES.len() / COLOURS.len()], colour.on(colour))
}

fn fault_style() -> Style {
    Color::Fixed(WHITE).on(Color::Fixed(RED)).bold()
}

fn legend(all: &Series, characters: &[(&str, Style)], screen_width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(scale) = all.scale() {
        let (mut ramp, [least, greatest]) = (Line::default(), scale.labels());
        let levels = if scale.is_flat() { COLOURS.len() / 2..COLOURS.len() / 2 + 1 } else { 0..COLOURS.len() };
        let step = if screen_width < COLOURS.len() { COLOURS.len() / SHADES.len() } else { 1 };
        levels.step_by(step).map(shade).for_each(|(character, style)| ramp.push_styled(character, style));
        if scale.is_flat() {
            ramp.push(format!(" {least}"));
            lines.push(ramp);
        } else if screen_width < WIDTH_FOR_LEGEND {
            let rest = ramp.width().saturating_sub(width(&least) + 1);
            lines.extend([ramp, format!("{least} {}", padded(&greatest, rest, Align::Right)).into()]);
        } else {
            let mut line = Line::from(format!("{least} "));
            line.append(&ramp);
            line.push(format!(" {greatest}"));
            lines.push(line);
        }
    }
    let mut marks = Line::default();
    for (mark, (count, kind)) in [NAN, INFINITE, ""].into_iter().zip(all.gap_counts()).filter(|(_, own)| own.0 > 0) {
        marks.push(if marks.width() > 0 { "  " } else { "" });
        marks.push_styled(mark, fault_style());
        marks.push_styled(
            format!("{}{kind}: {}", if mark.is_empty() { "" } else { " " }, HumanCount(count)),
            FAULT_COLOUR,
        );
    }
    for (mark, words) in SPIKES.into_iter().filter(|(mark, _)| characters.iter().any(|own| own.0 == *mark)) {
        marks.push(format!("{}{mark} {words}", if marks.width() > 0 { "  " } else { "" }));
    }
    lines.extend((marks.width() > 0).then_some(marks));
    lines
}

/// Draws a matrix that has at least one cell.
pub fn draw(gpu: &Gpu, matrix: &Dataset, frame: Frame) -> Result<Vec<Line>> {
    let (shape, screen_width) = (matrix.known_shape(), frame.screen.width);
    let [last_row, last_column] = [0, 1].map(|axis| (shape[axis] - 1).to_string());
    let indent = width(&last_row).min(screen_width / 2);
    // Under the map are the labels of its columns, the scale, and any count of the cells that are not on it.
    let lines_below = if screen_width < WIDTH_FOR_LEGEND { 4 } else { 3 };
    let room = [frame.height(USUAL_HEIGHT) - lines_below, screen_width - indent - 1];
    let [rows, columns] = [0, 1].map(|axis| shape[axis].min(room[axis]));
    let cell_width = (room[1] / columns).min(MOST_CELL_WIDTH).min((2 * room[0] / rows).max(2));
    let cell_height = (room[0] / rows).min(cell_width / 2).max(1);

    let all = summarize_blocks(gpu, matrix, [rows, columns])?;
    let mut stddevs = Vec::from_iter(all.lanes.iter().filter_map(|block| block.stddev));
    stddevs.sort_by(f64::total_cmp);
    let (scale, usual_stddev) = (all.scale(), stddevs.get(stddevs.len() / 2).copied().unwrap_or(0.0));
    let character = |block: &Spread| match block {
        Spread { nan: 1.., .. } => (NAN, fault_style()),
        Spread { inf: 1.., .. } => (INFINITE, fault_style()),
        _ => scale.and_then(|scale| character_on_scale(block, scale, usual_stddev)).unwrap_or((" ", Style::new())),
    };
    let characters = Vec::from_iter(all.lanes.iter().map(character));

    let mut lines = Vec::new();
    for from_top in 0..rows * cell_height {
        let label = match from_top {
            0 if rows == 1 && shape[0] > 1 => ELLIPSIS,
            0 => "0",
            _ if from_top + 1 == rows * cell_height && rows > 1 => &last_row,
            _ => "",
        };
        let mut line = Line::from(padded(&clipped(label, indent), indent, Align::Right) + " ");
        for &(text, style) in &characters[from_top / cell_height * columns..][..columns] {
            line.push_styled(text.repeat(cell_width), style);
        }
        lines.push(line);
    }
    let right = if columns > 1 {
        padded(&last_column, (columns * cell_width).saturating_sub(2), Align::Right)
    } else {
        String::new()
    };
    lines.push(format!("{} 0 {right}", " ".repeat(indent)).into());
    lines.extend(legend(&all, &characters, screen_width));
    Ok(lines)
}
