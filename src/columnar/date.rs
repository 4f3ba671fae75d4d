//! The dates that text spells.

use super::cell::Cell;
use crate::error::{Error, Result};
use chrono::format::{self, Item, Parsed, StrftimeItems};
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use std::fmt;
use std::str::FromStr;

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

/// A way to write dates, in the terms of `strftime`.
#[derive(Clone, Debug, PartialEq)]
pub struct DateFormat {
    text: String,
    items: Vec<Item<'static>>,
}

impl FromStr for DateFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("%Z") {
            return Err(Error::Options("the name of a zone, %Z, has no one meaning; %z reads an offset".into()));
        }
        let unfit = |_| Error::Options(message!("`{text}` is not a format for dates, such as %d/%m/%Y"));
        Ok(Self { text: text.into(), items: StrftimeItems::new(text).parse_to_owned().map_err(unfit)? })
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl DateFormat {
    /// What it leaves out is the start of the year, the month, the day or the hour, in UTC.
    pub fn read(&self, text: &str) -> Option<DateTime<FixedOffset>> {
        let mut parts = Parsed::new();
        format::parse(&mut parts, text.trim(), self.items.iter()).ok()?;
        // `%Y` would take the 25 of `31/01/25` for the year 25.
        if parts.year().is_some_and(|year| !text.contains(&format!("{year:04}"))) {
            return None;
        }
        // Each of these fails, and changes nothing, if that part has been read.
        if parts.timestamp().is_none() {
            if parts.to_naive_date().is_err() {
                _ = (parts.set_month(1), parts.set_day(1));
            }
            if parts.hour_mod_12().is_none() {
                _ = parts.set_hour(0);
            }
            _ = parts.set_minute(0);
        }
        _ = parts.set_offset(0);
        parts.to_datetime().ok()
    }
}
