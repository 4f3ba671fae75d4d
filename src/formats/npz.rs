//! NumPy's `.npz`: a zip archive of `.npy` files, stored or deflated.

use super::archive::Entry;
use super::npy::Header;
use crate::error::Result;
use crate::host::{OpenFile, Source};
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use std::io::{self, BufReader, Read};
use std::sync::{Mutex, PoisonError};
use zip::{CompressionMethod, ZipArchive};

/// Deflate cannot do better than this.
const MAX_INFLATION: u64 = 1032;

type Unpacker = Box<dyn Read + Send>;

/// One file of the archive.
struct Member {
    name: String,
    /// At its first byte.
    file: OpenFile,
    deflated: bool,
    packed_size: u64,
    size: u64,
    checksum: u32,
    header_len: u64,
    /// A reader that has come from the first byte, and how far.
    sequence: Mutex<Option<(CrcReader<Unpacker>, u64)>>,
}

impl Member {
    fn reader(&self) -> Unpacker {
        let packed = self.file.clone().take(self.packed_size);
        if self.deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    fn read_at(&self, start: u64, into: &mut [u8]) -> io::Result<()> {
        let mut sequence = self.sequence.lock().unwrap_or_else(PoisonError::into_inner);
        let resumed = sequence.take().filter(|&(_, position)| position == start || (self.deflated && position < start));
        if resumed.is_none() && !self.deflated && start > self.header_len {
            return self.file.at(start).read_exact(into);
        }
        let (mut reader, position) = resumed.unwrap_or_else(|| (CrcReader::new(self.reader()), 0));
        io::copy(&mut (&mut reader).take(start - position), &mut io::sink())?;
        reader.read_exact(into)?;
        let end = start + into.len() as u64;
        if end < self.size {
            *sequence = Some((reader, end));
        } else if reader.read(&mut [0])? > 0 {
            return Err(io::Error::other("it inflates past its stated size"));
        } else if reader.crc().sum() != self.checksum {
            return Err(io::Error::other("its checksum is wrong, so the archive is damaged"));
        }
        Ok(())
    }
}

impl Source for Member {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.read_at(self.header_len + start as u64, into)
            .map_err(|error| self.file.error(format!("array `{}`: {error}", self.name)))
    }
}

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
        let (checksum, sequence) = (zipped.crc32(), Mutex::default());
        let member = Member {
            name: name.into(),
            file: file.at(start),
            deflated,
            packed_size,
            size,
            checksum,
            header_len: 0,
            sequence,
        };
        let header = Header::read(member.reader()).map_err(|problem| failed(&problem))?;
        let stored = match header.array(Member { header_len: header.len as u64, ..member }, size) {
            Err(problem) if header.dtype.is_some() => return Err(failed(&problem)),
            stored => stored.map_err(|problem| format!("array `{name}`: {problem}")),
        };
        let bytes = size.saturating_sub(header.len as u64) as usize;
        entries.push(Entry { name: name.into(), dtype: header.descr, shape: header.layout.shape, bytes, stored });
    }
    Ok(entries)
}
