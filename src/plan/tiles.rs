//! Tiles a matrix product, so that a workgroup's threads share a few rows and columns through the cache.

use super::region::{Cut, Dim, Region};
use super::tuning::TILE_SIDE;

impl Region {
    /// Returns a long kept axis along which only the first input moves, and one along which only the second does. A
    /// matrix product has both.
    pub(super) fn product_axes(&self) -> Option<[usize; 2]> {
        let moving = |index: usize| {
            self.dims.iter().rposition(|dim| {
                !dim.reduced && dim.len >= TILE_SIDE && dim.strides[index] != 0 && dim.strides[1 - index] == 0
            })
        };
        Some([moving(0)?, moving(1)?])
    }

    /// Returns the same region with its lanes numbered tile by tile, if it is a product. [`tile_cut`] must have nothing
    /// left to cut.
    pub fn tiled(mut self) -> Self {
        for axis in self.product_axes().into_iter().flatten() {
            let dim = self.dims[axis];
            self.dims[axis] =
                Dim { len: dim.len / TILE_SIDE, strides: dim.strides.map(|stride| stride * TILE_SIDE as i64), ..dim };
            self.dims.push(Dim { len: TILE_SIDE, ..dim });
        }
        self
    }
}

/// Cuts the ragged edges off a product, so that the rest is whole tiles.
pub fn tile_cut(region: &Region) -> Option<Cut> {
    let axis = region.product_axes()?.into_iter().find(|&axis| !region.dims[axis].len.is_multiple_of(TILE_SIDE))?;
    Some(Cut { axis, at: region.dims[axis].len / TILE_SIDE * TILE_SIDE })
}
