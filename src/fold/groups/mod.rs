//! Folds elements of 64 bits by groups. Neighbouring elements go to different lanes, so there are no vectors here, and
//! what matters is that a group's sums are small enough for many to stay in the cache.
//!
//! The first two powers of one input have [`short`] sums, and any other monomial has [`long`] ones. What does not fit
//! is *spilled*, as a term of its own.

mod adding;
mod long;
mod merging;
mod report;
mod short;
mod state;

pub use report::ShortTotals;
pub use state::GroupFold;
