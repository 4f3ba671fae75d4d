//! What the ints of a column of dates count, and which clock they are read on.

use serde::{Deserialize, Serialize};

pub const SECONDS_IN_A_DAY: i64 = 86_400;

/// Dates are ticks since 1970 began: in UTC if they are instants, and otherwise on their own wall clock.
///
/// A stored state serializes this type as its tick alone. The kind goes in a separate field, which only the later
/// versions of the format have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Tick", into = "Tick")]
pub struct DateType {
    pub tick: Tick,
    pub kind: DateKind,
}

/// The unit in which dates are counted, the coarsest first. An `int64` of nanoseconds reaches only from 1678 to 2262.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tick {
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateKind {
    /// Calendar dates. A date that has been moved off its midnight, as the median of two may be, is a time without a
    /// zone.
    Day,
    /// Times without a zone.
    Wall,
    /// Instants in one zone.
    Zoned(Zone),
    /// Instants that each have their own offset. Only the host keeps offsets, so an array of this kind has lost them.
    Offsets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Zone {
    /// A zone that is always this many seconds ahead of UTC.
    Fixed(i32),
    /// The zone with this index in the IANA database that is built in.
    Named(u16),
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

    pub fn in_a_second(self) -> i64 {
        match self {
            Self::Second => 1,
            Self::Millisecond => 1_000,
            Self::Microsecond => 1_000_000,
            Self::Nanosecond => 1_000_000_000,
        }
    }

    pub fn in_a_day(self) -> i64 {
        SECONDS_IN_A_DAY * self.in_a_second()
    }

    /// Converts nanoseconds to whole ticks, rounding down, if an `int64` holds the result.
    pub fn count(self, nanoseconds: i128) -> Option<i64> {
        nanoseconds.div_euclid(self.nanoseconds().into()).try_into().ok()
    }

    /// Splits a number of ticks into whole seconds and the nanoseconds that are left.
    #[inline(always)]
    pub fn split(self, ticks: i64) -> (i64, u32) {
        // Each arm divides by a constant, which is several times as quick.
        let split = |tick: Self| {
            (ticks.div_euclid(tick.in_a_second()), (ticks.rem_euclid(tick.in_a_second()) * tick.nanoseconds()) as u32)
        };
        match self {
            Self::Second => (ticks, 0),
            Self::Millisecond => split(Self::Millisecond),
            Self::Microsecond => split(Self::Microsecond),
            Self::Nanosecond => split(Self::Nanosecond),
        }
    }
}

impl DateKind {
    pub const UTC: Self = Self::Zoned(Zone::Fixed(0));

    pub fn is_zoneless(self) -> bool {
        matches!(self, Self::Day | Self::Wall)
    }

    /// Returns the kind of a column that has cells of both kinds, in which each cell keeps its wall clock.
    pub fn merged(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            _ if self.is_zoneless() && other.is_zoneless() => Self::Wall,
            _ => Self::Offsets,
        }
    }
}

impl From<Tick> for DateType {
    fn from(tick: Tick) -> Self {
        Self { tick, kind: DateKind::UTC }
    }
}

impl From<DateType> for Tick {
    fn from(dates: DateType) -> Self {
        dates.tick
    }
}
