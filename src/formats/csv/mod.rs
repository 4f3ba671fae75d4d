//! Reads CSV and TSV files. [`dialect`] finds the separator and the header, [`body`] cuts the rows into blocks,
//! [`records`] splits a block into fields, and [`reader`] turns those into columns.

mod body;
mod column;
mod comments;
mod dialect;
mod head;
mod header;
mod numbers;
mod options;
mod patterns;
mod plain;
mod reader;
mod records;
mod row_names;
mod siblings;
mod styles;

pub use options::CsvOptions;
pub use reader::Csv;
pub use siblings::Siblings;

#[cfg(feature = "plugin")]
pub use options::can_separate;
