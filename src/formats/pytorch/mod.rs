//! Reads the files of `torch.save`. Each is a zip archive with a pickle, which describes the tensors, and a member for
//! each of their storages.
//!
//! The pickle is read as data only. Nothing that it names is imported, called or run.

mod names;
mod pickle;
mod signs;
mod tensor;

use super::archive::Entry;
use super::zipped::Member;
use crate::error::Result;
use crate::host::{OpenFile, UnreadArray};
use flate2::Crc;
use names::Leaf;
use pickle::Pickle;
use std::collections::HashSet;
use std::io::{BufReader, Read};
use tensor::Tensor;
use zip::ZipArchive;

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The bytes that a file of the older form starts with, after the two bytes of its pickle's protocol.
pub const OLD_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// The limit on the size of the pickle. A tensor takes some 200 bytes of it.
const MOST_PICKLE_BYTES: u64 = 128 << 20;

/// The zip archive, whose members all lie in one folder.
struct Records<'a> {
    file: &'a OpenFile,
    archive: ZipArchive<BufReader<OpenFile>>,
    folder: String,
}

impl<'a> Records<'a> {
    fn open(file: &'a OpenFile) -> Result<Self, String> {
        let mut first = [0; ZIP_MAGIC.len()];
        if file.clone().read_exact(&mut first).is_err() || first != ZIP_MAGIC {
            let advice = "if it is from before PyTorch 1.6, load it and save it again with a later one";
            return Err(format!("not the zip archive that PyTorch writes; {advice}"));
        }
        let archive = ZipArchive::new(BufReader::new(file.clone()))
            .map_err(|error| format!("not a whole PyTorch file: {error}"))?;
        let folder_of =
            |name: &str| name.strip_suffix("/data.pkl").filter(|folder| !folder.contains('/')).map(String::from);
        let folder = archive.file_names().flatten().find_map(|name| folder_of(&name));
        Ok(Self { file, folder: folder.ok_or("it is a zip archive, but has no `data.pkl` as PyTorch's do")?, archive })
    }

    /// Returns one record, if the archive has it. Errors in reading the record call it the array `name`.
    fn member(&mut self, record: &str, name: &str) -> Result<Option<Member>, String> {
        let Some(index) = self.archive.index_for_name(&format!("{}/{record}", self.folder)) else { return Ok(None) };
        let zipped = self.archive.by_index_raw(index).map_err(|error| error.to_string());
        let member = zipped.and_then(|zipped| Member::of(self.file, name, &zipped));
        member.map(Some).map_err(|problem| format!("record `{record}`: {problem}"))
    }

    /// Returns all the bytes of a record, or no bytes if it is absent. Fails if it has more than `most`.
    fn read(&mut self, record: &str, most: u64) -> Result<Vec<u8>, String> {
        let Some(member) = self.member(record, record)? else { return Ok(Vec::new()) };
        if member.size > most {
            return Err(format!("record `{record}` has {} bytes, and the limit is {most}", member.size));
        }
        let mut bytes = Vec::new();
        member
            .reader()
            .take(member.size)
            .read_to_end(&mut bytes)
            .map_err(|error| format!("record `{record}`: {error}"))?;
        let mut checksum = Crc::new();
        checksum.update(&bytes);
        // PyTorch writes 0 if it has been told to compute none.
        if ![0, checksum.sum()].contains(&member.checksum) {
            return Err(format!("the checksum of record `{record}` is wrong, so the file is damaged"));
        }
        Ok(bytes)
    }

    fn entry(&mut self, name: &str, tensor: Tensor, is_big_endian: bool) -> Result<Entry, String> {
        let member = self.member(&format!("data/{}", tensor.storage), name)?.ok_or("its storage is not in the file")?;
        if member.size < tensor.storage_bytes {
            return Err(format!("its storage has {} of its {} bytes", member.size, tensor.storage_bytes));
        }
        let (dtype, shape) = (tensor.dtype, tensor.layout.shape.clone());
        let (start, bytes) = ((tensor.offset * dtype.bytes()) as u64, tensor.layout.len() * dtype.bytes());
        // Views read only parts of a storage, and PyTorch may leave its checksum out, so that of a stored member is not
        // verified.
        let mut unread = match member.deflated {
            true => UnreadArray::new(dtype, tensor.layout, Member { header_len: start, ..member }),
            false => UnreadArray::new(dtype, tensor.layout, member.file.at(start)),
        };
        if is_big_endian {
            unread = unread.byte_swapped();
        }
        let unread = Ok(signs::flipped(unread, tensor.flips).in_file());
        Ok(Entry { name: name.into(), dtype: dtype.to_string(), shape, bytes, unread })
    }
}

fn entries(file: &OpenFile) -> Result<Vec<Entry>, String> {
    let mut records = Records::open(file)?;
    let is_big_endian = records.read("byteorder", 16)? == b"big";
    let bytes = records.read("data.pkl", MOST_PICKLE_BYTES)?;
    let pickle = Pickle::read(&bytes).map_err(|problem| format!("its pickle cannot be read: {problem}"))?;
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for Leaf { name, object } in names::leaves(&pickle)? {
        if !seen.insert(name.clone()) {
            return Err(format!("two of its values would have the name `{name:.200}`"));
        }
        let subject = if name.is_empty() { "its tensor".into() } else { format!("tensor `{name:.200}`") };
        let described = |problem: String| format!("{subject}: {problem}");
        entries.push(match tensor::read(&pickle, object).map_err(described)? {
            Ok(tensor) => records.entry(&name, tensor, is_big_endian).map_err(described)?,
            Err(kind) => {
                let name = if name.is_empty() { kind.clone() } else { name };
                let advice = "save plain tensors, as a model's `state_dict()` has them";
                let unread = Err(format!("`{name:.200}` is a {kind}, which is not read as an array; {advice}"));
                Entry { name, dtype: kind, shape: Vec::new(), bytes: 0, unread }
            }
        });
    }
    Ok(entries)
}

/// Lists the tensors of a file. A lone tensor has an empty name.
pub fn list(file: &OpenFile) -> Result<Vec<Entry>> {
    entries(file).map_err(|problem| file.error(problem))
}
