//! Defines [`Dataset`], the array, column or table that a handle of the plugin stands for.

use super::batch::Batch;
use super::description::Table;
use super::expr::ITEM;
use super::quantity::Quantity;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;

#[derive(Clone)]
pub enum Dataset {
    Array(Quantity),
    /// A table of one column, which stands for an array of rank 1. It can be streamed, and hold text.
    Column(Table),
    Table(Table),
}

impl<T: Into<Quantity>> From<T> for Dataset {
    fn from(numbers: T) -> Self {
        Self::Array(numbers.into())
    }
}

impl From<Batch> for Dataset {
    fn from(batch: Batch) -> Self {
        Self::Table(batch.into())
    }
}

impl Dataset {
    /// Wraps a table of one column. The column becomes an array if it is in memory, is left to the kernels, and has
    /// nothing that an array of its numbers would lose.
    pub(super) fn of_column(gpu: &Gpu, table: Table) -> Result<Self> {
        if table.source.held.is_none() || table.source.origin.may_be_folded() {
            return Ok(Self::Column(table));
        }
        let batch = table.collect(gpu)?;
        Ok(if batch.columns[0].column_type.is_plain() {
            Self::Array(batch.quantity(gpu, 0)?)
        } else {
            Self::Column(table)
        })
    }

    /// Returns a dataset of the same kind around another table. If that table is in memory, its pending operations are
    /// done at once.
    pub(super) fn with_table(&self, gpu: &Gpu, table: Table) -> Result<Self> {
        if self.is_table() { table.settled(gpu).map(Self::Table) } else { Self::of_column(gpu, table.settled(gpu)?) }
    }

    /// Returns the table behind a table or a column, and `None` for an array.
    pub fn table(&self) -> Option<&Table> {
        if let Self::Column(table) | Self::Table(table) = self { Some(table) } else { None }
    }

    /// Returns the table, or fails for an array or a single column.
    pub fn require_table(&self) -> Result<&Table> {
        self.table()
            .filter(|_| self.is_table())
            .ok_or_else(|| Error::Type("expected a table, and this input has no column names".into()))
    }

    pub fn is_table(&self) -> bool {
        matches!(self, Self::Table(_))
    }

    pub(super) fn may_have_long_decimals(&self) -> bool {
        let has_decimals = |table: &Table| {
            table.source.held.iter().flat_map(|held| &held.columns).any(|column| column.column_type.scale().is_some())
        };
        if let Self::Array(numbers) = self { numbers.is_long() } else { self.table().is_some_and(has_decimals) }
    }

    /// Returns whether the dataset is read from its files at each use.
    pub fn is_streamed(&self) -> bool {
        self.table().is_some_and(|table| table.source.held.is_none())
    }

    pub fn rank(&self) -> usize {
        self.known_shape().len()
    }

    /// Returns the shape. A streamed text file is read to count its rows.
    #[cfg(any(feature = "plugin", feature = "internals"))]
    pub fn shape(&self, gpu: &Gpu) -> Result<Vec<usize>> {
        let rows = self.table().map(|table| table.rows(gpu)).transpose()?;
        Ok(rows.into_iter().chain(self.known_shape().into_iter().skip(usize::from(rows.is_some()))).collect())
    }

    /// Returns the shape, as far as it is known without reading anything. The number of rows is 0 if they have not been
    /// counted.
    pub fn known_shape(&self) -> Vec<usize> {
        match self {
            Self::Array(numbers) => numbers.shape().into(),
            Self::Column(table) => table.known_shape()[..1].into(),
            Self::Table(table) => table.known_shape().into(),
        }
    }

    /// Returns the name by which an expression refers to the items of an array or a single column.
    pub fn item_name(&self) -> &str {
        if let Self::Column(table) = self { table.names()[0] } else { ITEM }
    }

    /// Returns the numbers as one array, without names and without any index.
    pub fn matrix(&self, gpu: &Gpu) -> Result<Quantity> {
        match self {
            Self::Array(numbers) => Ok(numbers.clone()),
            Self::Column(table) => table.collect(gpu)?.quantity(gpu, 0),
            Self::Table(table) => {
                table.collect_numbers(gpu).and_then(|batch| batch.matrix(gpu, &batch.places(), false))
            }
        }
    }

    /// Returns a copy in row-major order. A table is read into memory instead, and keeps its columns.
    pub fn contiguous(&self, gpu: &Gpu) -> Result<Self> {
        match self {
            Self::Table(table) => Ok(table.collect(gpu)?.into()),
            _ => self.matrix(gpu).and_then(|numbers| Ok(numbers.with(layout::contiguous(gpu, &numbers.array)?).into())),
        }
    }

    /// Returns the dataset as a table. All the cells of an array become one column.
    pub fn to_table(&self, gpu: &Gpu) -> Result<Table> {
        match self {
            Self::Array(numbers) => Ok(Batch::new(numbers.array.len(), vec![numbers.to_column(gpu, ITEM)?]).into()),
            Self::Column(table) | Self::Table(table) => Ok(table.clone()),
        }
    }
}
