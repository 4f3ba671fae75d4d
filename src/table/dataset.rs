//! Defines [`Dataset`], the array, column or table that a handle of the plugin stands for.

use super::batch::Batch;
use super::description::Table;
use super::expr::ITEM;
use super::quantity::Quantity;
use crate::columnar::{Cell, Column, Declared, has_lists_of_numbers, lists_as_matrix, no_column_of_numbers};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::shape::{DType, Layout};

/// The number of rows of a streamed column that are read to tell whether it is a column of lists.
const ROWS_TO_DETECT_LISTS: usize = 1024;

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

    pub fn is_complex_array(&self) -> bool {
        matches!(self, Self::Array(numbers) if numbers.array.dtype().is_complex())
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

    /// Returns the names of a table's columns. An array or a single column has none.
    pub fn names(&self) -> Vec<&str> {
        self.require_table().map(Table::names).unwrap_or_default()
    }

    /// Returns the name by which an expression refers to the items of an array or a single column.
    pub fn item_name(&self) -> &str {
        if let Self::Column(table) = self { table.names()[0] } else { ITEM }
    }

    /// Returns the type of an array, or the types of a table's columns of numbers.
    pub fn dtypes(&self, gpu: &Gpu) -> Result<Vec<DType>> {
        match self {
            Self::Array(numbers) => Ok(vec![numbers.number_type().dtype]),
            Self::Table(table) => table.dtypes(gpu),
            Self::Column(table) => {
                let types = table.column_types(gpu)?.into_iter().filter(|own| !(own.is_non_numeric && own.has_text()));
                Ok(types.filter_map(|own| Some(own.numbers.ok()?.dtype)).collect())
            }
        }
    }

    /// Returns the dataset's array, or the arrays that have been made so far for the columns of a table in memory.
    pub fn arrays(&self) -> Vec<&Array> {
        match self {
            Self::Array(numbers) => vec![&numbers.array],
            Self::Column(table) | Self::Table(table) => table.source.held.iter().flat_map(Batch::arrays).collect(),
        }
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

    /// Fails unless the dataset is a table, or has rank 1.
    pub fn check_has_rows(&self) -> Result<()> {
        let shape = self.known_shape();
        let unfit = || Error::Shape(message!("expected a table or a list, not an array of shape {shape:?}"));
        (self.is_table() || shape.len() == 1).then_some(()).ok_or_else(unfit)
    }

    /// Returns the dataset as a table. All the cells of an array become one column.
    pub fn to_table(&self, gpu: &Gpu) -> Result<Table> {
        match self {
            Self::Array(numbers) => Ok(Batch::new(numbers.array.len(), vec![numbers.to_column(gpu, ITEM)?]).into()),
            Self::Column(table) | Self::Table(table) => Ok(table.clone()),
        }
    }

    /// Returns at most `count` of the first cells in row-major order, as text.
    pub fn first_cells(&self, gpu: &Gpu, count: usize) -> Result<Vec<String>> {
        let table = match self {
            Self::Array(numbers) => {
                return (0..count.min(numbers.array.len()))
                    .map(|index| Ok(numbers.cell_at(gpu, index)?.to_string()))
                    .collect();
            }
            Self::Column(table) | Self::Table(table) => table,
        };
        // A decimal keeps its digits, though a download gives the nearest float.
        let shown = |column: &Column, row| match column.cells.get(row) {
            decimal @ Cell::Decimal(..) => decimal.to_string(),
            cell => column.column_type.show(cell).to_string(),
        };
        let first = table.glimpse(gpu, count, count)?;
        let cells = (0..first.rows).flat_map(|row| first.columns.iter().map(move |column| shown(column, row)));
        Ok(cells.take(count).collect())
    }

    /// Returns the names that [`Self::get`] takes, except for dotted paths into records.
    pub fn members(&self) -> Vec<&str> {
        let Self::Column(records) = self else { return self.names() };
        records.columns[0].0.outline.members().iter().map(|member| member.name.as_str()).collect()
    }

    /// Returns one column, or one member of a column's records, as an array of rank 1. A column of lists of numbers is
    /// read into memory, and Arrow's lists become a matrix.
    pub fn get(&self, gpu: &Gpu, name: &str) -> Result<Self> {
        let table = match self {
            Self::Column(records) if !self.members().is_empty() => {
                records.select([format!("{}.{name}", self.item_name())])
            }
            _ => self.require_table()?.select([name]),
        }?;
        if self.is_streamed() && !table.starts_with_lists(gpu)? {
            return Ok(Self::Column(table));
        }
        let batch = table.collect(gpu)?;
        let Some((items, width)) = lists_as_matrix(&batch.columns[0])? else {
            return Self::of_column(gpu, batch.into());
        };
        let items = batch.with(items.cells.len(), vec![items]).quantity(gpu, 0)?;
        Ok(items.viewed(Layout::packed(&[batch.rows, width])).into())
    }

    /// Moves the dataset from the device `own` to `gpu`. A table is read into memory.
    pub fn moved(&self, own: &Gpu, gpu: &Gpu) -> Result<Self> {
        let without_arrays =
            |table: &Table| table.collect(own).map(|batch| batch.with(batch.rows, batch.columns.clone()).into());
        match self {
            _ if own == gpu => Ok(self.clone()),
            Self::Array(numbers) => Ok(numbers.with(gpu::moved(gpu, &numbers.array)?).into()),
            Self::Column(table) => without_arrays(table).map(Self::Column),
            Self::Table(table) => without_arrays(table).map(Self::Table),
        }
    }

    /// Moves an array to `gpu` if it is on another device. The rows of a table belong to no device, so a table stays as
    /// it is.
    pub fn with_array_on(&self, gpu: &Gpu) -> Result<Self> {
        if let Self::Array(numbers) = self { self.moved(&numbers.array.gpu(), gpu) } else { Ok(self.clone()) }
    }

    /// Returns all the cells of an array or a single column, as a column in memory.
    pub fn to_column(&self, gpu: &Gpu) -> Result<Column> {
        Ok(self.to_table(gpu)?.collect(gpu)?.columns.remove(0))
    }

    /// Uploads the numbers to the device, where kernels then reduce them. A table keeps its other columns.
    pub fn uploaded(&self, gpu: &Gpu) -> Result<Self> {
        let uploaded = match self {
            Self::Table(table) => table.collect(gpu)?.uploaded(gpu)?.into(),
            Self::Column(table) if table.column_types(gpu)?[0].has_own_offsets() => {
                Self::Column(table.collect(gpu)?.into())
            }
            _ => Self::Array(self.matrix(gpu)?),
        };
        uploaded.arrays().into_iter().try_for_each(|array| array.load(gpu)).map(|()| uploaded.clone())
    }

    /// Returns a table without its index, and without the columns that hold no numbers. An array or a single column
    /// stays as it is.
    pub fn numeric_only(&self, gpu: &Gpu) -> Result<Self> {
        let Self::Table(table) = self else { return Ok(self.clone()) };
        let batch = table
            .columns_at(table.places_where(|field| !field.is_index && field.declared != Declared::NonNumeric))
            .collect(gpu)?;
        let numeric = batch.places().into_iter().filter(|&place| !batch.columns[place].column_type.is_non_numeric);
        let kept = batch.gathered(numeric.map(|place| (&batch, place)));
        if kept.columns.is_empty() { Err(no_column_of_numbers()) } else { Ok(kept.into()) }
    }
}

impl Table {
    /// Returns whether the table's one column is a field of its files whose first rows have lists.
    fn starts_with_lists(&self, gpu: &Gpu) -> Result<bool> {
        let (field, id) = &self.columns[0];
        let has_other_cells = matches!(field.declared, Declared::Numbers(_)) || !field.outline.is_empty();
        if self.source.location(*id).is_none() || has_other_cells {
            return Ok(false);
        }
        let first = Self { filters: Vec::new(), definitions: Vec::new(), ..self.clone() }.glimpse(
            gpu,
            1,
            ROWS_TO_DETECT_LISTS,
        )?;
        let cells = &first.columns[0].cells;
        let has_lists = cells.chunks().iter().any(has_lists_of_numbers);
        Ok(has_lists || cells.iter().any(|cell| matches!(cell, Cell::Foreign(value) if value.is_json())))
    }
}
