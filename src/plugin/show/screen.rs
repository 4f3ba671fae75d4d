//! The room that there is for text.

use terminal_size::{Height, Width, terminal_size};

/// A screen without a terminal is as wide as the shell makes its tables then.
const DEFAULT_WIDTH: usize = 80;
/// Without a terminal, this bounds only the lists that could go on for ever.
const DEFAULT_HEIGHT: usize = 100;
/// The lines of a terminal that are left for the command and the next prompt.
const PROMPT_LINES: usize = 2;

/// A size in characters, and whether colour may be used.
#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub height: usize,
    pub has_colour: bool,
}

impl Screen {
    /// Nothing is drawn narrower than this.
    pub const LEAST_WIDTH: usize = 10;
    /// This leaves a picture one line beside its axis and its legend.
    pub const LEAST_HEIGHT: usize = 5;

    /// Returns the size of the terminal that the plugin shares with the shell, without colour.
    pub fn of_terminal() -> Self {
        let size = terminal_size().map(|(Width(width), Height(height))| (width.into(), usize::from(height)));
        let (width, height): (usize, _) = size.unwrap_or((DEFAULT_WIDTH, DEFAULT_HEIGHT + PROMPT_LINES));
        Self {
            width: width.max(Self::LEAST_WIDTH),
            height: height.saturating_sub(PROMPT_LINES).max(Self::LEAST_HEIGHT),
            has_colour: false,
        }
    }
}
