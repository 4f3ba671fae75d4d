//! Files that are reached by several paths: through links, or by folders and globs that overlap.

use super::partitions::Partition;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// One path to a file.
pub struct Reached<'a> {
    pub path: PathBuf,
    /// The folder from which it was sought, unless its folders make no columns.
    pub root: Option<&'a Path>,
    /// Whether the caller gave this very path.
    pub is_named: bool,
}

/// The same for all the paths to one file.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Path(PathBuf),
    /// The device and the inode of a file that has hard links. Some file systems give no true inodes, and no such links.
    #[cfg(unix)]
    Inode(u64, u64),
}

/// Resolves links. Files share their folders, so each of those is resolved once.
#[derive(Default)]
struct Links<'a>(HashMap<&'a Path, PathBuf>);

impl<'a> Links<'a> {
    /// A file that cannot be found stays as it is, and opening it says why.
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

/// Each file with its partitions, where it is first reached. It comes again only each further time that it is named.
pub fn each_once(reached: &[Reached], partitions: &[Vec<Partition>]) -> Result<Vec<(PathBuf, Vec<Partition>)>> {
    let mut links = Links::default();
    let resolved: Vec<PathBuf> = reached.iter().map(|file| links.resolved(&file.path)).collect();
    let mut paths_to = HashMap::<Identity, Vec<usize>>::new();
    resolved.iter().enumerate().for_each(|(index, path)| paths_to.entry(identity(path)).or_default().push(index));

    // Of `latest/a` and `day=31/a`, the second says more. Of `day=latest/a` and `day=31/a`, it is nearer the real path.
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
