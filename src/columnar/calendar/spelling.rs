//! Reads the dates that text spells without a format. Every cell of a text file's column may come through here, so this
//! reads all the spellings in one pass over the bytes, where `chrono` would try a format for each.

use super::date::Date;
use crate::shape::{DateKind, SECONDS_IN_A_DAY, Zone};
use chrono::{Month, NaiveDate, Weekday};
use std::ops::RangeInclusive;

/// What the cells of a column show of the order of the day and the month, in a date such as `01/02/2025`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayMonthOrder {
    /// No cell is written in a way that depends on the order.
    Unneeded,
    /// Each cell that depends on the order starts with two numbers up to 12, and so fits both orders.
    Unsettled,
    DayFirst,
    MonthFirst,
    /// Some cells have the one order, and some the other.
    Both,
}

impl DayMonthOrder {
    pub fn merged(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unneeded, known) | (known, Self::Unneeded) => known,
            (Self::Unsettled, known) | (known, Self::Unsettled) => known,
            _ if self == other => self,
            _ => Self::Both,
        }
    }
}

/// A date as it is written, which may have two readings.
#[derive(Clone, Copy)]
pub struct SpelledDate {
    /// The date. Where both readings are possible, this is the one with the day first.
    pub date: Date,
    /// The days by which the reading with the month first is later.
    other_reading: i32,
    /// What this date alone shows of its column's order.
    pub order: DayMonthOrder,
}

pub fn spells_date(text: &str) -> bool {
    SpelledDate::of(text).is_some()
}

/// Returns whether `text` is sure to spell a date in the same hour, and at the same offset, as the date that `known`
/// spells. Most dates in a log do, and this test is much quicker than reading them.
#[inline]
pub fn is_in_hour_of(known: &str, text: &str) -> bool {
    const MINUTES: usize = "2025-01-31T14:".len();
    let (known, text) = (known.as_bytes(), text.as_bytes());
    let [Some((hour, known)), Some((own_hour, rest))] = [known, text].map(<[u8]>::split_first_chunk::<MINUTES>) else {
        return known == text;
    };
    let ([_, _, b':', _, _, known_end @ ..], [b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', end @ ..]) =
        (known, rest)
    else {
        return hour == own_hour && known == rest;
    };
    let is_iso = matches!(hour, [_, _, _, _, b'-', _, _, b'-', _, _, _, _, _, b':'])
        && known[3..5].iter().all(u8::is_ascii_digit);
    let fraction_len = |end: &[u8]| {
        end.strip_prefix(b".").map_or(0, |digits| 1 + digits.iter().take_while(|byte| byte.is_ascii_digit()).count())
    };
    let fraction = fraction_len(known_end);
    is_iso && hour == own_hour && fraction_len(end) == fraction && end[fraction..].iter().eq(&known_end[fraction..])
}

impl SpelledDate {
    #[inline]
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim_ascii().as_bytes();
        // Every spelling has a year of four digits, a month and a day.
        if text.len() < "1/2/2025".len() {
            return None;
        }
        let mut rest = Cursor(text);
        let (day, other_reading, order) = rest.day()?;
        let midnight = i64::from(day) * SECONDS_IN_A_DAY;
        let date = match rest.0 {
            [] => Date { seconds: midnight, nanoseconds: 0, offset: 0, kind: DateKind::Day },
            _ => {
                let (seconds, nanoseconds) = rest.time()?;
                let (offset, kind) = match rest.offset()? {
                    Some(offset) => (offset, DateKind::Zoned(Zone::Fixed(offset))),
                    None => (0, DateKind::Wall),
                };
                Date { seconds: midnight + i64::from(seconds) - i64::from(offset), nanoseconds, offset, kind }
            }
        };
        rest.0.is_empty().then_some(Self { date, other_reading, order })
    }

    /// Returns the date in a column of the given order, or `None` if that order leaves it two readings.
    pub fn read(self, order: DayMonthOrder) -> Option<Date> {
        let later = match order {
            DayMonthOrder::DayFirst => 0,
            DayMonthOrder::MonthFirst => self.other_reading,
            _ => Some(0).filter(|_| self.other_reading == 0)?,
        };
        Some(Date { seconds: self.date.seconds + i64::from(later) * SECONDS_IN_A_DAY, ..self.date })
    }
}

/// Returns the days from the start of 1970 to a date, if there is such a date.
fn day_of(year: u32, month: u32, day: u32) -> Option<i32> {
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days())
}

/// The bytes that are still to be read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().position(|byte| !test(byte)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Takes the next byte, if it is one of `marks`.
    #[inline(always)]
    fn one_of(&mut self, marks: &[u8]) -> Option<u8> {
        let (&mark, rest) = self.0.split_first().filter(|(mark, _)| marks.contains(mark))?;
        self.0 = rest;
        Some(mark)
    }

    fn skip_spaces(&mut self) {
        self.take_while(|&byte| byte == b' ');
    }

    /// Takes a number whose count of digits is in the given range. Returns the number and that count.
    #[inline(always)]
    fn digits(&mut self, count: RangeInclusive<usize>) -> Option<(u32, usize)> {
        let digits = Some(self.take_while(u8::is_ascii_digit)).filter(|digits| count.contains(&digits.len()))?;
        Some((digits.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')), digits.len()))
    }

    #[inline(always)]
    fn number(&mut self, count: RangeInclusive<usize>) -> Option<u32> {
        Some(self.digits(count)?.0)
    }

    fn word(&mut self) -> &'a str {
        str::from_utf8(self.take_while(u8::is_ascii_alphabetic)).expect("letters are text")
    }

    /// Takes the English name of a month, and any point after it. Returns the month's number.
    fn month(&mut self) -> Option<u32> {
        let word = self.word();
        self.one_of(b".");
        if word.eq_ignore_ascii_case("sept") { Some(9) } else { Some(word.parse::<Month>().ok()?.number_from_month()) }
    }

    /// Takes a calendar date. Returns its day since 1970 began, the days from that to any other reading, and what it
    /// shows of its column's order.
    #[inline(always)]
    fn day(&mut self) -> Option<(i32, i32, DayMonthOrder)> {
        let only = |day: Option<i32>| Some((day?, 0, DayMonthOrder::Unneeded));
        if !self.0.first()?.is_ascii_digit() {
            return only(self.day_after_a_name());
        }
        let (first, count) = self.digits(1..=4)?;
        let mark = self.one_of(b"-/. ")?;
        if count <= 2 && !self.0.first()?.is_ascii_digit() {
            return only(self.day_before_its_month(first));
        }
        let second = self.number(1..=2)?;
        self.one_of(&[mark]).filter(|&mark| mark != b' ')?;
        if count > 2 {
            return only(day_of(first, second, self.number(1..=2)?).filter(|_| count == 4));
        }
        let year = self.number(4..=4)?;
        match (day_of(year, second, first), day_of(year, first, second)) {
            // Nobody puts the month first between points.
            (day_first, _) if mark == b'.' => only(day_first),
            (Some(day_first), Some(month_first)) => {
                Some((day_first, month_first - day_first, DayMonthOrder::Unsettled))
            }
            (Some(day), None) => Some((day, 0, DayMonthOrder::DayFirst)),
            (None, day) => Some((day?, 0, DayMonthOrder::MonthFirst)),
        }
    }

    /// Takes what follows the day in `31 January 2025` or `31/Jan/2025`.
    fn day_before_its_month(&mut self, day: u32) -> Option<i32> {
        self.skip_spaces();
        let month = self.month()?;
        self.one_of(b"-/, ")?;
        self.skip_spaces();
        day_of(self.number(4..=4)?, month, day)
    }

    /// Takes a date that starts with a name: `Jan 31, 2025`, or a weekday followed by that or by `31 Jan 2025`.
    fn day_after_a_name(&mut self) -> Option<i32> {
        let start = self.0;
        if self.word().parse::<Weekday>().is_ok() {
            self.one_of(b",");
            self.skip_spaces();
        } else {
            self.0 = start;
        }
        if self.0.first()?.is_ascii_digit() {
            let day = self.number(1..=2)?;
            return self.day_before_its_month(day);
        }
        let month = self.month()?;
        self.one_of(b"-/ ")?;
        self.skip_spaces();
        let day = self.number(1..=2)?;
        self.one_of(b"-/, ")?;
        self.skip_spaces();
        day_of(self.number(4..=4)?, month, day)
    }

    /// Takes a time of day, and returns the seconds since midnight and the nanoseconds. A leap second counts as the
    /// first second of the next minute.
    #[inline(always)]
    fn time(&mut self) -> Option<(u32, u32)> {
        self.one_of(b"T :,")?;
        self.skip_spaces();
        let hour = self.number(1..=2)?;
        self.one_of(b":")?;
        let minute = self.number(1..=2).filter(|&minute| minute < 60)?;
        let (mut second, mut nanoseconds) = (0, 0);
        if self.one_of(b":").is_some() {
            second = self.number(1..=2).filter(|&second| second <= 60)?;
            if self.one_of(b".,").is_some() {
                let digits = Some(self.take_while(u8::is_ascii_digit)).filter(|digits| !digits.is_empty())?;
                let digit = |place: usize| digits.get(place).map_or(0, |digit| u32::from(digit - b'0'));
                nanoseconds = (0..9).fold(0, |number, place| 10 * number + digit(place));
            }
        }
        self.skip_spaces();
        let hour = match self.one_of(b"AaPp") {
            None => Some(hour).filter(|&hour| hour < 24)?,
            Some(half) => {
                self.one_of(b"Mm").filter(|_| (1..=12).contains(&hour))?;
                self.skip_spaces();
                hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 }
            }
        };
        Some((3600 * hour + 60 * minute + second, nanoseconds))
    }

    /// Takes an offset, and returns the seconds by which it is ahead of UTC. Returns `Some(None)` if the text has
    /// ended, and `None` if what is left is not an offset.
    #[inline(always)]
    fn offset(&mut self) -> Option<Option<i32>> {
        if let b"" | b"Z" | b"UTC" | b"GMT" = self.0 {
            return Some((!std::mem::take(&mut self.0).is_empty()).then_some(0));
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.digits(2..=4)? {
            (both, 4) => (both / 100, both % 100),
            (hours, 2) => (hours, if self.one_of(b":").is_some() { self.number(2..=2)? } else { 0 }),
            _ => return None,
        };
        (hours < 24 && minutes < 60).then_some(Some(sign * (3600 * hours + 60 * minutes) as i32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use chrono::{DateTime, FixedOffset};
    use proptest::prelude::*;

    fn read(text: &str, order: DayMonthOrder) -> Option<String> {
        Some(SpelledDate::of(text)?.read(order)?.to_string())
    }

    #[test]
    fn what_is_nearly_a_date_is_none() {
        let texts = [
            "2025-02-29",
            "2025-01",
            "20250131",
            "31/01/25",
            "01.13.2025",
            "13/13/2025",
            "2025-01/31",
            "2025 01 31",
            "192.168.1.1",
            "Janitor 1 2000",
            "Jan 2025",
            "2025-01-31 24:00",
            "2025-01-31 13:00 PM",
            "2025-01-31 10",
            "2025-01-31T10:00 CET",
            "2025-01-31T10:00+1",
            "2025-01-31T10:00:00.",
            "2025-01-31x",
            "125-01-31",
        ];
        for text in texts {
            assert_eq!(read(text, DayMonthOrder::DayFirst), None, "{text}");
        }
    }

    #[test]
    fn only_a_settled_column_reads_a_date_that_has_two_readings() {
        assert_eq!(read("01/02/2025", DayMonthOrder::DayFirst).as_deref(), Some("2025-02-01"));
        assert_eq!(read("01/02/2025", DayMonthOrder::MonthFirst).as_deref(), Some("2025-01-02"));
        assert_eq!(read("01/02/2025", DayMonthOrder::Unsettled).or(read("01/02/2025", DayMonthOrder::Both)), None);
        assert_eq!(read("02/02/2025", DayMonthOrder::Unsettled).as_deref(), Some("2025-02-02"));
        assert_eq!(read("01.02.2025", DayMonthOrder::MonthFirst).as_deref(), Some("2025-02-01"));
    }

    proptest! {
        #[test]
        fn a_text_in_a_known_hour_is_a_date_of_its_kind(
            known in "2025-01-31[T ](14:05:09(\\.25)?(Z|\\+01:00)?|14:05|14:05:9Z)",
            changes in proptest::collection::vec((12..26usize, "[0-9:.+Z]"), 0..3),
        ) {
            let mut text = known.clone();
            changes.iter().filter(|(at, _)| *at < known.len()).for_each(|(at, new)| text.replace_range(*at..=*at, new));
            let hour =
                |text: &str| SpelledDate::of(text).map(|spelled| (spelled.date.seconds / 3600, spelled.date.kind));
            prop_assert!(!is_in_hour_of(&known, &text) || hour(&text) == hour(&known), "{} beside {}", text, known);
        }

        #[test]
        fn each_spelling_reads_back(
            seconds in -30_000_000_000..250_000_000_000i64,
            nanoseconds in 0..1_000_000_000u32,
            quarters in -48..56,
            day in proptest::sample::select(vec![
                "%F", "%Y/%m/%d", "%Y/%-m/%-d", "%d.%m.%Y", "%-d.%-m.%Y", "%b %-d %Y", "%B %e, %Y", "%d %B %Y",
                "%d/%b/%Y", "%d-%b-%Y", "%a, %d %b %Y", "%A, %B %d, %Y", "%d/%m/%Y", "%-m/%-d/%Y", "%m-%d-%Y",
            ]),
            time in proptest::sample::select(vec![
                "", "T%T%.f", " %R", ":%T %z", "T%T%.3f%:z", " %T,%6f", " %-I:%M %p", ", %I:%M:%S%P %:z",
            ]),
        ) {
            let offset = FixedOffset::east_opt(quarters * 900).unwrap();
            let format = format!("{day}{time}");
            let instant = DateTime::from_timestamp(seconds, nanoseconds).unwrap().with_timezone(&offset);
            let text = instant.format(&format).to_string();
            let order = if day.starts_with("%d/%m") { DayMonthOrder::DayFirst } else { DayMonthOrder::MonthFirst };
            let expected = format.parse::<crate::columnar::DateFormat>().unwrap().read(&text).unwrap();
            prop_assert_eq!(read(&text, order), Some(expected.to_string()), "{}", text);
        }
    }
}
