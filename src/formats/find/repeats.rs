//! Removes the repeats of files that are reached by several paths: through links, or by folders and globs that overlap.

use super::partitions::Partition;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// One path to a file.
pub struct Reached<'a> {
    pub path: PathBuf,
    /// The folder from which the file was sought, unless its folders make no columns.
    pub root: Option<&'a Path>,
    /// Whether the caller gave this very path.
    pub is_named: bool,
}

/// A value that is the same for all the paths to one file.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Path(PathBuf),
    /// The device and the inode of a file that has hard links. Some file systems give no true inodes, and no such
    /// links.
    #[cfg(unix)]
    Inode(u64, u64),
}

/// A cache for resolving links. Files share their folders, so each folder is resolved only once.
#[derive(Default)]
struct Links<'a>(HashMap<&'a Path, PathBuf>);

impl<'a> Links<'a> {
    /// Returns the canonical path of a file. The path of a file that cannot be found stays as it is, and opening it
    /// later says why.
    fn resolved(&mut self, file: &'a Path) -> PathBuf {
        let canonical = |path: &Path| Path::new(".").join(path).canonicalize().unwrap_or_else(|_| path.into());
        match (file.parent(), file.file_name()) {
            (Some(folder), Some(name)) if !file.is_symlink() => {
                self.0.entry(folder).or_insert_with(|| canonical(folder)).join(name)
            }
            _ => canonical(file),
        }
    }
}

fn identity(resolved: &Path) -> Identity {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if let Some(metadata) = resolved.metadata().ok().filter(|metadata| metadata.nlink() > 1) {
            return Identity::Inode(metadata.dev(), metadata.ino());
        }
    }
    Identity::Path(resolved.into())
}

/// Returns each file once with its partitions, at the place where it is first reached. A file is repeated only for each
/// further time that the caller has named it.
pub fn each_once(reached: &[Reached], partitions: &[Vec<Partition>]) -> Result<Vec<(PathBuf, Vec<Partition>)>> {
    let mut links = Links::default();
    let resolved: Vec<PathBuf> = reached.iter().map(|file| links.resolved(&file.path)).collect();
    let mut paths_to = HashMap::<Identity, Vec<usize>>::new();
    resolved.iter().enumerate().for_each(|(index, path)| paths_to.entry(identity(path)).or_default().push(index));

    // A path with more partitions wins, as `day=31/a` does over `latest/a`. Among equals, the one nearer the real path
    // wins, as `day=31/a` does over `day=latest/a`.
    let merit = |index: usize| {
        let names = reached[index].path.iter().rev().zip(resolved[index].iter().rev());
        (partitions[index].len(), names.take_while(|(a, b)| a == b).count())
    };
    let mut chosen: Vec<Option<usize>> = vec![None; reached.len()];
    for paths in paths_to.values() {
        let named = Vec::from_iter(paths.iter().copied().filter(|&index| reached[index].is_named));
        named.iter().skip(1).for_each(|&index| chosen[index] = Some(index));
        let rivals = || paths.iter().copied().filter(|index| !reached[*index].is_named || named.first() == Some(index));
        let best = rivals().rev().max_by_key(|&index| merit(index)).expect("a file has a path");
        if let Some(other) =
            rivals().find(|&index| merit(index) == merit(best) && partitions[index] != partitions[best])
        {
            let problem = format!("it is the same file as {}, in another partition", reached[best].path.display());
            return Err(Error::file(&reached[other].path, Remedy::ListFiles.after(problem)));
        }
        chosen[paths[0]] = Some(best);
    }
    Ok(chosen.into_iter().flatten().map(|index| (reached[index].path.clone(), partitions[index].clone())).collect())
}
