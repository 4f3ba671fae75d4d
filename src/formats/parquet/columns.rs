//! How each column of a Parquet file is decoded.
//!
//! Its Parquet type decides. The Arrow schema that some writers add only says what plain ints stand for: followed further,
//! it would refuse sound files, such as one whose row groups together have more categories than its codes can number.

use super::pages::OneChunk;
use crate::columnar::{Chunk, EXTENSION_KEY, ORDERED_KEY, UUID_EXTENSION, is_list_of_numbers};
use crate::formats::arrow::CONTINUATION;
use crate::formats::arrow::field_of;
use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalMonthDayNano, TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{ArrayRef, IntervalMonthDayNanoArray};
use arrow_schema::{ArrowError, DataType, Field, Fields, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use std::collections::HashMap;
use std::sync::Arc;

type Result<T> = std::result::Result<T, ArrowError>;

pub struct Column {
    /// With the type that it is read as.
    pub field: Field,
    pub decoding: Decoding,
}

pub enum Decoding {
    /// What it holds instead of what can be read.
    Impossible(&'static str),
    Leaf {
        leaf: usize,
        schema: SchemaDescriptor,
        stored: Stored,
    },
}

#[derive(Clone, Copy)]
pub enum Stored {
    Usually,
    Lists,
    /// Spark's timestamps, which have both nanoseconds and a range that an `int64` of them lacks.
    Int96,
    /// Months, days and milliseconds. The `parquet` crate would drop the months.
    Interval,
}

/// The fields of the Arrow schema that a writer may have added, with nothing for one whose type Arrow for Rust lacks.
fn added_fields(metadata: &FileMetaData) -> Option<HashMap<String, Option<Field>>> {
    let pair = metadata.key_value_metadata()?.iter().find(|pair| pair.key == parquet::arrow::ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    let message = bytes.strip_prefix(&CONTINUATION).and_then(|rest| rest.get(4..)).unwrap_or(&bytes);
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    let is_wide_int = |field: &arrow_ipc::Field| field.type_as_int().is_some_and(|int| int.bitWidth() > 64);
    Some(
        fields
            .iter()
            .map(|field| {
                (
                    field.name().unwrap_or_default().into(),
                    Some(field).filter(|field| !is_wide_int(field)).and_then(field_of),
                )
            })
            .collect(),
    )
}

fn values_of(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// A schema of one column.
fn alone(column: TypePtr) -> parquet::errors::Result<SchemaDescriptor> {
    Ok(SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").with_fields(vec![column]).build()?)))
}

impl Column {
    pub fn all_of(metadata: &FileMetaData) -> Vec<Self> {
        let (schema, added) = (metadata.schema_descr(), added_fields(metadata).unwrap_or_default());
        let leaves: HashMap<usize, usize> =
            (0..schema.num_columns()).map(|leaf| (schema.get_column_root_idx(leaf), leaf)).collect();
        let column = |(root, column): (usize, &TypePtr)| {
            let impossible = |what| Self {
                field: Field::new(column.name(), DataType::Binary, true),
                decoding: Decoding::Impossible(what),
            };
            let is_nested = column.is_group() || column.get_basic_info().repetition() == Repetition::REPEATED;
            match added.get(column.name()) {
                _ if is_nested => Self::of_lists(column, leaves.get(&root).copied())
                    .unwrap_or_else(|| impossible("a list or a record")),
                Some(None) => impossible("a value of a type that is not supported"),
                added => Self::flat(column, leaves[&root], added.and_then(Option::as_ref))
                    .unwrap_or_else(|_| impossible("a value of a type that is not supported")),
            }
        };
        schema.root_schema().get_fields().iter().enumerate().map(column).collect()
    }

    /// If it holds lists of numbers.
    fn of_lists(column: &TypePtr, leaf: Option<usize>) -> Option<Self> {
        let schema = alone(column.clone()).ok()?;
        let field = parquet_to_arrow_schema(&schema, None).ok()?.fields().first()?.as_ref().clone();
        let decoding = Decoding::Leaf { leaf: leaf?, schema, stored: Stored::Lists };
        is_list_of_numbers(field.data_type()).then_some(Self { field, decoding })
    }

    fn flat(column: &TypePtr, leaf: usize, added: Option<&Field>) -> parquet::errors::Result<Self> {
        let info = column.get_basic_info();
        let stored = match column.get_physical_type() {
            Physical::INT96 => Stored::Int96,
            _ if info.converted_type() == ConvertedType::INTERVAL => Stored::Interval,
            _ => Stored::Usually,
        };
        let natural = parquet_to_arrow_schema(&alone(column.clone())?, None)?.field(0).clone();
        let data_type = match (natural.data_type(), added.map(|added| values_of(added.data_type()))) {
            (DataType::Int32 | DataType::Int64, Some(meant)) if meant.is_temporal() => meant.clone(),
            (DataType::Binary, Some(meant)) if meant.is_string() => DataType::Utf8View,
            (DataType::Utf8, _) => DataType::Utf8View,
            // They are stored in at most 64 bits, and widening them would take as long as decoding them.
            (&DataType::Decimal128(precision @ ..=18, scale), _)
                if matches!(column.get_physical_type(), Physical::INT32 | Physical::INT64) =>
            {
                DataType::Decimal64(precision, scale)
            }
            (natural, _) => natural.clone(),
        };
        let mut field = natural
            .with_data_type(data_type)
            .with_metadata(added.map(|added| added.metadata().clone()).unwrap_or_default());
        if info.logical_type_ref() == Some(&LogicalType::Uuid) {
            field.metadata_mut().insert(EXTENSION_KEY.to_owned(), UUID_EXTENSION.to_owned());
        }
        if added.is_some_and(|added| added.dict_is_ordered() == Some(true)) {
            field.metadata_mut().insert(ORDERED_KEY.to_owned(), true.to_string());
        }
        let bare_bytes = || {
            Type::primitive_type_builder(column.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(12)
                .with_repetition(info.repetition())
                .build()
        };
        let schema = alone(if matches!(stored, Stored::Interval) { Arc::new(bare_bytes()?) } else { column.clone() })?;
        Ok(Self { field, decoding: Decoding::Leaf { leaf, schema, stored } })
    }
}

/// Whether every page holds codes. If some hold the text itself, making codes of that would be wasted.
fn is_all_coded(chunk: &ColumnChunkMetaData) -> bool {
    let coded = [Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];
    match chunk.page_encoding_stats_mask() {
        Some(of_data_pages) => coded.iter().any(|&encoding| of_data_pages.is_only(encoding)),
        None => chunk.encodings().any(|encoding| coded.contains(&encoding)),
    }
}

/// The batches of one column of one row group.
pub struct Decoder<'a> {
    field: &'a Field,
    stored: Stored,
    /// Two for INT96: in nanoseconds, which may wrap around, and in microseconds.
    readers: Vec<ParquetRecordBatchReader>,
}

impl<'a> Decoder<'a> {
    pub fn new(
        field: &'a Field,
        schema: &SchemaDescriptor,
        stored: Stored,
        chunk: &OneChunk,
        rows: usize,
    ) -> Result<Self> {
        let types = match (stored, field.data_type()) {
            (Stored::Int96, _) => {
                [TimeUnit::Nanosecond, TimeUnit::Microsecond].map(|unit| DataType::Timestamp(unit, None)).into()
            }
            (Stored::Interval, _) => vec![DataType::FixedSizeBinary(12)],
            (_, DataType::Utf8View) if is_all_coded(chunk.group.column(chunk.leaf)) => {
                vec![DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())]
            }
            (_, usual) => vec![usual.clone()],
        };
        let reader = |data_type: DataType| {
            let hint = Fields::from(vec![field.clone().with_data_type(data_type)]);
            let levels = parquet_to_arrow_field_levels(schema, ProjectionMask::all(), Some(&hint))?;
            Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, chunk, rows, None)?)
        };
        Ok(Self { field, stored, readers: types.into_iter().map(reader).collect::<Result<_>>()? })
    }

    pub fn next_chunk(&mut self, rows: usize) -> Result<Chunk> {
        let next = |reader: &mut ParquetRecordBatchReader| {
            let batch = reader.next().transpose()?.filter(|batch| batch.num_rows() == rows);
            let short = || {
                ArrowError::ParseError(format!("column `{}` does not hold the rows that it claims", self.field.name()))
            };
            batch.map(|batch| batch.column(0).clone()).ok_or_else(short)
        };
        let mut arrays = self.readers.iter_mut().map(next).collect::<Result<Vec<_>>>()?;
        let array = match self.stored {
            Stored::Usually | Stored::Lists => arrays.remove(0),
            Stored::Int96 => arrays.remove(usize::from(has_wrapped(&arrays))),
            Stored::Interval => intervals(&arrays[0]),
        };
        Ok(Chunk::of_arrow(&array, self.field))
    }
}

fn has_wrapped(both: &[ArrayRef]) -> bool {
    let (nanoseconds, microseconds) =
        (both[0].as_primitive::<TimestampNanosecondType>(), both[1].as_primitive::<TimestampMicrosecondType>());
    nanoseconds
        .iter()
        .flatten()
        .zip(microseconds.iter().flatten())
        .any(|(fine, coarse)| (fine / 1000).abs_diff(coarse) > 1)
}

fn intervals(bytes: &ArrayRef) -> ArrayRef {
    let interval = |bytes: &[u8]| {
        let [months, days, milliseconds] = bytemuck::pod_read_unaligned::<[u32; 3]>(bytes);
        // The format has all three unsigned, but DuckDB writes negative days.
        IntervalMonthDayNano::new(months as i32, days as i32, i64::from(milliseconds) * 1_000_000)
    };
    Arc::new(
        bytes.as_fixed_size_binary().iter().map(|bytes| bytes.map(interval)).collect::<IntervalMonthDayNanoArray>(),
    )
}
