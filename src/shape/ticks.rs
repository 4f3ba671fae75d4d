//! Converts between the ticks of dates and other units of time.

use super::dates::Tick;

pub const SECONDS_IN_A_DAY: i64 = 86_400;

impl Tick {
    pub fn nanoseconds(self) -> i64 {
        match self {
            Self::Second => 1_000_000_000,
            Self::Millisecond => 1_000_000,
            Self::Microsecond => 1_000,
            Self::Nanosecond => 1,
        }
    }

    pub fn in_a_second(self) -> i64 {
        match self {
            Self::Second => 1,
            Self::Millisecond => 1_000,
            Self::Microsecond => 1_000_000,
            Self::Nanosecond => 1_000_000_000,
        }
    }

    pub fn in_a_day(self) -> i64 {
        SECONDS_IN_A_DAY * self.in_a_second()
    }

    /// Converts nanoseconds to whole ticks, rounding down, if an `int64` holds the result.
    pub fn count(self, nanoseconds: i128) -> Option<i64> {
        nanoseconds.div_euclid(self.nanoseconds().into()).try_into().ok()
    }

    /// Splits a number of ticks into whole seconds and the nanoseconds that are left.
    #[inline(always)]
    pub fn split(self, ticks: i64) -> (i64, u32) {
        // Each arm divides by a constant, which is several times as quick.
        let split = |tick: Self| {
            (ticks.div_euclid(tick.in_a_second()), (ticks.rem_euclid(tick.in_a_second()) * tick.nanoseconds()) as u32)
        };
        match self {
            Self::Second => (ticks, 0),
            Self::Millisecond => split(Self::Millisecond),
            Self::Microsecond => split(Self::Microsecond),
            Self::Nanosecond => split(Self::Nanosecond),
        }
    }
}
