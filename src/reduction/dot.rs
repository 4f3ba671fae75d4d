//! Computes exact dot products, and brings their two sides to one type and shape.

use super::options::Options;
use super::statistic::Statistic;
use crate::error::Result;
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::shape::broadcast_shapes;

/// Returns both arrays in their common type. No int is rounded on the way.
pub(super) fn in_common_type(gpu: &Gpu, a: &Array, b: &Array) -> Result<[Array; 2]> {
    let dtype = a.dtype().common(b.dtype());
    Ok([gpu::widened_on_demand(gpu, a, dtype)?, gpu::widened_on_demand(gpu, b, dtype)?])
}

pub(super) fn broadcast_together([a, b]: &[Array; 2]) -> Result<[Array; 2]> {
    let shape = broadcast_shapes(a.shape(), b.shape())?;
    Ok([layout::broadcast(a, &shape)?, layout::broadcast(b, &shape)?])
}

/// Returns the two sides of a dot product, converted to one type and broadcast to one shape.
pub fn factors(gpu: &Gpu, a: &Array, b: &Array) -> Result<[Array; 2]> {
    broadcast_together(&in_common_type(gpu, a, b)?)
}

/// Returns the exact sum of the products of two arrays, broadcast together, rounded once. Nothing is conjugated.
pub fn dot<Lanes>(gpu: &Gpu, a: &Array, b: &Array, options: &Options<Lanes>) -> Result<Array> {
    Ok(Statistic::Dot.of(gpu, &factors(gpu, a, b)?.each_ref(), &options.unmarked())?.remove(0))
}
