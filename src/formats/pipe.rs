//! Spools piped input to a file, since a late row may change a type, and all the rows must then be read again.

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::{OpenFile, STAGING_BYTES};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

/// The name that errors show in the place of a path.
const NAME: &str = "the piped input";

/// Creates a temporary file in `folder`. The file has no name, so the system frees it with its last descriptor, however
/// the process ends.
fn private_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(file)
}

/// Copies all that a reader gives to a temporary file in `folder`, and returns that file.
pub fn spooled(gpu: &Gpu, input: &mut dyn Read, folder: &Path) -> Result<OpenFile> {
    let unwritable = |error: io::Error| {
        Error::file(
            folder,
            format!("{NAME} cannot be kept there: {error}; set TMPDIR to a folder that has room for it"),
        )
    };
    let (mut file, mut staged) = (private_file(folder).map_err(unwritable)?, vec![0; STAGING_BYTES]);
    loop {
        let outcome = input.read(&mut staged);
        // An interrupted stream may simply end, so cancellation is checked before the end is believed.
        gpu.report_progress(0, 0)?;
        match outcome {
            Ok(0) => return OpenFile::of(file, Path::new(NAME)),
            Ok(count) => file.write_all(&staged[..count]).map_err(unwritable)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::file(NAME, error)),
        }
    }
}
