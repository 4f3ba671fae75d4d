//! Decodes one column of one row group, or one member of its records, a batch at a time.

use super::columns::{Column, Decoding, Leaves, Representation};
use super::pages::{RowGroup, SomeLeaves};
use crate::columnar::Chunk;
use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalMonthDayNano, TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, IntervalMonthDayNanoArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, Field, Fields, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Encoding, Repetition};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::Type;
use std::sync::Arc;

type Result<T> = std::result::Result<T, ArrowError>;

/// Which rows have each of the records that some cells lie within, from the outermost on.
type NullsAbove = Vec<Option<NullBuffer>>;

/// Whether every page holds dictionary codes. If some pages hold the text itself, making codes of that text would be
/// wasted work.
fn is_all_coded(chunk: &ColumnChunkMetaData) -> bool {
    let coded = [Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];
    match chunk.page_encoding_stats_mask() {
        Some(of_data_pages) => coded.iter().any(|&encoding| of_data_pages.is_only(encoding)),
        None => chunk.encodings().any(|encoding| coded.contains(&encoding)),
    }
}

/// Wraps `member` in the first `depth` records of `column`, each of which then has only one member.
fn within_records(column: &Type, depth: usize, member: Field) -> Field {
    if depth == 0 {
        return member;
    }
    let inner = within_records(&column.get_fields()[0], depth - 1, member);
    let is_nullable = column.get_basic_info().repetition() != Repetition::REQUIRED;
    Field::new(column.name(), DataType::Struct(vec![inner].into()), is_nullable)
}

pub enum Decoder<'a> {
    Impossible(&'static str),
    /// A column that is read from its leaves. INT96 has two readers: one in nanoseconds, which may wrap around, and one
    /// in microseconds.
    Leaves(&'a Field, &'a Leaves, Vec<ParquetRecordBatchReader>),
    Records(Vec<(&'a str, Decoder<'a>)>),
}

impl<'a> Decoder<'a> {
    pub fn new(Column { field, decoding }: &'a Column, group: RowGroup, rows: usize) -> Result<Self> {
        let leaves = match decoding {
            Decoding::Impossible(what) => return Ok(Self::Impossible(what)),
            Decoding::Records(members) => {
                let member = |own: &'a Column| Ok((own.field.name().as_str(), Self::new(own, group, rows)?));
                return members.iter().map(member).collect::<Result<_>>().map(Self::Records);
            }
            Decoding::Leaves(leaves) => leaves,
        };
        let types = match (leaves.representation, field.data_type()) {
            (Representation::Int96, DataType::Timestamp(_, zone)) => {
                [TimeUnit::Nanosecond, TimeUnit::Microsecond].map(|unit| DataType::Timestamp(unit, zone.clone())).into()
            }
            (Representation::Interval, _) => vec![DataType::FixedSizeBinary(12)],
            (_, DataType::Utf8View) if is_all_coded(group.own.column(leaves.places.start)) => {
                vec![DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())]
            }
            (_, usual) => vec![usual.clone()],
        };
        let reader = |data_type: DataType| {
            let root = &leaves.schema.root_schema().get_fields()[0];
            let hint = Fields::from(vec![within_records(root, leaves.depth, field.clone().with_data_type(data_type))]);
            let levels = parquet_to_arrow_field_levels(&leaves.schema, ProjectionMask::all(), Some(&hint))?;
            let pages = SomeLeaves { group, first: leaves.places.start };
            Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, &pages, rows, None)?)
        };
        Ok(Self::Leaves(field, leaves, types.into_iter().map(reader).collect::<Result<_>>()?))
    }

    pub fn next_chunk(&mut self, rows: usize) -> Result<Chunk> {
        self.next(rows).map(|(chunk, _)| chunk)
    }

    /// Decodes the next `rows` cells. Also returns the nulls of the records above them, which only a column that can be
    /// read knows.
    fn next(&mut self, rows: usize) -> Result<(Chunk, Option<NullsAbove>)> {
        match self {
            Self::Impossible(what) => Ok((Chunk::unreadable(rows, (*what).into()), None)),
            Self::Leaves(field, leaves, readers) => {
                let each = readers.iter_mut().map(|reader| next_array(reader, field, leaves.depth, rows));
                let (mut arrays, mut above): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
                let array = match leaves.representation {
                    Representation::Ordinary | Representation::Lists => arrays.remove(0),
                    Representation::Int96 => arrays.remove(usize::from(has_wrapped(&arrays))),
                    Representation::Interval => intervals(&arrays[0]),
                };
                let within = |chunk: Chunk, nulls: &Option<NullBuffer>| chunk.within_records(nulls.as_ref());
                Ok((above[0].iter().fold(Chunk::of_arrow(&array, field), within), above.pop()))
            }
            Self::Records(members) => {
                let (mut chunks, mut above) = (Vec::new(), None);
                for (name, member) in members {
                    let (chunk, own_above) = member.next(rows)?;
                    chunks.push(((*name).to_owned(), chunk));
                    above = above.or(own_above);
                }
                let mut above = above.expect("one of the members can be read");
                let nulls = above.iter().fold(None, |all, own| NullBuffer::union(all.as_ref(), own.as_ref()));
                above.pop();
                Ok((Chunk::of_records(rows, nulls.as_ref(), chunks.into_iter()), Some(above)))
            }
        }
    }
}

fn next_array(
    reader: &mut ParquetRecordBatchReader,
    field: &Field,
    depth: usize,
    rows: usize,
) -> Result<(ArrayRef, NullsAbove)> {
    let short = || ArrowError::ParseError(format!("column `{}` does not hold the rows that it claims", field.name()));
    let batch = reader.next().transpose()?.filter(|batch| batch.num_rows() == rows).ok_or_else(short)?;
    let (mut array, mut above) = (batch.column(0), Vec::new());
    for _ in 0..depth {
        above.push(array.nulls().cloned());
        array = array.as_struct().column(0);
    }
    Ok((array.clone(), above))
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
