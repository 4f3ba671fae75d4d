//! Manages a device's memory: the budget, the one allocator, and the caches that may be evicted.

mod allocation;
mod allocator;
mod backlog;
mod budget;
mod buffers;
mod cache;
mod ring;
mod writes;

pub use allocator::{Allocator, Reservation};
pub use backlog::Unsettled;
pub use budget::{Budget, Purpose};
pub use cache::Cached;
