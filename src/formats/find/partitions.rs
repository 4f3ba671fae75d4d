//! Finds Hive partitions: the columns that folders named `key=value` give to the tables within them.

use percent_encoding::percent_decode_str;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path};

/// The spellings of a missing value in the name of a folder, as Hive and its heirs write it, and as DuckDB does.
const NO_VALUE: [&str; 3] = ["__HIVE_DEFAULT_PARTITION__", "NULL", ""];

/// The name of a column, and its value.
pub type Partition = (String, Option<String>);

fn partition(folder: &OsStr) -> Option<Partition> {
    let (key, value) = folder.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decoded = |text| percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from);
    Some((decoded(key), (!NO_VALUE.contains(&value)).then(|| decoded(value))))
}

/// Returns the partitions of all the folders above a file. Each comes with whether it is only implied, by being the
/// current folder or one above that.
fn along(file: &Path, root: &Path, current: &Path) -> Vec<(Partition, bool)> {
    let implied = root.components().zip(current.components()).take_while(|(a, b)| a == b).count();
    let mut folders = Vec::new();
    for (depth, component) in file.parent().into_iter().flat_map(Path::components).enumerate() {
        match component {
            Component::Normal(name) => folders.push((name, depth < implied)),
            Component::ParentDir => _ = folders.pop(),
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    folders.into_iter().filter_map(|(name, is_implied)| Some((partition(name)?, is_implied))).collect()
}

/// Returns the partitions of each file. A file comes with the folder from which it was sought, or with `None` if its
/// folders make no columns.
pub fn of_files(files: &[(&Path, Option<&Path>)], current: &Path) -> Vec<Vec<Partition>> {
    let of_file =
        |&(file, root): &(&Path, Option<&Path>)| root.map_or_else(Vec::new, |root| along(file, root, current));
    let all: Vec<_> = files.iter().map(of_file).collect();
    let written = |folders: &[(Partition, bool)]| {
        HashSet::<String>::from_iter(
            folders.iter().filter(|(_, is_implied)| !is_implied).map(|((key, _), _)| key.clone()),
        )
    };
    let keys: HashSet<String> = all.iter().flat_map(|folders| written(folders)).collect();
    // A file of the current folder, listed with those of its neighbours, has a value for their key too.
    let counted = |folders: Vec<(Partition, bool)>| {
        let own = written(&folders);
        let counts =
            |((key, _), is_implied): &(Partition, bool)| !is_implied || keys.contains(key) && !own.contains(key);
        folders.into_iter().filter(counts).map(|(partition, _)| partition).collect()
    };
    all.into_iter().map(counted).collect()
}
