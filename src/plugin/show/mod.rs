//! Data as text for a terminal: what a handle prints as, and the pictures of `gpu plot`.

mod cells;
mod corners;
mod first_rows;
pub mod plot;
mod screen;
mod text;

pub use screen::Screen;
pub use text::escaped;

use crate::error::Result;
use crate::gpu::Gpu;
use crate::table::Dataset;
use text::Line;

/// What was printed of a handle's data.
struct Printed {
    lines: Vec<String>,
    /// The shape, and the type of an array.
    description: String,
    /// Whether the lines have every cell, with all its digits and characters.
    is_whole: bool,
}

/// Returns the text that a handle prints as: some of its data, and a last line that says what they are part of.
///
/// It has no colour, since the shell answers no question about its settings while it prints.
pub fn printed(gpu: &Gpu, dataset: &Dataset, screen: Screen) -> Result<String> {
    let Printed { mut lines, description, is_whole } = match dataset {
        Dataset::Array(numbers) => corners::print(gpu, numbers, screen)?,
        Dataset::Column(table) => first_rows::print_column(gpu, table, screen)?,
        Dataset::Table(table) => first_rows::print_table(gpu, table, screen)?,
    };
    let advice = if is_whole { "" } else { "; `gpu\u{a0}download` gives all of it" };
    let last_line = text::wrapped(&format!("{description} on {}{advice}", gpu.info().id), screen.width);
    // The space that cannot break has kept the command on one line. It must be an ordinary one to be copied.
    lines.extend(last_line.into_iter().map(|line| line.replace('\u{a0}', " ")));
    Ok(text::render(&Vec::from_iter(lines.into_iter().map(Line::from)), screen))
}
