//! A table as an Arrow batch that reads back as the same table.

use super::cells::{Cell, Cells, FILESIZE_UNIT, Meaning, NumberType, ORDERED_KEY, UNIT_KEY, digits, nulls_of};
use super::column::Column;
use super::frame::Frame;
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::host::Values;
use crate::shape::{DType, Tick, Unit};
use arrow_array::types::{Decimal128Type, Decimal256Type, DecimalType};
use arrow_array::*;
use arrow_buffer::{Buffer, i256};
use arrow_schema::{ArrowError, Field, Schema};
use std::collections::HashMap;
use std::sync::Arc;

impl Frame {
    pub fn to_arrow(&self, gpu: &Gpu) -> Result<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for column in &self.columns {
            let array = array_of(gpu, column).map_err(|error| column.blame(error))?;
            let is_filesize = column.numbers.as_ref().is_some_and(|numbers| numbers.unit == Some(Unit::Filesize));
            let unit = is_filesize.then(|| (UNIT_KEY.to_owned(), FILESIZE_UNIT.to_owned()));
            let order = column.kind.has_own_order.then(|| (ORDERED_KEY.to_owned(), true.to_string()));
            let metadata = HashMap::<_, _>::from_iter(unit.into_iter().chain(order));
            fields.push(Field::new(&column.name, array.data_type().clone(), true).with_metadata(metadata));
            arrays.push(array);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(
            Arc::new(Schema::new(fields).with_metadata(self.index_for_pandas())),
            arrays,
            &options,
        )
        .map_err(refused)
    }

    /// The metadata by which pandas names its index, if there is one.
    fn index_for_pandas(&self) -> HashMap<String, String> {
        let names: Vec<&str> =
            self.columns.iter().filter(|column| column.is_index).map(|column| column.name.as_str()).collect();
        let described = |name: &&str| serde_json::json!({"name": name, "field_name": name, "pandas_type": "object", "numpy_type": "object", "metadata": null});
        let facts = serde_json::json!({"index_columns": names, "column_indexes": [], "columns": Vec::from_iter(names.iter().map(described))});
        HashMap::from_iter((!names.is_empty()).then(|| ("pandas".into(), facts.to_string())))
    }
}

fn refused(error: ArrowError) -> Error {
    Error::Value(error.to_string())
}

fn array_of(gpu: &Gpu, column: &Column) -> Result<ArrayRef> {
    match (&column.kind.numbers, &column.cells) {
        (_, Some(cells))
            if !cells.chunks().is_empty()
                && cells.chunks().iter().all(|chunk| matches!(chunk.meaning, Meaning::Lists(_))) =>
        {
            arrow_select::concat::concat(&Vec::from_iter(cells.chunks().iter().map(|chunk| &*chunk.array)))
                .map_err(refused)
        }
        (Ok(NumberType { decimals: Some(decimals), .. }), Some(cells)) => {
            exact(cells, decimals.scale, column.kind.has_long_decimals)
        }
        (numbers, Some(cells)) if numbers.is_err() || column.kind.saved_as_text => labels(cells, column.kind.is_binary),
        _ => {
            let numbers = column.quantity()?;
            let widened =
                (!numbers.array.dtype().is_standard()).then(|| elementwise::cast(gpu, &numbers.array, DType::Float32));
            primitive(gpu::download_values(gpu, widened.transpose()?.as_ref().unwrap_or(&numbers.array))?, numbers.unit)
        }
    }
}

fn labels(cells: &Cells, is_binary: bool) -> Result<ArrayRef> {
    let unfit = |cell: Cell| Error::Type(format!("{cell} cannot be written to a table file"));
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

fn exact(cells: &Cells, scale: u32, are_long: bool) -> Result<ArrayRef> {
    let too_long = || Error::Value("a decimal has more digits than a table file can hold".into());
    let scaled = cells.iter().map(|cell| match cell.resolved() {
        Cell::Null => Ok(None),
        Cell::Decimal(digits, own_scale) if own_scale == scale => Ok(Some(digits)),
        other => digits(other, scale).to_string().parse::<i256>().map(Some).map_err(|_| too_long()),
    });
    let wide: Decimal256Array = scaled.collect::<Result<_>>()?;
    if !are_long && scale <= Decimal128Type::MAX_SCALE as u32 {
        let narrow: Decimal128Array = wide.unary(|digits| digits.as_i128());
        return Ok(Arc::new(
            narrow.with_precision_and_scale(Decimal128Type::MAX_PRECISION, scale as i8).map_err(refused)?,
        ));
    }
    Ok(Arc::new(wide.with_precision_and_scale(Decimal256Type::MAX_PRECISION, scale as i8).map_err(refused)?))
}

fn primitive(values: Values, unit: Option<Unit>) -> Result<ArrayRef> {
    let (nulls, Values { dtype, bytes, .. }) = (nulls_of(&values), values);
    // A copy is aligned for any type.
    let buffer = Buffer::from(&bytes[..]);
    Ok(match (dtype, unit) {
        (_, Some(Unit::Duration)) => Arc::new(DurationNanosecondArray::new(buffer.into(), nulls)),
        (_, Some(Unit::Date(Tick::Nanosecond))) => {
            Arc::new(TimestampNanosecondArray::new(buffer.into(), nulls).with_timezone("UTC"))
        }
        (_, Some(Unit::Date(_))) => Arc::new(TimestampMicrosecondArray::new(buffer.into(), nulls).with_timezone("UTC")),
        (DType::Bool, _) => Arc::new(BooleanArray::new(bytes.iter().map(|&byte| byte != 0).collect(), nulls)),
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
            return Err(Error::Type(format!("a table file has no {dtype}")));
        }
    })
}
