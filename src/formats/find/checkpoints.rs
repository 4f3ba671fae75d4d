//! Finds the PyTorch or GGUF files of a folder. A model is often kept in several formats, so these files count only if
//! the folder has no other data.

use super::manifests;
use crate::error::{Error, Result};
use crate::formats::format::Format;
use std::path::{Path, PathBuf};

/// Returns the shards that the index of a PyTorch checkpoint names, or `None` if the file is no such index.
pub fn shards_of(index: &Path) -> Option<Vec<PathBuf>> {
    let is_pytorch = |shard: &PathBuf| {
        shard.extension().is_some_and(|extension| ["bin", "pt", "pth"].iter().any(|own| extension == *own))
    };
    manifests::any_shards(index).filter(|shards| !shards.is_empty() && shards.iter().all(is_pytorch))
}

/// Returns the checkpoints among some files, in the `named` format if there is one. If an index lies among the files,
/// its shards are returned instead.
pub fn among(files: &[PathBuf], named: Option<Format>) -> Result<Vec<PathBuf>> {
    let is_asked_for = |format: &Format| named.is_none_or(|named| named == *format);
    let all =
        Vec::from_iter(files.iter().filter_map(|file| Some((file, Format::of_checkpoint(file).filter(is_asked_for)?))));
    if let Some((other, _)) = all.iter().find(|(_, format)| *format != all[0].1) {
        let problem =
            format!("it may be the same model as {}; open one of the two, or name the format", all[0].0.display());
        return Err(Error::file(other, problem));
    }
    let mut indexes =
        files.iter().filter(|_| is_asked_for(&Format::PyTorch)).filter_map(|file| Some((file, shards_of(file)?)));
    match (indexes.next(), indexes.next()) {
        (Some((first, _)), Some((second, _))) => {
            Err(Error::file(first, format!("there is {} too; open one of the two", second.display())))
        }
        (Some((_, shards)), None) => Ok(shards),
        (None, _) => Ok(all.into_iter().map(|(file, _)| file.clone()).collect()),
    }
}
