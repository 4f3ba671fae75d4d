//! CSV and TSV.

mod body;
mod decode;
mod dialect;
mod header;
mod marks;
mod options;
mod reader;
mod records;

pub use options::{CsvOptions, can_separate};
pub use reader::Csv;
