//! Compares two arrays cell by cell. Each workgroup leaves one partial result, and the host merges them.

mod gap;
mod partial;
mod sides;
mod traversal;
mod ulps;

pub use partial::PartialComparison;
pub use sides::Sides;
pub use traversal::{Limits, partial_bytes};
