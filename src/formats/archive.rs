//! Files of several arrays.

use crate::error::Result;
use crate::host::{OpenFile, Stored};

/// One array of an archive.
pub struct Entry {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub bytes: usize,
    /// The array, or why it cannot be used.
    pub stored: Result<Stored, String>,
}

pub fn pick(file: &OpenFile, mut entries: Vec<Entry>, name: &str) -> Result<Stored> {
    let Some(index) = entries.iter().position(|entry| entry.name == name) else {
        let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
        return Err(file.error(format!("there is no array `{name}`; it has {:.300}", names.join(", "))));
    };
    entries.swap_remove(index).stored.map_err(|problem| file.error(problem))
}
