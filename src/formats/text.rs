//! Reads text files, compressed or not, in blocks of whole records that threads can decode side by side.

use crate::error::{Error, Result};
use crate::host::{OpenFile, Part, Parts};
use crate::remedy::{Message, Remedy};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// The magic number of a skippable frame, which the files of `pzstd` start with instead.
const ZSTD_SKIPPED_FRAME: &[u8] = &[0x50, 0x2a, 0x4d, 0x18];
/// The limit on the length of a record. It stops a quote that is never closed from swallowing a whole file.
const MAX_RECORD_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct TextFile {
    pub stored: OpenFile,
    /// The encoding of the text, or `None` for UTF-8. A byte-order mark overrides either.
    pub encoding: Option<&'static Encoding>,
}

/// A problem in a block, and its position there.
pub struct Fault {
    pub at: usize,
    pub problem: Message,
}

/// A reader of a file's text, in UTF-8 and without a byte-order mark.
pub struct Text {
    file: TextFile,
    reader: Box<dyn Read + Send>,
    /// The number of bytes of the file that have been read.
    progress: Arc<AtomicUsize>,
    /// The bytes that have been read and not yet given out.
    rest: Vec<u8>,
    /// The position of `rest` in the text.
    start: usize,
}

pub struct Block {
    pub bytes: Vec<u8>,
    /// The position of the block in the text.
    pub start: usize,
    /// About how far through the stored file the block ends.
    pub progress: usize,
}

struct Counted(OpenFile, Arc<AtomicUsize>);

impl Read for Counted {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&count| _ = self.1.fetch_add(count, Ordering::Relaxed))
    }
}

fn first_bytes(file: &OpenFile) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.clone().take(ZSTD.len() as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn is_compressed(file: &OpenFile) -> bool {
    first_bytes(file).is_ok_and(|first| [GZIP, ZSTD, ZSTD_SKIPPED_FRAME].iter().any(|magic| first.starts_with(magic)))
}

/// Returns the encoding with this name in the WHATWG standard. UTF-8 gives `None`, so that invalid bytes are errors,
/// and are not replaced.
pub fn encoding_named(name: &str) -> Result<Option<&'static Encoding>> {
    let unknown =
        || Error::Options(message!("`{name}` is not the name of an encoding, such as windows-1252 or shift_jis"));
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or_else(unknown)
        .map(|found| (found != UTF_8).then_some(found))
}

impl TextFile {
    /// Returns a reader of the file's text from its start.
    pub fn read(&self) -> Result<Text> {
        let (file, progress) = (&self.stored, Arc::new(AtomicUsize::new(0)));
        let stored = Counted(file.clone(), progress.clone());
        let inflated: Box<dyn Read + Send> = match &first_bytes(file).map_err(|error| file.error(error))?[..] {
            first if first.starts_with(GZIP) => Box::new(MultiGzDecoder::new(stored)),
            ZSTD | ZSTD_SKIPPED_FRAME => Box::new(zstd::Decoder::new(stored).map_err(|error| file.error(error))?),
            _ => Box::new(stored),
        };
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .bom_override(true)
            .utf8_passthru(self.encoding.is_none())
            .strip_bom(true)
            .build(inflated);
        Ok(Text { file: self.clone(), reader: Box::new(reader), progress, rest: Vec::new(), start: 0 })
    }

    /// Returns an error that names the line in which a byte of the text lies. Lines are counted only here, so a sound
    /// file never pays for counting them.
    pub fn error_at(&self, position: usize, problem: impl Into<Message>) -> Error {
        let count_lines = || {
            let mut above = io::BufReader::new(self.read().ok()?.reader.take(position as u64)).bytes();
            let count = |(lines, before): (u64, u8), byte: io::Result<u8>| {
                byte.map(|byte| (lines + u64::from(byte == b'\r' || byte == b'\n' && before != b'\r'), byte))
            };
            above.try_fold((1, 0), count).ok()
        };
        let place = count_lines().map(|(line, _)| format!("line {line}: "));
        self.stored.error(problem.into().prefixed(place.unwrap_or_default()))
    }

    pub fn error_in(&self, block: &Block, Fault { at, problem }: Fault) -> Error {
        self.error_at(block.start + at, problem)
    }
}

impl Text {
    fn failed(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                self.file.stored.error(format!("the compressed data is cut short or damaged: {error}"))
            }
            _ => self.file.stored.error(error),
        }
    }

    /// Skips the first `count` bytes of the text. It must be called before any are read.
    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.start = count;
        io::copy(&mut self.reader.by_ref().take(count as u64), &mut io::sink())
            .map(drop)
            .map_err(|error| self.failed(error))
    }

    /// Appends up to `count` bytes to `rest`, and returns whether the text may have more.
    fn read_more(&mut self, count: usize) -> Result<bool> {
        let mut bytes = vec![0; self.rest.len() + count];
        let mut len = self.rest.len();
        bytes[..len].copy_from_slice(&self.rest);
        while len < bytes.len() {
            match self.reader.read(&mut bytes[len..]).map_err(|error| self.failed(error))? {
                0 => break,
                read => len += read,
            }
        }
        let is_full = len == bytes.len();
        bytes.truncate(len);
        self.rest = bytes;
        Ok(is_full)
    }

    /// Returns the next `size` bytes or so, up to where `last_end` says that the last whole record among them ends.
    /// Returns `None` at the end of the text.
    pub fn next_block(&mut self, size: usize, last_end: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<Block>> {
        // Doubling keeps the search through a long record in proportion to its length.
        let end = loop {
            if !self.read_more(size.max(self.rest.len()))? {
                break self.rest.len();
            }
            if let Some(end) = last_end(&self.rest) {
                break end;
            }
            if self.rest.len() > MAX_RECORD_BYTES {
                let problem = "a record is longer than 256 MiB, or a quote is never closed";
                return Err(self.file.error_at(self.start, problem));
            }
        };
        let rest = self.rest.split_off(end);
        let block = Block {
            bytes: std::mem::replace(&mut self.rest, rest),
            start: self.start,
            progress: self.progress.load(Ordering::Relaxed),
        };
        self.start += end;
        Ok((end > 0).then_some(block))
    }
}

impl Block {
    pub fn as_str(&self, file: &TextFile) -> Result<&str> {
        let not_utf8 = |at: usize| file.error_at(self.start + at, Remedy::NameEncoding.after("the text is not UTF-8"));
        let text = simdutf8::compat::from_utf8(&self.bytes).map_err(|error| not_utf8(error.valid_up_to()))?;
        // The decoder puts the replacement character in the place of bytes that are not of its encoding.
        if let Some((encoding, at)) =
            file.encoding.and_then(|encoding| Some((encoding, text.find(char::REPLACEMENT_CHARACTER)?)))
        {
            return Err(file.error_at(self.start + at, format!("the text is not {}", encoding.name())));
        }
        // UTF-16 without a byte-order mark passes for UTF-8 with zeros in it.
        memchr::memchr(0, &self.bytes).map_or(Ok(text), |at| Err(not_utf8(at)))
    }
}

/// Returns a part for each block that `next_block` gives.
pub fn parts<'a, T>(
    mut next_block: impl FnMut() -> Result<Option<Block>> + Send + 'a,
    decode: impl Fn(Block) -> Result<T> + Send + Sync + 'a,
) -> Parts<'a, T> {
    let decode = Arc::new(decode);
    let part = move |block: Block| -> Part<T> {
        let decode = decode.clone();
        Box::new(move |give| give(decode(block)?))
    };
    Box::new(std::iter::from_fn(move || next_block().map(|block| block.map(&part)).transpose()))
}

/// Returns the position just after the last line ending.
pub fn last_line_end(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', bytes).map(|at| at + 1)
}

/// Returns the position just after the ending of the line that `at` lies in.
pub fn next_line(bytes: &[u8], at: usize) -> usize {
    let Some(end) = memchr::memchr2(b'\n', b'\r', &bytes[at..]).map(|distance| at + distance) else {
        return bytes.len();
    };
    end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }
}
