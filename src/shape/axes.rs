//! Checks the axes and indices that a caller gives, which count from the end if they are negative.

use crate::error::{Error, Result};

/// An axis of an array or a table, as every function takes it. 0 is the first, and -1 the last, as in NumPy.
pub type Axis = i64;

/// Returns an axis as counted from the start. A negative `axis` counts from the end.
pub fn resolve_axis(axis: Axis, shape: &[usize]) -> Result<usize> {
    let rank = shape.len() as i64;
    if !(-rank..rank).contains(&axis) {
        return Err(Error::Axis(message!("axis {axis} is out of range for shape {shape:?}")));
    }
    Ok(axis.rem_euclid(rank) as usize)
}

/// Resolves each axis, keeping their order and refusing repeats.
pub fn resolve_axes(axes: &[Axis], shape: &[usize]) -> Result<Vec<usize>> {
    let mut resolved = Vec::new();
    for &axis in axes {
        let axis = resolve_axis(axis, shape)?;
        if resolved.contains(&axis) {
            return Err(Error::Axis(message!("axis {axis} is repeated for shape {shape:?}")));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

/// Converts a flat row-major index to an index along each axis, as NumPy's `unravel_index` does.
pub fn unravel(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (at, &len) in place.iter_mut().zip(shape).rev() {
        (*at, index) = (index % len, index / len);
    }
    place
}

/// Returns an index along an axis as counted from the start. A negative `index` counts from the end.
pub fn resolve_index(index: i64, axis: usize, shape: &[usize]) -> Result<usize> {
    let len = shape[axis] as i64;
    if !(-len..len).contains(&index) {
        return Err(Error::Shape(message!("index {index} is out of range for axis {axis} of shape {shape:?}")));
    }
    Ok(index.rem_euclid(len) as usize)
}
