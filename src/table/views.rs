//! Views and copies that keep a table's names where its columns are still columns.

use super::cells::{Kind, Picked};
use super::column::{Column, Typed};
use super::data::Data;
use super::frame::{Frame, Neighbours};
use super::quantity::Quantity;
use crate::error::Result;
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::shape::{DType, Span, resolve_axes, resolve_index};
use std::sync::Arc;

/// What a slice takes of one axis. A span lies within the axis.
#[derive(Clone, Copy, Debug)]
pub enum Selector {
    Index(i64),
    Span(Span),
}

impl Frame {
    /// Some of its rows, whose columns keep their kinds.
    pub fn rows_of(&self, rows: Span) -> Self {
        let column = |column: &Column| Column {
            numbers: column
                .numbers
                .as_ref()
                .map(|numbers| numbers.with(numbers.array.viewed(numbers.array.layout.sliced(0, rows)))),
            cells: column.cells.as_ref().map(|cells| Arc::new(cells.select(rows))),
            ..column.clone()
        };
        self.with(rows.len, self.columns.iter().map(column).collect())
    }

    /// A copy of some of its rows, whose columns keep their kinds. Numbers that are on the device are copied there.
    pub(super) fn take(&self, gpu: &Gpu, picked: &Picked) -> Result<Self> {
        let is_on_device = |column: &Column| {
            column.cells.is_none() || column.numbers.as_ref().is_some_and(|numbers| numbers.array.is_loaded())
        };
        let cells = |column: &Column| column.cells.as_ref().map(|cells| cells.take(picked));
        let on_host = self.columns.iter().filter(|column| !is_on_device(column));
        let typed = on_host.filter_map(|column| Some(column.with_cells(cells(column)?))).collect();
        let mut on_host = Self::of_typed(gpu, picked.len(), typed, self.origin).columns.into_iter();
        let column = |column: &Column| match is_on_device(column) {
            true => Column { cells: cells(column).map(Arc::new), ..column.clone() },
            false => on_host.next().expect("there is one for each column on the host"),
        };
        let mut columns: Vec<Column> = self.columns.iter().map(column).collect();
        for Neighbours { columns: indices, matrix } in
            self.neighbours((0..columns.len()).filter(|&index| is_on_device(&self.columns[index])))?
        {
            let taken = matrix.with(gpu::take(gpu, &matrix.array, &picked.rows())?);
            indices
                .into_iter()
                .enumerate()
                .for_each(|(place, index)| columns[index].numbers = Some(taken.of_column(place)));
        }
        Ok(self.with(picked.len(), columns))
    }

    /// What was wrong with a column may lie in rows that have been left out.
    pub(super) fn retyped_where_faulty(mut self, gpu: &Gpu) -> Self {
        for column in self.columns.iter_mut().filter(|column| column.is_faulty()) {
            let cells = column.cells.as_deref().cloned().expect("a faulty column has its cells");
            let typed = Typed { is_index: column.is_index, ..Typed::new(column.name.clone(), cells) };
            *column = Self::lone_column(gpu, typed, self.origin);
        }
        self
    }

    fn sliced(&self, gpu: &Gpu, rows: Span, columns: Span) -> Self {
        let table = self.with(self.rows, columns.indices().map(|index| self.columns[index].clone()).collect());
        if rows == Span::run(0, self.rows) { table } else { table.rows_of(rows).retyped_where_faulty(gpu) }
    }
}

/// The rows and the columns that selectors take of a table, and the selectors that are left to apply to those.
pub fn spans_of(selectors: &[Selector], shape: &[usize]) -> Result<([Span; 2], Vec<Selector>)> {
    let (mut spans, mut rest) = ([Span::run(0, shape[0]), Span::run(0, shape[1])], selectors.to_vec());
    for (axis, selector) in rest.iter_mut().enumerate() {
        (spans[axis], *selector) = match *selector {
            Selector::Span(span) => (span, Selector::Span(Span::run(0, span.len))),
            Selector::Index(index) => (Span::run(resolve_index(index, axis, shape)?, 1), Selector::Index(0)),
        };
    }
    Ok((spans, rest))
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
        let (mut data, mut selectors) = (self.clone(), selectors.to_vec());
        if let Self::Table(table) = self {
            let [rows, columns];
            ([rows, columns], selectors) = spans_of(&selectors, &self.shape())?;
            let mut table = table.sliced(gpu, rows, columns);
            match selectors.get(1) {
                // Picking one column is as good as naming it.
                Some(Selector::Index(_)) => table.columns[0].is_index = false,
                _ if selectors.iter().all(|selector| matches!(selector, Selector::Span(_))) => return Ok(table.into()),
                // All of the columns, of which the matrix leaves out any index.
                _ => selectors.truncate(1),
            }
            data = table.into();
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
            Self::Table(table) => {
                let has_numbers =
                    |column: &Column| !column.kind.is_label || column.numbers.is_some() && !column.holds_dates();
                let mut copied = table.map_numbers(has_numbers, copy)?;
                // A label that spells numbers is reduced in its new type, and is still a label.
                for (new, old) in copied.columns.iter_mut().zip(&table.columns).filter(|(_, old)| old.kind.is_label) {
                    (new.kind, new.cells) =
                        (Kind { numbers: new.kind.numbers.clone(), ..old.kind.clone() }, old.cells.clone());
                }
                Ok(copied.into())
            }
        }
    }

    pub fn contiguous(&self, gpu: &Gpu) -> Result<Self> {
        self.copied(|numbers| Ok(numbers.with(layout::contiguous(gpu, &numbers.array)?)))
    }

    pub fn cast(&self, gpu: &Gpu, dtype: DType) -> Result<Self> {
        self.copied(|numbers| numbers.cast(gpu, dtype))
    }
}
