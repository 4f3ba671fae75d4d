//! Prints an array as NumPy does: in nested brackets, and if it is large only its corners.
//!
//! ```text
//! [[  0   1   2 ...  97  98  99]
//!  ...
//!  [900 901 902 ... 997 998 999]]
//! ```

use super::Printed;
use super::cells::{Digits, number_type_name, written};
use super::screen::Screen;
use super::text::{Align, padded, widest, width};
use crate::columnar::Cell;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::table::Quantity;
use std::collections::HashMap;

/// The indices that are shown at each end of a long axis, as in NumPy.
const EDGE: usize = 3;
/// This stands for the indices that are left out.
const GAP: &str = "...";
/// An array of up to this many elements is shown whole if it fits.
const MOST_ELEMENTS: usize = 200;
const MOST_LINES: usize = 24;

/// The indices that are shown of an axis: so many at its start, and so many at its end.
#[derive(Clone, Copy)]
struct Ends {
    len: usize,
    first: usize,
    last: usize,
}

impl Ends {
    fn whole(len: usize) -> Self {
        Self { len, first: len, last: 0 }
    }

    fn new(len: usize, first: usize, last: usize) -> Self {
        if len <= first + last { Self::whole(len) } else { Self { len, first, last } }
    }

    fn count(self) -> usize {
        self.first + self.last
    }

    /// Returns the indices in order, with `None` where some are left out.
    fn indices(self) -> impl Iterator<Item = Option<usize>> {
        let gap = (self.count() < self.len).then_some(None);
        (0..self.first).map(Some).chain(gap).chain((self.len - self.last..self.len).map(Some))
    }

    /// Returns the next smaller choice, down to the first index alone.
    fn fewer(self) -> Option<Self> {
        let count = self.count().checked_sub(1).filter(|&rest| rest > 0)?;
        let reads_end = self.last > 0 || self.first == self.len;
        let (first, last) = if reads_end { ((count / 2).max(1), count / 2) } else { (count, 0) };
        Some(Self { first, last, ..self })
    }
}

/// Counts the lines that some axes take, without writing them.
fn line_count(axes: &[Ends]) -> usize {
    match axes {
        [] | [_] => 1,
        [outer, inner @ ..] => {
            let items = outer.indices().count();
            let blank_lines = if inner.len() > 1 { items - 1 } else { 0 };
            line_count(inner).saturating_mul(outer.count()).saturating_add(items - outer.count() + blank_lines)
        }
    }
}

/// The elements that have been read, by their row-major index.
struct Elements<'a> {
    gpu: &'a Gpu,
    numbers: &'a Quantity,
    read: HashMap<usize, Cell<'static>>,
}

impl Elements<'_> {
    /// Writes the elements that some axes show, in row-major order.
    fn written(&mut self, axes: &[Ends], digits: Digits) -> Result<Vec<String>> {
        let within = |outer: Vec<usize>, axis: &Ends| {
            Vec::from_iter(outer.iter().flat_map(|at| axis.indices().flatten().map(move |index| at * axis.len + index)))
        };
        let mut texts = Vec::new();
        for index in axes.iter().fold(vec![0], within) {
            if !self.read.contains_key(&index) {
                self.read.insert(index, self.numbers.cell_at(self.gpu, index)?);
            }
            texts.push(written(self.read[&index], self.numbers.number_type().dtype, digits));
        }
        Ok(texts)
    }
}

/// Lays elements out in brackets. A row that is wider than `room` goes on in the next line.
fn bracketed(axes: &[Ends], elements: &mut impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut next = || elements.next().expect("there is an element for each index");
    let mut lines: Vec<String> = Vec::new();
    match axes {
        [] => return vec![next()],
        [row] => {
            for item in row.indices().map(|index| index.map_or(GAP.into(), |_| next())) {
                match lines.last_mut().filter(|line| width(line) + 1 + width(&item) + "[]".len() <= room) {
                    Some(line) => *line += &format!(" {item}"),
                    None => lines.push(item),
                }
            }
        }
        [outer, inner @ ..] => {
            for index in outer.indices() {
                lines.extend((inner.len() > 1 && !lines.is_empty()).then(String::new));
                match index {
                    Some(_) => lines.extend(bracketed(inner, elements, room.saturating_sub("[]".len()))),
                    None => lines.push(GAP.into()),
                }
            }
        }
    }
    lines.iter_mut().enumerate().for_each(|(place, line)| line.insert(0, if place == 0 { '[' } else { ' ' }));
    lines.last_mut().expect("an axis is not empty").push(']');
    lines
}

/// Returns the lines of some axes, and whether they fit. Only an array of rank 1 may break its row.
fn lines_of(elements: &mut Elements, axes: &[Ends], digits: Digits, screen: Screen) -> Result<(Vec<String>, bool)> {
    let texts = elements.written(axes, digits)?;
    let element_width = widest(&texts);
    let room = if axes.len() == 1 { screen.width } else { usize::MAX };
    let lines = bracketed(axes, &mut texts.iter().map(|text| padded(text, element_width, Align::Right)), room);
    let fits = lines.len() <= screen.height && widest(&lines) <= screen.width;
    Ok((lines, fits))
}

/// Returns the corners of a shape that fit so many lines. The outer axes give way first, since a matrix is what one reads.
fn corners(shape: &[usize], reads_ends: bool, most_lines: usize) -> Vec<Ends> {
    let (first, last) = if reads_ends { (EDGE, EDGE) } else { (2 * EDGE, 0) };
    let mut axes = Vec::from_iter(shape.iter().map(|&len| Ends::new(len, first, last)));
    let stacked = shape.len().saturating_sub(2);
    // A stack keeps its two ends for as long as the rows of its matrices can give way instead.
    let steps = (0..stacked).map(|axis| (axis, 2)).chain([(stacked, 2)]).chain((0..=stacked).map(|axis| (axis, 1)));
    for (axis, least) in steps.filter(|_| shape.len() > 1) {
        while line_count(&axes) > most_lines
            && let Some(fewer) = axes[axis].fewer().filter(|fewer| fewer.count() >= least)
        {
            axes[axis] = fewer;
        }
    }
    axes
}

pub fn print(gpu: &Gpu, numbers: &Quantity, screen: Screen) -> Result<Printed> {
    let shape = numbers.shape();
    let description = format!("{shape:?} {}", number_type_name(numbers.number_type()));
    if shape.contains(&0) {
        return Ok(Printed { lines: vec!["[]".into()], description, is_whole: true });
    }
    // The last line is not the array's.
    let screen = Screen { height: (screen.height - 1).min(MOST_LINES), ..screen };
    let mut elements = Elements { gpu, numbers, read: HashMap::new() };
    let mut choices = Vec::new();
    if shape.iter().product::<usize>() <= MOST_ELEMENTS {
        choices.push(Vec::from_iter(shape.iter().map(|&len| Ends::whole(len))));
    }
    let narrower = |axes: &Vec<Ends>| {
        let (row, outer) = axes.split_last()?;
        Some([outer, &[row.fewer()?]].concat())
    };
    choices.extend(std::iter::successors(Some(corners(shape, !numbers.is_sequential(), screen.height)), narrower));

    let mut last_tried = Vec::new();
    for axes in choices {
        for digits in [Digits::All, Digits::Significant(6), Digits::Significant(3)] {
            let (lines, fits) = lines_of(&mut elements, &axes, digits, screen)?;
            if fits {
                let has_all_digits = elements.written(&axes, digits)? == elements.written(&axes, Digits::All)?;
                let is_whole = has_all_digits && axes.iter().all(|axis| axis.count() == axis.len);
                return Ok(Printed { lines, description, is_whole });
            }
            last_tried = lines;
        }
    }
    // Even one element is too much beside the brackets of so many axes, and the edges of the screen cut it.
    last_tried.truncate(screen.height);
    Ok(Printed { lines: last_tried, description, is_whole: false })
}
