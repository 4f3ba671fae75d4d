//! The first day of a month or a year, in the Gregorian calendar.
//!
//! Years are counted from March, which puts each leap day last, and in cycles of 400, which all have the same days.

use super::prelude::*;

const DAYS_IN_A_CYCLE: u32 = 146_097;
/// From 1 March of a year that starts a cycle to 1970. It lies before any date that microseconds reach.
const DAYS_BEFORE_1970: u32 = 719_468 + 1000 * DAYS_IN_A_CYCLE;
const MARCH_TO_JANUARY: u32 = 306;
/// In a year without a leap day.
const JANUARY_TO_MARCH: u32 = 59;

struct FirstDay<const OF_YEAR: bool>;

#[cube]
impl<const OF_YEAR: bool> Map for FirstDay<OF_YEAR> {
    fn apply(a: &Wide, _b: &Wide, #[comptime] _types: Types) -> Encoded {
        let in_cycle = (a[0] + DAYS_BEFORE_1970) % DAYS_IN_A_CYCLE;
        // Every 4th year ends in a leap day, but not every 100th, though the 400th does.
        let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
        let since_march = in_cycle - (365 * year + year / 4 - year / 100);
        let days_since = if comptime!(OF_YEAR) {
            // 1 for a multiple of 4 that is none of 100, and for the first year of the cycle.
            let leap_day = min(year % 100, 1u32) - min(year % 4, 1u32) + wide::bit(year == 0);
            let is_before_march = since_march >= MARCH_TO_JANUARY;
            select(is_before_march, since_march - MARCH_TO_JANUARY, since_march + JANUARY_TO_MARCH + leap_day)
        } else {
            // From March on, each five months have 31, 30, 31, 30 and 31 days, which is 153.
            let month = (5 * since_march + 2) / 153;
            since_march - (153 * month + 2) / 5
        };
        element::accepted(wide::subtract(a, &wide::from_word(days_since, 2usize)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Month,
    Year,
}

/// For an `int64` of days since 1970.
pub fn first_day(gpu: &Gpu, days: &Array, period: Period) -> Result<Array> {
    let mapping = Mapping::dividing(DType::Int64);
    match period {
        Period::Month => gpu::map_or_defer::<FirstDay<false>>(gpu, &[days], &mapping),
        Period::Year => gpu::map_or_defer::<FirstDay<true>>(gpu, &[days], &mapping),
    }
}
