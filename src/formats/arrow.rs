//! Arrow IPC files, and the cells of Arrow arrays. Numbers widen as they would on their way through Nushell.

use super::columns::{Progress, check_room, choose_columns};
use crate::error::Result;
use crate::host::{Cell, Cells, Foreign, OpenFile};
use crate::shape::Unit;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch};
use arrow_ipc::reader::{FileReader, read_footer_length};
use arrow_schema::{ArrowError, DataType, Schema, TimeUnit};
use std::io::{BufReader, Read};

pub fn read(file: &OpenFile, wanted: Option<&[String]>, progress: Progress) -> Result<Vec<(String, Cells)>> {
    let damaged = |error| file.error(format!("not a whole Arrow IPC file: {error}"));
    check_footer(file).map_err(damaged)?;
    let open = |projection| FileReader::try_new(BufReader::new(file.clone()), projection).map_err(damaged);
    let names = names(&open(None)?.schema());
    let chosen = choose_columns(file, &names, wanted)?;
    let batches = open(Some(chosen.clone()))?;
    let total = batches.num_batches();
    collect(file, chosen.iter().map(|&index| names[index].clone()), batches, &|done, _| progress(done, total))
}

/// The reader allocates whatever the footer claims.
fn check_footer(file: &OpenFile) -> Result<(), ArrowError> {
    let too_large = || ArrowError::ParseError("a part claims more bytes than the file has".into());
    let end = file.size().checked_sub(10).ok_or_else(too_large)?;
    let mut tail = [0; 10];
    file.at(end).read_exact(&mut tail)?;
    let len = read_footer_length(tail)?;
    let mut footer = Vec::new();
    file.at(end.checked_sub(len as u64).ok_or_else(too_large)?).take(len as u64).read_to_end(&mut footer)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|error| ArrowError::ParseError(error.to_string()))?;
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let fits =
        blocks.all(|block| (block.bodyLength() as u64).saturating_add(block.metaDataLength() as u64) <= file.size());
    if fits { Ok(()) } else { Err(too_large()) }
}

pub fn names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

/// The named columns of every batch. `progress` gets the batches and the rows so far.
pub fn collect(
    file: &OpenFile,
    names: impl Iterator<Item = String>,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    progress: Progress,
) -> Result<Vec<(String, Cells)>> {
    let mut columns: Vec<(String, Cells)> = names.map(|name| (name, Cells::default())).collect();
    let mut rows = 0usize;
    for (index, batch) in batches.enumerate() {
        let batch = batch.map_err(|error| file.error(format!("the file is damaged: {error}")))?;
        rows = rows.saturating_add(batch.num_rows());
        check_room(file, batch.num_rows().max(rows / 2), columns.len())?;
        for (name, cells) in &mut columns {
            let array =
                batch.column_by_name(name).ok_or_else(|| file.error(format!("a batch lacks the column `{name}`")))?;
            append(cells, array)
                .ok_or_else(|| file.error(format!("column `{name}` holds a duration beyond 292 years")))?;
        }
        progress(index + 1, rows)?;
    }
    file.check_unchanged().map_err(|error| file.error(error))?;
    Ok(columns)
}

fn extend<'a, T>(cells: &mut Cells, values: impl IntoIterator<Item = Option<T>>, cell: impl Fn(T) -> Cell<'a>) {
    values.into_iter().for_each(|value| cells.push(value.map_or(Cell::Null, &cell)));
}

/// The ticks of a date, a timestamp or a duration.
fn ticks(array: &dyn Array) -> impl Iterator<Item = Option<i64>> {
    let data = array.to_data();
    let narrow = *array.data_type() == DataType::Date32;
    (0..array.len()).map(move |row| {
        data.is_valid(row).then(|| if narrow { data.buffer::<i32>(0)[row].into() } else { data.buffer::<i64>(0)[row] })
    })
}

fn nanoseconds(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn decimals<T: DecimalType<Native: std::fmt::Display>>(cells: &mut Cells, array: &dyn Array, scale: i8) {
    for value in array.as_primitive::<T>() {
        // As text, a decimal is rounded once, and a whole one too large for a float is not rounded at all.
        let text =
            value.map(|digits| if scale == 0 { digits.to_string() } else { format!("{digits}e{}", -i32::from(scale)) });
        cells.push(text.as_deref().map_or(Cell::Null, Cell::spelled));
    }
}

/// Gives nothing if a duration is out of range.
fn append(cells: &mut Cells, array: &dyn Array) -> Option<()> {
    let opaque = Foreign::opaque(format!("a value of type {}", array.data_type()));
    let mut dates = |tick: i64| {
        extend(cells, ticks(array), |ticks| ticks.checked_mul(tick).map_or(Cell::Foreign(&opaque), Cell::Date))
    };
    match array.data_type() {
        DataType::Date32 => dates(86_400 * nanoseconds(&TimeUnit::Second)),
        DataType::Date64 => dates(nanoseconds(&TimeUnit::Millisecond)),
        DataType::Timestamp(unit, _) => dates(nanoseconds(unit)),
        DataType::Duration(unit) => {
            for ticks in ticks(array) {
                let cell = ticks.map_or(Some(Cell::Null), |ticks| {
                    Some(Cell::Measure(ticks.checked_mul(nanoseconds(unit))?, Unit::Duration))
                });
                cells.push(cell?);
            }
        }
        DataType::Null => cells.resize(cells.len() + array.len()),
        DataType::Boolean => extend(cells, array.as_boolean(), Cell::Bool),
        DataType::Int8 => extend(cells, array.as_primitive::<Int8Type>(), |value| Cell::Int(value.into())),
        DataType::Int16 => extend(cells, array.as_primitive::<Int16Type>(), |value| Cell::Int(value.into())),
        DataType::Int32 => extend(cells, array.as_primitive::<Int32Type>(), |value| Cell::Int(value.into())),
        DataType::Int64 => extend(cells, array.as_primitive::<Int64Type>(), Cell::Int),
        DataType::UInt8 => extend(cells, array.as_primitive::<UInt8Type>(), |value| Cell::Int(value.into())),
        DataType::UInt16 => extend(cells, array.as_primitive::<UInt16Type>(), |value| Cell::Int(value.into())),
        DataType::UInt32 => extend(cells, array.as_primitive::<UInt32Type>(), |value| Cell::Int(value.into())),
        DataType::UInt64 => extend(cells, array.as_primitive::<UInt64Type>(), |value| {
            value.try_into().map_or(Cell::Large(value), Cell::Int)
        }),
        DataType::Float16 => extend(cells, array.as_primitive::<Float16Type>(), |value| Cell::Float(value.into())),
        DataType::Float32 => extend(cells, array.as_primitive::<Float32Type>(), |value| Cell::Float(value.into())),
        DataType::Float64 => extend(cells, array.as_primitive::<Float64Type>(), Cell::Float),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(cells, array, *scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(cells, array, *scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(cells, array, *scale),
        DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(cells, array, *scale),
        DataType::Utf8 => extend(cells, array.as_string::<i32>(), Cell::Text),
        DataType::LargeUtf8 => extend(cells, array.as_string::<i64>(), Cell::Text),
        DataType::Utf8View => extend(cells, array.as_string_view(), Cell::Text),
        DataType::Dictionary(..) if array.as_any_dictionary().values().is_empty() => {
            cells.resize(cells.len() + array.len())
        }
        DataType::Dictionary(..) => {
            let (dictionary, mut values) = (array.as_any_dictionary(), Cells::default());
            append(&mut values, dictionary.values())?;
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            extend(cells, keys.map(|(row, key)| array.is_valid(row).then_some(key)), |key| values.get(key));
        }
        _ => extend(cells, (0..array.len()).map(|row| array.is_valid(row).then_some(&opaque)), Cell::Foreign),
    }
    Some(())
}
