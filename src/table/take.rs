//! Takes the rows or the columns of a dataset that have some indices.

use super::dataset::Dataset;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::shape::{resolve_axis, resolve_index};
use std::collections::HashSet;

impl Dataset {
    /// Takes some indices along an axis, in the given order. Of a streamed table, only those rows are kept in memory.
    pub fn take(&self, gpu: &Gpu, axis: i64, indices: &[i64]) -> Result<Self> {
        let Some(table) = self.table() else {
            let numbers = self.matrix(gpu)?;
            return Ok(numbers.with(layout::take(gpu, &numbers.array, axis, indices)?).into());
        };
        let shape = self.shape(gpu)?;
        let axis = resolve_axis(axis, &shape)?;
        let places = indices.iter().map(|&index| resolve_index(index, axis, &shape)).collect::<Result<Vec<_>>>()?;
        if axis == 0 {
            return self.with_table(gpu, table.rows_at(gpu, &places)?.into());
        }
        let mut taken = HashSet::new();
        if let Some(&again) = places.iter().find(|&&place| !taken.insert(place)) {
            return Err(Error::Value(message!("a table cannot have column `{}` twice", table.names()[again])));
        }
        self.with_table(gpu, table.columns_at(places))
    }
}
