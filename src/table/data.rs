//! An array or a table that is at hand.

use super::frame::Frame;
use super::quantity::Quantity;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use std::sync::Arc;

#[derive(Clone)]
pub enum Data {
    Array(Quantity),
    Table(Arc<Frame>),
}

impl From<Frame> for Data {
    fn from(table: Frame) -> Self {
        Self::Table(Arc::new(table))
    }
}

impl From<Array> for Data {
    fn from(array: Array) -> Self {
        Self::Array(Quantity::plain(array))
    }
}

impl Data {
    pub fn shape(&self) -> Vec<usize> {
        match self {
            Self::Array(quantity) => quantity.array.shape().to_vec(),
            Self::Table(table) => vec![table.rows, table.columns.len()],
        }
    }

    /// The elements of its [matrix](Self::matrix).
    pub fn element_count(&self) -> usize {
        match self {
            Self::Array(quantity) => quantity.array.len(),
            Self::Table(table) => table.rows * table.columns.iter().filter(|column| !column.is_index).count(),
        }
    }

    /// Its array, or those of the columns that are not labels.
    pub fn arrays(&self) -> Vec<&Array> {
        match self {
            Self::Array(quantity) => vec![&quantity.array],
            Self::Table(table) => {
                let columns = table.columns.iter().filter(|column| !column.kind.is_label && !column.is_index);
                columns.flat_map(|column| &column.numbers).map(|numbers| &numbers.array).collect()
            }
        }
    }

    /// The numbers as one array, without names.
    pub fn matrix(&self, gpu: &Gpu) -> Result<Quantity> {
        match self {
            Self::Array(quantity) => Ok(quantity.clone()),
            Self::Table(table) => table.numbers(gpu),
        }
    }
}
