//! Arithmetic on shapes alone: their limits, the inference of a length of -1, and broadcasting.

use crate::error::{Error, Result};

/// The most axes that an array may have, which is NumPy's limit too.
pub const MAX_RANK: usize = 64;
/// The most elements that an array may have. Exact sums leave 48 bits of room for the count.
pub const MAX_ELEMENTS: usize = 1 << 48;

/// Returns the number of elements in a shape, or an error if the shape is beyond the limits.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(Error::TooLarge(message!("{} axes, and the limit is {MAX_RANK}", shape.len())));
    }
    // Empty axes are left out, so that strides and the shapes of results are within the limit too.
    let bound = shape.iter().try_fold(1usize, |count, &len| count.checked_mul(len.max(1)));
    if bound.is_none_or(|count| count > MAX_ELEMENTS) {
        return Err(Error::TooLarge(message!("shape {shape:?} exceeds the limit of 2^48 elements")));
    }
    Ok(shape.iter().product())
}

/// Returns the shape of `count` elements that has these lengths. One length may be -1, and is then inferred.
pub fn infer_shape(dims: &[i64], count: usize) -> Result<Vec<usize>> {
    if dims.iter().any(|&len| len < -1) || dims.iter().filter(|&&len| len == -1).count() > 1 {
        return Err(Error::Shape(message!("shape {dims:?} may hold one -1 and no other negative length")));
    }
    let mut shape: Vec<usize> = dims.iter().map(|len| len.unsigned_abs() as usize).collect();
    let known = element_count(&shape)?;
    if let Some(unknown) = dims.iter().position(|&len| len == -1) {
        let ambiguous = || Error::Shape(message!("the -1 in shape {dims:?} could be any length"));
        shape[unknown] = count.checked_div(known).ok_or_else(ambiguous)?;
    }
    if element_count(&shape)? != count {
        return Err(Error::Shape(message!("{count} elements do not fit shape {dims:?}")));
    }
    Ok(shape)
}

/// Returns the shape to which two shapes broadcast, by NumPy's rules.
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::Shape(message!("shapes {a:?} and {b:?} do not broadcast together")));
        }
    }
    element_count(&shape)?;
    Ok(shape)
}
