//! Reductions. A [`Recipe`] says what to accumulate, a walk says in which order, and a [`Finish`] makes the result.
//!
//! A thread adds into a `window` in registers. Short lanes are finished from there (`direct`). Longer ones, and
//! those that miss their window, gather in a slot of memory for each lane (`scan`): sums and counts in its `tally`,
//! everything else in its `record`. They are then finished from the slot (`finish`).

mod accumulator;
mod batch;
mod direct;
mod finish;
mod merge;
mod recipe;
pub mod record;
mod scan;
mod slot;
mod tally;
mod totals;
mod walk;
mod window;

pub use finish::{Finisher, Lanes};
pub use merge::{FAN_IN, Records};
pub use recipe::{Counter, Linear, NanPolicy, Recipe, Record, Sum};
pub use totals::{Finish, Goal, Totals};
pub use walk::Selection;
