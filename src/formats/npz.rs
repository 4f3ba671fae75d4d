//! NumPy's `.npz`: a zip archive of `.npy` files, stored or deflated.

use super::archive::Entry;
use super::npy::Header;
use super::zipped::Member;
use crate::error::Result;
use crate::host::{OpenFile, Stored};
use std::io::BufReader;
use zip::{CompressionMethod, ZipArchive};

/// Deflate cannot do better than this.
const MAX_INFLATION: u64 = 1032;

pub fn list(file: &OpenFile) -> Result<Vec<Entry>> {
    let damaged = |error: zip::result::ZipError| file.error(format!("not a whole .npz archive: {error}"));
    let mut archive = ZipArchive::new(BufReader::new(file.clone())).map_err(damaged)?;
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let zipped = archive.by_index_raw(index).map_err(damaged)?;
        let path = zipped.name().map_err(damaged)?;
        // The archiver of macOS adds a folder of its own files.
        let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else { continue };
        let failed = |problem: &str| file.error(format!("array `{name}`: {problem}"));
        let deflated = zipped.compression() == CompressionMethod::Deflated;
        if zipped.encrypted() || !(deflated || zipped.compression() == CompressionMethod::Stored) {
            return Err(failed("it is encrypted, or packed in a way that NumPy does not use"));
        }
        let (start, packed_size, size) =
            (zipped.data_start().unwrap_or(u64::MAX), zipped.compressed_size(), zipped.size());
        if start.saturating_add(packed_size) > file.size()
            || size > packed_size * if deflated { MAX_INFLATION } else { 1 }
        {
            return Err(failed("its stated size is more than the archive can hold"));
        }
        let member = Member {
            name: name.into(),
            file: file.at(start),
            deflated,
            packed_size,
            size,
            checksum: zipped.crc32(),
            header_len: 0,
            reading: Default::default(),
        };
        let header = Header::read(member.reader()).map_err(|problem| failed(&problem))?;
        let stored = match header.array(Member { header_len: header.len as u64, ..member }, size) {
            Err(problem) if header.dtype.is_some() => return Err(failed(&problem)),
            stored => stored.map(Stored::in_file).map_err(|problem| format!("array `{name}`: {problem}")),
        };
        let bytes = size.saturating_sub(header.len as u64) as usize;
        entries.push(Entry { name: name.into(), dtype: header.descr, shape: header.layout.shape, bytes, stored });
    }
    Ok(entries)
}
