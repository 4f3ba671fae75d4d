//! Refuses the tables of Delta Lake, Iceberg, Hudi and Paimon, which are a folder of files and a log. Files whose rows
//! were deleted or replaced stay in the folder, and only the log says which files those are.

use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Whether a file is named as `v3.metadata.json` or `00003-UUID.metadata.json` is, compressed or not.
fn is_iceberg_metadata(name: &str) -> bool {
    let is_numbered = name.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    is_numbered && name.trim_end_matches(".gz").ends_with(".metadata.json")
}

/// Returns the format of the table that starts in a folder, if one does.
fn format_at(folder: &Path) -> Option<&'static str> {
    let marks = [("_delta_log", "Delta Lake"), (".hoodie", "Hudi"), ("snapshot/LATEST", "Paimon")];
    if let Some((_, format)) = marks.into_iter().find(|(mark, _)| folder.join(mark).exists()) {
        return Some(format);
    }
    let mut metadata = folder.join("metadata").read_dir().ok()?.flatten();
    metadata.any(|entry| is_iceberg_metadata(&entry.file_name().to_string_lossy())).then_some("Iceberg")
}

/// The folders that are known not to lie in a table with a log.
#[derive(Default)]
pub struct Lakes(HashSet<PathBuf>);

impl Lakes {
    /// Fails if a folder is a table with a log, or lies within one by its path or by where its links lead.
    pub fn check(&mut self, folder: &Path) -> Result<()> {
        if self.0.contains(folder) {
            return Ok(());
        }
        let real = Path::new(".").join(folder).canonicalize().unwrap_or_default();
        // The folders before a `..` are not above it.
        let written = folder.ancestors().take_while(|above| !above.ends_with(".."));
        for above in written.chain(real.ancestors()).filter(|above| !above.as_os_str().is_empty()) {
            if self.0.insert(above.into())
                && let Some(format) = format_at(above)
            {
                let problem = format!("it is a table of {format}, and only its log says which of its files are live");
                return Err(Error::file(above, Remedy::ListFiles.after(problem)));
            }
        }
        self.0.insert(folder.into());
        Ok(())
    }

    pub fn check_file(&mut self, file: &Path) -> Result<()> {
        file.parent().map_or(Ok(()), |folder| self.check(folder))
    }
}
