//! Finds the files that paths, globs and folders stand for. A file that should not count would spoil a result as
//! silently as one that is left out, so whatever could be either is an error.

mod checkpoints;
mod data;
mod foreign;
mod lakes;
mod manifests;
mod partitions;
mod repeats;
mod walk;

pub use partitions::Partition;

use super::format::Format;
use crate::error::{Error, Result};
use crate::host::OpenFile;
use crate::remedy::Remedy;
use lakes::Lakes;
use manifests::Manifests;
use repeats::Reached;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// What a caller has asked to open.
#[derive(Clone, Copy)]
pub struct Paths<'a> {
    pub given: &'a [PathBuf],
    /// Whether the paths came as a list, even of one.
    pub is_list: bool,
    /// The caller's current folder, whose name and those above it make no columns.
    pub current: &'a Path,
}

/// A file that is to be opened.
pub struct Found {
    pub path: PathBuf,
    pub format: Format,
    /// The partitions that the file's folders name, from the outermost folder inwards.
    pub partitions: Vec<Partition>,
}

/// What a caller has said about the format.
#[derive(Clone, Copy)]
pub struct Hint {
    pub format: Option<Format>,
    /// Whether a file with no known extension is raw bytes.
    pub has_dtype: bool,
}

impl Hint {
    fn format_of(self, path: &Path) -> Result<Format> {
        let known = self.format.or_else(|| Format::of_path(path));
        let known = known.or(self.has_dtype.then_some(Format::Raw)).or(Format::is_json(path).then_some(Format::Ndjson));
        if let Some(format) = known.or_else(|| Format::of_first_bytes(path)).or_else(|| Format::of_checkpoint(path)) {
            return Ok(format);
        }
        foreign::check(path)?;
        Err(OpenFile::open(path)?.error(Remedy::NameFormat.after("unknown extension")))
    }

    fn says_nothing(self) -> bool {
        self.format.is_none() && !self.has_dtype
    }
}

struct Search<'a> {
    paths: Paths<'a>,
    hint: Hint,
    lakes: Lakes,
    manifests: Manifests,
    /// The folders among the paths.
    folders: HashSet<&'a Path>,
    /// The folders whose data is among the paths too, as when a shell's glob has made the list.
    globbed: HashSet<&'a Path>,
}

impl<'a> Search<'a> {
    fn new(paths: Paths<'a>, hint: Hint) -> Self {
        let given = || paths.given.iter().map(PathBuf::as_path);
        let folders: HashSet<&Path> = given().filter(|path| path.is_dir()).collect();
        let listed_above = |path: &'a Path| path.ancestors().skip(1).filter(|above| folders.contains(above));
        let is_data = |path: &&'a Path| listed_above(path).next().is_some() && Format::of_file(path).is_some();
        let globbed = given().filter(is_data).flat_map(listed_above).collect();
        Self { paths, hint, lakes: Lakes::default(), manifests: Manifests::new(hint.format), folders, globbed }
    }

    fn files_of(&mut self, path: &'a Path) -> Result<Vec<Reached<'a>>> {
        let listed_above = path.ancestors().skip(1).find(|folder| self.folders.contains(folder));
        let (root, files) = if self.folders.contains(path) {
            // A shell's glob gives a folder and all that is within it, so only the outermost folder is searched.
            if listed_above.is_some_and(|above| !walk::is_hidden_below(above, path)) {
                return Ok(Vec::new());
            }
            self.lakes.check(path)?;
            if self.hint.says_nothing() {
                foreign::check(path)?;
            }
            (path, walk::files_in(path)?)
        } else if walk::is_glob(path) {
            walk::matches(path)?
        } else if listed_above.is_some_and(|above| self.is_globbed_note(path, above)) {
            return Ok(Vec::new());
        } else {
            return self.named_file(path);
        };
        if files.is_empty() {
            return Err(Error::file(path, if path.is_dir() { "the folder has no files" } else { "no file matches" }));
        }
        files.iter().try_for_each(|file| self.lakes.check_file(file))?;
        let files = data::among(self.manifests.narrow(files)?, self.hint.format, self.hint.has_dtype)?;
        Ok(files.into_iter().map(|path| Reached { path, root: Some(root), is_named: false }).collect())
    }

    /// Whether a file has no format, and is in the list only because everything in its folder is.
    fn is_globbed_note(&self, file: &Path, folder: &Path) -> bool {
        self.globbed.contains(folder) && self.hint.format.is_none() && file.is_file() && Format::of_file(file).is_none()
    }

    /// Returns the files that a path to one file stands for: those that it names if it is a manifest, or else itself. A
    /// lone file has no partitions, unless it is in a list.
    fn named_file(&mut self, path: &'a Path) -> Result<Vec<Reached<'a>>> {
        let may_be_pytorch = self.hint.says_nothing() || self.hint.format == Some(Format::PyTorch);
        if let Some(files) =
            self.manifests.files_of(path)?.or_else(|| checkpoints::shards_of(path).filter(|_| may_be_pytorch))
        {
            return Ok(files.into_iter().map(|path| Reached { path, root: None, is_named: false }).collect());
        }
        // A list often comes from a shell's glob. Naming the format says that its files were picked on purpose.
        if self.paths.is_list && self.hint.format.is_none() {
            self.lakes.check_file(path)?;
            self.manifests.check_listed(path)?;
        }
        Ok(vec![Reached { path: path.into(), root: path.parent().filter(|_| self.paths.is_list), is_named: true }])
    }
}

/// Returns the files that some paths stand for, which are at least one and all hold the same kind of data. A list keeps
/// its own order.
pub fn find(paths: Paths, hint: Hint) -> Result<Vec<Found>> {
    let (mut search, mut reached) = (Search::new(paths, hint), Vec::new());
    for path in paths.given {
        reached.extend(search.files_of(path)?);
    }
    if paths.is_list && hint.format.is_none() {
        data::check_list(&Vec::from_iter(reached.iter().map(|file| file.path.as_path())))?;
    }
    let located = Vec::from_iter(reached.iter().map(|file| (file.path.as_path(), file.root)));
    let partitions = partitions::of_files(&located, paths.current);
    let file = |(path, partitions): (PathBuf, _)| Ok(Found { format: hint.format_of(&path)?, path, partitions });
    let found = repeats::each_once(&reached, &partitions)?.into_iter().map(file).collect::<Result<Vec<_>>>()?;
    let Some(first) = found.first() else {
        return Err(Error::Value("there are no files to open: the list is empty".into()));
    };
    if let Some(other) = found.iter().find(|other| other.format.holds() != first.format.holds()) {
        let problem = format!("it cannot be joined with {}, which holds another kind of data", first.path.display());
        return Err(Error::file(&other.path, problem));
    }
    Ok(found)
}
