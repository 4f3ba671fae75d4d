//! Reads and writes Parquet files.

mod columns;
mod decoder;
mod footer;
mod pages;
mod reader;
mod statistics;
mod writer;

pub use reader::Parquet;
pub use writer::write;
