//! Folds elements of 64 bits by groups. Neighbouring elements go to different lanes, so there are no vectors here, and
//! what matters is that a group's sums are small enough for many to stay in the cache.
//!
//! The first two powers of one input have [`short`] sums, and any other monomial has [`long`] ones. What does not fit
//! is *spilled*, as a term of its own.
//!
//! A short sum has 128 bits, so that 100,000 groups take about 3 MB. Sums, means and extremes are then rounded in
//! machine words. For any other result the groups become slots a few at a time, and are finished as other slots are.

mod adding;
#[cfg(feature = "files")]
mod columns;
mod long;
#[cfg(feature = "files")]
mod merging;
mod report;
mod short;
mod state;

pub use report::ShortTotals;
pub use state::GroupFold;
