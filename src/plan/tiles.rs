//! Tiles a matrix product, so that a workgroup's threads share a few rows and columns through the cache.

use super::region::{Cut, Dim, Region};
use super::tuning::TILE_SIDE;

impl Region {
    /// Long kept axes along which only the first input moves, and only the second.
    pub(super) fn product_axes(&self) -> Option<[usize; 2]> {
        let moving = |index: usize| {
            self.dims.iter().rposition(|dim| {
                !dim.reduced && dim.len >= TILE_SIDE && dim.strides[index] != 0 && dim.strides[1 - index] == 0
            })
        };
        Some([moving(0)?, moving(1)?])
    }

    /// The same region with its lanes numbered tile by tile, if it is a product that [`tile_cut`] accepts.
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

/// Takes the ragged edges off a product.
pub fn tile_cut(region: &Region) -> Option<Cut> {
    let axis = region.product_axes()?.into_iter().find(|&axis| !region.dims[axis].len.is_multiple_of(TILE_SIDE))?;
    Some(Cut { axis, at: region.dims[axis].len / TILE_SIDE * TILE_SIDE })
}
