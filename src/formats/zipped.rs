//! Reads one file of a zip archive as a source. Its checksum is verified whenever it is read from start to end.

use crate::error::Result;
use crate::host::{OpenFile, STAGING_BYTES, Source, read_exact_at};
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};
use zip::CompressionMethod;
use zip::read::ZipFile;

/// The highest ratio of compression that Deflate can reach.
const MAX_INFLATION: u64 = 1032;
/// Going back over more than this many inflated bytes is worth a temporary file.
const WORTH_KEEPING: u64 = 4 << 20;

type Unpacker = Box<dyn Read + Send>;

pub struct Member {
    pub name: String,
    /// The archive, positioned at the member's first byte.
    pub file: OpenFile,
    pub deflated: bool,
    pub packed_size: u64,
    pub size: u64,
    pub checksum: u32,
    /// The number of unpacked bytes before the member's elements.
    pub header_len: u64,
    pub cursor: Mutex<Option<Cursor>>,
}

/// A reader that has unpacked the member from its first byte up to `position`.
pub struct Cursor {
    reader: CrcReader<Unpacker>,
    position: u64,
    /// A copy of all the bytes unpacked so far, if one is kept. It allows going back, since deflated data can only be
    /// read from its start.
    copy: Option<File>,
}

impl Member {
    /// Describes a member, which errors in reading will call the array `name`. Fails unless the member can be unpacked,
    /// and lies within the file.
    pub fn of(file: &OpenFile, name: &str, zipped: &ZipFile<impl Read>) -> Result<Self, String> {
        let deflated = zipped.compression() == CompressionMethod::Deflated;
        if zipped.encrypted() || !(deflated || zipped.compression() == CompressionMethod::Stored) {
            return Err("it is encrypted, or packed in a way that NumPy and PyTorch do not use".into());
        }
        let (start, packed_size, size) =
            (zipped.data_start().unwrap_or(u64::MAX), zipped.compressed_size(), zipped.size());
        if start.saturating_add(packed_size) > file.size()
            || size > packed_size * if deflated { MAX_INFLATION } else { 1 }
        {
            return Err("its stated size is more than the archive can hold".into());
        }
        let (name, file, checksum) = (name.into(), file.at(start), zipped.crc32());
        Ok(Self { name, file, deflated, packed_size, size, checksum, header_len: 0, cursor: Mutex::default() })
    }

    pub fn reader(&self) -> Unpacker {
        let packed = self.file.clone().take(self.packed_size);
        if self.deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    fn begin(&self, copy: Option<File>) -> Cursor {
        Cursor { reader: CrcReader::new(self.reader()), position: 0, copy }
    }

    /// Returns a temporary file, if the disk has ample room for all of the member. Without that file, going back is
    /// only slower.
    fn room_for_copy(&self) -> Option<File> {
        let folder = std::env::temp_dir();
        fs4::available_space(&folder).ok().filter(|&free| free / 2 >= self.size)?;
        tempfile::tempfile_in(folder).ok()
    }

    /// Reads on to the position `to`, and passes the bytes to `take`.
    fn advance(&self, cursor: &mut Cursor, to: u64, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        let mut staged = vec![0; STAGING_BYTES.min(to.saturating_sub(cursor.position) as usize)];
        while cursor.position < to {
            let staged = &mut staged[..STAGING_BYTES.min((to - cursor.position) as usize)];
            cursor.reader.read_exact(staged)?;
            if let Some(copy) = &mut cursor.copy {
                copy.seek(SeekFrom::Start(cursor.position))?;
                copy.write_all(staged)?;
            }
            take(staged);
            cursor.position += staged.len() as u64;
            if cursor.position == self.size {
                self.check_end(&mut cursor.reader)?;
            }
        }
        Ok(())
    }

    fn check_end(&self, reader: &mut CrcReader<Unpacker>) -> io::Result<()> {
        if reader.read(&mut [0])? > 0 {
            return Err(io::Error::other("it inflates past its stated size"));
        }
        if reader.crc().sum() != self.checksum {
            return Err(io::Error::other("its checksum is wrong, so the archive is damaged"));
        }
        Ok(())
    }

    fn read_at(&self, start: u64, mut into: &mut [u8]) -> io::Result<()> {
        let mut held = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
        // The cursor is taken out, so that it is not used again after a failure.
        let mut cursor = match held.take() {
            Some(cursor) if cursor.position == start || cursor.copy.is_some() => cursor,
            _ if !self.deflated && start > self.header_len => return self.file.at(start).read_exact(into),
            Some(cursor) if cursor.position < start => cursor,
            Some(cursor) if self.deflated && cursor.position > WORTH_KEEPING => self.begin(self.room_for_copy()),
            _ => self.begin(None),
        };
        let end = start + into.len() as u64;
        self.advance(&mut cursor, start, |_| ())?;
        if let Some(copy) = &cursor.copy {
            let kept = into.split_off_mut(..(cursor.position.min(end) - start) as usize).expect("they are within it");
            read_exact_at(copy, start, kept)?;
        }
        self.advance(&mut cursor, end, |bytes| {
            into.split_off_mut(..bytes.len()).expect("they end with it").copy_from_slice(bytes);
        })?;
        *held = Some(cursor);
        Ok(())
    }
}

impl Source for Member {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.read_at(self.header_len + start as u64, into)
            .map_err(|error| self.file.error(format!("array `{}`: {error}", self.name)))
    }

    fn is_sequential(&self) -> bool {
        true
    }
}
