//! Exact sums of [monomials](crate::exact::Monomial).
//!
//! A thread adds into a `band` in its registers, and from there into the lane's `tally` in memory. What misses the
//! band goes there by way of a `ladder`, or element by element.

pub mod band;
pub mod ladder;
pub mod leading;
mod limbs;
pub mod spread;
pub mod tally;
mod terms;

pub use terms::Sums;
