//! Views of an array, which share its memory and change only how it is indexed, and copies in another order.

mod along;

pub use along::take_along;

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::shape::{Axis, Layout, Span, infer_shape, resolve_axes, resolve_axis, resolve_index};

/// Reverses the axes.
pub fn transpose(array: &Array) -> Array {
    array.viewed(array.layout.transposed())
}

/// Puts the axes in the given order.
pub fn permute(array: &Array, axes: &[Axis]) -> Result<Array> {
    let order = resolve_axes(axes, array.shape())?;
    if order.len() != array.shape().len() {
        return Err(Error::Axis(message!("axes {axes:?} must name every axis of shape {:?}", array.shape())));
    }
    Ok(array.viewed(array.layout.permuted(&order)))
}

/// Reverses the order of the elements along each of the axes.
pub fn flip(array: &Array, axes: &[Axis]) -> Result<Array> {
    let reverse = |layout: Layout, axis: usize| layout.sliced(axis, Span::reversed(layout.shape[axis]));
    Ok(array.viewed(resolve_axes(axes, array.shape())?.into_iter().fold(array.layout.clone(), reverse)))
}

/// Takes `len` elements along an axis: those at `start`, `start + step` and so on.
pub fn slice(array: &Array, axis: Axis, start: usize, len: usize, step: i64) -> Result<Array> {
    let axis = resolve_axis(axis, array.shape())?;
    let within = |index: i128| (0..array.shape()[axis] as i128).contains(&index);
    let last = (start as i128).saturating_add((len as i128 - 1).saturating_mul(step.into()));
    if step == 0 || (len > 0 && !(within(start as i128) && within(last))) {
        let shape = array.shape();
        return Err(Error::Shape(message!(
            "{len} indices from {start} by {step} do not lie in axis {axis} of shape {shape:?}"
        )));
    }
    Ok(array.viewed(array.layout.sliced(axis, Span { start, len, step })))
}

/// Takes one index along an axis, and drops the axis. A negative index counts from the end.
pub fn index(array: &Array, axis: Axis, index: i64) -> Result<Array> {
    let axis = resolve_axis(axis, array.shape())?;
    Ok(array.viewed(array.layout.indexed(axis, resolve_index(index, axis, array.shape())?)))
}

/// Copies the elements at the given indices along an axis, in that order. A negative index counts from the end.
pub fn take(gpu: &Gpu, array: &Array, axis: Axis, indices: &[i64]) -> Result<Array> {
    let axis = resolve_axis(axis, array.shape())?;
    let places = indices.iter().map(|&index| resolve_index(index, axis, array.shape())).collect::<Result<Vec<_>>>()?;
    Ok(with_axis_first(&gpu::take(gpu, &with_axis_first(array, axis), &places)?, axis))
}

/// Repeats the array to a shape, by NumPy's rules, without using memory.
pub fn broadcast(array: &Array, shape: &[usize]) -> Result<Array> {
    Ok(array.viewed(array.layout.broadcast(shape)?))
}

/// Returns the same elements in row-major order under another shape, in which one length may be -1. The result is a
/// view if strides can describe it, and otherwise a copy.
pub fn reshape(gpu: &Gpu, array: &Array, dims: &[i64]) -> Result<Array> {
    array.check_device(gpu)?;
    let shape = infer_shape(dims, array.len())?;
    match array.layout.reshaped(&shape) {
        Some(layout) => Ok(array.viewed(layout)),
        None => Ok(contiguous(gpu, array)?.viewed(Layout::packed(&shape))),
    }
}

/// Copies the array into row-major order, without gaps.
pub fn contiguous(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::contiguous(gpu, array)
}

/// Swaps an axis with the first. A second call with the same axis undoes that.
pub(crate) fn with_axis_first(array: &Array, axis: usize) -> Array {
    let mut swapped: Vec<usize> = (0..array.shape().len()).collect();
    swapped.swap(0, axis);
    array.viewed(array.layout.permuted(&swapped))
}

/// Moves one axis to the end.
pub(crate) fn with_axis_last(array: &Array, axis: usize) -> Array {
    array.viewed(array.layout.with_axes_last(&[axis]))
}

/// Moves the last axis to `axis`, which undoes [`with_axis_last`].
pub(crate) fn with_last_axis_at(array: &Array, axis: usize) -> Array {
    let mut order: Vec<usize> = (0..array.shape().len() - 1).collect();
    order.insert(axis, order.len());
    array.viewed(array.layout.permuted(&order))
}
