//! Reads a file at any position and from any thread, and notices if the file changes.
//!
//! It reads with `pread` or its like, and maps nothing: a mapped file that someone truncated would kill the process.

use super::cores::read_on_all_cores;
use super::source::Source;
use crate::error::{Error, Result};
use crate::remedy::Message;
use crate::shape::Runs;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub const CHANGED: &str = "the file has changed since it was opened; open it again";

/// A file, and a position in it. Reading fails once the file has changed.
#[derive(Clone)]
pub struct OpenFile {
    shared: Arc<Shared>,
    position: u64,
}

struct Shared {
    contents: Contents,
    path: PathBuf,
    stamp: (u64, Option<SystemTime>),
}

enum Contents {
    /// The file is held open, so replacing or removing its name does not disturb it.
    Open(File),
    /// The file is opened anew for each read.
    Closed,
    Copied(Vec<u8>),
}

/// A function that reads from a position into a buffer, and returns the number of bytes that it read.
type ReadAt<'a> = &'a dyn Fn(u64, &mut [u8]) -> io::Result<usize>;

/// Returns the size of a file and the time of its last change. If either differs later, the file has changed.
fn stamp(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

/// Reads into any memory, which may be a card's. FUSE with `direct_io` and 9p must pin the pages that they fill, and
/// cannot pin a card's, so such a read goes through a staging buffer.
fn read_at(file: &File, position: u64, into: &mut [u8]) -> io::Result<usize> {
    match read_directly(file, position, into) {
        #[cfg(target_os = "linux")]
        Err(error) if error.raw_os_error() == Some(libc::EFAULT) => {
            let mut staged = vec![0; into.len().min(super::edited::STAGING_BYTES)];
            let count = read_directly(file, position, &mut staged)?;
            into[..count].copy_from_slice(&staged[..count]);
            Ok(count)
        }
        outcome => outcome,
    }
}

/// Reads at a position without using the file's own cursor, so that threads need not take turns.
fn read_directly(file: &File, position: u64, into: &mut [u8]) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, into, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, into, position);
}

/// An adapter from a [`ReadAt`] and a position to [`Read`].
struct At<'a>(ReadAt<'a>, u64);

impl Read for At<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0(self.1, into).inspect(|&count| self.1 += count as u64)
    }
}

pub fn read_exact_at(file: &File, position: u64, into: &mut [u8]) -> io::Result<()> {
    At(&|position, into| read_at(file, position, into), position).read_exact(into)
}

impl OpenFile {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error: io::Error| Error::file(path, error);
        // The check comes before the file is opened, because opening a named pipe waits for a writer.
        if !path.metadata().map_err(failed)?.is_file() {
            return Err(Error::file(path, "not a regular file"));
        }
        Self::of(File::open(path).map_err(failed)?, path)
    }

    /// Wraps a file that is open already. Errors name it by `path`.
    pub fn of(file: File, path: &Path) -> Result<Self> {
        let stamp = stamp(&file.metadata().map_err(|error| Error::file(path, error))?);
        Ok(Self { shared: Arc::new(Shared { contents: Contents::Open(file), path: path.into(), stamp }), position: 0 })
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    pub fn size(&self) -> u64 {
        self.shared.stamp.0
    }

    /// Returns the same file, at a position this many bytes further on.
    pub fn at(&self, distance: u64) -> Self {
        Self { shared: self.shared.clone(), position: self.position + distance }
    }

    /// Returns the same file without its descriptor, since a process has few of those. Replacing the file then counts
    /// as a change.
    pub fn closed(&self) -> Self {
        self.with(Contents::Closed)
    }

    /// Returns a copy of the file in memory, where no change reaches it.
    pub fn copied(&self) -> Result<Self> {
        let mut bytes = vec![0; self.size() as usize];
        read_on_all_cores(&Self { position: 0, ..self.clone() }, &Runs::one(0..bytes.len()), 1, &mut bytes)?;
        Ok(self.with(Contents::Copied(bytes)))
    }

    fn with(&self, contents: Contents) -> Self {
        Self { shared: Arc::new(Shared { contents, path: self.path().into(), stamp: self.shared.stamp }), ..*self }
    }

    /// Runs `work`, and then checks once that the file has not changed. The check comes after all the reads, so that no
    /// byte of a changed file gets through. Its error wins over theirs, because a change is why they would have failed.
    fn checked<T>(&self, work: impl FnOnce(ReadAt) -> io::Result<T>) -> io::Result<T> {
        let opened;
        let file = match &self.shared.contents {
            Contents::Open(file) => file,
            Contents::Closed => {
                opened = File::open(self.path())?;
                &opened
            }
            Contents::Copied(bytes) => {
                return work(&|position, into| bytes.get(position as usize..).unwrap_or_default().read(into));
            }
        };
        let outcome = work(&|position, into| read_at(file, position, into));
        if stamp(&file.metadata()?) != self.shared.stamp {
            return Err(io::Error::other(CHANGED));
        }
        outcome
    }

    pub fn error(&self, problem: impl Into<Message>) -> Error {
        Error::file(self.path(), problem)
    }
}

impl Read for OpenFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.checked(|read| read(self.position, into))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.size().checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Source for OpenFile {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.at(start as u64).read_exact(into).map_err(|error| self.error(error))
    }

    fn read_runs(&self, runs: &Runs, size: usize, into: &mut [u8]) -> Result<()> {
        let read_all = |read: ReadAt| {
            runs.places().try_for_each(|(from, to)| {
                At(read, self.position + (from * size) as u64).read_exact(&mut into[to * size..][..runs.len * size])
            })
        };
        self.checked(read_all).map_err(|error| self.error(error))
    }
}
