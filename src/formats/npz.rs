//! Reads NumPy's `.npz` format, which is a zip archive of `.npy` files, stored or deflated.

use super::archive::Entry;
use super::npy::Header;
use super::zipped::Member;
use crate::error::Result;
use crate::host::{OpenFile, UnreadArray};
use std::io::{BufReader, Read};
use zip::ZipArchive;
use zip::read::ZipFile;

pub fn list(file: &OpenFile) -> Result<Vec<Entry>> {
    let damaged = |error: zip::result::ZipError| file.error(format!("not a whole .npz archive: {error}"));
    let mut archive = ZipArchive::new(BufReader::new(file.clone())).map_err(damaged)?;
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let zipped = archive.by_index_raw(index).map_err(damaged)?;
        let path = zipped.name().map_err(damaged)?;
        // The archiver of macOS adds a folder of its own files.
        let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else { continue };
        let described = |problem: String| format!("array `{name}`: {problem}");
        // One odd member does not spoil the others.
        let entry = entry(file, name, &zipped).unwrap_or_else(|problem| Entry {
            name: name.into(),
            dtype: "unknown".into(),
            shape: Vec::new(),
            bytes: 0,
            unread: Err(problem),
        });
        entries.push(Entry { unread: entry.unread.map_err(described), ..entry });
    }
    Ok(entries)
}

/// Describes one member of the archive. Fails if not even the member's header can be read.
fn entry(file: &OpenFile, name: &str, zipped: &ZipFile<impl Read>) -> Result<Entry, String> {
    let member = Member::of(file, name, zipped)?;
    let size = member.size;
    let header = Header::read(member.reader())?;
    let unread = header.array(Member { header_len: header.len as u64, ..member }, size).map(UnreadArray::in_file);
    let bytes = size.saturating_sub(header.len as u64) as usize;
    Ok(Entry { name: name.into(), dtype: header.descr, shape: header.layout.shape, bytes, unread })
}
