//! What this crate's tests and benchmark need beyond its interface. None of it is kept from one release to the next.

use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::host::{Source, Stored};
use crate::reduction::{Groups, Options};
use crate::shape::{DType, Layout};
use cubecl::prelude::Client;
use cubecl::server::Handle;
use std::sync::Arc;

pub use crate::plan::Tuning;

pub fn tuning(gpu: &Gpu) -> Tuning {
    gpu.tuning
}

pub fn with_tuning(gpu: &Gpu, tuning: Tuning) -> Gpu {
    Gpu { tuning, ..gpu.clone() }
}

pub fn client(gpu: &Gpu) -> &Client {
    gpu.client()
}

/// A buffer like those of results.
pub fn zeroed(gpu: &Gpu, bytes: usize) -> Result<Handle> {
    gpu.zeroed(bytes)
}

/// The buffers of a packed array.
pub fn buffers(gpu: &Gpu, array: &Array) -> Result<Vec<Handle>> {
    let (reader, len) = (array.reader(gpu)?, gpu.piece_len(array.dtype(), array.is_masked()));
    (0..array.len()).step_by(len).map(|start| Ok(reader.piece(gpu, start..start + 1)?.handle)).collect()
}

struct Gappy {
    bytes: Vec<u8>,
    missing: Vec<bool>,
}

impl Source for Gappy {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (&self.bytes, 0).read(start, into)
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        self.missing[start..start + count]
            .iter()
            .enumerate()
            .for_each(|(index, &gap)| bits[index / 8] |= u8::from(gap) << (index % 8));
    }
}

/// An array that is read as a file is. `missing` has a flag for each element, or is empty.
pub fn lazy(gpu: &Gpu, dtype: DType, shape: &[usize], bytes: Vec<u8>, missing: Vec<bool>) -> Array {
    let masked = !missing.is_empty();
    Array::lazy(gpu, Stored { masked, ..Stored::new(dtype, Layout::packed(shape), Gappy { bytes, missing }) })
}

/// The elements' bytes, and a flag for each if any can be missing.
pub fn raw_values(gpu: &Gpu, array: &Array) -> Result<(Vec<u8>, Vec<bool>)> {
    crate::gpu::download_values(gpu, array).map(|values| (values.bytes, values.missing))
}

/// Reduces a one-dimensional array by the group of each element.
pub fn grouped(options: Options, group_of_row: Vec<u32>, count: usize) -> Options {
    Options { groups: Some(Arc::new(Groups::new(group_of_row, count))), ..options }
}
