use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};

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

    /// A unit survives only as `int64`.
    pub fn cast(&self, gpu: &Gpu, dtype: DType) -> Result<Self> {
        let array = if self.array.dtype() == dtype {
            self.array.clone().declared()
        } else {
            elementwise::cast(gpu, &self.array, dtype)?
        };
        Ok(Self { array, unit: self.unit.filter(|_| dtype == DType::Int64) })
    }

    /// One of the same rank less one: a place along the last axis.
    pub(super) fn of_column(&self, place: usize) -> Self {
        self.with(self.array.viewed(self.array.layout.indexed(self.array.shape().len() - 1, place)))
    }

    /// The reverse: it gains a last axis of length 1.
    pub(super) fn as_column(&self) -> Self {
        self.with(self.array.viewed(self.array.layout.with_axis(self.array.shape().len(), 1, 0)))
    }
}
