//! Floors dates to buckets, which are periods of the wall clock.

use super::zone::DAYS_IN_A_CYCLE;
use crate::shape::{Tick, Zone};
use chrono::{Datelike, Months, NaiveDate};

const DAYS_IN_A_WEEK: i64 = 7;
/// The first Monday, in days since 1970 began on a Thursday.
const FIRST_MONDAY: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// A bucket is this many ticks long. Buckets are counted from the start of 1970, or if they are whole weeks from
    /// its first Monday.
    Ticks(i64),
    /// A bucket is this many months long. The number must divide a year.
    Months(u32),
}

/// Applies a function of calendar dates to a day that is counted from 1970. The day may be any distance off, since the
/// calendar repeats every 400 years.
fn on_calendar(day: i64, function: impl FnOnce(NaiveDate) -> Option<NaiveDate>) -> Option<i64> {
    let in_cycle = day.rem_euclid(DAYS_IN_A_CYCLE);
    let result = function(NaiveDate::from_epoch_days(in_cycle as i32)?)?;
    Some(day - in_cycle + i64::from(result.to_epoch_days()))
}

impl Period {
    /// Returns whether the buckets start at calendar dates, rather than at times of day.
    pub fn gives_days(self, tick: Tick) -> bool {
        if let Self::Ticks(step) = self { step % tick.in_a_day() == 0 } else { true }
    }

    /// Returns the start of the bucket of a time on the wall clock, or `None` if ticks do not reach that start.
    #[inline(never)]
    pub fn floor(self, wall: i64, tick: Tick) -> Option<i64> {
        let day = tick.in_a_day();
        match self {
            Self::Ticks(step) if step % (DAYS_IN_A_WEEK * day) == 0 => {
                wall.checked_sub(wall.checked_sub(FIRST_MONDAY * day)?.rem_euclid(step))
            }
            Self::Ticks(step) => wall.checked_sub(wall.rem_euclid(step)),
            Self::Months(months) => {
                let first = |date: NaiveDate| date.with_day(1)?.with_month0(date.month0() / months * months);
                on_calendar(wall.div_euclid(day), first)?.checked_mul(day)
            }
        }
    }

    /// Returns a function that does [`Self::floor`] for one time after another. Neighbours mostly share a bucket, and
    /// then need no division.
    pub fn flooring(self, tick: Tick) -> impl FnMut(i64) -> Option<i64> {
        let (mut known, mut start) = (0..0, 0);
        let len = if let Self::Ticks(step) = self { step } else { tick.in_a_day() };
        move |wall| {
            if !known.contains(&wall) {
                start = self.floor(wall, tick)?;
                let from = if let Self::Ticks(_) = self { start } else { wall - wall.rem_euclid(len) };
                known = from..from.saturating_add(len);
            }
            Some(start)
        }
    }

    /// Returns the instant at which a bucket began, given its start on the wall clock. `offset` is the zone's offset at
    /// some instant in the bucket, and `offset_at_start` is its offset at the start.
    ///
    /// An hour that comes twice is two buckets. Where the clock has changed within a bucket, the bucket began when the
    /// clock first reached its start.
    pub fn start_in(zone: Zone, tick: Tick, wall_start: i64, offset: i32, offset_at_start: i32) -> i64 {
        if offset == offset_at_start {
            wall_start.saturating_sub(i64::from(offset) * tick.in_a_second())
        } else {
            zone.first_ticks_at(wall_start, tick)
        }
    }

    /// Returns the number of buckets from one start on the wall clock to another, both included.
    pub fn count(self, first: i64, last: i64, tick: Tick) -> u128 {
        let distance = u128::from(first.abs_diff(last));
        match self {
            Self::Ticks(step) => distance / step as u128 + 1,
            Self::Months(months) => {
                // No month starts further from its place in an average year than a few days.
                let in_a_cycle = DAYS_IN_A_CYCLE as u128 * u128::from(months);
                (distance / tick.in_a_day() as u128 * 400 * 12 + in_a_cycle / 2) / in_a_cycle + 1
            }
        }
    }

    /// Returns the starts of the buckets from `first` to `last` on the wall clock, both included.
    pub fn starts(self, first: i64, last: i64, tick: Tick) -> impl Iterator<Item = i64> {
        let next = move |&start: &i64| match self {
            Self::Ticks(step) => start.checked_add(step),
            Self::Months(months) => {
                let later = on_calendar(start / tick.in_a_day(), |date| date.checked_add_months(Months::new(months)));
                later?.checked_mul(tick.in_a_day())
            }
        };
        std::iter::successors(Some(first), next).take_while(move |&start| start <= last)
    }

    /// Returns the starts of the buckets from `first` to `last`, as instants in a zone. They are in order of time,
    /// except for a bucket that a change of the clock returns to.
    pub fn starts_in(self, zone: Zone, first: i64, last: i64, tick: Tick) -> Vec<i64> {
        let (second, [first_second, last_second]) = (tick.in_a_second(), [first, last].map(|end| tick.split(end).0));
        let changes = zone.changes_after(first_second).take_while(|&at| at <= last_second).map(|at| at * second);
        let froms = Vec::from_iter([first].into_iter().chain(changes));
        let mut starts = Vec::new();
        // The offset stays the same from one change to the next.
        for (place, &from) in froms.iter().enumerate() {
            let offset = zone.offset_at(tick.split(from).0);
            let ahead = i64::from(offset) * second;
            let until = froms.get(place + 1).map_or(last, |next| next - 1);
            let Some(wall_start) = self.floor(from.saturating_add(ahead), tick) else { continue };
            let offset_at_start = zone.offset_at(tick.split(wall_start.saturating_sub(ahead)).0);
            starts.push(Self::start_in(zone, tick, wall_start, offset, offset_at_start));
            starts.extend(self.starts(wall_start, until.saturating_add(ahead), tick).skip(1).map(|wall| wall - ahead));
        }
        starts
    }
}
