//! The units that the integers of an array may carry: file sizes, durations and dates.

use super::dates::DateType;
use serde::{Deserialize, Serialize};

/// What the integers of an array measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// A file size, in bytes.
    Filesize,
    /// A duration, in nanoseconds.
    Duration,
    /// A date, in ticks since 1970 began.
    Date(DateType),
}

impl Unit {
    /// Returns the type of the dates, if the unit is that of dates.
    pub fn dates(unit: Option<Self>) -> Option<DateType> {
        if let Some(Self::Date(dates)) = unit { Some(dates) } else { None }
    }

    #[cfg(feature = "files")]
    pub fn describe(unit: Option<Self>) -> &'static str {
        match unit {
            None => "plain number",
            Some(Self::Filesize) => "filesize",
            Some(Self::Duration) => "duration",
            Some(Self::Date(_)) => "date",
        }
    }
}

#[cfg(feature = "files")]
pub fn mixed_units(a: Option<Unit>, b: Option<Unit>) -> crate::remedy::Message {
    message!("cannot mix a {} with a {}", Unit::describe(a), Unit::describe(b))
}
