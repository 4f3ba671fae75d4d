//! The kernels of radix select and of histograms. They count, collect and sort keys that order as the values do.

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
