//! The options that a caller can set for a CSV, and the checks on them.

use crate::columnar::Notations;
use crate::error::{Error, Result};

/// What a caller has said about a CSV. Whatever is not said is worked out from the file, if it has one sensible
/// reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CsvOptions {
    pub separator: Option<u8>,
    /// Whether the decimal mark is a comma.
    pub decimal_comma: Option<bool>,
    pub thousands: Option<char>,
    /// The number of lines to skip above the header.
    pub skip: Option<usize>,
    /// The number of rows to leave out below the data.
    pub footer: Option<usize>,
    pub no_header: bool,
}

impl CsvOptions {
    /// Returns the notations that the options allow the file's numbers to be in.
    pub(super) fn notations(&self) -> Notations {
        let of_mark = |is_comma| if is_comma { Notations::COMMA } else { Notations::POINT };
        self.decimal_comma.map_or(Notations::ALL, of_mark)
            & self.thousands.map_or(Notations::ALL, Notations::with_thousands)
    }

    pub fn check(&self) -> Result<()> {
        let problem = if self.separator.is_some_and(|separator| !can_separate(separator)) {
            "a separator is one ASCII character, other than a quote or a line break"
        } else if self.notations().is_empty() {
            "a thousands separator is a comma, a point, an apostrophe or a space, and is not the decimal mark"
        } else {
            return Ok(());
        };
        Err(Error::Options(problem.into()))
    }
}

pub fn can_separate(byte: u8) -> bool {
    byte.is_ascii() && !b"\"\r\n".contains(&byte)
}
