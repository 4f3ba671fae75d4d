//! Takes views and copies of a dataset. They keep a table's names wherever its columns are still columns.

use super::batch::Batch;
use super::dataset::Dataset;
use super::description::Table;
use super::first_and_last::End;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::layout;
use crate::shape::{Span, resolve_axes, resolve_index};

/// The part of one axis that a slice takes. A span must lie within the axis.
#[derive(Clone, Copy, Debug)]
pub enum Selector {
    Index(i64),
    Span(Span),
}

impl Dataset {
    /// Applies `view` to the numbers as one array. A table that the view leaves unchanged stays a table.
    pub fn view(&self, gpu: &Gpu, view: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        let numbers = self.matrix(gpu)?;
        let viewed = view(&numbers.array)?;
        let same_order = |axis: usize| {
            viewed.shape()[axis] == 1 || viewed.layout.strides[axis] == numbers.array.layout.strides[axis]
        };
        let unchanged = self.is_table() && viewed.shape() == self.shape(gpu)? && (0..2).all(same_order);
        Ok(if unchanged { self.clone() } else { numbers.with(viewed).into() })
    }

    /// Returns a slice. Of a streamed table, only the slice is kept in memory, and a slice that has every row is
    /// streamed too.
    pub fn slice(&self, gpu: &Gpu, selectors: &[Selector]) -> Result<Self> {
        let Some(table) = self.table() else {
            let select = |array: Array, (axis, selector): (usize, &Selector)| match *selector {
                Selector::Index(index) => layout::index(&array, axis as i64, index),
                Selector::Span(span) => layout::slice(&array, axis as i64, span.start, span.len, span.step),
            };
            let numbers = self.matrix(gpu)?;
            let sliced = selectors.iter().enumerate().rev().try_fold(numbers.array.clone(), select)?;
            return Ok(numbers.with(sliced).into());
        };
        let (shape, whole) = (self.shape(gpu)?, [table.rows(gpu)?, table.width()]);
        let span = |axis: usize| match selectors.get(axis) {
            None => Ok(Span::run(0, whole[axis])),
            Some(&Selector::Span(span)) => Ok(span),
            Some(&Selector::Index(index)) => resolve_index(index, axis, &shape).map(|place| Span::run(place, 1)),
        };
        let drops = |axis: usize| matches!(selectors.get(axis), Some(Selector::Index(_)));
        let (rows, mut table) = (span(0)?, table.columns_at(span(1)?.indices()));
        if rows != Span::run(0, whole[0]) {
            table = table.rows_in(gpu, rows)?.into();
        }
        // Picking one column is as good as naming it.
        let sliced = if drops(1) || !self.is_table() {
            Self::of_column(gpu, table.select(table.names())?)?
        } else {
            Self::Table(table)
        };
        if drops(0) { Self::Array(sliced.matrix(gpu)?).slice(gpu, &[Selector::Index(0)]) } else { Ok(sliced) }
    }

    /// Returns at most `count` places at one end of axis 0. A table's columns have the types that all its rows decide.
    pub fn at_end(&self, gpu: &Gpu, end: End, count: usize) -> Result<Self> {
        match self {
            Self::Table(table) => Ok(table.rows_at_end(gpu, end, count)?.into()),
            Self::Column(table) => Ok(Self::Column(table.rows_at_end(gpu, end, count)?.into())),
            Self::Array(numbers) => match numbers.shape().first() {
                Some(&rows) => self.slice(gpu, &[Selector::Span(end.of(rows, count))]),
                None => Err(Error::Shape("a single value has no rows".into())),
            },
        }
    }

    /// Reverses some axes, or all of them if none are given.
    pub fn flip(&self, gpu: &Gpu, axes: Option<&[i64]>) -> Result<Self> {
        let shape = self.shape(gpu)?;
        let axes = axes.map(|axes| resolve_axes(axes, &shape)).transpose()?;
        let flips = |axis: usize| axes.as_ref().is_none_or(|axes| axes.contains(&axis));
        let span = |(axis, &len): (usize, &usize)| {
            Selector::Span(if flips(axis) { Span::reversed(len) } else { Span::run(0, len) })
        };
        self.slice(gpu, &Vec::from_iter(shape.iter().enumerate().map(span)))
    }

    /// Takes from each lane along an axis the elements at that lane's own indices.
    pub fn take_along(&self, gpu: &Gpu, axis: i64, indices: &Array) -> Result<Self> {
        let numbers = self.matrix(gpu)?;
        Ok(numbers.with(layout::take_along(gpu, &numbers.array, axis, indices)?).into())
    }

    pub fn select(&self, gpu: &Gpu, names: &[String]) -> Result<Self> {
        self.with_table(gpu, self.require_table()?.select(names)?)
    }

    pub fn reject(&self, gpu: &Gpu, names: &[String]) -> Result<Self> {
        self.with_table(gpu, self.require_table()?.reject(names)?)
    }
}

impl Table {
    /// Returns a span of the rows. For a table in memory, the result is a view.
    fn rows_in(&self, gpu: &Gpu, rows: Span) -> Result<Batch> {
        if self.source.held.is_some() || rows.len == self.rows(gpu)? {
            return Ok(self.collect(gpu)?.rows_of(rows).retyped_where_mixed());
        }
        Batch::check_room([rows.len, self.width()])?;
        self.rows_at(gpu, &Vec::from_iter(rows.indices()))
    }
}
