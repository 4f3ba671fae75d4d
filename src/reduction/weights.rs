//! Computes weighted means, and decides along which axes the weights lie.

use super::dot::factors;
use super::options::Options;
use super::statistic::Statistic;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::shape::{Layout, broadcast_shapes, resolve_axes};

/// The role of an array that is read beside the values that are reduced.
#[derive(Clone, Copy)]
pub enum Beside {
    Weights,
    /// The values that a slope is taken against.
    X,
}

/// Returns the axes that a mean reduces, in the order in which they were named.
fn reduced_axes(shape: &[usize], options: &Options) -> Result<Vec<usize>> {
    match &options.axes {
        Some(axes) => resolve_axes(axes, shape),
        None if options.chunks.is_some() || options.groups.is_some() => resolve_axes(&[0], shape),
        None => Ok((0..shape.len()).collect()),
    }
}

/// Returns, for each axis of the weights, the axis of the values along which it lies.
pub fn axes_of_weights(weights: &[usize], role: Beside, values: &[usize], options: &Options) -> Result<Vec<usize>> {
    let reduced = reduced_axes(values, options)?;
    let refused = |reason: &str| {
        let name = if let Beside::X = role { "x values" } else { "weights" };
        Err(Error::Shape(message!("{name} of shape {weights:?} {reason}; the values have shape {values:?}")))
    };
    let trailing = Vec::from_iter(values.len().saturating_sub(weights.len())..values.len());
    if weights == values {
        return Ok(trailing);
    }
    if weights.iter().eq(reduced.iter().map(|&axis| &values[axis])) {
        return Ok(reduced);
    }
    if let (&[len], &[rows, columns], 2) = (weights, values, reduced.len())
        && len == rows
    {
        return match len == columns && len > 1 {
            true => refused("could be for the rows or for the columns, so give them as a column or a row of a matrix"),
            false => Ok(vec![0]),
        };
    }
    if broadcast_shapes(weights, values).ok().as_deref() != Some(values) {
        return refused(&format!("do not fit the reduced axes {reduced:?}, and do not broadcast"));
    }
    if !trailing.iter().zip(weights).any(|(axis, &len)| reduced.contains(axis) && len == values[*axis]) {
        return refused(&format!("lie along none of the reduced axes {reduced:?}, so they would do nothing"));
    }
    Ok(trailing)
}

/// Returns a view of weights that broadcasts to the values, with each of its axes in its place.
pub fn aligned(weights: &Array, role: Beside, values: &[usize], options: &Options) -> Result<Array> {
    let own = &weights.layout;
    let mut layout = Layout { offset: own.offset, ..Layout::packed(&vec![1; values.len()]) };
    for (place, axis) in axes_of_weights(&own.shape, role, values, options)?.into_iter().enumerate() {
        (layout.shape[axis], layout.strides[axis]) = (own.shape[place], own.strides[place]);
    }
    Ok(weights.viewed(layout))
}

/// Returns an array and its weights, converted to one type and broadcast to one shape.
pub fn weighed(gpu: &Gpu, array: &Array, weights: &Array, options: &Options) -> Result<[Array; 2]> {
    factors(gpu, array, &aligned(weights, Beside::Weights, array.shape(), options)?)
}

/// Returns `Σwx / Σw`, exact and rounded once, over the cells where neither the value nor the weight is missing. It is
/// typed as the mean of their common type, and is NaN if the weights add up to zero.
///
/// Weights that have the shape of the reduced axes lie along those, as in NumPy's `average`. Other weights are
/// broadcast, and are an error if they then lie along no reduced axis. For the mean of a whole matrix, a list weighs
/// its rows or its columns, and is an error if it fits both.
pub fn weighted_mean<Lanes>(gpu: &Gpu, array: &Array, weights: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    Ok(Statistic::WeightedMean.of(gpu, &weighed(gpu, array, weights, options)?.each_ref(), options)?.remove(0))
}
