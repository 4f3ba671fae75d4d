//! Writes `.npy` and `.safetensors` files, which both consist of a header and then the elements of arrays.

use super::replace::{Sink, write_whole};
use super::{npy, safetensors};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::remedy::Remedy;
use crate::shape::unravel;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

pub fn size_of_elements(array: &Array) -> usize {
    array.len() * array.dtype().bytes()
}

/// Writes an array's elements to `sink`, from the byte `position` on. The array lies below `rows_above` rows of a
/// larger one, which the error for a missing cell takes into account.
pub fn write_elements(gpu: &Gpu, array: &Array, position: usize, rows_above: usize, sink: Sink) -> Result<()> {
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
