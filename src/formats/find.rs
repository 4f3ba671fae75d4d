//! The files that a path, a glob or a folder stands for.

use super::format::Format;
use super::safetensors;
use crate::error::{Error, Result};
use crate::host::OpenFile;
use crate::remedy::Remedy;
use percent_encoding::percent_decode_str;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// What Hive and its heirs call a missing value in the name of a folder.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Found {
    pub path: PathBuf,
    pub format: Format,
    /// The columns that its folders name, from the outermost, and their values.
    pub partitions: Vec<(String, Option<String>)>,
}

/// What a caller has said about the format.
#[derive(Clone, Copy)]
pub struct Hint {
    pub format: Option<Format>,
    /// Whether a file with no known extension is raw bytes.
    pub has_dtype: bool,
}

impl Hint {
    fn format_of(self, path: &Path) -> Option<Format> {
        self.format
            .or_else(|| Format::of_path(path))
            .or(self.has_dtype.then_some(Format::Raw))
            .or_else(|| Format::of_file(path))
    }
}

/// Writers keep their own files under such names, as Spark does `_SUCCESS`. A partition `_k=1` is not one of those.
fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'='),
        name => name.starts_with(b"."),
    }
}

fn is_index(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(b"index.json"))
}

fn partition(folder: &Path) -> Option<(String, Option<String>)> {
    let (key, value) = folder.file_name()?.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decoded = |text| percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from);
    Some((decoded(key), (value != NO_VALUE).then(|| decoded(value))))
}

/// Those of the folders below `root`, and of the unbroken run of such folders that ends in it.
fn partitions(file: &Path, root: &Path) -> Vec<(String, Option<String>)> {
    let below = file.ancestors().skip(1).take_while(|&folder| folder != root).filter_map(partition);
    let mut all: Vec<_> = below.chain(root.ancestors().map_while(partition)).collect();
    all.reverse();
    all
}

/// In order of name, at any depth.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()));
    let entries = entries.collect::<Result<Vec<_>, _>>().map_err(|error| Error::file(folder, error))?;
    Ok(entries.into_iter().filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect())
}

/// The folder that a glob starts from, and the files that it matches. A wildcard does not match a hidden name.
fn matches(pattern: &Path) -> Result<(&Path, Vec<PathBuf>)> {
    let failed = |problem: String| Error::file(pattern, problem);
    // What exists is taken as it is, whatever its name holds.
    let root = pattern.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
    let wild = pattern.strip_prefix(root).expect("it is an ancestor");
    let escaped = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(wild);
    let names_hidden = wild.iter().any(is_hidden);
    let mut files = Vec::new();
    for path in glob::glob(&escaped.to_string_lossy())
        .map_err(|error| failed(format!("no such file, and not a glob: {}", error.msg)))?
    {
        let path = path.map_err(|error| failed(error.to_string()))?;
        if names_hidden || !path.strip_prefix(root).unwrap_or(&path).iter().any(is_hidden) {
            files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
        }
    }
    // `**/*` matches a folder, and its files too.
    files.sort();
    files.dedup();
    Ok((root, files))
}

/// Of all that a folder or a glob has, the data. Notes and settings often lie beside it.
fn data_among(files: Vec<PathBuf>, hint: Hint, whole: &Path) -> Result<Vec<PathBuf>> {
    if files.is_empty() {
        return Err(Error::file(whole, if whole.is_dir() { "the folder has no files" } else { "no file matches" }));
    }
    let is_data = |path: &PathBuf| match Format::of_file(path) {
        None => hint.format.is_none() && path.to_string_lossy().ends_with(".safetensors.index.json"),
        format => hint.format.is_none_or(|named| Some(named) == format),
    };
    let (data, others): (Vec<_>, Vec<_>) = files.into_iter().partition(is_data);
    if data.is_empty() {
        return Ok(others);
    }
    // Leaving out `part.csv.bz2` would lose rows without a word.
    let looks_like_data =
        |path: &&PathBuf| path.file_stem().and_then(|stem| Format::of_path(stem.as_ref())).is_some() && is_packed(path);
    others
        .iter()
        .find(looks_like_data)
        .map_or(Ok(data), |path| Err(Error::file(path, "its compression is not supported")))
}

fn is_packed(path: &Path) -> bool {
    let packings = ["bz2", "xz", "zip", "lz4", "br", "7z", "snappy", "gz", "gzip", "zst", "zstd"];
    Format::of_path(path).is_none()
        && path
            .extension()
            .is_some_and(|extension| packings.iter().any(|packing| extension.eq_ignore_ascii_case(packing)))
}

/// A list keeps its own order. A lone file has no partitions, unless it is in a list.
pub fn find(paths: &[PathBuf], is_list: bool, hint: Hint) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in paths {
        let is_glob = path.symlink_metadata().is_err() && path.to_string_lossy().contains(['*', '?', '[']);
        let (root, files) = if is_glob {
            let (root, files) = matches(path)?;
            (Some(root), data_among(files, hint, path)?)
        } else if path.is_dir() {
            (Some(path.as_path()), data_among(files_in(path)?, hint, path)?)
        } else {
            (path.parent().filter(|_| is_list), vec![path.clone()])
        };
        let listed: HashSet<&PathBuf> = files.iter().collect();
        for path in &files {
            if is_index(path) && hint.format.is_none_or(|format| format == Format::Safetensors) {
                let shards =
                    safetensors::shards(&OpenFile::open(path)?)?.into_iter().filter(|shard| !listed.contains(shard));
                found.extend(shards.map(|path| Found { path, format: Format::Safetensors, partitions: Vec::new() }));
                continue;
            }
            let Some(format) = hint.format_of(path) else {
                return Err(OpenFile::open(path)?.error(Remedy::NameFormat.after("unknown extension")));
            };
            found.push(Found {
                path: path.clone(),
                format,
                partitions: root.map_or_else(Vec::new, |root| partitions(path, root)),
            });
        }
    }
    match found.split_first() {
        None => Err(Error::Value("there are no files to open: the list is empty".into())),
        Some((first, rest))
            if let Some(other) = rest.iter().find(|other| other.format.holds() != first.format.holds()) =>
        {
            Err(Error::file(
                &other.path,
                format!("it cannot be joined with {}, which holds another kind of data", first.path.display()),
            ))
        }
        Some(_) => Ok(found),
    }
}
