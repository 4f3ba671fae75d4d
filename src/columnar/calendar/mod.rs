//! Single dates: their zones, their spellings, and the buckets that they fall in. `jiff` knows the zones, and `chrono`,
//! whose dates are the shell's, knows the calendar.

mod buckets;
mod date;
mod format;
mod spelling;
mod zone;

pub use buckets::Period;
pub use date::Date;
pub use format::DateFormat;
pub use spelling::{DayMonthOrder, SpelledDate, is_in_hour_of, spells_date};
