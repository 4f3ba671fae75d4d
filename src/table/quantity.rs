//! Defines [`Quantity`], an array together with the unit or the decimal scale of its elements.
//!
//! A decimal is an int with a scale, which travels with an array as a unit does. The lanes of a reduction of decimals
//! are finished on the host, because no kernel divides by a power of ten.
//!
//! A *long* decimal is one that no kernel takes: its digits do not fit 64 bits, or it has more than 18 places. An array
//! of them holds their places among the distinct ones, so that views and rankings need not know. Their other statistics
//! are in the `long.rs` of `reduction/`, `order/` and `running/`.

use crate::columnar::{self, Cell, Cells, Chunk, Column, Decimals, Inference, Meaning, NumberType, Width};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{MemoryGuard, UnreadArray, Values};
use crate::reduction::{DecimalDictionary, Options};
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, Span, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Int64Type};
use arrow_buffer::i256;
use arrow_schema::DataType;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Quantity {
    /// The numbers themselves, or for decimals the ints that `digits` explains.
    pub(super) array: Array,
    pub unit: Option<Unit>,
    pub(super) digits: Option<Digits>,
}

/// How the ints of an array stand for decimals. A decimal is an int with a scale.
#[derive(Clone, Debug)]
pub struct Digits {
    pub scale: u32,
    /// The digits of each distinct decimal in ascending order, if the decimals are *long*: too long for a device. The
    /// elements are then indices into this list, as in a sorted dictionary encoding. Views, and all that asks only for
    /// the order of the elements, therefore need not know.
    pub dictionary: Option<Arc<[i256]>>,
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

    /// Returns a matrix with a row for each of some equally long columns. The matrix is read at its first use.
    pub(super) fn of_columns(gpu: &Gpu, columns: &[&Cells], number_type: NumberType, in_file: bool) -> Result<Self> {
        let shape = [columns.len(), columns.first().map_or(0, |cells| cells.len())];
        let lazy = |columns: &[&Cells]| {
            let masked = columns.iter().flat_map(|cells| cells.chunks()).any(has_missing);
            let source = columnar::side_by_side(columns.iter().copied(), number_type);
            let unread = UnreadArray::new(number_type.element(), Layout::packed(&shape), source);
            Array::lazy(gpu, UnreadArray { masked, declared: false, in_file, ..unread })
        };
        let Some(scale) = number_type.scale() else { return Ok(Self::new(lazy(columns), number_type.unit)) };
        let converted =
            |cells: &&Cells| cells.chunks().iter().map(|chunk| columnar::numbers(chunk, number_type)).collect();
        let columns: Vec<Cells> = columns.iter().map(converted).collect();
        let is_short = |chunk: &Chunk| matches!(chunk.array.data_type(), DataType::Decimal64(..));
        if number_type.has_scale_for_kernels() && columns.iter().flat_map(Cells::chunks).all(is_short) {
            let digits = Some(Digits { scale, dictionary: None });
            return Ok(Self { array: lazy(&Vec::from_iter(&columns)), unit: None, digits });
        }
        let (places, dictionary) = dictionary_encoded(&columns)?;
        Ok(Self {
            array: Array::lazy(gpu, places.into_unread(&shape)),
            unit: None,
            digits: Some(Digits { scale, dictionary: Some(dictionary) }),
        })
    }

    /// Wraps another view or copy of the elements, with the same unit and digits.
    pub(super) fn with(&self, array: Array) -> Self {
        Self { array, ..self.clone() }
    }

    pub(super) fn viewed(&self, layout: Layout) -> Self {
        self.with(self.array.viewed(layout))
    }

    /// Returns a view with one more axis of length 1, at the end.
    pub(super) fn as_column(&self) -> Self {
        self.viewed(self.array.layout.with_axis(self.shape().len(), 1, 0))
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    pub(super) fn is_long(&self) -> bool {
        self.digits.as_ref().is_some_and(|digits| digits.dictionary.is_some())
    }

    pub fn number_type(&self) -> NumberType {
        match self.digits {
            None => NumberType { unit: self.unit, ..self.array.dtype().into() },
            Some(Digits { scale, .. }) => {
                Decimals { scale, width: if self.is_long() { Width::Int256 } else { Width::Int64 } }.into()
            }
        }
    }

    /// Returns options that tell a statistic what the elements stand for, even if they are long decimals.
    pub(super) fn described_in(&self, options: &Options) -> Options {
        Options { dictionaries: [self.dictionary(), None], ..described(self.number_type(), options) }
    }

    pub(super) fn dictionary(&self) -> Option<DecimalDictionary> {
        Some(self.digits.as_ref()?.dictionary.as_ref()?.iter().copied().map(columnar::big).collect())
    }

    /// Returns the numbers as an array, in which decimals are the nearest `float64`.
    pub fn values(&self, gpu: &Gpu) -> Result<Array> {
        if self.digits.is_none() || self.number_type().dtype == DType::Int64 {
            return Ok(self.array.clone());
        }
        // The storage is converted rather than the view, which may repeat more elements than memory could hold.
        let storage = self.with(self.array.whole_storage()).to_column(gpu, "")?;
        let floats = Self::of_columns(gpu, &[&storage.cells], DType::Float64.into(), false)?;
        Ok(floats.array.viewed(self.array.layout.clone()))
    }

    /// Returns the [values](Self::values) with their unit, but without the digits of any decimals.
    pub(super) fn without_digits(&self, gpu: &Gpu) -> Result<Self> {
        Ok(Self::new(self.values(gpu)?, self.unit))
    }

    /// Downloads all the elements as a column, in row-major order.
    pub fn to_column(&self, gpu: &Gpu, name: &str) -> Result<Column> {
        let mut column = Column::computed(name, &gpu::download_values(gpu, &self.array)?, self.unit);
        let Some(Digits { scale, dictionary }) = &self.digits else { return Ok(column) };
        let ints = column.cells.chunks()[0].array.as_primitive::<Int64Type>();
        let decimals = match dictionary {
            None => Chunk::new(ints.reinterpret_cast::<Decimal64Type>(), Meaning::Decimals(*scale)),
            Some(dictionary) => columnar::decimals(ints.iter().map(|place| Some(dictionary[place? as usize])), *scale),
        };
        (column.cells, column.column_type) = (Arc::new(decimals.into()), self.number_type().into());
        Ok(column)
    }

    /// Downloads a matrix at one go, and returns its columns, which have no names.
    pub(super) fn to_columns(&self, gpu: &Gpu) -> Result<Vec<Column>> {
        let (rows, width, all) = (self.shape()[0], self.shape()[1], self.to_column(gpu, "")?);
        Ok((0..width)
            .map(|start| all.with_cells(all.cells.select(Span { start, len: rows, step: width as i64 })))
            .collect())
    }
}

#[cfg(feature = "plugin")]
impl Quantity {
    /// Returns the [values](Self::values) for an operation that takes no unit, or fails if they have a unit.
    pub fn without_unit(&self, gpu: &Gpu, operation: &str) -> Result<Array> {
        self.unit.map_or_else(|| self.values(gpu), |unit| Err(has_no(unit, operation)))
    }

    /// Returns the element at a row-major index.
    pub fn cell_at(&self, gpu: &Gpu, index: usize) -> Result<Cell<'static>> {
        use crate::host::Scalar;
        Ok(match (gpu::value_at(gpu, &self.array, index)?, &self.digits) {
            (Scalar::Int(int), Some(Digits { scale, dictionary })) => Cell::Decimal(
                dictionary.as_ref().map_or(i256::from_i128(int), |dictionary| dictionary[int as usize]),
                *scale,
            ),
            (Scalar::Int(int), None) => {
                int.try_into().map_or(Cell::Large(int as u64), |int| Cell::of_int(int, self.unit))
            }
            (Scalar::Missing, _) => Cell::Null,
            (Scalar::Bool(value), _) => Cell::Bool(value),
            (Scalar::Float(value), _) => Cell::Float(value),
            (Scalar::Complex(re, im), _) => Cell::Complex(re, im),
        })
    }

    /// Returns whether its last elements can be read only after all the others, as in a compressed file.
    pub fn is_sequential(&self) -> bool {
        self.array.is_sequential()
    }
}

/// Returns options that tell a statistic what the elements of a type stand for.
pub fn described(numbers: NumberType, options: &Options) -> Options {
    let decimals = numbers.scale().filter(|_| numbers.dtype == DType::Float64);
    Options { has_unit: numbers.unit.is_some(), decimals, ..options.clone() }
}

/// Returns the error of an operation whose result would have no unit that Nushell knows.
pub fn has_no(unit: Unit, operation: &str) -> Error {
    Error::Type(Remedy::DropUnit.after(format!("a {} has no {operation}", Unit::describe(Some(unit)))))
}

fn has_missing(chunk: &Chunk) -> bool {
    match chunk.meaning {
        Meaning::Text | Meaning::Spelled(_) | Meaning::Mixed(_) => Inference::of(chunk).has_missing(),
        _ => chunk.array.logical_null_count() > 0,
    }
}

/// Returns the dense rank of each decimal, and the digits of the distinct decimals in ascending order.
fn dictionary_encoded(columns: &[Cells]) -> Result<(Values, Arc<[i256]>)> {
    let len = columns.iter().map(Cells::len).sum::<usize>();
    if !MemoryGuard::default().fits(len.saturating_mul(3 * size_of::<i256>()), 0) {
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
