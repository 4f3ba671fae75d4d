//! The stretches of the wall clock that dates are floored to.

use super::zone::DAYS_IN_A_CYCLE;
use crate::shape::{Tick, Zone};
use chrono::{Datelike, Months, NaiveDate};

const DAYS_IN_A_WEEK: i64 = 7;
/// 1970 began on a Thursday.
const FIRST_MONDAY: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// Multiples of so many ticks, counted from the start of 1970, or if they are whole weeks from its first Monday.
    Ticks(i64),
    /// So many months, which divide a year.
    Months(u32),
}

/// What a function of the calendar makes of a day since 1970, however far off that is.
fn on_calendar(day: i64, function: impl FnOnce(NaiveDate) -> Option<NaiveDate>) -> Option<i64> {
    let in_cycle = day.rem_euclid(DAYS_IN_A_CYCLE);
    let result = function(NaiveDate::from_epoch_days(in_cycle as i32)?)?;
    Some(day - in_cycle + i64::from(result.to_epoch_days()))
}

impl Period {
    /// Whether its buckets are calendar dates, rather than times.
    pub fn gives_days(self, tick: Tick) -> bool {
        if let Self::Ticks(step) = self { step % tick.in_a_day() == 0 } else { true }
    }

    /// The start of the bucket of a time on the wall clock, unless ticks do not reach it.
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

    /// [`Self::floor`] for one time after another. Neighbours mostly share a bucket, and then need no division.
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

    /// The instant at which the bucket of an instant began, given the zone's offset at each.
    ///
    /// An hour that comes twice is two buckets. Where the clock has changed within a bucket, that began when the clock first
    /// reached its start.
    pub fn start_in(zone: Zone, tick: Tick, wall_start: i64, offset: i32, offset_at_start: i32) -> i64 {
        if offset == offset_at_start {
            wall_start.saturating_sub(i64::from(offset) * tick.in_a_second())
        } else {
            zone.first_ticks_at(wall_start, tick)
        }
    }

    /// The number of buckets from one start on the wall clock to another, both included.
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

    /// Their starts.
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

    /// The same for buckets that are instants in a zone. The order is that of time, but for a bucket that a change returns to.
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
