//! Reads `.safetensors` files, and makes their headers. A file has the length of its header, the header as JSON, and
//! then the tensors.

use super::archive::Entry;
use crate::error::{Error, Result};
use crate::host::{OpenFile, UnreadArray};
use crate::shape::{DType, Layout, element_count};
use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Read};

/// The key of the metadata that lists the tensors' names as JSON, in the order in which they were saved. The key is
/// there only if the tensors are stored in a different order.
const ORDER_KEY: &str = "nu_plugin_gpu.order";
/// The limit that the format itself sets on a header.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// Returns the format's name for a type, if the format has that type.
fn stored_type(dtype: DType) -> Option<Dtype> {
    Some(match dtype {
        DType::Bool => Dtype::BOOL,
        DType::Int8 => Dtype::I8,
        DType::Int16 => Dtype::I16,
        DType::Int32 => Dtype::I32,
        DType::Int64 => Dtype::I64,
        DType::Uint8 => Dtype::U8,
        DType::Uint16 => Dtype::U16,
        DType::Uint32 => Dtype::U32,
        DType::Uint64 => Dtype::U64,
        DType::Float8E4m3fn => Dtype::F8_E4M3,
        DType::Float8E5m2 => Dtype::F8_E5M2,
        DType::Float16 => Dtype::F16,
        DType::Bfloat16 => Dtype::BF16,
        DType::Float32 => Dtype::F32,
        DType::Float64 => Dtype::F64,
        DType::Complex64 => Dtype::C64,
        DType::Complex128 => return None,
    })
}

/// Returns the place of each name in the order that [`ORDER_KEY`] records. Another program may have changed the tensors
/// and kept the metadata, so the order is only a hint.
fn saved_places(metadata: &Metadata) -> HashMap<String, usize> {
    let order =
        metadata.metadata().as_ref().and_then(|notes| serde_json::from_str::<Vec<String>>(notes.get(ORDER_KEY)?).ok());
    order.unwrap_or_default().into_iter().zip(0..).collect()
}

pub fn list(file: &OpenFile) -> Result<Vec<Entry>> {
    let mut prefix = [0; 8];
    file.clone().read_exact(&mut prefix).map_err(|_| file.error("too short for a .safetensors file"))?;
    let len = u64::from_le_bytes(prefix);
    if len > MAX_HEADER_BYTES.min(file.size() - 8) {
        return Err(
            file.error(format!("not a whole .safetensors file: its header claims {len} bytes of {}", file.size()))
        );
    }
    let metadata: Metadata = serde_json::from_reader(BufReader::new(file.at(8).take(len)))
        .map_err(|error| file.error(format!("the header is damaged: {:.200}", error.to_string())))?;
    let found = file.size() - 8 - len;
    if metadata.data_len() as u64 != found {
        return Err(file.error(format!(
            "the file is truncated or damaged: its tensors need {} bytes, and there are {found}",
            metadata.data_len()
        )));
    }
    let entry = |(name, info): (String, &TensorInfo)| {
        element_count(&info.shape).map_err(|error| file.error(format!("tensor `{name}`: {error}")))?;
        let (start, end) = info.data_offsets;
        let known = DType::ALL.iter().copied().find(|&dtype| stored_type(dtype) == Some(info.dtype));
        let dtype = known.map_or(info.dtype.to_string().to_lowercase(), |dtype| dtype.to_string());
        let unread = known.map(|dtype| {
            UnreadArray::new(dtype, Layout::packed(&info.shape), file.at(8 + len + start as u64)).in_file()
        });
        let unread = unread.ok_or_else(|| format!("tensor `{name}` has type {dtype}, which cannot be reduced"));
        Ok(Entry { name, dtype, shape: info.shape.clone(), bytes: end - start, unread })
    };
    let mut tensors: Vec<_> = metadata.tensors().into_iter().collect();
    tensors.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
    let places = saved_places(&metadata);
    tensors.sort_by_key(|(name, _)| places.get(name).copied().unwrap_or(usize::MAX));
    tensors.into_iter().map(entry).collect()
}

/// The header that is written. The `safetensors` crate's own header holds the notes in a hash map, so the same arrays
/// would not always give the same bytes.
#[derive(Serialize)]
struct Header {
    #[serde(rename = "__metadata__")]
    notes: BTreeMap<&'static str, String>,
    #[serde(flatten)]
    tensors: Metadata,
}

/// Returns the header for `tensors`, whose elements must follow it in the same order. `order` has their names in the
/// order in which a reader should list them.
pub fn header<'a>(tensors: impl Iterator<Item = (&'a str, DType, &'a [usize])>, order: &[&str]) -> Result<Vec<u8>> {
    let (mut infos, mut end) = (Vec::new(), 0usize);
    for (name, dtype, shape) in tensors {
        let known = stored_type(dtype).ok_or_else(|| {
            Error::Type(message!(".safetensors has no {dtype}, the type of `{name}`; cast it, or save it as .npy"))
        })?;
        if name == "__metadata__" {
            return Err(Error::Value(".safetensors reserves the name `__metadata__`".into()));
        }
        let start = end;
        end = end.saturating_add(shape.iter().product::<usize>() * dtype.bytes());
        infos.push((name.to_owned(), TensorInfo { dtype: known, shape: shape.to_vec(), data_offsets: (start, end) }));
    }
    // Transformers refuses a file whose metadata does not name a framework.
    let mut notes = BTreeMap::from([("format", "pt".to_owned())]);
    if !infos.iter().map(|(name, _)| name).eq(order) {
        notes.insert(ORDER_KEY, serde_json::json!(order).to_string());
    }
    let tensors = Metadata::new(None, infos).map_err(|error| Error::Value(error.to_string().into()))?;
    let mut text =
        serde_json::to_vec(&Header { notes, tensors }).map_err(|error| Error::Value(error.to_string().into()))?;
    text.resize(text.len().next_multiple_of(8), b' ');
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}
