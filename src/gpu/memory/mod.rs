//! Manages a device's memory: the budget, the one allocator, and the caches that may be evicted.
//!
//! The allocator makes every buffer but the fixed ones for the ledger and for the scalars of launches. Memory is
//! reserved against the budget before it is allocated.
//!
//! Small buffers, scratch and the buffers of group tables are used again, and on a card so is any buffer of up to the
//! tuning's `reused_bytes`. One that must hold zeros is cleared in the submission of its kernels.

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
