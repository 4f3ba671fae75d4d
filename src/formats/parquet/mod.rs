//! Parquet.

mod columns;
mod pages;
mod reader;
mod writer;

pub use reader::Parquet;
pub use writer::write;
