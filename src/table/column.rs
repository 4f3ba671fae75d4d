//! A column that is in memory: on the host, on a device, or both.

use super::cells::{Cell, Cells, Chunk, Form, Kind, Meaning, Shown, side_by_side};
use super::quantity::Quantity;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::Stored;
use crate::names;
use crate::remedy::Remedy;
use crate::shape::{DType, Layout};
use arrow_array::Int64Array;
use std::sync::Arc;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// Whether it labels the rows, and so takes no part in arithmetic.
    pub is_index: bool,
    pub kind: Kind,
    /// One-dimensional. It is there if the kind has numbers.
    pub numbers: Option<Quantity>,
    /// The cells as they came, unless the column was computed.
    pub cells: Option<Arc<Cells>>,
}

/// A column whose type is known, before it has an array.
pub struct Typed {
    pub name: String,
    pub is_index: bool,
    pub kind: Kind,
    pub cells: Cells,
    pub has_missing: bool,
}

impl Typed {
    /// From all of its cells.
    pub fn new(name: String, cells: Cells) -> Self {
        let survey = cells.survey();
        Self { name, is_index: false, kind: survey.kind(), cells, has_missing: survey.has_missing() }
    }
}

/// What the array of some equally long columns is to be.
#[derive(Clone, Copy)]
pub struct Block {
    pub form: Form,
    pub rows: usize,
    pub has_missing: bool,
    pub in_file: bool,
}

impl Block {
    /// The array has a row for each column, and is read at its first use.
    pub fn array(self, gpu: &Gpu, columns: &[&Cells]) -> Array {
        let layout = Layout::packed(&[columns.len(), self.rows * self.form.terms()]);
        let stored = Stored::new(self.form.dtype(), layout, side_by_side(columns.iter().copied(), self.form));
        Array::lazy(gpu, Stored { masked: self.has_missing, declared: false, in_file: self.in_file, ..stored })
    }
}

impl Column {
    pub fn computed(name: &str, numbers: Quantity) -> Self {
        let kind = Kind::computed(numbers.array.dtype(), numbers.unit);
        Self { name: name.into(), is_index: false, kind, numbers: Some(numbers), cells: None }
    }

    /// Whether it has numbers in some rows, and cannot be reduced because of others.
    pub fn is_faulty(&self) -> bool {
        self.kind.numbers.is_err() && !self.kind.is_label
    }

    pub fn holds_dates(&self) -> bool {
        self.kind.numbers.as_ref().is_ok_and(|numbers| numbers.is_date())
    }

    /// Its numbers, if its cells have nothing to add to them.
    pub fn plain_numbers(&self) -> Option<&Quantity> {
        let kind = &self.kind;
        let is_plain =
            kind.numbers.as_ref().is_ok_and(|numbers| numbers.decimals.is_none()) && kind.shown == Shown::Numbers;
        self.numbers.as_ref().filter(|_| is_plain && !kind.saved_as_text && !kind.is_blank && !kind.has_own_order)
    }

    pub fn quantity(&self) -> Result<&Quantity> {
        if let Err(problem) = &self.kind.numbers {
            let place = format!("column `{}`, row {}", self.name, problem.row);
            return Err(Error::Value(problem.explain(&place, Remedy::CorrectColumn)));
        }
        Ok(self.numbers.as_ref().expect("a kind with numbers has an array"))
    }

    /// The cells as a download gives them, unless those are just its numbers.
    pub fn shown_cells(&self) -> Option<impl Iterator<Item = Cell<'_>>> {
        let cells = self.cells.as_ref().filter(|_| self.kind.shown != Shown::Numbers)?;
        Some(cells.iter().map(|cell| self.kind.show(cell)))
    }

    /// Its cells, which are downloaded if it was computed.
    pub fn cells_as_keys(&self, gpu: &Gpu) -> Result<Arc<Cells>> {
        if let Some(cells) = &self.cells {
            return Ok(cells.clone());
        }
        let numbers = self.quantity()?;
        let chunk = Chunk::of_values(&gpu::download_values(gpu, &numbers.array)?, numbers.unit);
        let complex = || Error::Type(format!("column `{}` cannot be a key: it holds complex numbers", self.name));
        Ok(Arc::new(chunk.ok_or_else(complex)?.into()))
    }

    /// A column of zeros that is missing wherever this one is, for one that has cells.
    pub fn presence(&self) -> Result<Typed> {
        let zeros = |chunk: &Chunk| {
            let nulls =
                chunk.presence().map_err(|what| self.blame(Error::Type(format!("{} cannot be read", what.shown))))?;
            Ok(Chunk::new(Int64Array::new(vec![0; chunk.len()].into(), nulls), Meaning::Ints(None)))
        };
        let cells: Cells = self.cells.iter().flat_map(|cells| cells.chunks()).map(zeros).collect::<Result<_>>()?;
        let has_missing = cells.chunks().iter().any(|chunk| chunk.array.null_count() > 0);
        Ok(Typed {
            name: self.name.clone(),
            is_index: false,
            kind: Kind::computed(DType::Int64, None),
            cells,
            has_missing,
        })
    }

    /// The same column with other cells of its kind, such as some of its own.
    pub fn with_cells(&self, cells: Cells) -> Typed {
        let has_missing = self.numbers.as_ref().is_some_and(|numbers| numbers.array.is_masked());
        Typed { name: self.name.clone(), is_index: self.is_index, kind: self.kind.clone(), cells, has_missing }
    }

    /// Says where an error arose.
    pub fn blame(&self, error: Error) -> Error {
        blame(&self.name, error)
    }
}

pub fn is_about_values(error: &Error) -> bool {
    matches!(error, Error::Overflow { .. } | Error::Value(_) | Error::Type(_))
}

pub fn blame(name: &str, error: Error) -> Error {
    let is_unblamed = is_about_values(&error) && !error.to_string().contains(&format!("column `{name}`"));
    if is_unblamed && !name.is_empty() { Error::Value(format!("column `{name}`: {error}")) } else { error }
}

pub fn no_such_column<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Error {
    Error::Value(names::absent("column", name, "the table", &Vec::from_iter(names)))
}
