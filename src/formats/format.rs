//! The file formats, and how each is recognised by its extension or its first bytes.

use super::{gguf, pytorch};
use crate::error::{Error, Result};
use crate::host::OpenFile;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    PyTorch,
    Gguf,
    Csv,
    Tsv,
    Ndjson,
    Parquet,
    Arrow,
    Raw,
}

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Array,
    Archive,
    Table,
}

const NAMES: [(&str, Format); 15] = [
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("safetensors", Format::Safetensors),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("ndjson", Format::Ndjson),
    ("jsonl", Format::Ndjson),
    ("parquet", Format::Parquet),
    ("parq", Format::Parquet),
    ("pq", Format::Parquet),
    ("arrow", Format::Arrow),
    ("arrows", Format::Arrow),
    ("ipc", Format::Arrow),
    ("feather", Format::Arrow),
    ("raw", Format::Raw),
];

/// The extensions of checkpoints. A model is often kept in several formats, and these count only where no other format
/// does, so they are not in [`NAMES`].
const CHECKPOINTS: [(&str, Format); 3] = [("pt", Format::PyTorch), ("pth", Format::PyTorch), ("gguf", Format::Gguf)];
/// Extensions that PyTorch's files share with many others.
const SHARED_WITH_PYTORCH: [&str; 3] = ["bin", "ckpt", "tar"];

/// Most files with this extension are settings or notes, so it is not in [`NAMES`].
const JSON: &str = "json";

/// The extensions of compression that may follow that of a text format. pandas' manual puts them after `.parquet` too,
/// to name its codec.
const COMPRESSED: [&str; 4] = ["gz", "gzip", "zst", "zstd"];

fn listed_in(names: &[(&str, Format)], extension: &str) -> Option<Format> {
    names.iter().find(|row| row.0.eq_ignore_ascii_case(extension)).map(|row| row.1)
}

fn first_bytes<const LEN: usize>(path: &Path) -> Option<[u8; LEN]> {
    let mut first = [0; LEN];
    OpenFile::open(path).ok()?.read_exact(&mut first).ok().map(|()| first)
}

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        let extension = name.trim_start_matches('.');
        Self::of_extension(extension)
            .or(listed_in(&CHECKPOINTS, extension))
            .or(extension.eq_ignore_ascii_case(JSON).then_some(Self::Ndjson))
            .ok_or_else(|| Error::Options(message!("`{name}` is not a format; use one of {}", Self::names())))
    }

    pub fn of_extension(extension: &str) -> Option<Self> {
        listed_in(&NAMES, extension)
    }

    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        if COMPRESSED.iter().any(|compressed| extension.eq_ignore_ascii_case(compressed)) {
            return Self::of_path(path.file_stem()?.as_ref())
                .filter(|format| format.is_text() || *format == Self::Parquet);
        }
        Self::of_extension(extension)
    }

    /// Whether a path ends in `.json`, with or without an extension of compression after it.
    pub fn is_json(path: &Path) -> bool {
        let ends_in = |path: &Path, wanted: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        let is_compressed = COMPRESSED.iter().any(|compressed| ends_in(path, compressed));
        ends_in(path, JSON) || is_compressed && ends_in(&path.with_extension(""), JSON)
    }

    /// Returns a path without the extensions that give its format and compression, or `None` if it has no such
    /// extensions.
    pub fn without_extension(path: &Path) -> Option<PathBuf> {
        (Self::of_path(path).is_some() || Self::is_json(path)).then_some(())?;
        let is_compressed = Self::named(path.extension()?.to_str()?).is_err();
        Some(if is_compressed { path.with_extension("").with_extension("") } else { path.with_extension("") })
    }

    /// Recognises Parquet and Arrow by their magic bytes, because Hive gives its files no extension.
    pub fn of_first_bytes(path: &Path) -> Option<Self> {
        match &first_bytes::<6>(path)? {
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            b"ARROW1" => Some(Self::Arrow),
            _ => None,
        }
    }

    /// Recognises a PyTorch or GGUF file by its extension, or else by its first bytes.
    pub fn of_checkpoint(path: &Path) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        listed_in(&CHECKPOINTS, &extension).or_else(|| {
            let first = first_bytes::<16>(path)?;
            let is_pytorch = first.starts_with(pytorch::ZIP_MAGIC) || first[2..].starts_with(pytorch::OLD_MAGIC);
            let shared = (is_pytorch && SHARED_WITH_PYTORCH.contains(&&*extension)).then_some(Self::PyTorch);
            shared.or(first.starts_with(gguf::MAGIC).then_some(Self::Gguf))
        })
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        Self::of_path(path).or_else(|| Self::of_first_bytes(path))
    }

    pub fn all_names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().chain(&CHECKPOINTS).map(|row| row.0).chain([JSON])
    }

    pub fn names() -> String {
        Vec::from_iter(Self::all_names()).join(", ")
    }

    pub fn holds(self) -> Holds {
        match self {
            Self::Npy | Self::Raw => Holds::Array,
            Self::Npz | Self::Safetensors | Self::PyTorch | Self::Gguf => Holds::Archive,
            Self::Csv | Self::Tsv | Self::Ndjson | Self::Parquet | Self::Arrow => Holds::Table,
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Ndjson)
    }
}
