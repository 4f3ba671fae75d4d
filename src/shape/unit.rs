use serde::{Deserialize, Serialize};

/// What the integers of an array measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Bytes.
    Filesize,
    /// Nanoseconds.
    Duration,
}

impl Unit {
    pub fn describe(unit: Option<Self>) -> &'static str {
        match unit {
            None => "plain number",
            Some(Self::Filesize) => "filesize",
            Some(Self::Duration) => "duration",
        }
    }
}
