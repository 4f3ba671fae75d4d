//! What the ints of a column of dates count, and which clock they are read on.

use serde::{Deserialize, Serialize};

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
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables make it"))]
    Day,
    /// Times without a zone.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables make it"))]
    Wall,
    /// Instants in one zone.
    Zoned(Zone),
    /// Instants that each have their own offset. Only the host keeps offsets, so an array of this kind has lost them.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables make it"))]
    Offsets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Zone {
    /// A zone that is always this many seconds ahead of UTC.
    Fixed(i32),
    /// The zone with this index in the IANA database that is built in.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables make it"))]
    Named(u16),
}

impl DateKind {
    pub const UTC: Self = Self::Zoned(Zone::Fixed(0));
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
