//! Counting, collecting and sorting the keys that order as values do.

pub mod bins;
pub mod brackets;
mod collect;
pub mod count;
mod counters;
pub mod keys;
pub mod pick;
mod sort;

pub use collect::Collected;
pub use counters::Counters;
