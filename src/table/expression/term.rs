//! One side of an operation.

use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, Span, Unit};
use crate::table::cells::{Cell, Cells, Chunk, Mixed, Shown, Spelling};
use crate::table::column::{Column, Typed};
use crate::table::frame::{Frame, Origin};
use crate::table::quantity::Quantity;

/// A column, an array or a single value. All are held as a column, whose numbers here may have any shape.
#[derive(Clone)]
pub struct Term {
    pub column: Column,
    pub shape: Vec<usize>,
    /// Whether it is a plain value, which takes the float type of the other side.
    pub adapts: bool,
}

impl From<Quantity> for Term {
    fn from(numbers: Quantity) -> Self {
        Self { shape: numbers.array.shape().to_vec(), column: Column::computed("", numbers), adapts: false }
    }
}

impl From<Array> for Term {
    fn from(array: Array) -> Self {
        Quantity::plain(array).into()
    }
}

impl Term {
    pub fn of_column(column: &Column, rows: usize) -> Self {
        Self { column: column.clone(), shape: vec![rows], adapts: false }
    }

    /// The one cell of a column, without an axis.
    pub fn of_single(column: &Column, adapts: bool) -> Self {
        let single = |numbers: &Quantity| {
            numbers.with(numbers.array.viewed(Layout { offset: numbers.array.layout.offset, ..Layout::packed(&[]) }))
        };
        Self {
            column: Column { numbers: column.numbers.as_ref().map(single), ..column.clone() },
            shape: Vec::new(),
            adapts,
        }
    }

    pub fn plain(gpu: &Gpu, cell: Cell) -> Self {
        let mut cells = Mixed::from_iter([cell]);
        cells.keeps_text = true;
        let typed = Typed::new(String::new(), Chunk::of_mixed(cells).into());
        Self::of_single(&Frame::lone_column(gpu, typed, Origin::default()), true)
    }

    /// Numbers that the host has made.
    pub(super) fn of_values(gpu: &Gpu, values: Values, shape: &[usize]) -> Self {
        Array::lazy(gpu, values.stored(shape)).into()
    }

    /// Its cell, if it is a single value that is on the host.
    pub(super) fn single(&self) -> Option<Cell<'_>> {
        self.column.cells.as_ref().filter(|_| self.shape.is_empty()).map(|cells| cells.get(0))
    }

    pub fn is_null(&self) -> bool {
        self.adapts && self.column.name.is_empty() && matches!(self.single(), Some(Cell::Null))
    }

    /// Whether it is plain text that spells a missing cell, as `''` and `NA` do.
    pub(super) fn spells_missing(&self) -> bool {
        self.adapts && self.single().is_some_and(|cell| cell.spelling() == Some(Spelling::Missing))
    }

    /// Whether it is text in which such a spelling may be a name.
    pub(super) fn is_words(&self) -> bool {
        self.dtype().is_none() || self.has_text() && self.column.kind.is_label
    }

    /// Whether it has no cell to go by, and no type either.
    pub fn is_untyped(&self) -> bool {
        let kind = &self.column.kind;
        kind.is_blank && !kind.is_label && self.dtype() == Some(DType::Float64)
    }

    /// Whether its cells came as text, whatever they spell.
    pub fn has_text(&self) -> bool {
        let kind = &self.column.kind;
        let is_text =
            kind.numbers.is_err() || kind.saved_as_text || matches!(kind.shown, Shown::Text | Shown::NumbersOrText);
        is_text || matches!(self.single(), Some(Cell::Text(_)))
    }

    pub fn dtype(&self) -> Option<DType> {
        self.column.numbers.as_ref().map(|numbers| numbers.array.dtype())
    }

    pub fn unit(&self) -> Option<Unit> {
        self.column.numbers.as_ref()?.unit
    }

    /// Whether it can only be meant for numbers.
    pub fn is_number(&self) -> bool {
        self.dtype().is_some()
            && !self.has_text()
            && !self.is_null()
            && matches!(self.unit(), None | Some(Unit::Filesize))
    }

    pub fn numbers(&self) -> Result<&Quantity> {
        match self.single() {
            Some(cell) if self.column.numbers.is_none() => Err(Error::Type(format!("{cell} is not a number"))),
            _ if self.column.numbers.is_none() && self.column.kind.is_label => {
                Err(Error::Type(Remedy::ReadAsNumbers.after(format!("expected numbers, not {}", self.describe()))))
            }
            _ => self.column.quantity(),
        }
    }

    /// What it is, for a message.
    pub(super) fn describe(&self) -> String {
        let holds = match self.unit() {
            _ if self.has_text() => "text".into(),
            None if self.dtype() == Some(DType::Bool) => "bools".into(),
            unit => format!("{}s", Unit::describe(unit)),
        };
        match (self.single(), self.column.name.as_str()) {
            (Some(cell), _) => cell.to_string(),
            (None, "") => holds,
            (None, name) => format!("the {holds} of column `{name}`"),
        }
    }

    /// As a column of a table. A single value is repeated.
    pub fn into_column(self, gpu: &Gpu, name: &str, rows: usize, origin: Origin) -> Result<Column> {
        let column = Column { name: name.into(), is_index: false, ..self.column };
        Ok(match (&self.shape[..], &column.cells) {
            ([], Some(cell)) => Frame::lone_column(gpu, column.with_cells(repeated(cell, rows)), origin),
            ([], None) => {
                let number = column.quantity()?;
                Column::computed(name, number.with(layout::broadcast(&number.array, &[rows])?))
            }
            _ => column,
        })
    }
}

/// One cell, so many times. All the chunks share the memory of the first.
fn repeated(cell: &Cells, rows: usize) -> Cells {
    const CHUNK_ROWS: usize = 1 << 13;
    let chunk = cell.chunks().iter().find(|chunk| chunk.len() > 0).expect("it has a cell");
    let chunk = chunk.take(&vec![0; rows.min(CHUNK_ROWS)].into());
    (0..rows.max(1)).step_by(CHUNK_ROWS).map(|first| chunk.select(Span::run(0, CHUNK_ROWS.min(rows - first)))).collect()
}
