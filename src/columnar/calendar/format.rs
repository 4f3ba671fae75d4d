//! Reads dates in a format that the caller has named.

use super::date::Date;
use crate::error::{Error, Result};
use crate::shape::{DateKind, DateType, Tick};
use chrono::DateTime;
use chrono::format::{self, Item, Numeric, Parsed, StrftimeItems};
use std::fmt;
use std::str::FromStr;

/// A way to write dates, in the terms of `strftime`.
#[derive(Clone, Debug, PartialEq)]
pub struct DateFormat {
    text: String,
    items: Vec<Item<'static>>,
    /// The type of the dates that the format reads. Only a format with fractions of a second needs nanoseconds, which
    /// reach less far.
    pub dates: DateType,
}

/// Returns the type of date that the items of a format can tell, or `None` if they have no year. It has them write a
/// sample date, and sees which parts they read back.
fn type_of(items: &[Item]) -> Option<DateType> {
    let (mut written, mut parts) = (String::new(), Parsed::new());
    let sample = DateTime::from_timestamp_nanos(123_456_789).fixed_offset();
    // Only `%#z` cannot be written, and that is an offset.
    let is_written = sample.format_with_items(items.iter()).write_to(&mut written).is_ok();
    _ = format::parse(&mut parts, &written, items.iter());
    let is_fine = parts.nanosecond().is_some_and(|own| !own.is_multiple_of(1000));
    let kind = match () {
        () if !is_written => DateKind::Offsets,
        () if parts.offset().is_some() => DateKind::Offsets,
        () if parts.timestamp().is_some() => DateKind::UTC,
        () if parts.hour_mod_12().or(parts.minute()).or(parts.second()).is_some() => DateKind::Wall,
        () => DateKind::Day,
    };
    let years = [parts.year(), parts.year_mod_100(), parts.isoyear(), parts.isoyear_mod_100()];
    let has_year = !is_written || parts.timestamp().is_some() || years.iter().any(Option::is_some);
    has_year.then_some(DateType { tick: if is_fine { Tick::Nanosecond } else { Tick::Microsecond }, kind })
}

impl FromStr for DateFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("%Z") {
            return Err(Error::Options("the name of a zone, %Z, has no one meaning; %z reads an offset".into()));
        }
        let unfit = |_| Error::Options(message!("`{text}` is not a format for dates, such as %d/%m/%Y"));
        // Python's `.%f` is a fraction. To `chrono` it is a count of nanoseconds, which would make `.25` next to
        // nothing.
        let items = StrftimeItems::new(&text.replace(".%f", "%.f")).parse_to_owned().map_err(unfit)?;
        if items.iter().any(|item| matches!(item, Item::Numeric(Numeric::Nanosecond, _))) {
            return Err(Error::Options(
                "%f needs a point before it; %3f, %6f and %9f read so many digits without one".into(),
            ));
        }
        let dates = type_of(&items)
            .ok_or_else(|| Error::Options(message!("the format `{text}` has no year, and a date needs one")))?;
        Ok(Self { text: text.into(), dates, items })
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl DateFormat {
    /// Reads a date, or returns `None` if the text is not in this format. A part that the format leaves out is taken to
    /// be the start of the year, the month, the day or the hour.
    pub fn read(&self, text: &str) -> Option<Date> {
        let mut parts = Parsed::new();
        format::parse(&mut parts, text.trim(), self.items.iter()).ok()?;
        // `%Y` would take the 25 of `31/01/25` for the year 25.
        if parts.year().is_some_and(|year| !text.contains(&format!("{year:04}"))) {
            return None;
        }
        // Each setter below fails, and changes nothing, if its part has been read.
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
        let date = Date::from(parts.to_datetime().ok()?);
        Some(if self.dates.kind.is_zoneless() { Date { kind: self.dates.kind, ..date } } else { date })
    }
}
