//! The rules of time zones. They come from the copy of the IANA database that is built in, and never from the system's.

use crate::error::{Error, Result};
use crate::names;
use crate::shape::{DateKind, SECONDS_IN_A_DAY, Tick, Zone};
use chrono::FixedOffset;
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};
use std::fmt;
use std::sync::{LazyLock, OnceLock};

/// The Gregorian calendar repeats after 400 years, weekdays included, and so do the last rules of a zone.
pub const DAYS_IN_A_CYCLE: i64 = 146_097;
const CYCLE: i64 = DAYS_IN_A_CYCLE * SECONDS_IN_A_DAY;
/// `jiff` stops at the years ±9999. Dates further than this from 1970 are moved nearer by whole cycles.
const REACH: i64 = 19 * CYCLE;

/// The name of each zone, with its rules once they have been asked for.
static ZONES: LazyLock<Vec<(String, OnceLock<TimeZone>)>> = LazyLock::new(|| {
    TimeZoneDatabase::bundled().available().map(|name| (name.as_str().to_owned(), OnceLock::new())).collect()
});

fn rules(place: u16) -> &'static TimeZone {
    let (name, rules) = &ZONES[usize::from(place)];
    rules.get_or_init(|| TimeZoneDatabase::bundled().get(name).expect("the database has listed it"))
}

/// Returns a second that `jiff` reaches, and at which every zone has the same rules as at the given second.
fn within_reach(seconds: i64) -> Timestamp {
    let near = if seconds.unsigned_abs() < REACH as u64 {
        seconds
    } else {
        seconds % CYCLE + seconds.signum() * (REACH - CYCLE)
    };
    Timestamp::from_second(near).expect("it has been brought within reach")
}

impl Zone {
    /// Returns the zone of an IANA name in upper or lower case, or of an offset such as `+01:00`, `+0100` or `+01`.
    pub fn named(name: &str) -> Result<Self> {
        if ["UTC", "Z"].iter().any(|utc| name.eq_ignore_ascii_case(utc)) {
            return Ok(Self::Fixed(0));
        }
        let offset = if name.len() == "+01".len() { format!("{name}:00") } else { name.into() };
        if let (..=6, Ok(offset)) = (offset.len(), offset.parse::<FixedOffset>()) {
            return Ok(Self::Fixed(offset.local_minus_utc()));
        }
        let place = ZONES.iter().position(|(own, _)| own.eq_ignore_ascii_case(name));
        place.map(|place| Self::Named(place as u16)).ok_or_else(|| {
            let advice = match names::nearest(name, &Vec::from_iter(ZONES.iter().map(|(own, _)| own.as_str()))) {
                Some(near) => format!("did you mean {near}?"),
                None => "give a name such as Europe/Berlin, or an offset such as +01:00".into(),
            };
            Error::Options(message!("`{name:.80}` is not a time zone; {advice}"))
        })
    }

    pub fn all_names() -> impl Iterator<Item = &'static str> {
        ZONES.iter().map(|(name, _)| name.as_str())
    }

    /// Returns the seconds by which the zone is ahead of UTC at an instant.
    pub fn offset_at(self, seconds: i64) -> i32 {
        match self {
            Self::Fixed(offset) => offset,
            Self::Named(place) => rules(place).to_offset(within_reach(seconds)).seconds(),
        }
    }

    /// Returns each later instant at which the zone's rules change, up to the year 9999.
    pub fn changes_after(self, seconds: i64) -> impl Iterator<Item = i64> {
        let from = Timestamp::from_second(seconds.clamp(-REACH, Timestamp::MAX.as_second())).expect("it is in range");
        let changes = if let Self::Named(place) = self { Some(rules(place).following(from)) } else { None };
        changes.into_iter().flatten().map(|change| change.timestamp().as_second())
    }

    /// Returns [`Self::offset_at`] for each of some instants. A search among the few changes between them is quicker
    /// than asking for each.
    pub fn offsets_at(self, ticks: &[i64], tick: Tick) -> Vec<i32> {
        let ends = ticks.iter().fold((i64::MAX, i64::MIN), |(first, last), &own| (first.min(own), last.max(own)));
        let (first, last) = (tick.split(ends.0).0, tick.split(ends.1).0);
        let most_changes = ticks.len() / 8;
        let changes = Vec::from_iter(self.changes_after(first).take_while(|&at| at <= last).take(most_changes));
        if changes.len() == most_changes || last >= REACH {
            return ticks.iter().map(|&own| self.offset_at(tick.split(own).0)).collect();
        }
        if changes.is_empty() {
            return vec![self.offset_at(first); ticks.len()];
        }
        let offsets = Vec::from_iter([first].iter().chain(&changes).map(|&from| self.offset_at(from)));
        let starts = Vec::from_iter(changes.iter().map(|at| at * tick.in_a_second()));
        ticks.iter().map(|&own| offsets[starts.partition_point(|&start| start <= own)]).collect()
    }

    /// Returns the first instant at which the zone's clock shows the second `wall` or a later one, and whether it ever
    /// shows that very second. So a time that comes twice gives the earlier instant, and a time that is skipped gives
    /// the moment of the change.
    pub fn first_instant_at(self, wall: i64) -> (i64, bool) {
        let Self::Named(place) = self else { return (wall - i64::from(self.offset_at(0)), true) };
        let near = within_reach(wall);
        match rules(place).to_ambiguous_timestamp(Offset::UTC.to_datetime(near)).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
                (wall - i64::from(offset.seconds()), true)
            }
            AmbiguousOffset::Gap { after, .. } => {
                let change = self.changes_after(near.as_second() - i64::from(after.seconds())).next();
                (change.expect("a gap has its change") + (wall - near.as_second()), false)
            }
        }
    }

    /// Does what [`Self::first_instant_at`] does, in ticks. An instant that the ticks do not reach becomes the nearest
    /// one that they do.
    pub fn first_ticks_at(self, wall: i64, tick: Tick) -> i64 {
        let (seconds, _) = tick.split(wall);
        match self.first_instant_at(seconds) {
            (instant, true) => wall.saturating_add((instant - seconds) * tick.in_a_second()),
            (change, false) => change.saturating_mul(tick.in_a_second()),
        }
    }
}

/// Writes a zone as Arrow names it.
impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(0) => f.write_str("UTC"),
            Self::Fixed(offset) => FixedOffset::east_opt(offset).expect("an offset is less than a day").fmt(f),
            Self::Named(place) => f.write_str(&ZONES[usize::from(place)].0),
        }
    }
}

impl DateKind {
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

    /// Returns the kind of a schema's timestamps. If their zone is unknown they are still instants, but their wall
    /// clock is lost.
    pub fn of_timestamps(zone: Option<&str>) -> Self {
        match zone {
            None | Some("") => Self::Wall,
            Some(name) => Zone::named(name).map_or(Self::Offsets, Self::Zoned),
        }
    }

    /// Returns the name that a stored state has for this kind. Instants in UTC need no name.
    pub fn stored_name(self) -> Option<String> {
        match self {
            Self::Day => Some("day".into()),
            Self::Wall => Some("wall".into()),
            Self::UTC | Self::Offsets => None,
            Self::Zoned(zone) => Some(zone.to_string()),
        }
    }

    pub fn of_stored_name(name: Option<&str>) -> Self {
        match name {
            None => Self::UTC,
            Some("day") => Self::Day,
            Some("wall") => Self::Wall,
            zone => Self::of_timestamps(zone),
        }
    }
}
