use super::source::Source;
use crate::error::{Error, Result};
use crate::shape::Runs;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// A position in a file that stays open, so that replacing or removing its name does not disturb it.
#[derive(Clone)]
pub struct OpenFile {
    shared: Arc<Shared>,
    position: u64,
}

struct Shared {
    file: File,
    path: PathBuf,
    stamp: (u64, Option<SystemTime>),
}

fn stamp(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

/// Reads on from a position, without the file's own cursor, so that threads need not take turns.
struct At<'a>(&'a File, u64);

impl Read for At<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.0, into, self.1)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.0, into, self.1)?;
        self.1 += count as u64;
        Ok(count)
    }
}

pub fn read_exact_at(file: &File, position: u64, into: &mut [u8]) -> io::Result<()> {
    At(file, position).read_exact(into)
}

impl OpenFile {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error: io::Error| Error::file(path, error);
        // Asked before opening, because opening a named pipe waits for a writer.
        if !path.metadata().map_err(failed)?.is_file() {
            return Err(Error::file(path, "not a regular file"));
        }
        let file = File::open(path).map_err(failed)?;
        let stamp = stamp(&file.metadata().map_err(failed)?);
        Ok(Self { shared: Arc::new(Shared { file, path: path.into(), stamp }), position: 0 })
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    pub fn size(&self) -> u64 {
        self.shared.stamp.0
    }

    /// The same file, this many bytes further on.
    pub fn at(&self, distance: u64) -> Self {
        Self { shared: self.shared.clone(), position: self.position + distance }
    }

    /// The same open file, for a library that needs one. Call [`Self::check_unchanged`] after reading it.
    pub fn raw(&self) -> io::Result<File> {
        self.shared.file.try_clone()
    }

    pub fn check_unchanged(&self) -> io::Result<()> {
        if stamp(&self.shared.file.metadata()?) == self.shared.stamp {
            return Ok(());
        }
        Err(io::Error::other("the file has changed since it was opened; open it again"))
    }

    pub fn error(&self, problem: impl ToString) -> Error {
        Error::file(self.path(), problem)
    }
}

impl Read for OpenFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = At(&self.shared.file, self.position).read(into)?;
        // Checked after the read, so that no byte of a changed file gets through.
        self.check_unchanged()?;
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

    /// One check serves all the runs. It comes first, because a change is why a read would have failed.
    fn read_runs(&self, runs: &Runs, size: usize, into: &mut [u8]) -> Result<()> {
        let read = runs.places().try_for_each(|(from, to)| {
            let position = self.position + (from * size) as u64;
            read_exact_at(&self.shared.file, position, &mut into[to * size..][..runs.len * size])
        });
        self.check_unchanged().and(read).map_err(|error| self.error(error))
    }
}
