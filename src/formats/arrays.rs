//! Opens and saves the files of arrays, as a Rust caller has them.

use super::archive::Entry;
use super::elements::{write_array, write_safetensors};
use super::format::{Format, Holds};
use super::open::{self, OpenOptions};
use super::raw;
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
        (entry.name, entry.unread.map(|unread| Array::lazy(gpu, unread)).map_err(|problem| file.error(problem)))
    };
    Ok(entries.into_iter().map(named).collect())
}

/// Writes an array as a `.npy` file, whatever the file's extension. A failure leaves any old file whole. It is an error if
/// a cell is missing, or if the type is `bfloat16` or an 8-bit float, which only [`save_archive`] can write.
///
/// ```
/// use nu_plugin_gpu::{formats, gpu, layout, ndarray};
///
/// let (gpu, folder) = (gpu::open_named(None)?, tempfile::tempdir()?);
/// let x = gpu::upload_array(&gpu, ndarray::array![[1, 2], [3, 4]])?;
/// formats::save_array(&gpu, &layout::transpose(&x), folder.path().join("x.npy"), false)?;
/// let saved = formats::open_array(&gpu, folder.path().join("x.npy"))?;
/// assert_eq!(gpu::download_array::<i32>(&gpu, &saved)?, ndarray::array![[1, 3], [2, 4]].into_dyn());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save_array(gpu: &Gpu, array: &Array, path: impl AsRef<Path>, overwrite: bool) -> Result<()> {
    write_array(gpu, array, path.as_ref(), overwrite)
}

/// Writes named arrays as a `.safetensors` file, which [`open_archive`] gives back in the same order. A failure leaves any
/// old file whole.
pub fn save_archive(
    gpu: &Gpu,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, Array)>,
    path: impl AsRef<Path>,
    overwrite: bool,
) -> Result<()> {
    let arrays = Vec::from_iter(arrays);
    write_safetensors(
        gpu,
        arrays.iter().map(|(name, array)| (name.as_ref(), array.clone())).collect(),
        path.as_ref(),
        overwrite,
    )
}
