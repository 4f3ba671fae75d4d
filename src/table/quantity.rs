//! An array, with what its elements stand for.

use crate::columnar::{self, Cell, Cells, Chunk, Column, Decimals, Inference, Meaning, NumberType, Width};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Room, Scalar, Stored, Values};
use crate::reduction::{Options, Ranked};
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, Span, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Int64Type};
use arrow_buffer::i256;
use arrow_schema::DataType;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Quantity {
    /// It holds the numbers themselves, unless they are decimals.
    pub(super) array: Array,
    pub unit: Option<Unit>,
    pub(super) digits: Option<Digits>,
}

/// A decimal is an int with a scale.
#[derive(Clone, Debug)]
pub struct Digits {
    pub scale: u32,
    /// Set if the decimals are *long*: too long for a device. It has the digits of each distinct one, in order, and the elements
    /// are places among those. So views, and all that asks only for their order, need not know.
    pub ranked: Option<Arc<[i256]>>,
}

impl From<Array> for Quantity {
    fn from(array: Array) -> Self {
        Self::new(array, None)
    }
}

impl Quantity {
    pub fn new(array: Array, unit: Option<Unit>) -> Self {
        Self { array, unit, digits: None }
    }

    /// A matrix with a row for each of some equally long columns, which is read at its first use.
    pub(super) fn of_columns(gpu: &Gpu, columns: &[&Cells], number_type: NumberType, in_file: bool) -> Result<Self> {
        let shape = [columns.len(), columns.first().map_or(0, |cells| cells.len())];
        let lazy = |columns: &[&Cells]| {
            let masked = columns.iter().flat_map(|cells| cells.chunks()).any(has_missing);
            let source = columnar::side_by_side(columns.iter().copied(), number_type);
            let stored = Stored::new(number_type.element(), Layout::packed(&shape), source);
            Array::lazy(gpu, Stored { masked, declared: false, in_file, ..stored })
        };
        let Some(scale) = number_type.scale() else { return Ok(Self::new(lazy(columns), number_type.unit)) };
        let converted =
            |cells: &&Cells| cells.chunks().iter().map(|chunk| columnar::numbers(chunk, number_type)).collect();
        let columns: Vec<Cells> = columns.iter().map(converted).collect();
        let is_short = |chunk: &Chunk| matches!(chunk.array.data_type(), DataType::Decimal64(..));
        if number_type.has_scale_for_kernels() && columns.iter().flat_map(Cells::chunks).all(is_short) {
            let digits = Some(Digits { scale, ranked: None });
            return Ok(Self { array: lazy(&Vec::from_iter(&columns)), unit: None, digits });
        }
        let (places, ranked) = ranked(&columns)?;
        Ok(Self {
            array: Array::lazy(gpu, places.stored(&shape)),
            unit: None,
            digits: Some(Digits { scale, ranked: Some(ranked) }),
        })
    }

    /// Another view or copy of its elements.
    pub(super) fn with(&self, array: Array) -> Self {
        Self { array, ..self.clone() }
    }

    pub(super) fn viewed(&self, layout: Layout) -> Self {
        self.with(self.array.viewed(layout))
    }

    /// It gains a last axis of length 1.
    pub(super) fn as_column(&self) -> Self {
        self.viewed(self.array.layout.with_axis(self.shape().len(), 1, 0))
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub(super) fn is_long(&self) -> bool {
        self.digits.as_ref().is_some_and(|digits| digits.ranked.is_some())
    }

    pub fn number_type(&self) -> NumberType {
        match self.digits {
            None => NumberType { unit: self.unit, ..self.array.dtype().into() },
            Some(Digits { scale, .. }) => {
                Decimals { scale, width: if self.is_long() { Width::Int256 } else { Width::Int64 } }.into()
            }
        }
    }

    /// Options that tell a statistic what its elements stand for, even if they are long decimals.
    pub(super) fn described_in(&self, options: &Options) -> Options {
        Options { ranked: [self.ranked(), None], ..described(self.number_type(), options) }
    }

    pub(super) fn ranked(&self) -> Option<Ranked> {
        Some(self.digits.as_ref()?.ranked.as_ref()?.iter().copied().map(columnar::big).collect())
    }

    /// Its numbers as an array, in which decimals are the nearest `float64`.
    pub fn values(&self, gpu: &Gpu) -> Result<Array> {
        if self.digits.is_none() || self.number_type().dtype == DType::Int64 {
            return Ok(self.array.clone());
        }
        // A view may repeat its elements far more often than memory could.
        let storage = self.with(self.array.whole_storage()).to_column(gpu, "")?;
        let floats = Self::of_columns(gpu, &[&storage.cells], DType::Float64.into(), false)?;
        Ok(floats.array.viewed(self.array.layout.clone()))
    }

    /// Its [values](Self::values) and its unit, without the digits of any decimals.
    pub(super) fn without_digits(&self, gpu: &Gpu) -> Result<Self> {
        Ok(Self::new(self.values(gpu)?, self.unit))
    }

    /// Its [values](Self::values), for an operation that takes no unit. Having one is an error.
    pub fn without_unit(&self, gpu: &Gpu, operation: &str) -> Result<Array> {
        self.unit.map_or_else(|| self.values(gpu), |unit| Err(has_no(unit, operation)))
    }

    /// All its elements, in row-major order.
    pub fn to_column(&self, gpu: &Gpu, name: &str) -> Result<Column> {
        let mut column = Column::computed(name, &gpu::download_values(gpu, &self.array)?, self.unit);
        let Some(Digits { scale, ranked }) = &self.digits else { return Ok(column) };
        let ints = column.cells.chunks()[0].array.as_primitive::<Int64Type>();
        let decimals = match ranked {
            None => Chunk::new(ints.reinterpret_cast::<Decimal64Type>(), Meaning::Decimals(*scale)),
            Some(ranked) => columnar::decimals(ints.iter().map(|place| Some(ranked[place? as usize])), *scale),
        };
        (column.cells, column.column_type) = (Arc::new(decimals.into()), self.number_type().into());
        Ok(column)
    }

    /// The columns of a matrix, which take one download and have no names.
    pub(super) fn to_columns(&self, gpu: &Gpu) -> Result<Vec<Column>> {
        let (rows, width, all) = (self.shape()[0], self.shape()[1], self.to_column(gpu, "")?);
        Ok((0..width)
            .map(|start| all.with_cells(all.cells.select(Span { start, len: rows, step: width as i64 })))
            .collect())
    }

    /// The element at a row-major index, as it is previewed.
    pub fn text_at(&self, gpu: &Gpu, index: usize) -> Result<String> {
        Ok(match (gpu::value_at(gpu, &self.array, index)?, &self.digits) {
            (Scalar::Int(int), Some(Digits { scale, ranked })) => {
                Cell::Decimal(ranked.as_ref().map_or(i256::from_i128(int), |ranked| ranked[int as usize]), *scale)
                    .to_string()
            }
            (value, _) => value.to_string(),
        })
    }
}

/// Options that tell a statistic what elements of a type stand for.
pub fn described(numbers: NumberType, options: &Options) -> Options {
    let decimals = numbers.scale().filter(|_| numbers.dtype == DType::Float64);
    Options { has_unit: numbers.unit.is_some(), decimals, ..options.clone() }
}

/// The error of an operation whose result would have no unit that Nushell knows.
pub fn has_no(unit: Unit, operation: &str) -> Error {
    Error::Type(Remedy::DropUnit.after(format!("a {} has no {operation}", Unit::describe(Some(unit)))))
}

fn has_missing(chunk: &Chunk) -> bool {
    match chunk.meaning {
        Meaning::Text | Meaning::Spelled(_) | Meaning::Mixed(_) => Inference::of(chunk).has_missing(),
        _ => chunk.array.logical_null_count() > 0,
    }
}

/// The place of each decimal among the distinct ones, and the digits of those.
fn ranked(columns: &[Cells]) -> Result<(Values, Arc<[i256]>)> {
    let len = columns.iter().map(Cells::len).sum::<usize>();
    if !Room::default().fits(len.saturating_mul(3 * size_of::<i256>()), 0) {
        return Err(Error::TooLarge(
            Remedy::DropDigits.after(format!("{len} long decimals do not fit the host's memory")),
        ));
    }
    let digits = |(index, cell)| if let Cell::Decimal(digits, _) = cell { Some((digits, index)) } else { None };
    let mut sorted = Vec::from_iter(columns.iter().flat_map(Cells::iter).enumerate().filter_map(digits));
    sorted.sort_unstable();
    let (mut places, mut distinct) =
        (Values { missing: vec![true; len], ..Values::zeroed(DType::Int64, len) }, Vec::new());
    for equal in sorted.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|&(_, index)| places.set(index, &(distinct.len() as i64).to_le_bytes(), false));
        distinct.push(equal[0].0);
    }
    Ok((places, distinct.into()))
}
