//! Opens arrays and tables in files, and saves tables.
//!
//! Opening an array reads only its header. The elements are read when they are used, by the route that
//! [`open_named`](crate::gpu::open_named) describes. The rows of a table above 64 MiB are also read only when they are
//! used. The file stays open, and it is an error to read it after it has changed.
//!
//! ```
//! use nu_plugin_gpu::reduction::{self, Options, Reduction};
//! use nu_plugin_gpu::{formats, gpu};
//!
//! let gpu = gpu::open_named(None)?;
//! let images = formats::open_array(&gpu, "examples/images.npy")?;
//! let brightest = reduction::reduce(&gpu, &images, Reduction::Max, &Options::new().axes([0, 1, 2]))?;
//! assert_eq!(gpu::download_array::<u8>(&gpu, &brightest)?, ndarray::array![149, 197, 249].into_dyn());
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod archive;
mod arrow;
mod csv;
mod elements;
mod faults;
mod find;
mod flat_schema;
mod format;
mod gguf;
mod join;
mod ndjson;
pub(crate) mod npy;
mod npz;
mod objects;
mod open;
mod overrides;
pub(crate) mod parquet;
mod pipe;
mod pytorch;
mod raw;
mod replace;
mod safetensors;
mod stack;
mod table_file;
mod tables;
mod text;
mod zipped;

pub use tables::{TableOptions, open_table, open_tables, read_table, save_table};

pub(crate) use archive::{Entry, Listing};
pub(crate) use csv::{CsvOptions, can_separate};
pub(crate) use elements::{npy_bytes, write_npy, write_safetensors};
pub(crate) use find::{Found, Paths, find};
pub(crate) use format::{Format, Holds};
pub(crate) use open::{OpenOptions, Opened, names_in, open, open_piped};
pub(crate) use overrides::{Stated, Types};
pub(crate) use raw::raw_array;
pub(crate) use text::encoding_named;

use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::host::OpenFile;
use crate::shape::DType;
use std::path::Path;

/// Opens the array of a `.npy` file, whatever the file's extension.
pub fn open_array(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Array> {
    Ok(Array::lazy(gpu, open::array(&OpenFile::open(path.as_ref())?, Format::Npy, &OpenOptions::default())?))
}

/// Opens a file of little-endian elements with no header. One length of the shape may be -1, and is then inferred from
/// the size of the file.
pub fn open_raw(gpu: &Gpu, path: impl AsRef<Path>, dtype: DType, shape: &[i64]) -> Result<Array> {
    Ok(Array::lazy(gpu, raw::open(&OpenFile::open(path.as_ref())?, dtype, Some(shape))?))
}

/// Opens the arrays of a `.safetensors`, `.npz`, PyTorch or GGUF file, and returns them with their names in the order
/// of the file. An array of a type that cannot be reduced has an error in its place. The lone tensor of a PyTorch file
/// has an empty name.
pub fn open_archive(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Vec<(String, Result<Array>)>> {
    let file = OpenFile::open(path.as_ref())?;
    let format = Format::of_path(file.path()).or_else(|| Format::of_checkpoint(file.path()));
    let format = format.filter(|format| format.holds() == Holds::Archive);
    let format = format
        .ok_or_else(|| file.error("the name of an archive must end in .safetensors, .npz, .pt, .pth or .gguf"))?;
    let entries = open::entries(&file, format)?;
    let named = |entry: Entry| {
        (entry.name, entry.stored.map(|stored| Array::lazy(gpu, stored)).map_err(|problem| file.error(problem)))
    };
    Ok(entries.into_iter().map(named).collect())
}
