//! Reads Arrow's IPC file format and stream format. Both are a schema and then messages, and a file ends in a list of
//! its messages.

use super::faults::{undecodable, without_panic};
use super::flat_schema::FlatSchema;
use crate::columnar::{Field, ScanRequest, Wanted};
use crate::error::{Error, Result};
use crate::formats::table_file::{Decoded, TableFile};
use crate::host::{MemoryGuard, OpenFile, Part, Parts};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{Type, root_as_footer, root_as_message};
use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use std::collections::HashMap;
use std::fmt::Display;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

const FILE_MAGIC: &[u8] = b"ARROW1";
const FEATHER_1_MAGIC: &[u8] = b"FEA1";
/// The marker that comes before the length of a message, since version 0.15 of Arrow.
pub const CONTINUATION: [u8; 4] = [0xff; 4];

pub struct Arrow {
    file: OpenFile,
    schema: SchemaRef,
    flat: FlatSchema,
    fields: Vec<Field>,
    /// The messages of dictionaries and of record batches, in the order in which to read them.
    messages: Vec<Message>,
}

struct Message {
    header: Vec<u8>,
    body_start: u64,
    body_len: usize,
    /// The number of rows, if the message is a record batch.
    rows: Option<usize>,
}

fn damaged(file: &OpenFile, problem: impl Display) -> Error {
    undecodable(file, "Arrow", problem)
}

/// Returns `len` if that many bytes from `start` lie within the file. A file may claim any length, so the claim is
/// checked before memory is taken for it.
fn check_within(file: &OpenFile, start: u64, len: u64) -> Result<usize> {
    if start.saturating_add(len) > file.size() {
        return Err(damaged(file, "a part claims more bytes than the file has"));
    }
    Ok(len as usize)
}

fn bytes_at(file: &OpenFile, start: u64, len: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; check_within(file, start, len)?];
    file.at(start).read_exact(&mut bytes).map_err(|error| file.error(error))?;
    Ok(bytes)
}

fn has_wide_int(field: arrow_ipc::Field) -> bool {
    field.type_as_int().is_some_and(|int| int.bitWidth() == 128)
        || field.children().into_iter().flatten().any(has_wide_int)
}

/// Converts a field of a schema, or returns `None` if Arrow for Rust lacks its type. Polars' ints of 128 bits get a
/// type with the same layout in memory.
pub fn field_of(field: arrow_ipc::Field) -> Option<arrow_schema::Field> {
    if !has_wide_int(field) {
        return catch_unwind(AssertUnwindSafe(|| field.into())).ok();
    }
    let children: Fields = field.children().into_iter().flatten().map(field_of).collect::<Option<_>>()?;
    let item = children.first().cloned();
    let data_type = match field.type_type() {
        _ if field.dictionary().is_some() => return None,
        Type::Int if field.type_as_int()?.is_signed() => DataType::Decimal128(38, 0),
        Type::Int => DataType::FixedSizeBinary(16),
        Type::List => DataType::List(item?),
        Type::LargeList => DataType::LargeList(item?),
        Type::FixedSizeList => DataType::FixedSizeList(item?, field.type_as_fixed_size_list()?.listSize()),
        Type::Struct_ => DataType::Struct(children),
        _ => return None,
    };
    Some(arrow_schema::Field::new(field.name().unwrap_or_default(), data_type, true))
}

fn schema_of(file: &OpenFile, schema: Option<arrow_ipc::Schema>) -> Result<Schema> {
    let schema = schema.ok_or_else(|| damaged(file, "it has no schema"))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(damaged(file, "big-endian data is not supported"));
    }
    let field = |field: arrow_ipc::Field| {
        let name = field.name().unwrap_or_default();
        field_of(field).ok_or_else(|| damaged(file, format!("the type of column `{name}` is not supported")))
    };
    let pairs = schema.custom_metadata().into_iter().flatten();
    let metadata: HashMap<String, String> =
        pairs.filter_map(|pair| Some((pair.key()?.into(), pair.value()?.into()))).collect();
    Ok(Schema::new(schema.fields().into_iter().flatten().map(field).collect::<Result<Vec<_>>>()?)
        .with_metadata(metadata))
}

impl Message {
    /// Reads the header of the message at `start`. Returns `None` at the end of a stream.
    fn at(file: &OpenFile, mut start: u64) -> Result<Option<Self>> {
        if start == file.size() {
            return Ok(None);
        }
        let mut next_word = || {
            start = start.saturating_add(4);
            bytes_at(file, start - 4, 4).map(|word| <[u8; 4]>::try_from(word).expect("it has four bytes"))
        };
        let first = next_word()?;
        let len = u64::from(u32::from_le_bytes(if first == CONTINUATION { next_word()? } else { first }));
        if len == 0 {
            return Ok(None);
        }
        let header = bytes_at(file, start, len)?;
        let message = root_as_message(&header).map_err(|error| damaged(file, error))?;
        let body_len = check_within(file, start + len, message.bodyLength() as u64)?;
        let rows = message.header_as_record_batch().map(|batch| usize::try_from(batch.length()));
        let rows = rows.transpose().map_err(|_| damaged(file, "a batch has a negative length"))?;
        Ok(Some(Self { header, body_start: start + len, body_len, rows }))
    }

    fn parsed(&self) -> arrow_ipc::Message<'_> {
        root_as_message(&self.header).expect("it was checked when it was read")
    }

    fn end(&self) -> u64 {
        self.body_start + self.body_len as u64
    }

    fn body(&self, file: &OpenFile) -> Result<Buffer> {
        if !MemoryGuard::default().fits(self.body_len, 0) {
            return Err(file.error(format!("a batch of {} bytes does not fit the host's memory", self.body_len)));
        }
        let mut body = MutableBuffer::from_len_zeroed(self.body_len);
        file.at(self.body_start).read_exact(&mut body).map_err(|error| file.error(error))?;
        Ok(body.into())
    }
}

fn read_file(file: &OpenFile) -> Result<(Schema, Vec<Message>)> {
    let tail_start = file.size().saturating_sub(10);
    let tail = bytes_at(file, tail_start, 10)?.try_into().expect("it has ten bytes");
    let len = read_footer_length(tail).map_err(|error| damaged(file, error))? as u64;
    let footer = bytes_at(file, tail_start.checked_sub(len).unwrap_or(u64::MAX), len)?;
    let footer = root_as_footer(&footer).map_err(|error| damaged(file, error))?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let message = |block: &arrow_ipc::Block| {
        Message::at(file, block.offset() as u64)?.ok_or_else(|| damaged(file, "a batch is absent"))
    };
    Ok((schema_of(file, footer.schema())?, blocks.map(message).collect::<Result<_>>()?))
}

fn read_stream(file: &OpenFile) -> Result<(Schema, Vec<Message>)> {
    let first = Message::at(file, 0)?.ok_or_else(|| damaged(file, "it is empty"))?;
    let mut messages = Vec::<Message>::new();
    while let Some(message) = Message::at(file, messages.last().unwrap_or(&first).end())? {
        messages.push(message);
    }
    // Anything after the stream's end marker would otherwise be lost silently.
    if file.size() - messages.last().unwrap_or(&first).end() > 8 {
        return Err(damaged(file, "several streams in one file are not supported"));
    }
    Ok((schema_of(file, first.parsed().header_as_schema())?, messages))
}

impl Arrow {
    pub fn open(file: &OpenFile) -> Result<Self> {
        let (schema, messages) = match bytes_at(file, 0, FILE_MAGIC.len() as u64)? {
            first if first == FILE_MAGIC => read_file(file)?,
            first if first.starts_with(FEATHER_1_MAGIC) => {
                return Err(damaged(file, "version 1 of Feather is not supported"));
            }
            _ => read_stream(file)?,
        };
        let (flat, fields) = (FlatSchema::of(&schema), Field::all_of(&schema));
        Ok(Self { file: file.clone(), flat, fields, schema: Arc::new(schema), messages })
    }
}

impl TableFile for Arrow {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        Some(self.messages.iter().filter_map(|message| message.rows).fold(0, usize::saturating_add))
    }

    fn schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }

    fn size(&self) -> usize {
        self.file.size() as usize
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, _: ScanRequest<'a>) -> Result<Parts<'a, Decoded>> {
        let (file, mut dictionaries, mut end) = (&self.file, HashMap::new(), 0usize);
        let projection = Arc::new(self.flat.projection(wanted.into_iter().map(|wanted| wanted.location)));
        let part = move |message| {
            let message: &Message = message;
            let (parsed, version) = (message.parsed(), message.parsed().version());
            if let Some(dictionary) = parsed.header_as_dictionary_batch() {
                let read = || {
                    read_dictionary(&message.body(file)?, dictionary, &self.schema, &mut dictionaries, &version)
                        .map_err(|error| damaged(file, error))
                };
                return without_panic(file, read).err().map(Err);
            }
            let (dictionaries, projection, rows) = (dictionaries.clone(), projection.clone(), message.rows?);
            let first_row = Some(end);
            end = end.saturating_add(rows);
            let decode = move || {
                let header = message.parsed().header_as_record_batch().expect("it has rows");
                let batch = read_record_batch(
                    &message.body(file)?,
                    header,
                    self.flat.schema.clone(),
                    &dictionaries,
                    Some(&projection.nodes),
                    &version,
                );
                let chunks = self.flat.chunks(&projection, &batch.map_err(|error| damaged(file, error))?);
                Ok(Decoded { rows, chunks, first_row, progress: message.end() as usize })
            };
            Some(Ok(Box::new(move |give: &mut dyn FnMut(Decoded) -> Result<()>| give(without_panic(file, decode)?))
                as Part<Decoded>))
        };
        Ok(Box::new(self.messages.iter().filter_map(part)))
    }
}
