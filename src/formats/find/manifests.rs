//! Reads manifests, which say which files of their folder are its data: the index of a sharded checkpoint, and the
//! state of a Hugging Face dataset. Older shards, and caches of the same rows, often lie beside those.

use super::walk::sort_naturally;
use crate::error::{Error, Result};
use crate::formats::format::Format;
use crate::host::OpenFile;
use crate::remedy::Remedy;
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use std::io::BufReader;
use std::path::{Path, PathBuf};

const DATASET_STATE: &str = "state.json";

/// Returns the format of the files that a manifest of this name would have.
fn format_named_by(path: &Path) -> Option<Format> {
    match path.file_name()?.to_str()? {
        DATASET_STATE => Some(Format::Arrow),
        name if name.ends_with(".json") && name.split('.').any(|part| part.ends_with("index")) => {
            Some(Format::Safetensors)
        }
        _ => None,
    }
}

fn shards(index: &OpenFile) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, PathBuf>,
    }
    let Index { weight_map } = serde_json::from_reader(BufReader::new(index.clone()))
        .map_err(|error| index.error(format!("not the index of a checkpoint: {:.200}", error.to_string())))?;
    let mut names = Vec::from_iter(HashSet::<PathBuf>::from_iter(weight_map.into_values()));
    sort_naturally(&mut names);
    Ok(names)
}

/// Returns the files that the index of a checkpoint names, whatever their format, or `None` if the file is no such
/// index.
pub fn any_shards(index: &Path) -> Option<Vec<PathBuf>> {
    format_named_by(index).filter(|&format| format == Format::Safetensors)?;
    Some(shards(&OpenFile::open(index).ok()?).ok()?.iter().map(|name| index.with_file_name(name)).collect())
}

/// Returns the files that the state of a Hugging Face dataset names. Returns `None` if the file is the state of
/// something else, since its name is a common one.
fn dataset_files(state: &OpenFile) -> Option<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct State {
        #[serde(rename = "_data_files")]
        files: Vec<DataFile>,
    }
    #[derive(Deserialize)]
    struct DataFile {
        filename: PathBuf,
    }
    let State { files } = serde_json::from_reader(BufReader::new(state.clone())).ok()?;
    Some(files.into_iter().map(|file| file.filename).collect())
}

struct Manifest {
    path: PathBuf,
    format: Format,
    files: Vec<PathBuf>,
}

impl Manifest {
    fn read(path: &Path, format: Format) -> Result<Option<Self>> {
        let file = OpenFile::open(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names = match format {
            Format::Arrow => dataset_files(&file),
            _ if name.contains(".safetensors.") => Some(shards(&file)?),
            // Many things have an index, and so does a checkpoint of PyTorch's own files.
            _ => shards(&file).ok().filter(|names| names.iter().all(|name| Format::of_path(name) == Some(format))),
        };
        let Some(names) = names else { return Ok(None) };
        if names.is_empty() {
            return Err(file.error("it names no files"));
        }
        Ok(Some(Self {
            path: path.into(),
            format,
            files: names.iter().map(|name| path.with_file_name(name)).collect(),
        }))
    }
}

pub struct Manifests {
    /// The format that the caller has named. Manifests of other formats are ignored.
    format: Option<Format>,
    by_folder: HashMap<PathBuf, Vec<Manifest>>,
}

impl Manifests {
    pub fn new(format: Option<Format>) -> Self {
        Self { format, by_folder: HashMap::new() }
    }

    fn read(&self, path: &Path) -> Result<Option<Manifest>> {
        match format_named_by(path) {
            Some(format) if self.format.is_none_or(|named| named == format) => Manifest::read(path, format),
            _ => Ok(None),
        }
    }

    /// Returns the files of a manifest that the caller has named itself, or `None` if the path is not a manifest.
    pub fn files_of(&self, path: &Path) -> Result<Option<Vec<PathBuf>>> {
        Ok(self.read(path)?.map(|manifest| manifest.files))
    }

    fn in_folder(&mut self, folder: &Path) -> Result<&[Manifest]> {
        if !self.by_folder.contains_key(folder) {
            // A folder that cannot be listed may still give the files that are named.
            let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
            let paths = entries.map(|entry| folder.join(entry.file_name()));
            let found = paths.filter_map(|path| self.read(&path).transpose());
            let found = found.collect::<Result<_>>()?;
            self.by_folder.insert(folder.into(), found);
        }
        Ok(&self.by_folder[folder])
    }

    /// Fails if a file of a list lies beside a manifest of its format that does not name it.
    pub fn check_listed(&mut self, file: &Path) -> Result<()> {
        let (Some(folder), format @ Some(Format::Arrow | Format::Safetensors)) = (file.parent(), Format::of_path(file))
        else {
            return Ok(());
        };
        let mut manifests = self.in_folder(folder)?.iter().filter(|manifest| Some(manifest.format) == format);
        match manifests.clone().next() {
            Some(first) if !manifests.any(|manifest| manifest.files.iter().any(|named| named == file)) => {
                let problem = format!("{} does not count it among the data of its folder", first.path.display());
                Err(Error::file(file, Remedy::ListFiles.after(problem)))
            }
            _ => Ok(()),
        }
    }

    /// Narrows the files of a folder or a glob, and keeps their order. A manifest's own files replace all that lie in
    /// its folder or below. A glob that matches neither a manifest nor any of its files has picked the others on
    /// purpose, and they stay.
    pub fn narrow(&mut self, files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let reached: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
        let may_have_one = |file: &&PathBuf| {
            format_named_by(file).is_some()
                || matches!(Format::of_path(file), Some(Format::Arrow | Format::Safetensors))
        };
        let folders: HashSet<&Path> = files.iter().filter(may_have_one).filter_map(|file| file.parent()).collect();
        let mut decided = HashMap::new();
        for folder in folders {
            decided.extend(chosen(self.in_folder(folder)?, &reached)?.map(|chosen| (folder, chosen)));
        }
        let mut narrowed = Vec::new();
        for file in &files {
            // The outermost manifest decides, and all its files take the place of the first file below it.
            match file.ancestors().filter(|folder| decided.contains_key(folder)).last() {
                Some(folder) => narrowed.extend(decided.get_mut(folder).map(std::mem::take).unwrap_or_default()),
                None => narrowed.push(file.clone()),
            }
        }
        Ok(narrowed)
    }
}

/// Returns the files that the manifests of one folder select, or `None` if neither a manifest nor any file of one was
/// reached. Fails if two manifests apply.
fn chosen(manifests: &[Manifest], reached: &HashSet<&Path>) -> Result<Option<Vec<PathBuf>>> {
    let mut choices = manifests.iter().filter_map(|manifest| {
        let is_whole = reached.contains(manifest.path.as_path());
        let files = manifest.files.iter().filter(|file| is_whole || reached.contains(file.as_path()));
        Some((manifest, Vec::from_iter(files.cloned()))).filter(|(_, files)| !files.is_empty())
    });
    match (choices.next(), choices.next()) {
        (Some((first, _)), Some((second, _))) => {
            let problem = format!("its folder has {} too; open one of the two", second.path.display());
            Err(Error::file(&first.path, problem))
        }
        (choice, _) => Ok(choice.map(|(_, files)| files)),
    }
}
