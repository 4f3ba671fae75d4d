//! A device's memory: the budget, the one allocator, and what may be evicted.

mod allocator;
mod budget;
mod cache;

pub use allocator::{Allocator, Claim};
pub use budget::{Budget, Purpose};
pub use cache::Cached;
