//! Lists and picks the arrays of archives, which are files that hold several named arrays.

use crate::error::{Error, Result};
use crate::host::UnreadArray;
use crate::names;
use std::collections::HashMap;
use std::path::PathBuf;

/// One array of an archive.
pub struct Entry {
    pub name: String,
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    pub dtype: String,
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    pub shape: Vec<usize>,
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    pub bytes: usize,
    /// The array, or the reason why it cannot be used.
    pub unread: Result<UnreadArray, String>,
}

/// The entries of some archives, each with the path of its archive.
pub type Listing = Vec<(PathBuf, Entry)>;

/// Returns the array called `name` from each archive that has one. `first` is the path of the first archive, which the
/// error names if no archive has the array.
pub fn pick(listing: Listing, name: &str, first: PathBuf) -> Result<Vec<(PathBuf, UnreadArray)>> {
    let (picked, others): (Listing, Listing) = listing.into_iter().partition(|(_, entry)| entry.name == name);
    if picked.is_empty() {
        let names: Vec<&str> = others.iter().map(|(_, entry)| entry.name.as_str()).collect();
        return Err(Error::file(first, names::absent("array", name, "it", &names)));
    }
    let usable = |(path, entry): (PathBuf, Entry)| {
        entry.unread.map_err(|problem| Error::file(&path, problem)).map(|unread| (path, unread))
    };
    picked.into_iter().map(usable).collect()
}

/// Fails if two archives have an array of one name, as they would if they were not shards of one whole.
pub fn check_distinct(listing: &Listing) -> Result<()> {
    let mut owners = HashMap::new();
    for (path, Entry { name, .. }) in listing {
        if let Some(other) = owners.insert(name, path).filter(|&other| other != path) {
            return Err(Error::file(
                path,
                format!("its array `{name}` is in {} too; open them one by one", other.display()),
            ));
        }
    }
    Ok(())
}
