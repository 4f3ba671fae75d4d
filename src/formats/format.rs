//! The formats, and their names.

use crate::error::{Error, Result};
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

    pub fn names() -> String {
        NAMES.map(|row| row.0).join(", ")
    }
}
