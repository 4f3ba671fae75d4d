//! What a handle stands for.

use super::batches::Declared;
use super::column::Column;
use super::data::Data;
use super::expression::ITEM;
use super::frame::Frame;
use super::stream::Stream;
use super::views::{Selector, spans_of};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::{DType, Span};
use std::sync::Arc;

#[derive(Clone)]
pub enum Contents {
    AtHand(Data),
    Streamed(Stream),
    /// A table of one column, which stands for an array of rank 1. It can be streamed, and hold text or exact decimals.
    Column(Box<Contents>),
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
            Self::Column(table) => Ok(Data::Array(table.frame(gpu)?.columns[0].quantity()?.clone())),
        }
    }

    /// All of a table or a column in memory, or an array of rank 1 as a column.
    pub fn frame(&self, gpu: &Gpu) -> Result<Arc<Frame>> {
        match self {
            Self::AtHand(Data::Table(table)) => Ok(table.clone()),
            Self::AtHand(Data::Array(numbers)) => match *numbers.array.shape() {
                [rows] => Ok(Frame::new(rows, vec![Column::computed(ITEM, numbers.clone())]).into()),
                ref shape => Err(Error::Shape(format!("expected a table or a list, not an array of shape {shape:?}"))),
            },
            Self::Streamed(stream) => stream.load(gpu).map(Arc::new),
            Self::Column(table) => table.frame(gpu),
        }
    }

    /// Its one column, as an array of rank 1.
    pub fn into_column(self) -> Self {
        match &self {
            // An array would forget the type that its floats were widened from.
            Self::AtHand(Data::Table(table))
                if let Some(numbers) = table.columns[0].plain_numbers()
                    && table.columns[0].kind.narrow_floats.is_none() =>
            {
                Self::AtHand(Data::Array(numbers.clone()))
            }
            _ => Self::Column(self.into()),
        }
    }

    pub fn is_complex_array(&self) -> bool {
        matches!(self, Self::AtHand(Data::Array(numbers)) if numbers.array.dtype().is_complex())
    }

    pub fn is_table(&self) -> bool {
        matches!(self, Self::AtHand(Data::Table(_)) | Self::Streamed(_))
    }

    pub fn rank(&self) -> usize {
        match self {
            Self::AtHand(data) => data.shape().len(),
            Self::Streamed(_) => 2,
            Self::Column(_) => 1,
        }
    }

    /// A streamed text file is read to count its rows.
    pub fn shape(&self, gpu: &Gpu) -> Result<Vec<usize>> {
        match self {
            Self::AtHand(data) => Ok(data.shape()),
            Self::Streamed(stream) => Ok(vec![stream.rows(gpu)?, stream.fields().len()]),
            Self::Column(table) => Ok(vec![table.shape(gpu)?[0]]),
        }
    }

    /// As far as it is known without reading anything. Rows that have not been counted are 0.
    pub fn known_shape(&self) -> Vec<usize> {
        match self {
            Self::AtHand(data) => data.shape(),
            Self::Streamed(stream) => vec![stream.rows_if_known().unwrap_or(0), stream.fields().len()],
            Self::Column(table) => table.known_shape()[..1].into(),
        }
    }

    /// Those of a table, unless they are still to be counted.
    pub fn rows_if_known(&self) -> Option<usize> {
        if let Self::Streamed(stream) = self { stream.rows_if_known() } else { self.known_shape().first().copied() }
    }

    /// An array has none.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::AtHand(Data::Array(_)) | Self::Column(_) => Vec::new(),
            Self::AtHand(Data::Table(table)) => table.columns.iter().map(|column| column.name.as_str()).collect(),
            Self::Streamed(stream) => stream.fields().map(|field| field.name.as_str()).collect(),
        }
    }

    /// The type of the array, or those of the columns that are not labels. Streamed columns are read unless a schema tells.
    pub fn dtypes(&self, gpu: &Gpu) -> Result<Vec<DType>> {
        let stream = match self {
            Self::AtHand(data) => return Ok(data.arrays().iter().map(|array| array.dtype()).collect()),
            Self::Streamed(stream) => stream.filtered(|field| !field.is_index),
            Self::Column(table) => return table.dtypes(gpu),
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
            Self::Column(table) => table.glance(gpu, cells),
        }
    }

    /// Of a streamed table, only the slice is kept. If that has every row, it is streamed too.
    pub fn slice(&self, gpu: &Gpu, selectors: &[Selector]) -> Result<Self> {
        let stream = match self {
            Self::AtHand(data) => return data.slice(gpu, selectors).map(Self::AtHand),
            Self::Streamed(stream) => stream,
            Self::Column(table) if let [Selector::Index(_)] = selectors => {
                return table.slice(gpu, &[selectors[0], Selector::Index(0)]);
            }
            Self::Column(table) => return Ok(table.slice(gpu, selectors)?.into_column()),
        };
        let shape = self.shape(gpu)?;
        let ([rows, columns], rest) = spans_of(selectors, &shape)?;
        let stream = stream.selected(columns.indices());
        if rows == Span::run(0, shape[0]) && rest.iter().all(|selector| matches!(selector, Selector::Span(_))) {
            return Ok(Self::Streamed(stream));
        }
        Data::from(stream.load_rows(gpu, rows, false)?.retyped_where_faulty(gpu)).slice(gpu, &rest).map(Self::AtHand)
    }

    /// Shows `take` the rows of a table or a column, some at a time and at least once.
    pub fn for_each_frame(&self, gpu: &Gpu, take: &mut dyn FnMut(&Gpu, &Frame) -> Result<()>) -> Result<()> {
        match self {
            Self::AtHand(Data::Array(_)) => unreachable!("an array has no rows to take"),
            Self::AtHand(Data::Table(table)) => take(gpu, table),
            Self::Streamed(stream) => stream.for_each_frame(gpu, take),
            Self::Column(table) => table.for_each_frame(gpu, take),
        }
    }
}
