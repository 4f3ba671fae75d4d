//! Lists every file that a folder has or a glob matches, in natural order.

use crate::error::{Error, Result};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Whether a name is hidden. Writers keep their own files under names that start with `.` or `_`, as Spark does
/// `_SUCCESS`. A partition such as `_k=1` is not hidden.
fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b"."),
    }
}

pub fn is_hidden_below(root: &Path, path: &Path) -> bool {
    path.strip_prefix(root).unwrap_or(path).iter().any(is_hidden)
}

/// Whether a path is a glob. A path that exists is never taken for one.
pub fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[']) && path.symlink_metadata().is_err()
}

/// Returns bytes that order as a name does if each run of digits counts as its number, so that `part.2` comes before
/// `part.10`.
fn natural_key(name: &OsStr) -> Vec<u8> {
    let (mut key, name) = (Vec::new(), name.as_encoded_bytes());
    for run in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            key.extend([b'0', u8::try_from(digits.len()).unwrap_or(u8::MAX)]);
            key.extend(digits);
        } else {
            key.extend(run);
        }
    }
    // The name itself decides between `01` and `1`.
    [&key[..], &[0], name].concat()
}

pub fn sort_naturally(files: &mut Vec<PathBuf>) {
    files.sort_by_cached_key(|path| Vec::from_iter(path.iter().map(natural_key)));
    files.dedup();
}

/// Returns the files of a folder at any depth, except those under hidden names.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        match entry {
            Ok(entry) => files.extend((!entry.file_type().is_dir()).then(|| entry.into_path())),
            // A link to a folder above it leads to nothing new.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => return Err(Error::file(folder, error.to_string())),
        }
    }
    sort_naturally(&mut files);
    Ok(files)
}

/// Returns the folder that a glob starts from, and the files that it matches. A wildcard does not match a hidden name.
pub fn matches(pattern: &Path) -> Result<(&Path, Vec<PathBuf>)> {
    let failed = |problem: String| Error::file(pattern, problem);
    // What exists is taken as it is, whatever its name holds.
    let root = pattern.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
    let wild = pattern.strip_prefix(root).expect("it is an ancestor");
    let mut escaped = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(wild);
    // To the `glob` crate, a last `**` matches only the folders within a folder. To the shell, it matches that folder's
    // own files too.
    if wild.ends_with("**") {
        escaped.push("*");
    }
    let names_hidden = wild.iter().any(is_hidden);
    let mut files = Vec::new();
    for path in glob::glob(&escaped.to_string_lossy())
        .map_err(|error| failed(format!("no such file, and not a glob: {}", error.msg)))?
    {
        let path = path.map_err(|error| failed(error.to_string()))?;
        if names_hidden || !is_hidden_below(root, &path) {
            files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
        }
    }
    sort_naturally(&mut files);
    Ok((root, files))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_order_by_value() {
        let names =
            ["01/b", "1/a", "2", "10", "a", "a.2.x", "a.010.x", "a.11.x", "a9", "a99999999999999999999999", "b"];
        let mut files = Vec::from_iter(names.iter().rev().map(PathBuf::from));
        sort_naturally(&mut files);
        assert_eq!(files, names.map(PathBuf::from));
    }
}
