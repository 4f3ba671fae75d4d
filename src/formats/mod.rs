//! Opens and saves the files of arrays and tables.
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
mod arrays;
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
#[cfg(feature = "plugin")]
mod npy_output;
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

pub use arrays::{open_archive, open_array, open_raw, save_archive, save_array};
pub use tables::{ColumnTypes, TableOptions, open_table, open_tables, read_table, save_table};

#[cfg(feature = "plugin")]
pub(crate) use {
    archive::{Entry, Listing},
    csv::{CsvOptions, can_separate},
    find::{Found, Paths, find},
    format::{Format, Holds},
    npy_output::{npy_bytes, write_npy},
    open::{OpenOptions, Opened, names_in, open, open_piped},
    overrides::{Stated, Types},
    raw::raw_array,
    text::encoding_named,
};
