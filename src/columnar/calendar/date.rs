//! A single date, and how it compares with dates on other clocks.

use crate::shape::{DateKind, DateType, SECONDS_IN_A_DAY, Tick, Zone};
use chrono::{DateTime, FixedOffset, Utc};
use std::fmt;

/// One date of any kind but [`DateKind::Offsets`], which only a column has. It lies within `chrono`'s range.
#[derive(Clone, Copy, Debug)]
pub struct Date {
    /// The seconds since 1970 began, in UTC. A date without a zone counts them on its own wall clock.
    pub seconds: i64,
    pub nanoseconds: u32,
    /// The seconds by which the date's wall clock is ahead of `seconds`.
    pub offset: i32,
    pub kind: DateKind,
}

impl From<DateTime<FixedOffset>> for Date {
    fn from(instant: DateTime<FixedOffset>) -> Self {
        let (seconds, nanoseconds) = (instant.timestamp(), instant.timestamp_subsec_nanos());
        let offset = instant.offset().local_minus_utc();
        Self { seconds, nanoseconds, offset, kind: DateKind::Zoned(Zone::Fixed(offset)) }
    }
}

impl Date {
    /// Returns the date at a count of ticks, or `None` beyond the year 262,000. Where offsets have been lost, the date
    /// is in UTC.
    pub fn of_ticks(ticks: i64, DateType { tick, kind }: DateType) -> Option<Self> {
        let (seconds, nanoseconds) = tick.split(ticks);
        let [first, last] = [DateTime::<Utc>::MIN_UTC, DateTime::<Utc>::MAX_UTC].map(|end| end.timestamp());
        let (offset, kind) = match kind {
            DateKind::Zoned(zone) => (zone.offset_at(seconds), kind),
            DateKind::Offsets => (0, DateKind::UTC),
            DateKind::Day if seconds % SECONDS_IN_A_DAY == 0 && nanoseconds == 0 => (0, kind),
            DateKind::Day | DateKind::Wall => (0, DateKind::Wall),
        };
        let is_in_range = (first + SECONDS_IN_A_DAY..last - SECONDS_IN_A_DAY).contains(&seconds);
        is_in_range.then_some(Self { seconds, nanoseconds, offset, kind })
    }

    /// Returns the nanoseconds since 1970 began.
    pub fn since_1970(self) -> i128 {
        i128::from(self.seconds) * 1_000_000_000 + i128::from(self.nanoseconds)
    }

    /// Returns the whole ticks since 1970 began, if an `int64` holds them.
    #[inline]
    pub fn ticks(self, tick: Tick) -> Option<i64> {
        let of_fraction = self.nanoseconds / tick.nanoseconds() as u32;
        (i128::from(self.seconds) * i128::from(tick.in_a_second()) + i128::from(of_fraction)).try_into().ok()
    }

    /// Returns what the date's wall clock shows, as a date without a zone.
    pub fn wall_clock(self) -> Self {
        let kind = if self.kind.is_zoneless() { self.kind } else { DateKind::Wall };
        Self { seconds: self.seconds + i64::from(self.offset), offset: 0, kind, ..self }
    }

    /// Returns the date as it counts beside dates of a kind. Beside dates without a zone, it is what its wall clock
    /// shows. If it has no zone itself, it is read in theirs.
    pub fn beside(self, kind: DateKind) -> Self {
        match kind {
            DateKind::Day | DateKind::Wall => self.wall_clock(),
            DateKind::Zoned(zone) if self.kind.is_zoneless() => {
                let (seconds, is_shown) = zone.first_instant_at(self.seconds);
                let nanoseconds = if is_shown { self.nanoseconds } else { 0 };
                Self { seconds, nanoseconds, offset: zone.offset_at(seconds), kind }
            }
            DateKind::Zoned(_) | DateKind::Offsets => self,
        }
    }

    /// Returns the nanoseconds of both dates since 1970 began, on a clock that they share.
    pub fn meeting(self, other: Self) -> [i128; 2] {
        let both = if self.kind.is_zoneless() {
            [self.beside(other.kind), other]
        } else if other.kind.is_zoneless() {
            [self, other.beside(self.kind)]
        } else {
            [self, other]
        };
        both.map(Self::since_1970)
    }

    pub fn is_same_time(self, other: Self) -> bool {
        let [own, others] = self.meeting(other);
        own == others
    }

    /// Returns the date as an instant at its offset, which is +00:00 if it has no zone.
    pub fn instant(self) -> DateTime<FixedOffset> {
        self.at_offset(self.offset)
    }

    /// Returns the same instant as [`Self::instant`], with an offset of whole minutes. RFC 3339 has no seconds in an
    /// offset, so the local mean time that zones had before they were standard would be written as another instant.
    pub fn writable(self) -> DateTime<FixedOffset> {
        self.at_offset(self.offset / 60 * 60)
    }

    fn at_offset(self, offset: i32) -> DateTime<FixedOffset> {
        let instant = DateTime::from_timestamp(self.seconds, self.nanoseconds).expect("it lies within the range");
        instant.with_timezone(&FixedOffset::east_opt(offset).expect("an offset is less than a day"))
    }
}

/// Writes a date as ISO 8601 writes dates of its kind.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            DateKind::Day => self.instant().format("%F").fmt(f),
            DateKind::Wall => self.instant().format("%FT%T%.f").fmt(f),
            DateKind::Zoned(_) | DateKind::Offsets => f.write_str(&self.writable().to_rfc3339()),
        }
    }
}
