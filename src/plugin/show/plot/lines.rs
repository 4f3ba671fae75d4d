//! Lines with axes, drawn in Braille characters of 2 × 4 dots.
//!
//! Each column of dots runs from the least to the greatest value that falls in it. The columns of a table get a panel each, since
//! they need not share a unit or a magnitude, and could otherwise be told apart only by colour.

use super::scale::{Point, Scale, as_float, whole};
use super::spread::{Series, Spread, summarize, summarize_one};
use super::{Against, DATA_COLOUR, FAULT_COLOUR, Frame, instead};
use crate::columnar::Cell;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::show::text::{Align, Line, clipped, counted, escaped, padded, widest, width};
use crate::reduction::Options;
use crate::shape::{DType, Unit};
use crate::table::{Dataset, DateFunction, Expr, Function, Literal, Scope, Table};
use nu_ansi_term::Style;

/// The height of a picture with one panel, and what each further panel adds.
const USUAL_HEIGHT: usize = 16;
const PANEL_HEIGHT: usize = 6;
/// A panel has its title, and a line each for its greatest and its least value.
const LEAST_PANEL_HEIGHT: usize = 3;
/// A panel of this many lines has a third label between those two.
const LEAST_HEIGHT_FOR_MIDDLE: usize = 5;
/// The x axis and its labels.
const AXIS_LINES: usize = 2;
/// The bit of each dot of a Braille character, by column and then from the top.
const DOT_BITS: [[u32; 4]; 2] = [[0, 1, 2, 6], [3, 4, 5, 7]];

/// Where the lanes of every series lie along the x axis.
struct Axis {
    /// Each lane, with its place from 0 to 1, from left to right.
    places: Vec<(usize, f64)>,
    ends: [String; 2],
    title: String,
}

/// Returns the lowest and the highest dot of each column of dots, counted from the bottom.
fn dot_spans(series: &Series, scale: Scale, axis: &Axis, [columns, rows]: [usize; 2]) -> Vec<Option<[usize; 2]>> {
    let mut spans: Vec<Option<[usize; 2]>> = vec![None; columns];
    let mut widen = |column: usize, height: f64| {
        let dot = height.round() as usize;
        spans[column] = Some(spans[column].map_or([dot, dot], |[low, high]| [low.min(dot), high.max(dot)]));
    };
    let heights = |range: Scale| [range.least, range.greatest].map(|end| scale.fraction(end) * (rows - 1) as f64);
    let mut previous: Option<(usize, [f64; 2])> = None;
    for &(lane, place) in &axis.places {
        let current = series.lanes[lane].range.map(|range| (dot_column(place, columns), heights(range)));
        if let Some((column, ends)) = current {
            ends.into_iter().for_each(|height| widen(column, height));
        }
        // Both edges of the band run straight from the lane before. Two neighbouring columns meet halfway if they lie apart.
        if let Some(((left, from), (right, to))) = previous.zip(current) {
            let at = |column: usize| {
                [0, 1].map(|edge| from[edge] + (to[edge] - from[edge]) * (column - left) as f64 / (right - left) as f64)
            };
            for column in left..right {
                let (own, next) = (at(column), at(column + 1));
                own.into_iter().for_each(|height| widen(column, height));
                let (top, bottom) = (own[1].min(next[1]), own[0].max(next[0]));
                if bottom - top > 1.0 {
                    [column, column + 1].into_iter().for_each(|column| widen(column, top.midpoint(bottom)));
                }
            }
        }
        previous = current;
    }
    spans
}

fn dot_column(place: f64, columns: usize) -> usize {
    (place * (columns - 1) as f64).round() as usize
}

/// Returns the characters of one line, whose lowest row of dots is `bottom`.
fn braille(spans: &[Option<[usize; 2]>], bottom: usize) -> String {
    let character = |pair: &[Option<[usize; 2]>]| {
        let mut dots = 0;
        for (span, bits) in pair.iter().zip(DOT_BITS) {
            for (row, bit) in (bottom..bottom + 4).rev().zip(bits) {
                dots |= u32::from(span.is_some_and(|[low, high]| (low..=high).contains(&row))) << bit;
            }
        }
        if dots == 0 { ' ' } else { char::from_u32(0x2800 + dots).expect("it is a Braille pattern") }
    };
    spans.chunks(2).map(character).collect()
}

/// Returns a label for each line of a panel, from the top. Most are empty.
fn y_labels(scale: Option<Scale>, height: usize) -> Vec<String> {
    let mut labels = vec![String::new(); height];
    let Some(scale) = scale else { return labels };
    let [least, greatest] = scale.labels();
    let line_of = |point: Point| height - 1 - (scale.fraction(point) * (4 * height - 1) as f64).round() as usize / 4;
    if scale.is_flat() {
        labels[line_of(scale.least)] = least;
        return labels;
    }
    if let Some((point, label)) = scale.middle().filter(|_| height >= LEAST_HEIGHT_FOR_MIDDLE) {
        labels[line_of(point)] = label;
    }
    (labels[height - 1], labels[0]) = (least, greatest);
    labels
}

/// Returns the name of a series, and what of it cannot be drawn, unless there is nothing to say.
fn title(series: &Series) -> Option<Line> {
    let (mut line, gaps) = (Line::default(), series.gaps());
    line.push_styled(escaped(&series.name), Style::new().bold());
    line.push(if series.name.is_empty() || gaps.is_empty() { "" } else { ": " });
    line.push_styled(gaps, FAULT_COLOUR);
    (line.width() > 0).then_some(line)
}

/// Draws the x axis, with a cross wherever a value is NaN or infinite, and its labels.
fn x_axis(all: &[Series], axis: &Axis, indent: usize, characters: usize) -> [Line; 2] {
    let mut has_fault = vec![false; characters];
    for &(lane, place) in &axis.places {
        let is_faulty = |Spread { nan, inf, .. }| nan + inf > 0;
        has_fault[dot_column(place, 2 * characters) / 2] |= all.iter().any(|series| is_faulty(series.lanes[lane]));
    }
    let mut rule = Line::from(format!("{}└", " ".repeat(indent)));
    for is_marked in has_fault {
        if is_marked { rule.push_styled("×", FAULT_COLOUR) } else { rule.push("─") }
    }
    // Long labels, as of dates, take the room under those of the y axis too.
    let [left, right] = &axis.ends;
    let indent = (indent + 1).min((indent + characters).saturating_sub(width(left) + width(right)));
    let room = rule.width() - indent;
    let [left, right] =
        [left, right].map(|end| clipped(end, if width(left) + width(right) < room { room } else { (room - 1) / 2 }));
    let between = room - width(&left) - width(&right);
    let title = if between > 4 { clipped(&axis.title, between - 4) } else { String::new() };
    let title = padded(&padded(&title, (between + width(&title)) / 2, Align::Right), between, Align::Left);
    [rule, format!("{}{left}{title}{right}", " ".repeat(indent)).into()]
}

fn draw(all: &[Series], axis: &Axis, frame: Frame) -> Vec<Line> {
    let room = frame.height(USUAL_HEIGHT + PANEL_HEIGHT * (all.len() - 1)) - AXIS_LINES;
    // If some panels are left out, a line says so.
    let count =
        if all.len() * LEAST_PANEL_HEIGHT <= room { all.len() } else { ((room - 1) / LEAST_PANEL_HEIGHT).max(1) };
    let (shown, others) = all.split_at(count);
    let panel_height = (room - usize::from(!others.is_empty())) / count;
    let labels = |series: &Series| y_labels(series.scale(), panel_height - usize::from(title(series).is_some()));
    let labels = Vec::from_iter(shown.iter().map(labels));
    let indent = widest(labels.iter().flatten()).min(frame.screen.width / 2);
    let characters = frame.screen.width - indent - 1;

    let mut lines = Vec::new();
    for (series, labels) in shown.iter().zip(&labels) {
        lines.extend(title(series));
        let size = [2 * characters, 4 * labels.len()];
        let spans = series.scale().map_or(Vec::new(), |scale| dot_spans(series, scale, axis, size));
        for (from_top, label) in labels.iter().enumerate() {
            let mut line = Line::from(padded(&clipped(label, indent), indent, Align::Right));
            line.push(if label.is_empty() { "│" } else { "┤" });
            line.push_styled(braille(&spans, 4 * (labels.len() - 1 - from_top)), DATA_COLOUR);
            lines.push(line);
        }
    }
    lines.extend(x_axis(shown, axis, indent, characters));
    if !others.is_empty() {
        let names = Vec::from_iter(others.iter().map(|series| escaped(&series.name)));
        lines.push(format!("{}: {}", counted(others.len(), "more column"), names.join(", ")).into());
    }
    lines
}

/// Returns how many lanes the x axis is cut into: about one for each column of dots.
fn most_lanes(frame: Frame) -> usize {
    2 * frame.screen.width
}

/// Draws an array of rank 1 against its indices.
pub fn against_index(gpu: &Gpu, dataset: &Dataset, frame: Frame) -> Result<Vec<Line>> {
    let len = dataset.shape(gpu)?[0];
    let Some(last) = len.checked_sub(1) else { return Ok(instead("There are no values to plot.", frame)) };
    let chunk = len.div_ceil(most_lanes(frame));
    let series = summarize_one(gpu, dataset, Options::new().chunks(chunk))?;
    if !series.has_values {
        return Err(Error::Type(
            "this has neither numbers nor dates to plot; `gpu count --by` counts each text".into(),
        ));
    }
    let place = |lane: usize| {
        let centre = ((lane * chunk) as f64).midpoint(last.min(lane * chunk + chunk - 1) as f64);
        (lane, if last == 0 { 0.5 } else { centre / last as f64 })
    };
    let places = (0..series.lanes.len()).map(place).collect();
    Ok(draw(&[series], &Axis { places, ends: [0, last].map(|end| end.to_string()), title: String::new() }, frame))
}

/// Returns an expression for the number of the bucket that each row's `x` falls in, from 0 to `last`.
fn bucket(x: &Series, range: Scale, last: usize) -> Expr {
    let (mut cells, dates) = (Expr::column(&x.name), Unit::dates(x.unit));
    if dates.is_some() {
        cells = cells.function(Function::OfDates(DateFunction::Spelled));
    }
    // A cast gives the ticks of a date.
    let as_cast = |end: Point| match (end, dates) {
        (Cell::Date(date), Some(dates)) => date.ticks(dates.tick).expect("it came from these ticks") as f64,
        _ => as_float(end),
    };
    let [mut least, mut greatest] = [range.least, range.greatest].map(as_cast);
    // Large ints or dates that lie close together would round to one float, so those count from their least.
    if let (Some(start), Some(end)) = (whole(range.least), whole(range.greatest))
        && start.abs().max(end.abs()) >> f64::MANTISSA_DIGITS > 0
        && i64::try_from(end - start).is_ok()
    {
        cells = cells - Expr::literal(Literal::plain(range.least));
        [least, greatest] = [0.0, (end - start) as f64];
    }
    // Halves cannot overflow. With one x, there is one bucket in the middle.
    let factor = if (greatest - least).is_finite() { 1.0 } else { 0.5 };
    let offset = cells.cast(DType::Float64) * factor - least * factor;
    let fraction = if least < greatest { offset / (greatest * factor - least * factor) } else { offset + 0.5 };
    (fraction * last as f64).round()
}

/// Draws the columns of a table against one of them. The rows may be in any order.
pub fn against_column(gpu: &Gpu, table: &Table, against: Against, frame: Frame) -> Result<Vec<Line>> {
    let x = summarize_one(gpu, &Dataset::Table(table.select([against.x])?), Options::new())?;
    if !x.has_values {
        return Err(Error::Type(message!(
            "column `{}` has neither numbers nor dates, so nothing is drawn against it",
            x.name
        )));
    }
    let Some(range) = x.scale() else {
        return Ok(instead(&format!("There is nothing to plot: `{}` has no finite value.", escaped(&x.name)), frame));
    };
    let (last, mut key) = (most_lanes(frame) - 1, String::from("bucket"));
    while table.names().contains(&key.as_str()) {
        key.push('_');
    }
    let bucketed = Dataset::Table(table.insert(&key, bucket(&x, range, last))?);
    let (keys, mut all) = summarize(gpu, &bucketed, &Scope::new().by([key]).numeric_only(against.numeric_only))?;
    all.retain(|series| series.name != x.name);
    if let Some(text) = all.iter().find(|series| !series.has_values) {
        return Err(Error::Type(message!("column `{}` has neither numbers nor dates to draw", text.name)));
    }
    if all.is_empty() {
        return Err(Error::Type(message!("there is no other column of numbers to draw against `{}`", x.name)));
    }
    let place = |(lane, bucket): (usize, Cell)| match bucket {
        Cell::Float(bucket) if bucket.is_finite() => Some((lane, (bucket / last as f64).clamp(0.0, 1.0))),
        Cell::Int(bucket) => Some((lane, (bucket as f64 / last as f64).clamp(0.0, 1.0))),
        _ => None,
    };
    let mut places = Vec::from_iter(keys[0].cells.iter().enumerate().filter_map(place));
    places.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Rows without a place along the axis take no part in the scales either.
    all.iter_mut().for_each(|series| series.lanes = places.iter().map(|&(lane, _)| series.lanes[lane]).collect());
    let places = places.into_iter().map(|(_, place)| place).enumerate().collect();
    let title = match x.gaps() {
        gaps if gaps.is_empty() => escaped(&x.name),
        gaps => format!("{}: {gaps}", escaped(&x.name)),
    };
    Ok(draw(&all, &Axis { places, ends: range.labels(), title }, frame))
}
