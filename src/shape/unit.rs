use crate::remedy::Message;
use serde::{Deserialize, Serialize};

pub const SECONDS_IN_A_DAY: i64 = 86_400;

/// What the integers of an array measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Bytes.
    Filesize,
    /// Nanoseconds.
    Duration,
    /// Ticks since 1970 began in UTC.
    Date(Tick),
}

/// What dates are counted in, from the coarsest. An `int64` of nanoseconds reaches only from 1678 to 2262.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tick {
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

impl Tick {
    pub fn nanoseconds(self) -> i64 {
        match self {
            Self::Second => 1_000_000_000,
            Self::Millisecond => 1_000_000,
            Self::Microsecond => 1_000,
            Self::Nanosecond => 1,
        }
    }

    /// The whole ticks in some nanoseconds, if an `int64` holds them.
    pub fn count(self, nanoseconds: i128) -> Option<i64> {
        nanoseconds.div_euclid(self.nanoseconds().into()).try_into().ok()
    }
}

impl Unit {
    pub fn describe(unit: Option<Self>) -> &'static str {
        match unit {
            None => "plain number",
            Some(Self::Filesize) => "filesize",
            Some(Self::Duration) => "duration",
            Some(Self::Date(_)) => "date",
        }
    }
}

pub fn mixed_units(a: Option<Unit>, b: Option<Unit>) -> Message {
    message!("cannot mix a {} with a {}", Unit::describe(a), Unit::describe(b))
}
