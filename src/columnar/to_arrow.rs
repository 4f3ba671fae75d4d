//! Converts a table to an Arrow batch that reads back as the same table.

use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use super::column::Column;
use super::column_type::{Decimals, NumberType, Width};
use super::dates::ticks_of;
use super::elements::elements;
use super::from_arrow::{FILESIZE_UNIT, ORDERED_KEY, UNIT_KEY};
use super::numbers::{digits, exactly, numbers};
use super::sequence::Cells;
use crate::error::{Error, Result};
use crate::shape::{DType, DateKind, DateType, Tick, Unit, Zone};
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, DecimalType, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::*;
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::{ArrowError, Field, Schema};
use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

/// A description of the Arrow field that a column is to become. In the list of columns, the members of a record come
/// right after the record's own column, in the order of `members`.
#[derive(Clone)]
pub struct Nesting {
    pub name: String,
    /// The members of the records. The list is empty unless the column is to be one of records.
    pub members: Vec<Nesting>,
    /// The type that the column's dates are to have, if it has any.
    pub dates: Option<DateType>,
}

pub fn record_batch(columns: &[Column], nestings: &[Nesting], rows: usize) -> Result<RecordBatch> {
    let (fields, arrays) = arrays_of(&mut columns.iter(), nestings)?;
    let schema = Arc::new(Schema::new(fields).with_metadata(index_for_pandas(columns)));
    RecordBatch::try_new_with_options(schema, arrays, &RecordBatchOptions::new().with_row_count(Some(rows)))
        .map_err(refused)
}

fn arrays_of(columns: &mut slice::Iter<Column>, nestings: &[Nesting]) -> Result<(Vec<Field>, Vec<ArrayRef>)> {
    let field_and_array = |Nesting { name, members, dates }: &Nesting| {
        let column = columns.next().expect("each nesting has a column");
        let array = if members.is_empty() {
            array_of(column, *dates).map_err(|error| error.in_column(&column.name))?
        } else {
            let (fields, arrays) = arrays_of(columns, members)?;
            Arc::new(StructArray::try_new(fields.into(), arrays, Some(where_records_are(column)?)).map_err(refused)?)
        };
        let is_filesize = column.number_type().is_ok_and(|numbers| numbers.unit == Some(Unit::Filesize));
        let unit = is_filesize.then(|| (UNIT_KEY.to_owned(), FILESIZE_UNIT.to_owned()));
        let order = column.column_type.has_own_order.then(|| (ORDERED_KEY.to_owned(), true.to_string()));
        let metadata = HashMap::<_, _>::from_iter(unit.into_iter().chain(order));
        Ok((Field::new(name, array.data_type().clone(), true).with_metadata(metadata), array))
    };
    nestings.iter().map(field_and_array).collect()
}

/// Returns which cells of a column are records, and fails at any other cell that is present. A schema's records may lie
/// above another file's text, which would be lost.
fn where_records_are(Column { name, cells, .. }: &Column) -> Result<NullBuffer> {
    let unfit = |cell: Cell| Error::Type(message!("{cell} cannot be written among records")).in_column(name);
    let of_chunks = cells.chunks().iter().map(|chunk| chunk.where_records_are().map_err(unfit));
    Ok(of_chunks.collect::<Result<Vec<_>>>()?.iter().flatten().collect())
}

/// Returns the metadata by which pandas names its index. It is empty if there is no index.
fn index_for_pandas(columns: &[Column]) -> HashMap<String, String> {
    let names: Vec<&str> = columns.iter().filter(|column| column.is_index).map(|column| column.name.as_str()).collect();
    let described = |name: &&str| {
        serde_json::json!({
            "name": name, "field_name": name, "pandas_type": "object", "numpy_type": "object", "metadata": null
        })
    };
    let descriptions = Vec::from_iter(names.iter().map(described));
    let facts = serde_json::json!({"index_columns": names, "column_indexes": [], "columns": descriptions});
    HashMap::from_iter((!names.is_empty()).then(|| ("pandas".into(), facts.to_string())))
}

fn refused(error: ArrowError) -> Error {
    Error::Value(error.to_string().into())
}

fn joined(chunks: &[ArrayRef]) -> Result<ArrayRef> {
    arrow_select::concat::concat(&Vec::from_iter(chunks.iter().map(|chunk| &**chunk))).map_err(refused)
}

fn array_of(Column { column_type, cells, .. }: &Column, dates: Option<DateType>) -> Result<ArrayRef> {
    let chunks = cells.chunks();
    let lists = chunks.iter().find(|chunk| matches!(chunk.meaning, Meaning::Lists(_)));
    match column_type.numbers {
        _ if let Some(lists) = lists => {
            joined(&Vec::from_iter(chunks.iter().map(|chunk| chunk.array_of_type(lists.array.data_type()))))
        }
        Ok(number_type) if !column_type.saved_as_text => {
            let number_type = dates.map_or(number_type, |dates| NumberType::measuring(Unit::Date(dates)));
            let array = |chunk: &Chunk| match number_type.decimals {
                Some(decimals) => exact(chunk, decimals),
                None => primitive(&numbers(chunk, number_type), number_type),
            };
            joined(&chunks.iter().chain([&Chunk::missing(0)]).map(array).collect::<Result<Vec<_>>>()?)
        }
        _ => text_or_binary(cells, column_type.is_binary),
    }
}

fn text_or_binary(cells: &Cells, is_binary: bool) -> Result<ArrayRef> {
    let unfit = |cell: Cell| Error::Type(message!("{cell} cannot be written to a table file"));
    if is_binary {
        let bytes = cells.iter().map(|cell| match cell {
            Cell::Null => Ok(None),
            Cell::Binary(bytes) => Ok(Some(bytes)),
            other => Err(unfit(other)),
        });
        return Ok(Arc::new(bytes.collect::<Result<LargeBinaryArray>>()?));
    }
    let texts = cells.iter().map(|cell| match cell.without_empty_field() {
        Cell::Null => Ok(None),
        other => other.text().map(Some).ok_or_else(|| unfit(other)),
    });
    Ok(Arc::new(texts.collect::<Result<LargeStringArray>>()?))
}

fn exact(chunk: &Chunk, Decimals { scale, width }: Decimals) -> Result<ArrayRef> {
    let too_long = || Error::Value("a decimal has more digits than a table file can hold".into());
    let scaled = |cell: Cell| exactly(cell).present().map(|cell| digits(cell, scale).ok_or_else(too_long)).transpose();
    let wide: Decimal256Array = chunk.iter().map(scaled).collect::<Result<_>>()?;
    if width < Width::Int256 && scale <= Decimal128Type::MAX_SCALE as u32 {
        let narrow: Decimal128Array = wide.unary(|digits| digits.as_i128());
        return Ok(Arc::new(
            narrow.with_precision_and_scale(Decimal128Type::MAX_PRECISION, scale as i8).map_err(refused)?,
        ));
    }
    Ok(Arc::new(wide.with_precision_and_scale(Decimal256Type::MAX_PRECISION, scale as i8).map_err(refused)?))
}

/// Converts dates to an Arrow array. Arrow has one zone for a column, and no seconds in its offset, so instants that do
/// not fit that are written in UTC.
fn of_dates(ticks: &Int64Array, DateType { tick, kind }: DateType) -> ArrayRef {
    let zone = match kind {
        DateKind::Day => {
            return Arc::new(ticks.unary::<_, Date32Type>(|ticks| ticks.div_euclid(tick.in_a_day()) as i32));
        }
        DateKind::Wall => None,
        DateKind::Zoned(zone @ Zone::Named(_)) => Some(zone.to_string()),
        DateKind::Zoned(zone @ Zone::Fixed(offset)) if offset % 60 == 0 => Some(zone.to_string()),
        DateKind::Zoned(_) | DateKind::Offsets => Some("UTC".into()),
    };
    match tick {
        Tick::Nanosecond => Arc::new(ticks.reinterpret_cast::<TimestampNanosecondType>().with_timezone_opt(zone)),
        _ => Arc::new(ticks.reinterpret_cast::<TimestampMicrosecondType>().with_timezone_opt(zone)),
    }
}

fn primitive(numbers: &Chunk, NumberType { dtype, unit, .. }: NumberType) -> Result<ArrayRef> {
    let dtype = if dtype.is_standard() { dtype } else { DType::Float32 };
    // A copy is aligned for any type.
    let (buffer, nulls) = (Buffer::from(&elements(numbers, dtype)[..]), numbers.array.nulls().cloned());
    Ok(match (dtype, unit) {
        (_, Some(Unit::Duration)) => Arc::new(DurationNanosecondArray::new(buffer.into(), nulls)),
        (_, Some(Unit::Date(dates))) => of_dates(ticks_of(numbers), dates),
        (DType::Bool, _) => numbers.array.clone(),
        (DType::Int8, _) => Arc::new(Int8Array::new(buffer.into(), nulls)),
        (DType::Int16, _) => Arc::new(Int16Array::new(buffer.into(), nulls)),
        (DType::Int32, _) => Arc::new(Int32Array::new(buffer.into(), nulls)),
        (DType::Int64, _) => Arc::new(Int64Array::new(buffer.into(), nulls)),
        (DType::Uint8, _) => Arc::new(UInt8Array::new(buffer.into(), nulls)),
        (DType::Uint16, _) => Arc::new(UInt16Array::new(buffer.into(), nulls)),
        (DType::Uint32, _) => Arc::new(UInt32Array::new(buffer.into(), nulls)),
        (DType::Uint64, _) => Arc::new(UInt64Array::new(buffer.into(), nulls)),
        (DType::Float16, _) => Arc::new(Float16Array::new(buffer.into(), nulls)),
        (DType::Float32, _) => Arc::new(Float32Array::new(buffer.into(), nulls)),
        (DType::Float64, _) => Arc::new(Float64Array::new(buffer.into(), nulls)),
        (DType::Bfloat16 | DType::Float8E4m3fn | DType::Float8E5m2 | DType::Complex64 | DType::Complex128, _) => {
            return Err(Error::Type(message!("a table file has no {dtype}")));
        }
    })
}
