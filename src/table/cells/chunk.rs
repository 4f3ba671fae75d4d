//! One column of one batch: an Arrow array, and what its values mean.

use super::cell::{Cell, Foreign};
use super::mixed::{Mixed, Tag};
use super::spelling::Mark;
use crate::host::{Scalar, Values};
use crate::shape::{DType, Span, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, UInt64Array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, i256};
use arrow_schema::DataType;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Meaning {
    /// Every cell is missing, and nothing says of what type.
    Missing,
    Bools,
    /// `Int64`
    Ints(Option<Unit>),
    /// `UInt64`
    Unsigned,
    /// `Float64`, whose values came in this type.
    Floats(DType),
    /// `Decimal64`, `Decimal128` or `Decimal256`, with this scale.
    Decimals(u32),
    /// Text that a schema has declared. The array of any text is of strings, or a dictionary of them with `Int32` keys.
    Text,
    /// Text that stands for something else, such as a time of day, and so never spells a number.
    Names,
    /// The fields of a CSV.
    Spelled(Mark),
    /// `BinaryView`
    Binary,
    /// The array is `UInt64`, and numbers these cells.
    Mixed(Arc<Mixed>),
    /// Lists of numbers, which can be read only as the rows of a matrix. Each cell is shown as this.
    Lists(Arc<Foreign>),
    /// Every cell is this.
    Unreadable(Arc<Foreign>),
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub array: ArrayRef,
    pub meaning: Meaning,
    /// The fields that a CSV's numbers were read from, where they are wanted and the numbers do not tell them.
    pub spellings: Option<Box<Chunk>>,
    /// Whether its values are categories that a schema has put in an order.
    pub has_own_order: bool,
}

impl Chunk {
    pub fn new(array: impl Array + 'static, meaning: Meaning) -> Self {
        Self::of_array(Arc::new(array), meaning)
    }

    pub fn of_array(array: ArrayRef, meaning: Meaning) -> Self {
        Self { array, meaning, spellings: None, has_own_order: false }
    }

    pub fn missing(len: usize) -> Self {
        Self::new(NullArray::new(len), Meaning::Missing)
    }

    pub fn unreadable(len: usize, what: String) -> Self {
        Self::new(NullArray::new(len), Meaning::Unreadable(Arc::new(Foreign::opaque(what))))
    }

    /// Cells that are all of one type of number become an array of that, without being copied.
    pub fn of_mixed(cells: Mixed) -> Self {
        let meaning = match cells.only_tag() {
            Some(Tag::Null) => return Self::missing(cells.len()),
            Some(Tag::Float) => Meaning::Floats(DType::Float64),
            Some(Tag::Int) => Meaning::Ints(None),
            Some(Tag::Filesize) => Meaning::Ints(Some(Unit::Filesize)),
            Some(Tag::Duration) => Meaning::Ints(Some(Unit::Duration)),
            _ => {
                return Self::new(
                    UInt64Array::from_iter_values(0..cells.len() as u64),
                    Meaning::Mixed(Arc::new(cells)),
                );
            }
        };
        let (words, nulls) = cells.into_words();
        match meaning {
            Meaning::Floats(_) => Self::new(Float64Array::new(Buffer::from_vec(words).into(), nulls), meaning),
            _ => Self::new(Int64Array::new(Buffer::from_vec(words).into(), nulls), meaning),
        }
    }

    /// Numbers from a device, unless they are complex.
    pub fn of_values(values: &Values, unit: Option<Unit>) -> Option<Self> {
        let (words, nulls) = (|| Buffer::from(&values.bytes[..]), nulls_of(values));
        let cell = |value: Scalar| match value {
            Scalar::Missing => Some(Cell::Null),
            Scalar::Bool(value) => Some(Cell::Bool(value)),
            Scalar::Int(value) => Some(value.try_into().map_or(Cell::Large(value as u64), Cell::Int)),
            Scalar::Float(value) => Some(Cell::Float(value)),
            Scalar::Complex(..) => None,
        };
        Some(match values.dtype {
            DType::Int64 => Self::new(Int64Array::new(words().into(), nulls), Meaning::Ints(unit)),
            DType::Float64 => Self::new(Float64Array::new(words().into(), nulls), Meaning::Floats(DType::Float64)),
            _ => Self::of_mixed(values.iter().map(cell).collect::<Option<_>>()?),
        })
    }

    pub fn len(&self) -> usize {
        self.array.len()
    }

    /// The memory that it keeps.
    pub fn bytes(&self) -> usize {
        let cells = if let Meaning::Mixed(cells) = &self.meaning { cells.bytes() } else { 0 };
        // Arrays that were read together may share one allocation, so only its own part counts.
        let own = self.array.to_data().get_slice_memory_size().unwrap_or_else(|_| self.array.get_buffer_memory_size());
        own + cells + self.spellings.as_ref().map_or(0, |spellings| spellings.bytes())
    }

    /// The cells as they were written, rather than as they were read.
    pub fn as_it_came(&self) -> &Self {
        self.spellings.as_deref().unwrap_or(self)
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        let array = &*self.array;
        match &self.meaning {
            Meaning::Missing => Cell::Null,
            _ if array.is_null(row) => Cell::Null,
            Meaning::Bools => Cell::Bool(array.as_boolean().value(row)),
            Meaning::Ints(unit) => Cell::of_int(array.as_primitive::<Int64Type>().value(row), *unit),
            Meaning::Unsigned => Cell::of_unsigned(array.as_primitive::<UInt64Type>().value(row)),
            Meaning::Floats(_) => Cell::Float(array.as_primitive::<Float64Type>().value(row)),
            Meaning::Decimals(scale) => {
                let digits = match array.data_type() {
                    DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().value(row).into(),
                    DataType::Decimal128(..) => i256::from_i128(array.as_primitive::<Decimal128Type>().value(row)),
                    _ => array.as_primitive::<Decimal256Type>().value(row),
                };
                Cell::Decimal(digits, *scale)
            }
            Meaning::Text | Meaning::Names => text_at(array, row).map_or(Cell::Null, Cell::Text),
            Meaning::Spelled(mark) => text_at(array, row).map_or(Cell::Null, |text| Cell::Spelled(text, *mark)),
            Meaning::Binary => Cell::Binary(array.as_binary_view().value(row)),
            Meaning::Mixed(cells) => cells.get(array.as_primitive::<UInt64Type>().value(row) as usize),
            Meaning::Lists(what) | Meaning::Unreadable(what) => Cell::Foreign(what),
        }
    }

    /// Its cells, if they are all ints without a unit.
    pub fn plain_ints(&self) -> Option<&[i64]> {
        let are_plain = matches!(self.meaning, Meaning::Ints(None)) && self.array.null_count() == 0;
        are_plain.then(|| &self.array.as_primitive::<Int64Type>().values()[..])
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Some of its rows. Neighbours in order share its memory.
    pub fn select(&self, rows: Span) -> Self {
        if rows.step != 1 {
            return self.take(&UInt64Array::from_iter_values(rows.indices().map(|row| row as u64)));
        }
        self.map(&|array| array.slice(rows.start, rows.len))
    }

    /// A copy of some of its rows.
    pub fn take(&self, rows: &UInt64Array) -> Self {
        self.map(&|array| arrow_select::take::take(array, rows, None).expect("the rows are its own"))
    }

    /// A copy of the rows whose bit is set.
    pub fn filter(&self, keeps: BooleanBuffer) -> Self {
        let keeps = BooleanArray::new(keeps, None);
        self.map(&|array| arrow_select::filter::filter(array, &keeps).expect("each row has a bit"))
    }

    fn map(&self, rows_of: &dyn Fn(&dyn Array) -> ArrayRef) -> Self {
        let spellings = self.spellings.as_ref().map(|spellings| Box::new(spellings.map(rows_of)));
        Self { array: rows_of(&self.array), meaning: self.meaning.clone(), spellings, ..*self }
    }

    /// Which cells are there, unless all are or they cannot be read. Only a schema's text can be empty, or `NA`, and be there.
    pub fn presence(&self) -> Result<Option<NullBuffer>, &Foreign> {
        Ok(match &self.meaning {
            Meaning::Spelled(_) | Meaning::Mixed(_) => {
                Some(self.iter().map(|cell| !matches!(cell.resolved(), Cell::Null)).collect())
            }
            Meaning::Unreadable(what) => return Err(what),
            _ => self.array.logical_nulls(),
        })
    }
}

pub fn nulls_of(values: &Values) -> Option<NullBuffer> {
    values.missing.contains(&true).then(|| values.missing.iter().map(|missing| !missing).collect())
}

fn text_at(array: &dyn Array, row: usize) -> Option<&str> {
    match array.data_type() {
        _ if array.is_null(row) => None,
        DataType::Utf8View => Some(array.as_string_view().value(row)),
        DataType::Utf8 => Some(array.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => Some(array.as_string::<i64>().value(row)),
        _ => {
            let dictionary = array.as_dictionary::<Int32Type>();
            text_at(dictionary.values(), dictionary.keys().value(row) as usize)
        }
    }
}
