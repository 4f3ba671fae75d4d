//! Defines [`Literal`], a constant in an expression: a single value, a column, or an array.

use super::quantity::Quantity;
use crate::columnar::{Cell, Cells, Chunk, Column, ColumnType, Mixed};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::{Layout, Unit};
use std::sync::{Arc, OnceLock};

pub struct Literal {
    /// The name of the column, if the literal is a column. Otherwise the name is empty.
    pub name: String,
    pub column_type: ColumnType,
    pub shape: Vec<usize>,
    /// Whether the literal is a *plain value*, which takes the float type of the other side of an operation.
    pub adapts: bool,
    /// The numbers as an array. A literal has this array, or `cells`, or both.
    array: Option<Quantity>,
    cells: OnceLock<Arc<Cells>>,
}

impl Literal {
    pub fn plain(cell: Cell) -> Self {
        let mut cells = Mixed::from_iter([cell]);
        cells.keeps_text = true;
        Self::of_column(&Column::inferred("", Chunk::of_mixed(cells).into()), Vec::new(), true)
    }

    /// Returns a missing cell that does not count as a plain value.
    pub fn missing() -> Self {
        Self { adapts: false, ..Self::plain(Cell::Null) }
    }

    pub fn of_column(column: &Column, shape: Vec<usize>, adapts: bool) -> Self {
        let Column { name, column_type, cells, .. } = column.clone();
        Self { name, column_type, shape, adapts, array: None, cells: cells.into() }
    }

    pub fn of_array(gpu: &Gpu, numbers: Quantity, adapts: bool) -> Result<Self> {
        let (column_type, shape) = (numbers.number_type().into(), numbers.shape().to_vec());
        let literal =
            Self { name: String::new(), column_type, shape, adapts, array: Some(numbers), cells: OnceLock::new() };
        // The type that a plain value takes depends on the value.
        if adapts {
            literal.download(gpu)?;
        }
        Ok(literal)
    }

    /// Returns the cells in row-major order. An array is downloaded the first time.
    pub fn download(&self, gpu: &Gpu) -> Result<&Arc<Cells>> {
        if let (Some(array), None) = (&self.array, self.cells.get()) {
            _ = self.cells.set(array.to_column(gpu, "")?.cells);
        }
        Ok(self.cells.get().expect("it has cells or an array"))
    }

    /// Returns the cells, if they are on the host.
    pub fn cells(&self) -> Option<&Cells> {
        self.cells.get().map(|cells| &**cells)
    }

    /// Returns the cell, if the literal is a single value that is on the host.
    pub fn single(&self) -> Option<Cell<'_>> {
        self.cells().filter(|_| self.shape.is_empty()).map(|cells| cells.get(0))
    }

    pub fn numbers(&self, gpu: &Gpu) -> Result<Quantity> {
        if let Some(array) = &self.array {
            return Ok(array.clone());
        }
        let row = Quantity::of_columns(gpu, &[self.download(gpu)?], self.column_type.number_type(&self.name)?, false)?;
        Ok(row.viewed(Layout::packed(&self.shape)))
    }

    /// Returns whether both literals are the same single value.
    pub fn is_same(&self, other: &Self) -> bool {
        // The debug text tells 0.0 from -0.0, which a comparison would not.
        let [own, others] = [self, other].map(|literal| Some(format!("{:?}", literal.single()?)));
        own.is_some() && own == others && (self.adapts, &self.column_type) == (other.adapts, &other.column_type)
    }

    pub fn is_null(&self) -> bool {
        self.adapts && self.name.is_empty() && matches!(self.single(), Some(Cell::Null))
    }

    /// Returns whether the literal can only be meant for columns of numbers: it is not text or null, and has no unit
    /// but that of filesizes.
    pub fn is_number(&self) -> bool {
        let is_text = self.column_type.has_text() || matches!(self.single(), Some(Cell::Text(_)));
        let has_plain_unit =
            self.column_type.numbers.as_ref().is_ok_and(|own| matches!(own.unit, None | Some(Unit::Filesize)));
        has_plain_unit && !is_text && !self.is_null()
    }
}
