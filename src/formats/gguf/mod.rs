//! Reads GGUF, the format of llama.cpp. A file has a header, metadata, a directory of the tensors, and then their
//! elements.
//!
//! The crates for GGUF would not serve, because they believe the counts in a header. A quantised tensor is a source
//! whose blocks are decoded by the threads that read it, so both the fold and the kernels see `float32`.

mod blocks;
mod fields;
mod types;

use super::archive::Entry;
use crate::error::Result;
use crate::host::{OpenFile, UnreadArray};
use crate::shape::{DType, Layout, MAX_RANK, element_count};
use blocks::Dequantised;
use fields::Fields;
use std::collections::HashSet;
use types::Decoding;

pub const MAGIC: &[u8; 4] = b"GGUF";

const ALIGNMENT_KEY: &[u8] = b"general.alignment";
const DEFAULT_ALIGNMENT: u32 = 32;
const MOST_TENSORS: u64 = 1 << 18;
/// The format's own limit on the keys of metadata.
const MOST_KEY_BYTES: u64 = u16::MAX as u64;
/// The limit on the name of a tensor. The format allows only 64 bytes, but some writers go beyond that.
const MOST_NAME_BYTES: u64 = 1024;

/// What the directory says of one tensor.
struct Listed {
    name: String,
    /// The shape in NumPy's order, which is the reverse of the file's.
    shape: Vec<usize>,
    type_number: u32,
    /// The tensor's position in bytes, from the start of all the tensors' elements.
    offset: u64,
}

/// Reads the header and the metadata. Returns the number of tensors, and the alignment of their elements.
fn head(fields: &mut Fields) -> Result<(u64, u32), String> {
    if fields.bytes().ok().as_ref() != Some(MAGIC) {
        return Err("it does not start as a GGUF file does".into());
    }
    match fields.u32()? {
        2 | 3 => {}
        version if (2..=3).contains(&version.swap_bytes()) => {
            return Err("it is big-endian, and only little-endian GGUF is read".into());
        }
        version => return Err(format!("it is GGUF of version {version}, and versions 2 and 3 are read")),
    }
    let (tensors, mut alignment) = (fields.u64()?, DEFAULT_ALIGNMENT);
    if tensors > MOST_TENSORS {
        return Err(format!("it claims {tensors} tensors, and the limit is {MOST_TENSORS}"));
    }
    for _ in 0..fields.u64()? {
        match (fields.text(MOST_KEY_BYTES)? == ALIGNMENT_KEY, fields.u32()?) {
            (true, fields::UINT32) => alignment = fields.u32()?,
            (true, _) => return Err("its alignment is not a uint32".into()),
            (false, value_type) => fields.skip_values(value_type, 1, 0)?,
        }
    }
    if !alignment.is_power_of_two() {
        return Err(format!("its alignment, {alignment}, is not a power of two"));
    }
    Ok((tensors, alignment))
}

fn listed(fields: &mut Fields) -> Result<Listed, String> {
    let (name, rank) = (String::from_utf8_lossy(&fields.text(MOST_NAME_BYTES)?).into_owned(), fields.u32()? as usize);
    if rank > MAX_RANK {
        return Err(format!("tensor `{name}` has {rank} axes, and the limit is {MAX_RANK}"));
    }
    let length = |_| fields.u64().map(|len| len.try_into().unwrap_or(usize::MAX));
    let mut shape = (0..rank).map(length).collect::<Result<Vec<_>, _>>()?;
    shape.reverse();
    Ok(Listed { name, shape, type_number: fields.u32()?, offset: fields.u64()? })
}

/// Makes the entry of a listed tensor. `elements` is at the start of all the tensors' elements, which take `room`
/// bytes.
fn entry(Listed { name, shape, type_number, offset }: Listed, elements: &OpenFile, room: u64) -> Result<Entry, String> {
    let len = element_count(&shape).map_err(|error| format!("tensor `{name}`: {error}"))?;
    let unsupported = |dtype: &str| Err(format!("tensor `{name}` has type {dtype}, which is not read"));
    let Some(kind) = types::numbered(type_number) else {
        let dtype = format!("ggml type {type_number}");
        return Ok(Entry { unread: unsupported(&dtype), name, dtype, shape, bytes: 0 });
    };
    if !shape.last().unwrap_or(&1).is_multiple_of(kind.block_len) {
        return Err(format!(
            "the rows of tensor `{name}`, of shape {shape:?}, are not whole blocks of {}",
            kind.block_len
        ));
    }
    let bytes = len / kind.block_len * kind.block_bytes;
    if offset.saturating_add(bytes as u64) > room {
        return Err(format!("the file is truncated or damaged: tensor `{name}` reaches past its end"));
    }
    let (layout, file) = (Layout::packed(&shape), elements.at(offset));
    let unread = match kind.decoding {
        Decoding::Plain(dtype) => Ok(UnreadArray::new(dtype, layout, file)),
        Decoding::Blocks(decode) => Ok(UnreadArray::new(
            DType::Float32,
            layout,
            Dequantised { file, block_len: kind.block_len, block_bytes: kind.block_bytes, decode },
        )),
        Decoding::Unsupported => unsupported(kind.name),
    };
    Ok(Entry { name, dtype: kind.name.into(), shape, bytes, unread: unread.map(UnreadArray::in_file) })
}

fn entries(file: &OpenFile) -> Result<Vec<Entry>, String> {
    let mut fields = Fields::new(file);
    let (count, alignment) = head(&mut fields)?;
    let directory = (0..count).map(|_| listed(&mut fields)).collect::<Result<Vec<_>, _>>()?;
    let mut names = HashSet::new();
    if let Some(again) = directory.iter().find(|tensor| !names.insert(&tensor.name)) {
        return Err(format!("it has two tensors named `{}`", again.name));
    }
    let start = fields.position.next_multiple_of(alignment.into());
    directory.into_iter().map(|tensor| entry(tensor, &file.at(start), file.size().saturating_sub(start))).collect()
}

pub fn list(file: &OpenFile) -> Result<Vec<Entry>> {
    entries(file).map_err(|problem| file.error(problem))
}
