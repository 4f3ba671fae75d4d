//! Writes a dataset as a `.npy` file, and an array as the bytes of one.

use super::elements::{size_of_elements, write_array, write_elements};
use super::npy;
use super::replace::write_whole;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::memory_to_spare;
use crate::layout;
use crate::remedy::Remedy;
use crate::table::Dataset;
use std::path::Path;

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
