//! Opens a file of any format.

use super::archive::{Entry, pick};
use super::columns::Progress;
use super::csv::{self, CsvOptions};
use super::format::Format;
use super::{arrow, npy, npz, parquet, raw, safetensors};
use crate::error::Result;
use crate::host::{Cells, OpenFile, Stored};
use crate::remedy::Remedy;
use crate::shape::DType;
use std::path::Path;

/// Options that do not apply to the format are ignored.
#[derive(Default)]
pub struct OpenOptions {
    pub format: Option<Format>,
    /// One array of an archive.
    pub name: Option<String>,
    pub columns: Option<Vec<String>>,
    pub dtype: Option<DType>,
    pub shape: Option<Vec<i64>>,
    pub csv: CsvOptions,
}

pub enum Opened {
    Array(Stored),
    Archive(Vec<Entry>),
    Table(Vec<(String, Cells)>),
}

impl OpenOptions {
    /// The format that was named, or else that of the extension. Any other file is raw bytes if it has a type.
    pub fn format_of(&self, path: &Path) -> Option<Format> {
        self.format.or_else(|| Format::of_path(path)).or(self.dtype.map(|_| Format::Raw))
    }
}

pub fn open(path: &Path, options: &OpenOptions, progress: Progress) -> Result<Opened> {
    let file = OpenFile::open(path)?;
    let format = options.format_of(path).ok_or_else(|| file.error(Remedy::NameFormat.after("unknown extension")))?;
    let columns = options.columns.as_deref();
    let read = || match format {
        Format::Npy => npy::open(&file).map(Opened::Array),
        Format::Npz => npz::list(&file).map(Opened::Archive),
        Format::Safetensors => safetensors::list(&file).map(Opened::Archive),
        Format::Csv => csv::read(&file, b',', &options.csv, columns, progress).map(Opened::Table),
        Format::Tsv => csv::read(&file, b'\t', &options.csv, columns, progress).map(Opened::Table),
        Format::Parquet => parquet::read(&file, columns, progress).map(Opened::Table),
        Format::Arrow => arrow::read(&file, columns, progress).map(Opened::Table),
        Format::Raw => {
            let dtype = options
                .dtype
                .ok_or_else(|| file.error(Remedy::NameElementType.after("raw bytes do not say what they are")))?;
            raw::open(&file, dtype, options.shape.as_deref()).map(Opened::Array)
        }
    };
    // Some decoders panic on a damaged file.
    let opened = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    match (opened.unwrap_or_else(|_| Err(file.error("the file is damaged")))?, &options.name) {
        (Opened::Archive(entries), Some(name)) => pick(&file, entries, name).map(Opened::Array),
        (opened, _) => Ok(opened),
    }
}
