//! Answers what the plugin asks of the dataset behind a handle, and moves that dataset to a device.

use super::batch::Batch;
use super::bind::{OutputForm, Request};
use super::dataset::Dataset;
use super::description::Table;
use super::scheduler::{self, Batches};
use crate::columnar::{
    Cell, Column, ColumnType, Declared, has_lists_of_numbers, lists_as_matrix, no_column_of_numbers,
};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::shape::{DType, Layout};

/// The number of rows of a streamed column that are read to tell whether it is a column of lists.
const ROWS_TO_DETECT_LISTS: usize = 1024;

impl Dataset {
    pub fn is_complex_array(&self) -> bool {
        matches!(self, Self::Array(numbers) if numbers.array.dtype().is_complex())
    }

    /// Returns the names of a table's columns. An array or a single column has none.
    pub fn names(&self) -> Vec<&str> {
        self.require_table().map(Table::names).unwrap_or_default()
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

    /// Fails unless the dataset is a table, or has rank 1.
    pub fn check_has_rows(&self) -> Result<()> {
        let shape = self.known_shape();
        let unfit = || Error::Shape(message!("expected a table or a list, not an array of shape {shape:?}"));
        (self.is_table() || shape.len() == 1).then_some(()).ok_or_else(unfit)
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

    /// Returns the types of the columns of numbers other than the index, with those that a schema declares first. The
    /// other columns are read to find their types.
    fn dtypes(&self, gpu: &Gpu) -> Result<Vec<DType>> {
        let declared = self.fields().filter(|field| !field.is_index).filter_map(|field| match field.declared {
            Declared::Numbers(dtype) => Some(if dtype == DType::Bool { dtype } else { dtype.widened() }),
            Declared::Nothing | Declared::NonNumeric => None,
        });
        let others = self.columns_at(self.places_where(|field| !field.is_index && field.declared == Declared::Nothing));
        let found = others.column_types(gpu)?.into_iter().filter(|own| !own.is_non_numeric);
        Ok(declared.chain(found.filter_map(|own| Some(own.numbers.ok()?.dtype))).collect())
    }

    /// Returns at most so many of the first columns and rows, with the types that those rows suggest. It reads no
    /// further, so a later row may yet change a type.
    pub(crate) fn glimpse(&self, gpu: &Gpu, columns: usize, rows: usize) -> Result<Batch> {
        let request = Request::of(0..columns.min(self.width()), OutputForm::Cells);
        scheduler::glance(gpu, self, &request, rows, |plan| Batches::new(plan)?.next_rows(rows))
    }

    /// Returns the names of the columns whose numbers measure something: not an index, bools, dates or text.
    pub(crate) fn names_of_magnitudes(&self, gpu: &Gpu) -> Result<Vec<String>> {
        let measures = |own: &ColumnType| !own.is_non_numeric && own.numbers_or_floats().dtype != DType::Bool;
        let typed = self.fields().zip(self.column_types(gpu)?).filter(|(field, own)| !field.is_index && measures(own));
        Ok(typed.map(|(field, _)| field.name.clone()).collect())
    }

    /// Calls `take` with the numbers of every column but the index, as one or more matrices. Each comes with the number
    /// of rows above it.
    pub(crate) fn for_each_matrix(
        &self,
        gpu: &Gpu,
        take: &mut dyn FnMut(&Gpu, Array, usize) -> Result<()>,
    ) -> Result<()> {
        let mut batches = Batches::new(&self.settled_plan(gpu, &self.request_for_numbers())?)?;
        batches
            .for_each(|gpu, batch| take(gpu, batch.matrix(gpu, &batch.places(), false)?.values(gpu)?, batch.first_row))
    }
}
