//! The pictures of `gpu plot`.
//!
//! Each reduces its data to one summary for every column of dots, every character or every bar, and draws those. A summary has
//! the least and the greatest value, so no spike is averaged away. A picture has the same characters with colour and without.

mod bars;
mod heat_map;
mod lines;
mod overview;
mod scale;
mod spread;

pub use overview::of_arrays;

use super::screen::Screen;
use super::text::{Line, render, wrapped};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::remedy::Remedy;
use crate::table::{Dataset, Table};
use nu_ansi_term::Color;

// The terminal's own palette is chosen to be read on its background, be that light or dark.
const DATA_COLOUR: Color = Color::Blue;
const FAULT_COLOUR: Color = Color::Red;

/// The room for a picture.
#[derive(Clone, Copy)]
pub struct Frame {
    pub screen: Screen,
    /// Whether the user has given the height. A picture then fills it, and a list of columns is cut to it.
    pub has_own_height: bool,
}

impl Frame {
    /// Returns the height of a picture that looks best with so many lines.
    fn height(self, usual: usize) -> usize {
        if self.has_own_height { self.screen.height } else { self.screen.height.min(usual) }
    }
}

/// Asks for the columns of a table to be drawn as lines against one of them.
#[derive(Clone, Copy)]
pub struct Against<'a> {
    pub x: &'a str,
    /// Whether labels are passed over, as they are unless the user has named the columns.
    pub numeric_only: bool,
}

/// Returns a sentence that stands in for a picture.
fn instead(sentence: &str, frame: Frame) -> Vec<Line> {
    wrapped(sentence, frame.screen.width).into_iter().map(Line::from).collect()
}

fn of_table(gpu: &Gpu, table: &Table, frame: Frame) -> Result<Vec<Line>> {
    match bars::Chart::of(gpu, table)? {
        Some(chart) => chart.draw(gpu, frame),
        None => overview::of_table(gpu, table, frame),
    }
}

/// Draws the picture that suits a dataset.
pub fn of_dataset(gpu: &Gpu, dataset: &Dataset, against: Option<Against>, frame: Frame) -> Result<String> {
    if dataset.is_complex_array() {
        return Err(Error::Type(Remedy::TakeMagnitudes.after("complex numbers have no plot")));
    }
    let lines = match (dataset, against) {
        (Dataset::Table(table), Some(against)) => lines::against_column(gpu, table, against, frame)?,
        (Dataset::Table(table), None) => of_table(gpu, table, frame)?,
        (Dataset::Array(numbers), _) if numbers.shape().contains(&0) => instead("There are no values to plot.", frame),
        _ if dataset.rank() == 1 => lines::against_index(gpu, dataset, frame)?,
        _ if dataset.rank() == 2 => heat_map::draw(gpu, dataset, frame)?,
        _ => {
            return Err(Error::Shape(message!(
                "an array of shape {:?} has no plot; `gpu slice`, `gpu reshape` or a reduction can leave it one or two axes",
                dataset.known_shape()
            )));
        }
    };
    Ok(render(&lines, frame.screen))
}
