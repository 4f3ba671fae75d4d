//! Picks elements from each lane, by indices that differ from lane to lane.

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{MemoryGuard, Scalar};
use crate::shape::{Axis, Layout, broadcast_shapes, element_count, resolve_axis, resolve_index};

/// The host memory that one index needs. It is held as it came, as a place in the storage, as a place in the result,
/// and in a pair of those two.
const BYTES_FOR_AN_INDEX: usize = 7 * size_of::<usize>();

/// Takes from each lane along an axis the elements at that lane's own indices, as NumPy's `take_along_axis` does.
///
/// If `indices` has the array's rank, it broadcasts with the array's other axes. If it has one axis fewer, it holds one
/// index for each lane, as [`ArgMax`](crate::reduction::Reduction::ArgMax) gives them, and the result lacks that axis
/// too. A negative index counts from the end, and a missing index gives a missing cell.
///
/// ```
/// use nu_plugin_gpu::{gpu, layout};
///
/// let gpu = gpu::open_named(None)?;
/// let scores = gpu::upload_array(&gpu, ndarray::array![[1, 2, 3], [4, 5, 6]])?;
/// let labels = gpu::upload_array(&gpu, ndarray::array![2, 0])?;
/// let picked = layout::take_along(&gpu, &scores, 1, &labels)?;
/// assert_eq!(gpu::download_array::<i32>(&gpu, &picked)?, ndarray::array![3, 4].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn take_along(gpu: &Gpu, array: &Array, axis: Axis, indices: &Array) -> Result<Array> {
    let (shape, given) = (array.shape(), indices.shape());
    let axis = resolve_axis(axis, shape)?;
    let drops_axis = given.len() + 1 == shape.len();
    let indices = if drops_axis { indices.viewed(indices.layout.with_axis(axis, 1, 0)) } else { indices.clone() };
    // This layout locates the first element of each lane.
    let mut starts = array.layout.clone();
    (starts.shape[axis], starts.strides[axis]) = (1, 0);
    let fits = |common: &Vec<usize>| indices.shape().len() == shape.len() && (!drops_axis || *common == starts.shape);
    let Some(mut result) = broadcast_shapes(&starts.shape, indices.shape()).ok().filter(fits) else {
        return Err(Error::Shape(message!(
            "indices of shape {given:?} do not fit the lanes along axis {axis} of shape {shape:?}"
        )));
    };
    let count = element_count(&result)?;
    if !MemoryGuard::default().fits(count.saturating_mul(BYTES_FOR_AN_INDEX), 0) {
        return Err(Error::TooLarge(message!("{count} indices do not fit the host's memory")));
    }
    let (starts, places) = (starts.broadcast(&result)?, Layout::packed(indices.shape()).broadcast(&result)?);
    let (indices, mut sources, mut targets) = (gpu::download_values(gpu, &indices)?, Vec::new(), Vec::new());
    for target in 0..count {
        let index = match indices.get(places.locate(target)) {
            Scalar::Missing => continue,
            Scalar::Int(index) if let Ok(index) = index.try_into() => resolve_index(index, axis, shape)?,
            other => return Err(Error::Type(message!("indices are ints, and these hold {other}"))),
        };
        sources.push((starts.locate(target) as i64 + index as i64 * array.layout.strides[axis]) as usize);
        targets.push(Some(target));
    }
    let mut taken = gpu::take(gpu, &array.whole_storage(), &sources)?;
    if sources.len() < count {
        taken = gpu::scatter(gpu, &taken, &targets, count)?;
    }
    if drops_axis {
        result.remove(axis);
    }
    Ok(taken.viewed(Layout::packed(&result)))
}
