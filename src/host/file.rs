use super::source::Source;
use crate::error::{Error, Result};
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// A position in a file that stays open, so that replacing or removing its name does not disturb it.
#[derive(Clone)]
pub struct OpenFile {
    shared: Arc<Shared>,
    position: u64,
}

struct Shared {
    file: Mutex<File>,
    path: PathBuf,
    stamp: (u64, Option<SystemTime>),
}

fn stamp(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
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
        Ok(Self { shared: Arc::new(Shared { file: Mutex::new(file), path: path.into(), stamp }), position: 0 })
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
        self.lock().try_clone()
    }

    pub fn check_unchanged(&self) -> io::Result<()> {
        if stamp(&self.lock().metadata()?) == self.shared.stamp {
            return Ok(());
        }
        Err(io::Error::other("the file has changed since it was opened; open it again"))
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.shared.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn error(&self, problem: impl ToString) -> Error {
        Error::file(self.path(), problem)
    }
}

impl Read for OpenFile {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut file = self.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(into)?;
        drop(file);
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
}
