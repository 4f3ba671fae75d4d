//! Makes the second input of a reduction that reads pairs: values beside the elements, or else their positions.

use super::dot::broadcast_together;
use super::groups::Groups;
use super::options::{InputTypes, Options};
use super::partition::Partition;
use super::weights::{Beside, aligned};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Progression, UnreadArray};
use crate::shape::{DType, Layout};

/// Returns the types in which two inputs are read. A common type could round an int, so different types each keep their
/// kind, in 64 bits.
pub fn paired_types(a: DType, b: DType) -> InputTypes {
    let [first, second] = if a == b { [a, b] } else { [a, b].map(DType::widened) };
    InputTypes { first, second: Some(second) }
}

/// Converts two arrays to their [`paired_types`], and broadcasts them to one shape.
fn paired(gpu: &Gpu, [a, b]: [&Array; 2]) -> Result<[Array; 2]> {
    let InputTypes { first, second } = paired_types(a.dtype(), b.dtype());
    broadcast_together(&[
        gpu::widened_on_demand(gpu, a, first)?,
        gpu::widened_on_demand(gpu, b, second.unwrap_or(first))?,
    ])
}

/// Returns an array and the values that it is taken against, which lie along its reduced axes as weights do.
pub fn against(gpu: &Gpu, array: &Array, x: &Array, options: &Options) -> Result<[Array; 2]> {
    paired(gpu, [array, &aligned(x, Beside::X, array.shape(), options)?])
}

/// Returns an array and the positions of its elements in their lanes, which start at `first`.
pub fn with_positions(gpu: &Gpu, array: &Array, options: &Options, first: u64) -> Result<[Array; 2]> {
    let shape = array.shape();
    let axes = match Partition::new(shape, options)? {
        Partition::Along(split) => split.axes,
        // The positions count from the start of the axis, not of the chunk. Only their differences matter to a slope.
        Partition::Chunks { axis, .. } => vec![axis],
        Partition::Groups(groups) => return with_positions_in_groups(gpu, array, groups, &mut Vec::new()),
    };
    let lane = Vec::from_iter((0..shape.len()).map(|axis| if axes.contains(&axis) { shape[axis] } else { 1 }));
    let positions = UnreadArray::new(DType::Int64, Layout::packed(&lane), Progression { first: first as i64, step: 1 });
    paired(gpu, [array, &Array::lazy(gpu, positions)])
}

/// Returns an array and the positions of its elements in their groups. `sizes` has the number of rows that each group
/// has had so far, and gains these rows.
pub fn with_positions_in_groups(gpu: &Gpu, array: &Array, groups: &Groups, sizes: &mut Vec<u64>) -> Result<[Array; 2]> {
    sizes.resize(groups.count().max(sizes.len()), 0);
    let next = |&group: &u32| {
        sizes[group as usize] += 1;
        (sizes[group as usize] - 1).to_le_bytes()
    };
    let bytes = Vec::from_iter(groups.of_rows().iter().map(next)).into_flattened();
    let positions = UnreadArray::new(DType::Int64, Layout::packed(&[groups.of_rows().len()]), (bytes, 0));
    paired(gpu, [array, &Array::lazy(gpu, positions)])
}

/// Returns the error of a state that would have to say where its elements lie among those of others.
pub fn positions_do_not_merge(name: &str) -> Error {
    let problem = "has no partial state, since each shard would count from 0; give the values of x";
    Error::Options(message!("a {name} over positions {problem}"))
}
