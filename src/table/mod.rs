//! Named columns over arrays: names, units, mixed types and groups.

mod arithmetic;
mod columns;
mod groups;
mod partial;
mod reduce;
mod stack;
mod views;

pub use arithmetic::{Operand, apply};
pub use columns::{Column, Table};
pub use partial::{merge, partial};
pub use reduce::{Planned, Reduced, Scope, Statistic, reduce};
pub use views::Selector;

use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::remedy::Remedy;
use crate::shape::Unit;
use std::sync::Arc;

/// An array, and what its integers measure.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub array: Array,
    pub unit: Option<Unit>,
}

impl Quantity {
    pub fn plain(array: Array) -> Self {
        Self { array, unit: None }
    }

    pub fn with(&self, array: Array) -> Self {
        Self { array, unit: self.unit }
    }

    /// The array, for an operation whose result would have no unit that Nushell knows.
    pub fn without_unit(&self, operation: &str) -> Result<&Array> {
        match self.unit {
            None => Ok(&self.array),
            unit => Err(Error::Type(Remedy::DropUnit.after(format!("a {} has no {operation}", Unit::describe(unit))))),
        }
    }
}

fn mixed_units(a: Option<Unit>, b: Option<Unit>) -> String {
    format!("cannot mix a {} with a {}", Unit::describe(a), Unit::describe(b))
}

/// What a handle stands for.
#[derive(Clone)]
pub enum Data {
    Array(Quantity),
    Table(Arc<Table>),
}

impl From<Table> for Data {
    fn from(table: Table) -> Self {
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

    pub fn arrays(&self) -> Vec<&Array> {
        match self {
            Self::Array(quantity) => vec![&quantity.array],
            Self::Table(table) => {
                table.columns.iter().flat_map(|column| &column.numbers).map(|numbers| &numbers.array).collect()
            }
        }
    }

    /// The numbers as one array, without names.
    pub fn matrix(&self, gpu: &Gpu) -> Result<Quantity> {
        match self {
            Self::Array(quantity) => Ok(quantity.clone()),
            Self::Table(table) => table.matrix(gpu),
        }
    }

    /// Applies an operation that keeps the shape. A table keeps its names.
    pub fn map(&self, operation: impl Fn(&Quantity) -> Result<Quantity>) -> Result<Self> {
        match self {
            Self::Array(quantity) => operation(quantity).map(Self::Array),
            Self::Table(table) => table.check_numeric().and_then(|()| table.map_numbers(operation)).map(Self::from),
        }
    }
}
