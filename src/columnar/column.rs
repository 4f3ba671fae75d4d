//! A column that is in memory.

use super::cell::Cell;
use super::chunk::Chunk;
use super::column_type::{ColumnType, NumberType, Shown};
use super::inference::Inference;
use super::numbers::numbers;
use super::outline::Outline;
use super::sequence::Cells;
use crate::error::{Error, Result};
use crate::host::Values;
use crate::names;
use crate::remedy::Remedy;
use crate::shape::Unit;
use std::sync::Arc;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// Whether the column labels the rows, and so takes no part in arithmetic.
    pub is_index: bool,
    pub column_type: ColumnType,
    pub cells: Arc<Cells>,
    /// The members of the column's records. A member stays here even if the only rows that had it have been left out.
    pub outline: Arc<Outline>,
}

impl Column {
    pub fn new(name: &str, column_type: ColumnType, cells: Cells) -> Self {
        Self { name: name.into(), is_index: false, column_type, cells: cells.into(), outline: Arc::default() }
    }

    /// Makes a column whose type is inferred from all its cells.
    pub fn inferred(name: &str, cells: Cells) -> Self {
        let mut outline = Outline::default();
        let column_type = Inference::of_all(&cells).column_type();
        cells.chunks().iter().filter(|_| column_type.numbers.is_err()).for_each(|chunk| outline.note(chunk));
        Self { outline: outline.into(), ..Self::new(name, column_type, cells) }
    }

    /// Makes a column of the results of some work.
    pub fn computed(name: &str, values: &Values, unit: Option<Unit>) -> Self {
        Self::new(name, NumberType { unit, ..values.dtype.into() }.into(), Chunk::of_values(values, unit).into())
    }

    /// Makes a column that labels the rows of a result, and whose cells are shown as they came.
    pub fn labels(name: &str, cells: Chunk) -> Self {
        let mut labels = Self { is_index: true, ..Self::inferred(name, cells.into()) };
        labels.column_type.shown = Shown::AsTheyCame;
        labels
    }

    /// Returns the same column with other cells of its type, such as some of its own.
    pub fn with_cells(&self, cells: Cells) -> Self {
        Self { cells: cells.into(), ..self.clone() }
    }

    /// Infers the type of a mixed column again, since what was wrong with it may lie in rows that have been left out.
    pub fn retyped_if_mixed(self) -> Self {
        if !self.column_type.is_mixed() {
            return self;
        }
        Self { column_type: Inference::of_all(&self.cells).column_type(), ..self }
    }

    pub fn number_type(&self) -> Result<NumberType> {
        self.column_type.number_type(&self.name)
    }

    /// Calls `take` with each cell as a download gives it.
    pub fn for_each_shown(&self, mut take: impl FnMut(Cell) -> Result<()>) -> Result<()> {
        self.for_each_typed(|cell| take(self.column_type.show(cell)))
    }

    /// Calls `take` with each cell: in the column's type if it downloads as numbers, and otherwise as it came.
    pub fn for_each_typed(&self, mut take: impl FnMut(Cell) -> Result<()>) -> Result<()> {
        self.cells.chunks().iter().try_for_each(|chunk| {
            let chunk = match (self.column_type.shown, &self.column_type.numbers) {
                (Shown::Numbers, &Ok(number_type)) => &numbers(chunk, number_type),
                _ => chunk.as_it_came(),
            };
            chunk.iter().try_for_each(&mut take)
        })
    }
}

pub fn no_such_column<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Error {
    Error::Value(names::absent("column", name, "the table", &Vec::from_iter(names)).into())
}

pub fn no_column_of_numbers() -> Error {
    Error::Type(Remedy::CheckTypes.after("no column is left, because none holds numbers"))
}
