//! A chunk is one column of one morsel: an Arrow array, and what its values mean.

use super::cell::{Cell, Foreign};
use super::mixed::{Mixed, Tag};
use super::notation::Style;
use super::symbol::Symbols;
use crate::host::{Scalar, Values};
use crate::shape::{DType, DateKind, DateType, Span, Unit, Zone};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, Float64Array, Int32Array, Int64Array, NullArray, UInt64Array,
    new_null_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, i256};
use arrow_schema::DataType;
use arrow_select::filter::FilterPredicate;
use std::sync::{Arc, LazyLock};

static A_RECORD: LazyLock<Foreign> = LazyLock::new(|| Foreign::opaque("a record".into()));

/// What the values of a chunk's array stand for. It also tells which type the array has.
#[derive(Clone, Debug)]
pub enum Meaning {
    /// Every cell is missing, and nothing says of what type.
    Missing,
    Bools,
    /// Ints, which may have a unit. The array is `Int64`.
    Ints(Option<Unit>),
    /// Unsigned ints. The array is `UInt64`.
    Unsigned,
    /// Floats that came in this type. The array is `Float64`.
    Floats(DType),
    /// Complex numbers. The array is `FixedSizeBinary`, with the two parts of each number as `float64`.
    Complex,
    /// Decimals with this scale. The array is `Decimal64`, `Decimal128` or `Decimal256`.
    Decimals(u32),
    /// Text that a schema has declared. The array of any text is of strings, or a dictionary of them with `Int32` keys.
    Text,
    /// Text that stands for something else, such as a time of day, and so never spells a number.
    Names,
    /// The fields of a CSV.
    Spelled(Style),
    /// Binary values. The array is `BinaryView`.
    Binary,
    /// Cells that each have their own type. The array is `UInt64`, and holds indices into these cells.
    Mixed(Arc<Mixed>),
    /// Arrow's lists. Each cell is shown as this placeholder.
    Lists(Arc<Foreign>),
    /// Records, as the name and the cells of each member. A member is missing wherever its record is. The array says
    /// only which records are missing.
    Records(Arc<[(String, Chunk)]>),
    /// Values that cannot be read. Every cell is this placeholder.
    Unreadable(Arc<Foreign>),
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub array: ArrayRef,
    pub meaning: Meaning,
    /// The fields that a CSV's numbers were read from, where they are wanted and the numbers do not tell them.
    pub spellings: Option<Box<Chunk>>,
    /// For dates that each have their own offset, the seconds by which each is ahead of UTC. A date that has no zone
    /// has a null.
    pub offsets: Option<Int32Array>,
    /// Whether the values are categories that a schema has put in an order.
    pub has_own_order: bool,
    /// The symbols that stood beside the numbers in a text file.
    pub symbols: Symbols,
    /// Whether the decimals are a CSV's amounts, which become floats if any other cell of their column is a float.
    pub has_amounts: bool,
}

impl Chunk {
    pub fn new(array: impl Array + 'static, meaning: Meaning) -> Self {
        Self::of_array(Arc::new(array), meaning)
    }

    pub fn of_array(array: ArrayRef, meaning: Meaning) -> Self {
        Self {
            array,
            meaning,
            spellings: None,
            offsets: None,
            has_own_order: false,
            symbols: Symbols::default(),
            has_amounts: false,
        }
    }

    pub fn missing(len: usize) -> Self {
        Self::new(NullArray::new(len), Meaning::Missing)
    }

    pub fn unreadable(len: usize, what: String) -> Self {
        Self::new(NullArray::new(len), Meaning::Unreadable(Arc::new(Foreign::opaque(what))))
    }

    /// Makes a chunk of mixed cells. Cells that are all of one type of number become an array of that type, without
    /// being copied.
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

    pub fn of_complex(numbers: impl Iterator<Item = Option<[f64; 2]>>) -> Self {
        let (parts, is_there): (Vec<[f64; 2]>, Vec<bool>) =
            numbers.map(|parts| (parts.unwrap_or_default(), parts.is_some())).unzip();
        let parts = Buffer::from_vec(parts.into_flattened());
        Self::new(
            FixedSizeBinaryArray::new(size_of::<[f64; 2]>() as i32, parts, Some(is_there.into())),
            Meaning::Complex,
        )
    }

    /// Makes a chunk of the elements of an array, widened to 64 bits.
    pub fn of_values(values: &Values, unit: Option<Unit>) -> Self {
        let (dtype, nulls) = (values.dtype, nulls_of(values));
        let word = |value: Scalar| match value {
            Scalar::Int(value) => value as u64,
            Scalar::Float(value) => value.to_bits(),
            _ => 0,
        };
        let words = || {
            if dtype == dtype.widened() { Buffer::from(&values.bytes[..]) } else { values.iter().map(word).collect() }
        };
        match dtype.widened() {
            _ if dtype == DType::Bool => Self::new(
                BooleanArray::new(values.bytes.iter().map(|&byte| byte != 0).collect(), nulls),
                Meaning::Bools,
            ),
            DType::Int64 => Self::new(Int64Array::new(words().into(), nulls), Meaning::Ints(unit)),
            DType::Uint64 => Self::new(UInt64Array::new(words().into(), nulls), Meaning::Unsigned),
            DType::Float64 => Self::new(Float64Array::new(words().into(), nulls), Meaning::Floats(dtype)),
            _ => Self::of_complex(
                values.iter().map(|value| if let Scalar::Complex(re, im) = value { Some([re, im]) } else { None }),
            ),
        }
    }

    pub fn len(&self) -> usize {
        self.array.len()
    }

    /// Returns the bytes of memory that the chunk keeps, apart from what it shares with the chunk before it.
    pub fn bytes(&self, before: Option<&Self>) -> usize {
        // Arrays that were read together may share one allocation, so only an array's own part of it counts.
        let own = |array: &dyn Array| match array.as_string_view_opt() {
            Some(texts) => size_of_val(&texts.views()[..]) + texts.total_buffer_bytes_used(),
            None => array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size()),
        };
        let entries = |chunk: &Self| Some(chunk.array.as_any_dictionary_opt()?.values().to_data());
        let bytes = match (&self.meaning, before.map(|before| &before.meaning), self.array.as_any_dictionary_opt()) {
            (Meaning::Mixed(cells), Some(Meaning::Mixed(earlier)), _) if Arc::ptr_eq(cells, earlier) => {
                own(&self.array)
            }
            (Meaning::Mixed(cells), ..) => own(&self.array) + cells.bytes(),
            (Meaning::Records(members), ..) => members.iter().map(|(_, member)| member.bytes(None)).sum(),
            (.., Some(coded))
                if before.and_then(entries).is_some_and(|earlier| earlier.ptr_eq(&coded.values().to_data())) =>
            {
                own(coded.keys())
            }
            _ => own(&self.array),
        };
        let of_offsets = self.offsets.as_ref().map_or(0, |offsets| own(offsets));
        bytes + of_offsets + self.spellings.as_ref().map_or(0, |spellings| spellings.bytes(None))
    }

    /// Returns whether the array is a dictionary of one entry without nulls, as the column of a partition is.
    pub fn is_one_value_repeated(&self) -> bool {
        self.array.null_count() == 0
            && self.array.as_any_dictionary_opt().is_some_and(|coded| coded.values().len() == 1)
    }

    /// Returns whether text that spells a number is still text when it is downloaded.
    pub fn keeps_text(&self) -> bool {
        match &self.meaning {
            Meaning::Mixed(cells) => cells.keeps_text,
            other => matches!(other, Meaning::Text | Meaning::Names),
        }
    }

    /// Returns the chunk's array. If the cells are all missing and have no type, it returns nulls of the given type
    /// instead.
    pub fn array_of_type(&self, data_type: &DataType) -> ArrayRef {
        if let Meaning::Missing = self.meaning { new_null_array(data_type, self.len()) } else { self.array.clone() }
    }

    /// Returns the cells as they were written, rather than as they were read.
    pub fn as_it_came(&self) -> &Self {
        self.spellings.as_deref().unwrap_or(self)
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        let array = &*self.array;
        match &self.meaning {
            Meaning::Missing => Cell::Null,
            _ if array.is_null(row) => Cell::Null,
            Meaning::Bools => Cell::Bool(array.as_boolean().value(row)),
            &Meaning::Ints(Some(Unit::Date(dates))) if let Some(offsets) = &self.offsets => {
                let own = DateKind::Zoned(Zone::Fixed(offsets.value(row)));
                let dates = DateType { kind: if offsets.is_valid(row) { own } else { DateKind::Wall }, ..dates };
                Cell::of_int(array.as_primitive::<Int64Type>().value(row), Some(Unit::Date(dates)))
            }
            Meaning::Ints(unit) => Cell::of_int(array.as_primitive::<Int64Type>().value(row), *unit),
            Meaning::Unsigned => Cell::of_unsigned(array.as_primitive::<UInt64Type>().value(row)),
            Meaning::Floats(_) => Cell::Float(array.as_primitive::<Float64Type>().value(row)),
            Meaning::Complex => {
                let [re, im] = bytemuck::pod_read_unaligned(array.as_fixed_size_binary().value(row));
                Cell::Complex(re, im)
            }
            Meaning::Decimals(scale) => {
                let digits = match array.data_type() {
                    DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().value(row).into(),
                    DataType::Decimal128(..) => i256::from_i128(array.as_primitive::<Decimal128Type>().value(row)),
                    _ => array.as_primitive::<Decimal256Type>().value(row),
                };
                Cell::Decimal(digits, *scale)
            }
            Meaning::Text | Meaning::Names => text_at(array, row).map_or(Cell::Null, Cell::Text),
            Meaning::Spelled(style) => text_at(array, row).map_or(Cell::Null, |text| Cell::Spelled(text, *style)),
            Meaning::Binary => Cell::Binary(array.as_binary_view().value(row)),
            Meaning::Mixed(cells) => cells.get(array.as_primitive::<UInt64Type>().value(row) as usize),
            Meaning::Lists(what) | Meaning::Unreadable(what) => Cell::Foreign(what),
            Meaning::Records(_) => Cell::Foreign(&A_RECORD),
        }
    }

    /// Returns the cells as a slice, if they are all ints without a unit and none is missing.
    pub fn plain_ints(&self) -> Option<&[i64]> {
        let are_plain = matches!(self.meaning, Meaning::Ints(None)) && self.array.null_count() == 0;
        are_plain.then(|| &self.array.as_primitive::<Int64Type>().values()[..])
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Returns the rows of a span. With a step of 1, the result shares this chunk's memory.
    pub fn select(&self, rows: Span) -> Self {
        if rows.step != 1 {
            return self.take(&UInt64Array::from_iter_values(rows.indices().map(|row| row as u64)));
        }
        self.map(&|array| array.slice(rows.start, rows.len))
    }

    /// Returns a copy of the rows that an array of ints names.
    pub fn take(&self, rows: &dyn Array) -> Self {
        self.map(&|array| {
            without_unused_text(arrow_select::take::take(array, rows, None).expect("the rows are its own"), array)
        })
    }

    /// Returns a copy of the rows that pass a filter.
    pub fn filter(&self, passes: &FilterPredicate) -> Self {
        self.map(&|array| without_unused_text(passes.filter(array).expect("each row has a bit"), array))
    }

    /// Returns the same cells, but missing wherever the bit of `keeps` is not set.
    pub fn masked(&self, keeps: &BooleanBuffer) -> Self {
        let drops = BooleanArray::new(!keeps, None);
        self.map(&|array| arrow_select::nullif::nullif(array, &drops).expect("each row has a bit"))
    }

    /// Returns a chunk of so many rows: this chunk if it has that many, or else its one cell repeated.
    pub fn broadcast(&self, rows: usize) -> Self {
        if self.len() == rows { self.clone() } else { self.take(&UInt64Array::from_value(0, rows)) }
    }

    /// Applies one choice of rows to the array, and to its spellings, its offsets and any members of its records.
    fn map(&self, rows_of: &dyn Fn(&dyn Array) -> ArrayRef) -> Self {
        let spellings = self.spellings.as_ref().map(|spellings| Box::new(spellings.map(rows_of)));
        let meaning = match &self.meaning {
            Meaning::Records(members) => {
                Meaning::Records(members.iter().map(|(name, member)| (name.clone(), member.map(rows_of))).collect())
            }
            other => other.clone(),
        };
        let offsets = self.offsets.as_ref().map(|offsets| rows_of(offsets).as_primitive().clone());
        Self { array: rows_of(&self.array), meaning, spellings, offsets, ..*self }
    }

    /// Returns which cells are present, or `None` if all are. It fails if the cells cannot be read. Text that is empty
    /// or `NA` counts as present only if a schema has declared it.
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

/// Drops the unused text from some rows that were picked from an array of views. A few rows would otherwise keep all
/// the array's text in memory.
fn without_unused_text(some: ArrayRef, all: &dyn Array) -> ArrayRef {
    match some.data_type() {
        _ if 4 * some.len() > all.len() => some,
        DataType::Utf8View => Arc::new(some.as_string_view().gc()),
        DataType::BinaryView => Arc::new(some.as_binary_view().gc()),
        _ => some,
    }
}

fn nulls_of(values: &Values) -> Option<NullBuffer> {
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
