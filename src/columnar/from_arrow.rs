//! Converts Arrow's many types to the few that chunks have. Numbers widen as they would on their way through Nushell.

use super::cell::{Cell, Foreign};
use super::chunk::{Chunk, Meaning};
use super::mixed::Mixed;
use super::pandas_period;
use crate::shape::{DType, DateKind, DateType, SECONDS_IN_A_DAY, Tick, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{ArrowNativeType, i256};
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use arrow_select::take::take;
use chrono::NaiveTime;
use std::sync::Arc;

/// The key of a field's metadata that names its extension type.
pub const EXTENSION_KEY: &str = "ARROW:extension:name";
pub const BOOL_EXTENSION: &str = "arrow.bool8";
pub const PERIOD_EXTENSION: &str = "pandas.period";
pub const UUID_EXTENSION: &str = "arrow.uuid";
/// The key of a field's metadata that names its unit, where Arrow has no type for that unit.
pub const UNIT_KEY: &str = "nu_plugin_gpu:unit";
pub const FILESIZE_UNIT: &str = "filesize";
/// The key that marks ordered categories where their type is not a dictionary.
pub const ORDERED_KEY: &str = "nu_plugin_gpu:ordered";

fn tick(unit: &TimeUnit) -> Tick {
    match unit {
        TimeUnit::Second => Tick::Second,
        TimeUnit::Millisecond => Tick::Millisecond,
        TimeUnit::Microsecond => Tick::Microsecond,
        TimeUnit::Nanosecond => Tick::Nanosecond,
    }
}

fn widened<From: ArrowPrimitiveType, To: ArrowPrimitiveType<Native: std::convert::From<From::Native>>>(
    array: &dyn Array,
) -> PrimitiveArray<To> {
    array.as_primitive::<From>().unary(Into::into)
}

/// Returns the values of any of Arrow's types of time, which are ints of 32 or 64 bits.
fn counts(array: &dyn Array) -> Int64Array {
    let (data, nulls) = (array.to_data(), array.nulls().cloned());
    match array.data_type().primitive_width() {
        Some(4) => {
            Int64Array::new(data.buffer::<i32>(0)[..array.len()].iter().map(|&count| count.into()).collect(), nulls)
        }
        _ => Int64Array::new(data.buffers()[0].slice_with_length(8 * data.offset(), 8 * array.len()).into(), nulls),
    }
}

fn names(names: impl Iterator<Item = Option<String>>) -> Chunk {
    Chunk::new(StringViewArray::from_iter(names), Meaning::Names)
}

/// Makes a chunk of durations. `nanoseconds` returns `None` for a value that is not a duration, and `otherwise`
/// describes such a value, or one that is too long.
fn durations<T>(
    values: impl Iterator<Item = Option<T>>,
    nanoseconds: impl Fn(T) -> Option<i128>,
    otherwise: &str,
) -> Chunk {
    let opaque = Foreign::opaque(otherwise.into());
    let cell = |value: T| match nanoseconds(value).and_then(|count| count.try_into().ok()) {
        Some(count) => Cell::Measure(count, Unit::Duration),
        None => Cell::Foreign(&opaque),
    };
    let chunk = Chunk::of_mixed(values.map(|value| value.map_or(Cell::Null, &cell)).collect::<Mixed>());
    match chunk.meaning {
        Meaning::Missing => Chunk::new(Int64Array::new_null(chunk.len()), Meaning::Ints(Some(Unit::Duration))),
        _ => chunk,
    }
}

fn intervals<T>(
    values: impl Iterator<Item = Option<T>>,
    months_days_nanoseconds: impl Fn(T) -> (i32, i32, i64),
) -> Chunk {
    let nanoseconds = |value| {
        let (months, days, nanoseconds) = months_days_nanoseconds(value);
        let day = i128::from(SECONDS_IN_A_DAY * Tick::Second.nanoseconds());
        (months == 0).then(|| i128::from(days) * day + i128::from(nanoseconds))
    };
    durations(values, nanoseconds, "an interval with months, or beyond 292 years")
}

fn decimals<T: DecimalType<Native: Into<i256>>>(array: &dyn Array, scale: i8) -> Chunk {
    let wide: Decimal256Array = array.as_primitive::<T>().unary(Into::into);
    let Ok(scale) = u32::try_from(scale) else {
        let factor = i256::from_i128(10).checked_pow(scale.unsigned_abs().into());
        return match wide.try_unary::<_, Decimal256Type, ()>(|digits| digits.checked_mul(factor.ok_or(())?).ok_or(())) {
            Ok(whole) => Chunk::new(whole, Meaning::Decimals(0)),
            Err(()) => Chunk::unreadable(array.len(), "a decimal of more than 76 digits".into()),
        };
    };
    Chunk::new(wide, Meaning::Decimals(scale))
}

fn uuid(bytes: &[u8]) -> String {
    let hex = format!("{:032x}", bytes.iter().fold(0u128, |number, &byte| number << 8 | u128::from(byte)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn time_of_day(nanoseconds: i64) -> String {
    let in_a_second = Tick::Second.nanoseconds();
    let seconds = u32::try_from(nanoseconds.div_euclid(in_a_second)).ok();
    let time = seconds.and_then(|seconds| {
        NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanoseconds.rem_euclid(in_a_second) as u32)
    });
    time.map_or_else(|| format!("{nanoseconds} ns after midnight"), |time| time.to_string())
}

/// Decodes a run-end encoded array. Returns the value of each run, and for each row the index of its run.
fn decode_runs<R: RunEndIndexType>(array: &dyn Array) -> (&ArrayRef, UInt64Array) {
    let runs = array.as_run::<R>();
    let (ends, mut indices) = (runs.run_ends(), Vec::with_capacity(array.len()));
    for (run, end) in ends.values().iter().enumerate() {
        let end = end.as_usize().saturating_sub(ends.offset()).min(array.len());
        indices.resize(end.max(indices.len()), run as u64);
    }
    (runs.values(), indices.into())
}

/// Returns the field of the items, if the type is one of lists.
pub fn item_of(data_type: &DataType) -> Option<&Field> {
    let (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)) = data_type else {
        return None;
    };
    Some(item)
}

impl Chunk {
    /// Makes a chunk of an Arrow array. The field supplies only its metadata, and whether its categories are ordered.
    pub fn of_arrow(array: &ArrayRef, field: &Field) -> Self {
        let has_own_order = field.dict_is_ordered() == Some(true) || field.metadata().contains_key(ORDERED_KEY);
        Self { has_own_order, ..Self::of_cells(array, field) }
    }

    fn of_cells(array: &ArrayRef, field: &Field) -> Self {
        let metadata = |key: &str| field.metadata().get(key).map(String::as_str);
        let as_is = |meaning| Self::of_array(array.clone(), meaning);
        let ints = |ints: Int64Array| Self::new(ints, Meaning::Ints(None));
        let dates = |ticks: Int64Array, tick, kind| Self::of_ticks(ticks, None, DateType { tick, kind });
        let binary = |values: BinaryViewArray| Self::new(values, Meaning::Binary);
        let gathered = |values: &ArrayRef, indices: &dyn Array| match take(values, indices, None) {
            Ok(values) => Self::of_cells(&values, field),
            Err(error) => Self::unreadable(array.len(), format!("a value that cannot be read ({error})")),
        };
        match array.data_type() {
            DataType::Null => Self::missing(array.len()),
            DataType::Boolean => as_is(Meaning::Bools),
            DataType::Int64 if metadata(EXTENSION_KEY) == Some(PERIOD_EXTENSION) => {
                let facts: serde_json::Value =
                    metadata("ARROW:extension:metadata").and_then(|json| json.parse().ok()).unwrap_or_default();
                let frequency = facts["freq"].as_str().unwrap_or("period");
                names(counts(array).iter().map(|ordinal| Some(pandas_period::name(ordinal?, frequency))))
            }
            DataType::Int64 => {
                as_is(Meaning::Ints((metadata(UNIT_KEY) == Some(FILESIZE_UNIT)).then_some(Unit::Filesize)))
            }
            DataType::Int8 if metadata(EXTENSION_KEY) == Some(BOOL_EXTENSION) => {
                Self::new(BooleanArray::from_unary(array.as_primitive::<Int8Type>(), |byte| byte != 0), Meaning::Bools)
            }
            DataType::Int8 => ints(widened::<Int8Type, _>(array)),
            DataType::Int16 => ints(widened::<Int16Type, _>(array)),
            DataType::Int32 => ints(widened::<Int32Type, _>(array)),
            DataType::UInt8 => ints(widened::<UInt8Type, _>(array)),
            DataType::UInt16 => ints(widened::<UInt16Type, _>(array)),
            DataType::UInt32 => ints(widened::<UInt32Type, _>(array)),
            DataType::UInt64 => as_is(Meaning::Unsigned),
            DataType::Float16 => Self::new(widened::<Float16Type, Float64Type>(array), Meaning::Floats(DType::Float16)),
            DataType::Float32 => Self::new(widened::<Float32Type, Float64Type>(array), Meaning::Floats(DType::Float32)),
            DataType::Float64 => as_is(Meaning::Floats(DType::Float64)),
            &DataType::Decimal32(_, scale @ 0..) => {
                Self::new(widened::<Decimal32Type, Decimal64Type>(array), Meaning::Decimals(scale as u32))
            }
            &DataType::Decimal64(_, scale @ 0..) | &DataType::Decimal128(_, scale @ 0..) => {
                as_is(Meaning::Decimals(scale as u32))
            }
            &DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
            &DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
            &DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
            &DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(array, scale),
            DataType::Date32 => dates(
                array.as_primitive::<Date32Type>().unary(|days| i64::from(days) * SECONDS_IN_A_DAY),
                Tick::Second,
                DateKind::Day,
            ),
            DataType::Date64 => dates(counts(array), Tick::Millisecond, DateKind::Day),
            DataType::Timestamp(unit, zone) => {
                dates(counts(array), tick(unit), DateKind::of_timestamps(zone.as_deref()))
            }
            DataType::Duration(unit) => {
                let nanoseconds = |ticks: i64| Some(i128::from(ticks) * i128::from(tick(unit).nanoseconds()));
                durations(counts(array).iter(), nanoseconds, "a duration beyond 292 years")
            }
            DataType::Interval(IntervalUnit::YearMonth) => {
                intervals(array.as_primitive::<IntervalYearMonthType>().iter(), |months| (months, 0, 0))
            }
            DataType::Interval(IntervalUnit::DayTime) => {
                intervals(array.as_primitive::<IntervalDayTimeType>().iter(), |interval| {
                    (0, interval.days, i64::from(interval.milliseconds) * Tick::Millisecond.nanoseconds())
                })
            }
            DataType::Interval(IntervalUnit::MonthDayNano) => {
                intervals(array.as_primitive::<IntervalMonthDayNanoType>().iter(), |interval| {
                    (interval.months, interval.days, interval.nanoseconds)
                })
            }
            DataType::Time32(unit) | DataType::Time64(unit) => names(
                counts(array).iter().map(|ticks| Some(time_of_day(ticks?.saturating_mul(tick(unit).nanoseconds())))),
            ),
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => as_is(Meaning::Text),
            DataType::FixedSizeBinary(16) if metadata(EXTENSION_KEY) == Some(UUID_EXTENSION) => {
                names(array.as_fixed_size_binary().iter().map(|bytes| bytes.map(uuid)))
            }
            DataType::FixedSizeBinary(_) => binary(array.as_fixed_size_binary().iter().collect()),
            DataType::Binary => binary(array.as_binary::<i32>().into()),
            DataType::LargeBinary => binary(array.as_binary::<i64>().into()),
            DataType::BinaryView => as_is(Meaning::Binary),
            DataType::Dictionary(_, values) if array.as_any_dictionary().values().is_empty() => {
                Self::of_cells(&new_null_array(values, array.len()), field)
            }
            DataType::Dictionary(keys, values) if values.is_string() && **keys == DataType::Int32 => {
                as_is(Meaning::Text)
            }
            DataType::Dictionary(_, values)
                if values.is_string() && array.as_any_dictionary().values().len() <= i32::MAX as usize =>
            {
                let dictionary = array.as_any_dictionary();
                let keys = dictionary.normalized_keys().into_iter().map(|key| key as i32).collect();
                let keys = Int32Array::new(keys, array.nulls().cloned());
                Self::new(DictionaryArray::new(keys, dictionary.values().clone()), Meaning::Text)
            }
            DataType::Dictionary(..) => gathered(array.as_any_dictionary().values(), array.as_any_dictionary().keys()),
            DataType::RunEndEncoded(ends, _) => {
                let (values, indices) = match ends.data_type() {
                    DataType::Int16 => decode_runs::<Int16Type>(array),
                    DataType::Int32 => decode_runs::<Int32Type>(array),
                    _ => decode_runs::<Int64Type>(array),
                };
                gathered(values, &indices)
            }
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members = members.map(|(field, member)| (field.name().clone(), Self::of_arrow(member, field)));
                Self::of_records(array.len(), array.nulls(), members)
            }
            lists if item_of(lists).is_some() => as_is(Meaning::Lists(Arc::new(Foreign::opaque("a list".into())))),
            other => Self::unreadable(array.len(), format!("a value of type {other}")),
        }
    }
}
