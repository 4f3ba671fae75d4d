//! File formats, one to a file.

mod arrow;
mod csv;
pub mod npy;
mod npz;
mod parquet;
mod raw;
mod replace;
pub mod safetensors;

pub use csv::CsvOptions;
pub use raw::raw_array;
pub use replace::write_whole;

use crate::error::{Error, Result};
use crate::host::{Cells, OpenFile, Stored, memory_to_spare};
use crate::shape::DType;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    Csv,
    Tsv,
    Parquet,
    Arrow,
    Raw,
}

const NAMES: [(&str, Format); 9] = [
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("safetensors", Format::Safetensors),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("parquet", Format::Parquet),
    ("arrow", Format::Arrow),
    ("feather", Format::Arrow),
    ("raw", Format::Raw),
];

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|row| row.0.eq_ignore_ascii_case(name.trim_start_matches('.')));
        found
            .map(|row| row.1)
            .ok_or_else(|| Error::Options(format!("`{name}` is not a format; use one of {}", Self::names())))
    }

    pub fn of_path(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?).ok()
    }

    fn names() -> String {
        NAMES.map(|row| row.0).join(", ")
    }
}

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

/// One array of an archive.
pub struct Entry {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub bytes: usize,
    /// The array, or why it cannot be used.
    pub stored: Result<Stored, String>,
}

/// Is told how much of a file has been read, and may stop the reading.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

pub fn open(path: &Path, options: &OpenOptions, progress: Progress) -> Result<Opened> {
    let file = OpenFile::open(path)?;
    let format =
        options.format.or_else(|| Format::of_path(path)).or(options.dtype.map(|_| Format::Raw)).ok_or_else(|| {
            file.error(format!("unknown extension; give --format ({}), or --dtype for raw bytes", Format::names()))
        })?;
    refuse_stray_flags(&file, format, options)?;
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
            let dtype = options.dtype.ok_or_else(|| file.error("raw bytes need --dtype"))?;
            let array = raw_array(file.clone(), file.size() as usize, dtype, options.shape.as_deref());
            array.map(Opened::Array).map_err(|error| file.error(error))
        }
    };
    // Some decoders panic on a damaged file.
    let opened = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    match (opened.unwrap_or_else(|_| Err(file.error("the file is damaged")))?, &options.name) {
        (Opened::Archive(entries), Some(name)) => pick(&file, entries, name).map(Opened::Array),
        (opened, _) => Ok(opened),
    }
}

fn refuse_stray_flags(file: &OpenFile, format: Format, options: &OpenOptions) -> Result<()> {
    let text = matches!(format, Format::Csv | Format::Tsv);
    let flags = [
        ("--name", "an archive", options.name.is_some(), matches!(format, Format::Npz | Format::Safetensors)),
        ("--columns", "a table", options.columns.is_some(), text || matches!(format, Format::Parquet | Format::Arrow)),
        ("--dtype or --shape", "raw bytes", options.dtype.is_some() || options.shape.is_some(), format == Format::Raw),
        (
            "--separator, --decimal, --skip, --footer or --no-header",
            "CSV and TSV",
            options.csv != CsvOptions::default(),
            text,
        ),
    ];
    let stray = flags.into_iter().find(|&(_, _, given, applies)| given && !applies);
    stray.map_or(Ok(()), |(flag, kind, ..)| Err(file.error(format!("{flag} applies only to {kind}"))))
}

fn pick(file: &OpenFile, mut entries: Vec<Entry>, name: &str) -> Result<Stored> {
    let Some(index) = entries.iter().position(|entry| entry.name == name) else {
        let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        return Err(file.error(format!("there is no array `{name}`; it has {:.300}", names.join(", "))));
    };
    entries.swap_remove(index).stored.map_err(|problem| file.error(problem))
}

/// The indices of the wanted columns, in the order wanted.
fn choose_columns(file: &OpenFile, names: &[String], wanted: Option<&[String]>) -> Result<Vec<usize>> {
    let mut indices = std::collections::HashMap::<&str, Vec<usize>>::new();
    names.iter().enumerate().for_each(|(index, name)| indices.entry(name).or_default().push(index));
    let find = |name: &String| match indices.remove(name.as_str()).as_deref() {
        Some(&[index]) => Ok(index),
        _ if names.contains(name) => {
            Err(file.error(format!("the column name `{name}` is repeated; rename one, or pick others with --columns")))
        }
        _ => Err(file.error(format!("there is no column `{name}`; it has {:.300}", names.join(", ")))),
    };
    wanted.unwrap_or(names).iter().map(find).collect()
}

/// Refuses a table that the host could not hold, at nine bytes a cell and as many again while a column grows.
fn check_room(file: &OpenFile, rows: usize, columns: usize) -> Result<()> {
    let cells = rows.saturating_mul(columns);
    if cells > 1 << 20 && cells.saturating_mul(18) > memory_to_spare() {
        return Err(
            file.error(format!("{rows} rows of {columns} columns do not fit in memory; pick fewer with --columns"))
        );
    }
    Ok(())
}
