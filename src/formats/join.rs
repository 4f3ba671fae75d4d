//! Joins the arrays of several files along axis 0.

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Joined, UnreadArray};
use crate::shape::{DType, Layout, element_count};
use std::path::PathBuf;

pub fn join(gpu: &Gpu, mut parts: Vec<(PathBuf, UnreadArray)>) -> Result<Array> {
    if parts.len() == 1 {
        return Ok(Array::lazy(gpu, parts.remove(0).1));
    }
    let (first_path, first) = &parts[0];
    for (path, UnreadArray { layout: Layout { shape, .. }, .. }) in &parts {
        if shape.is_empty() || shape.get(1..) != first.layout.shape.get(1..) {
            let (first_shape, first_path) = (&first.layout.shape, first_path.display());
            return Err(Error::file(
                path,
                format!("its shape {shape:?} cannot be joined along axis 0 with {first_shape:?}, that of {first_path}"),
            ));
        }
    }
    let mut shape = first.layout.shape.clone();
    shape[0] = parts.iter().map(|(_, part)| part.layout.shape[0]).fold(0, usize::saturating_add);
    element_count(&shape)?;
    let dtype = DType::common_of(parts.iter().map(|(_, part)| part.dtype)).expect("there are parts");
    if parts.iter().all(|(_, part)| part.dtype == dtype && part.layout.is_packed()) {
        let joined = Joined::new(dtype.bytes(), parts.into_iter().map(|(_, part)| (part.source, part.layout.len())));
        return Ok(Array::lazy(gpu, UnreadArray::new(dtype, Layout::packed(&shape), joined).in_file()));
    }
    let arrays = parts.into_iter().map(|(_, part)| Array::lazy(gpu, part)).collect();
    Ok(gpu::joined_on_demand(gpu, arrays, &shape, dtype).declared())
}
