//! Writes a file atomically, so that it is either replaced whole or left as it was.

use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

/// A function that writes some bytes at a position in a file.
pub type Sink<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<()>;

/// Whether a file must not be replaced. Renaming needs only the folder's permission, so the file's own is checked here.
/// A file that is marked read-only counts as such for root too.
fn is_read_only(path: &Path, metadata: &Metadata) -> bool {
    let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    metadata.permissions().readonly() || File::options().write(true).open(path).is_err_and(is_denied)
}

/// Writes a file under another name and then renames it, so that a failure leaves any old file whole. Fails at once if
/// the disk has fewer than `bytes` free.
pub fn write_whole(path: &Path, overwrite: bool, bytes: u64, write: impl FnOnce(Sink) -> Result<()>) -> Result<()> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::file(path, Remedy::Overwrite.after("the file exists")),
        _ => Error::file(path, error),
    };
    // A link keeps pointing at the file that it names.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let old = target.metadata().ok();
    match &old {
        Some(old) if !old.is_file() => return Err(Error::file(path, "not a regular file")),
        Some(_) if !overwrite => return Err(failed(io::ErrorKind::AlreadyExists.into())),
        Some(old) if is_read_only(&target, old) => return Err(Error::file(path, "the file is read-only")),
        _ => {}
    }
    let folder = target.parent().unwrap_or(&target);
    // Some file systems have no size to give, and say 0.
    let disk = fs4::statvfs(folder).ok().filter(|disk| disk.total_space() > 0);
    if let Some(free) = disk.map(|disk| disk.available_space()).filter(|&free| free < bytes) {
        return Err(Error::file(
            path,
            format!("there is not enough disk space: it needs {bytes} bytes, and {free} are free"),
        ));
    }
    let mut draft =
        tempfile::Builder::new().prefix(".gpu-save-").make_in(folder, |name| File::create_new(name)).map_err(failed)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions()).map_err(failed)?;
    }
    write(&mut |position, bytes| {
        let file = draft.as_file_mut();
        file.seek(SeekFrom::Start(position as u64)).and_then(|_| file.write_all(bytes)).map_err(failed)
    })?;
    draft.as_file().sync_all().map_err(failed)?;
    if !overwrite {
        return draft.persist_noclobber(&target).map(drop).map_err(|error| failed(error.error));
    }
    // On Windows, tempfile's own `persist` cannot replace a file that is open, as that of a handle is.
    std::fs::rename(draft.path(), &target).map_err(failed)?;
    draft.disable_cleanup(true);
    Ok(())
}
