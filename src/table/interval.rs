//! Defines [`Interval`], the width of the buckets that numbers or dates are floored to.

use crate::columnar::Period;
use crate::error::{Error, Result};
use crate::shape::{Tick, Unit, Zone};
use std::time::Duration;

/// The width of buckets: an int for numbers, or for dates a duration or a part of the calendar.
///
/// Dates fall into buckets by the wall clock: that of the [timezone](Self::timezone), or else that of their own zone or
/// offset. Whole days give calendar dates, and whole weeks start on Monday.
///
/// ```
/// use nu_plugin_gpu::table::{Expr, Interval};
/// use std::time::Duration;
///
/// let month = Expr::column("at").floor_to(Interval::MONTH.timezone("Europe/Berlin")?)?;
/// let hour = Expr::column("at").floor_to(Duration::from_secs(3600))?;
/// let decade = Expr::column("age").floor_to(10)?;
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub(crate) width: Width,
    pub(crate) zone: Option<Zone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Fixed(i64, Option<Unit>),
    Months(u32),
}

impl From<i64> for Interval {
    fn from(step: i64) -> Self {
        Self::of(step, None)
    }
}

/// A duration beyond 292 years counts as 292 years.
impl From<Duration> for Interval {
    fn from(step: Duration) -> Self {
        Self::of(step.as_nanos().try_into().unwrap_or(i64::MAX), Some(Unit::Duration))
    }
}

impl Interval {
    /// A calendar day.
    pub const DAY: Self = Self::days(1);
    /// A week from Monday.
    pub const WEEK: Self = Self::days(7);
    /// A calendar month.
    pub const MONTH: Self = Self { width: Width::Months(1), zone: None };
    /// Three months, from January, April, July or October.
    pub const QUARTER: Self = Self { width: Width::Months(3), zone: None };
    /// A calendar year.
    pub const YEAR: Self = Self { width: Width::Months(12), zone: None };

    pub(crate) const fn of(step: i64, unit: Option<Unit>) -> Self {
        Self { width: Width::Fixed(step, unit), zone: None }
    }

    const fn days(days: u64) -> Self {
        Self::of(Duration::from_hours(24 * days).as_nanos() as i64, Some(Unit::Duration))
    }

    /// Makes the buckets follow the wall clock of a zone, such as `Europe/Berlin` or `+01:00`. Dates without a zone are
    /// not moved.
    pub fn timezone(self, name: &str) -> Result<Self> {
        if !self.may_be_of_dates() {
            return Err(Error::Options(
                "a zone is for dates, whose step is a duration or a part of the calendar".into(),
            ));
        }
        Ok(Self { zone: Some(Zone::named(name)?), ..self })
    }

    pub(crate) fn may_be_of_dates(self) -> bool {
        matches!(self.width, Width::Fixed(_, Some(Unit::Duration)) | Width::Months(_))
    }

    pub(crate) fn checked(self) -> Result<Self> {
        match self.width {
            Width::Fixed(step @ ..=0, _) => Err(Error::Value(message!("a step is above zero, and {step} is not"))),
            _ => Ok(self),
        }
    }

    /// Returns the period of the buckets, for dates that are counted in `tick`.
    pub(crate) fn period(self, tick: Tick) -> Result<Period> {
        match self.width {
            Width::Months(months) => Ok(Period::Months(months)),
            Width::Fixed(step, _) if step % tick.nanoseconds() == 0 => Ok(Period::Ticks(step / tick.nanoseconds())),
            Width::Fixed(..) => {
                Err(Error::Value("these dates count microseconds, so a step must be a whole number of those".into()))
            }
        }
    }
}
