//! Writes `.npy` and `.safetensors` files, which both consist of a header and then the elements of arrays.

use super::replace::{Sink, write_whole};
use super::{npy, safetensors};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::memory_to_spare;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::unravel;
use crate::table::Dataset;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

fn size_of_elements(array: &Array) -> usize {
    array.len() * array.dtype().bytes()
}

/// Writes an array's elements to `sink`, from the byte `position` on. The array lies below `rows_above` rows of a
/// larger one, which the error for a missing cell takes into account.
fn write_elements(gpu: &Gpu, array: &Array, position: usize, rows_above: usize, sink: Sink) -> Result<()> {
    gpu::download_runs(gpu, array, |run| {
        if let Some(index) = run.missing.iter().position(|&missing| missing) {
            let mut place = unravel(run.start + index, array.shape());
            place.iter_mut().take(1).for_each(|row| *row += rows_above);
            return Err(Error::Value(
                Remedy::FillMissing
                    .after(format!("the cell at index {place:?} is missing, and an array file has no way to say so")),
            ));
        }
        sink(position + run.start * array.dtype().bytes(), run.bytes)
    })
}

fn write_file(gpu: &Gpu, path: &Path, overwrite: bool, header: &[u8], arrays: &[&Array]) -> Result<()> {
    let sizes = arrays.iter().map(|array| size_of_elements(array) as u64);
    write_whole(path, overwrite, sizes.fold(header.len() as u64, u64::saturating_add), |sink| {
        sink(0, header)?;
        let mut position = header.len();
        for array in arrays {
            write_elements(gpu, array, position, 0, sink)?;
            position += size_of_elements(array);
        }
        Ok(())
    })
}

/// Writes an array as a `.npy` file.
pub fn write_array(gpu: &Gpu, array: &Array, path: &Path, overwrite: bool) -> Result<()> {
    write_file(gpu, path, overwrite, &npy::header(array.dtype(), array.shape())?, &[array])
}

pub fn write_npy(gpu: &Gpu, dataset: &Dataset, path: &Path, overwrite: bool) -> Result<()> {
    let Some(table) = dataset.table() else {
        return write_array(gpu, &dataset.matrix(gpu)?.values(gpu)?, path, overwrite);
    };
    let (row_bytes, rows) = (dataset.dtypes(gpu)?.iter().map(|dtype| dtype.bytes()).sum::<usize>(), table.rows(gpu)?);
    write_whole(path, overwrite, rows.saturating_mul(row_bytes) as u64, |sink| {
        table.for_each_matrix(gpu, &mut |gpu, matrix, rows_above| {
            let array = if dataset.is_table() { matrix } else { layout::index(&matrix, 1, 0)? };
            let header = npy::header(array.dtype(), &[&[rows], &array.shape()[1..]].concat())?;
            sink(0, &header)?;
            let bytes_above = rows_above * array.shape()[1..].iter().product::<usize>() * array.dtype().bytes();
            write_elements(gpu, &array, header.len() + bytes_above, rows_above, sink)
        })
    })
}

/// Returns an array as the bytes of a `.npy` file.
pub fn npy_bytes(gpu: &Gpu, array: &Array) -> Result<Vec<u8>> {
    // The bytes are held three times: here, in the pipe and in the shell.
    if size_of_elements(array) > memory_to_spare() / 3 {
        return Err(Error::TooLarge(Remedy::SaveInstead.after("the bytes do not fit the host's memory")));
    }
    let mut bytes = npy::header(array.dtype(), array.shape())?;
    let header_len = bytes.len();
    bytes.resize(header_len + size_of_elements(array), 0);
    write_elements(gpu, array, header_len, 0, &mut |position, run| {
        bytes[position..][..run.len()].copy_from_slice(run);
        Ok(())
    })?;
    Ok(bytes)
}

/// Writes named arrays as a `.safetensors` file. The format allows no gaps, so the widest types go first, and each
/// tensor then starts on a multiple of its element's size.
pub fn write_safetensors(gpu: &Gpu, mut tensors: Vec<(&str, Array)>, path: &Path, overwrite: bool) -> Result<()> {
    let order = Vec::from_iter(tensors.iter().map(|&(name, _)| name));
    let mut names = HashSet::new();
    if let Some(again) = order.iter().find(|&name| !names.insert(name)) {
        return Err(Error::file(path, format!("there are two arrays named `{again}`")));
    }
    tensors.sort_by_key(|(_, array)| Reverse(array.dtype().bytes()));
    let header =
        safetensors::header(tensors.iter().map(|(name, array)| (*name, array.dtype(), array.shape())), &order)?;
    write_file(gpu, path, overwrite, &header, &Vec::from_iter(tensors.iter().map(|(_, array)| array)))
}
