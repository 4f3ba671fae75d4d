//! Views and copies that keep a table's names where its columns are still columns.

use super::{Column, Data, Quantity, Table};
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Problem;
use crate::layout;
use crate::shape::{DType, Span, resolve_axes};
use std::sync::Arc;

/// What a slice takes of one axis. A span lies within the axis.
#[derive(Clone, Copy, Debug)]
pub enum Selector {
    Index(i64),
    Span(Span),
}

impl Table {
    fn sliced(&self, gpu: &Gpu, rows: Span, columns: Span) -> Self {
        let column = |index: usize| {
            let Column { name, numbers, cells } = self.columns[index].clone();
            if rows == Span::run(0, self.rows) {
                return Column { name, numbers, cells };
            }
            let cells = cells.map(|cells| cells.select(rows.indices()));
            match (numbers, cells) {
                // What was wrong with the column may lie in the rows that are left out.
                (Err(problem), Some(cells)) if !matches!(problem, Problem::NoNumbers(_)) => {
                    Self::from_cells(gpu, rows.len, vec![(name, cells)]).columns.remove(0)
                }
                (numbers, cells) => {
                    let numbers =
                        numbers.map(|numbers| numbers.with(numbers.array.viewed(numbers.array.layout.sliced(0, rows))));
                    Column { name, numbers, cells: cells.map(Arc::new) }
                }
            }
        };
        Self::new(rows.len, columns.indices().map(column).collect())
    }
}

impl Data {
    /// A view of the numbers as one array. A table that it leaves as it is stays a table.
    pub fn view(&self, gpu: &Gpu, view: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        let numbers = self.matrix(gpu)?;
        let viewed = view(&numbers.array)?;
        let same_order = |axis: usize| {
            viewed.shape()[axis] == 1 || viewed.layout.strides[axis] == numbers.array.layout.strides[axis]
        };
        let unchanged = viewed.shape() == self.shape() && (0..viewed.shape().len()).all(same_order);
        Ok(if unchanged { self.clone() } else { Self::Array(numbers.with(viewed)) })
    }

    pub fn slice(&self, gpu: &Gpu, selectors: &[Selector]) -> Result<Self> {
        let shape = self.shape();
        let mut data = self.clone();
        let mut selectors = selectors.to_vec();
        if let Self::Table(table) = self {
            let mut spans = [Span::run(0, shape[0]), Span::run(0, shape[1])];
            for (axis, selector) in selectors.iter_mut().enumerate() {
                (spans[axis], *selector) = match *selector {
                    Selector::Span(span) => (span, Selector::Span(Span::run(0, span.len))),
                    Selector::Index(index) if (-(shape[axis] as i64)..shape[axis] as i64).contains(&index) => {
                        (Span::run(index.rem_euclid(shape[axis] as i64) as usize, 1), Selector::Index(0))
                    }
                    Selector::Index(index) => {
                        return Err(Error::Shape(format!(
                            "index {index} is out of range for axis {axis} of shape {shape:?}"
                        )));
                    }
                };
            }
            data = table.sliced(gpu, spans[0], spans[1]).into();
            if selectors.iter().all(|selector| matches!(selector, Selector::Span(_))) {
                return Ok(data);
            }
        }
        let select = |array: Array, (axis, selector): (usize, &Selector)| match *selector {
            Selector::Index(index) => layout::index(&array, axis as i64, index),
            Selector::Span(span) => layout::slice(&array, axis as i64, span.start, span.len, span.step),
        };
        let numbers = data.matrix(gpu)?;
        Ok(Self::Array(numbers.with(selectors.iter().enumerate().rev().try_fold(numbers.array.clone(), select)?)))
    }

    /// Without axes, it flips them all.
    pub fn flip(&self, gpu: &Gpu, axes: Option<&[i64]>) -> Result<Self> {
        let shape = self.shape();
        let axes = axes.map(|axes| resolve_axes(axes, &shape)).transpose()?;
        let flips = |axis: usize| axes.as_ref().is_none_or(|axes| axes.contains(&axis));
        let span = |(axis, &len): (usize, &usize)| {
            Selector::Span(if flips(axis) { Span::reversed(len) } else { Span::run(0, len) })
        };
        self.slice(gpu, &shape.iter().enumerate().map(span).collect::<Vec<_>>())
    }

    /// Copies the numbers. A table keeps its columns of other things.
    fn copied(&self, copy: impl Fn(&Quantity) -> Result<Quantity>) -> Result<Self> {
        match self {
            Self::Array(numbers) => copy(numbers).map(Self::Array),
            Self::Table(table) => table.map_numbers(copy).map(Self::from),
        }
    }

    pub fn contiguous(&self, gpu: &Gpu) -> Result<Self> {
        self.copied(|numbers| Ok(numbers.with(layout::contiguous(gpu, &numbers.array)?)))
    }

    /// A unit survives only as `int64`.
    pub fn cast(&self, gpu: &Gpu, dtype: DType) -> Result<Self> {
        self.copied(|numbers| {
            let array = if numbers.array.dtype() == dtype {
                numbers.array.clone().declared()
            } else {
                elementwise::cast(gpu, &numbers.array, dtype)?
            };
            Ok(Quantity { array, unit: numbers.unit.filter(|_| dtype == DType::Int64) })
        })
    }
}
