//! The dates that text spells.

use super::cell::Cell;
use crate::error::Error;
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};

/// Reads a date as ISO 8601 writes it. It is in UTC unless it has an offset.
pub fn parse_date(text: &str) -> Option<DateTime<FixedOffset>> {
    let (day, rest) =
        NaiveDate::parse_and_remainder(text.trim(), "%Y-%m-%d").ok().filter(|_| text.find('-') >= Some(4))?;
    let Some(clock) = rest.strip_prefix(['T', ' ']) else {
        return rest.is_empty().then(|| NaiveDateTime::from(day).and_utc().fixed_offset());
    };
    let (time, zone) =
        ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok())?;
    let offset = match zone.trim() {
        "" | "Z" | "UTC" => FixedOffset::east_opt(0)?,
        hours if hours.len() == "+01".len() => format!("{hours}:00").parse().ok()?,
        offset => offset.parse().ok()?,
    };
    day.and_time(time).and_local_timezone(offset).single()
}

pub fn not_a_date(cell: Cell) -> Error {
    Error::Type(message!("{cell} is not a number, or a date such as 2025-01-31"))
}
