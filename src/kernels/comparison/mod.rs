//! Compares two arrays cell by cell. Each workgroup leaves one finding, and the host merges the findings.

mod finding;
mod gap;
mod sides;
mod traversal;
mod ulps;

pub use finding::Finding;
pub use sides::Sides;
pub use traversal::{Limits, finding_bytes};
