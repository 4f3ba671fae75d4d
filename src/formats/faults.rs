//! Turns what the decoders of Arrow and Parquet report into errors of a file. A file is called damaged only if it is.

use crate::error::{Error, Result};
use crate::host::{CHANGED, OpenFile};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The phrases that mark an error as being about an unsupported feature. Errors arrive through several layers as text,
/// so their words are all there is to go by.
const NOT_SUPPORTED: [&str; 6] =
    ["nyi:", "not supported", "unsupported", "not yet implemented", "encrypt", "disabled feature"];

pub fn undecodable(file: &OpenFile, format: &str, error: impl Display) -> Error {
    let words = error.to_string();
    if words.contains(CHANGED) {
        file.error(CHANGED)
    } else if NOT_SUPPORTED.iter().any(|sign| words.to_lowercase().contains(sign)) {
        file.error(format!("it uses a part of {format} that is not supported: {words:.300}"))
    } else {
        file.error(format!("the file is damaged, or is not {format}: {words:.300}"))
    }
}

/// Runs `decode`, and turns a panic into an error, because some decoders panic on a damaged file.
pub fn without_panic<T>(file: &OpenFile, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(file.error("the file is damaged")))
}
