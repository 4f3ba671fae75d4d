//! What a handle stands for.

use super::batches::Declared;
use super::data::Data;
use super::frame::Frame;
use super::stream::Stream;
use super::views::{Selector, spans_of};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::{DType, Span};

#[derive(Clone)]
pub enum Contents {
    AtHand(Data),
    Streamed(Stream),
}

impl<T: Into<Data>> From<T> for Contents {
    fn from(data: T) -> Self {
        Self::AtHand(data.into())
    }
}

impl Contents {
    /// For what needs all of a table at once.
    pub fn load(self, gpu: &Gpu) -> Result<Data> {
        match self {
            Self::AtHand(data) => Ok(data),
            Self::Streamed(stream) => stream.load(gpu).map(Data::from),
        }
    }

    pub fn rank(&self) -> usize {
        if let Self::AtHand(data) = self { data.shape().len() } else { 2 }
    }

    /// A streamed text file is read to count its rows.
    pub fn shape(&self, gpu: &Gpu) -> Result<Vec<usize>> {
        match self {
            Self::AtHand(data) => Ok(data.shape()),
            Self::Streamed(stream) => Ok(vec![stream.rows(gpu)?, stream.fields().len()]),
        }
    }

    /// None for an array.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::AtHand(Data::Array(_)) => Vec::new(),
            Self::AtHand(Data::Table(table)) => table.columns.iter().map(|column| column.name.as_str()).collect(),
            Self::Streamed(stream) => stream.fields().map(|field| field.name.as_str()).collect(),
        }
    }

    /// The type of the array, or those of the columns that are not labels. Streamed columns are read unless a schema tells.
    pub fn dtypes(&self, gpu: &Gpu) -> Result<Vec<DType>> {
        let stream = match self {
            Self::AtHand(data) => return Ok(data.arrays().iter().map(|array| array.dtype()).collect()),
            Self::Streamed(stream) => stream.filtered(|field| !field.is_index),
        };
        let declared = stream
            .fields()
            .filter_map(|field| if let Declared::Numbers(dtype) = field.declared { Some(dtype) } else { None });
        let kinds = stream.filtered(|field| field.declared == Declared::Nothing).kinds(gpu)?;
        let found = kinds.into_iter().filter(|kind| !kind.is_label).filter_map(|kind| Some(kind.numbers.ok()?.dtype));
        Ok(declared.chain(found).collect())
    }

    /// Enough of its first rows to show so many cells.
    pub fn glance(&self, gpu: &Gpu, cells: usize) -> Result<Data> {
        match self {
            Self::AtHand(data) => Ok(data.clone()),
            Self::Streamed(stream) => {
                let first_columns = stream.selected(0..cells.min(stream.fields().len()));
                first_columns.load_rows(gpu, Span::run(0, cells), true).map(Data::from)
            }
        }
    }

    /// Of a streamed table, only the slice is kept. If that has every row, it is streamed too.
    pub fn slice(&self, gpu: &Gpu, selectors: &[Selector]) -> Result<Self> {
        let stream = match self {
            Self::AtHand(data) => return data.slice(gpu, selectors).map(Self::AtHand),
            Self::Streamed(stream) => stream,
        };
        let shape = self.shape(gpu)?;
        let ([rows, columns], rest) = spans_of(selectors, &shape)?;
        let stream = stream.selected(columns.indices());
        if rows == Span::run(0, shape[0]) && rest.iter().all(|selector| matches!(selector, Selector::Span(_))) {
            return Ok(Self::Streamed(stream));
        }
        Data::from(stream.load_rows(gpu, rows, false)?.retyped_where_faulty(gpu)).slice(gpu, &rest).map(Self::AtHand)
    }

    /// Shows `take` a table's rows, some at a time and at least once.
    pub fn for_each_frame(&self, gpu: &Gpu, take: &mut dyn FnMut(&Gpu, &Frame) -> Result<()>) -> Result<()> {
        match self {
            Self::AtHand(Data::Array(_)) => unreachable!("an array has no rows to take"),
            Self::AtHand(Data::Table(table)) => take(gpu, table),
            Self::Streamed(stream) => stream.for_each_frame(gpu, take),
        }
    }
}
