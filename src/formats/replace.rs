use crate::error::{Error, Result};
use std::io;
use std::io::Write;
use std::path::Path;

/// Takes the next bytes of a file.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Writes a file under another name and then renames it, so that a failure leaves any old file whole.
pub fn write_whole(path: &Path, overwrite: bool, write: impl FnOnce(Sink) -> Result<()>) -> Result<()> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::file(path, "the file exists; use --force to replace it"),
        _ => Error::file(path, error),
    };
    // A link keeps pointing at the file that it names.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let old = target.metadata().ok();
    match &old {
        Some(old) if !old.is_file() => return Err(Error::file(path, "not a regular file")),
        Some(_) if !overwrite => return Err(failed(io::ErrorKind::AlreadyExists.into())),
        _ => {}
    }
    let folder = target.parent().unwrap_or(&target);
    let mut draft = tempfile::Builder::new()
        .prefix(".gpu-save-")
        .make_in(folder, |name| std::fs::File::create_new(name))
        .map_err(failed)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions()).map_err(failed)?;
    }
    write(&mut |bytes| draft.as_file_mut().write_all(bytes).map_err(failed))?;
    draft.as_file().sync_all().map_err(failed)?;
    let renamed = if overwrite { draft.persist(&target) } else { draft.persist_noclobber(&target) };
    renamed.map(drop).map_err(|error| failed(error.error))
}
