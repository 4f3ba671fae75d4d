//! The state of a lane, as a list of components.
//!
//! Each component has a file with its layout, how elements are pushed into it, how two merge, and how it is read on
//! the device and on the host. [`StateLayout`] lays them one after another. `docs/architecture.md` has a drawing.

pub mod batch;
pub mod carry;
pub mod counts;
pub mod digest;
mod elements;
pub mod extreme;
pub mod folded;
mod layout;
pub mod position;
pub mod product;
pub mod slot;
pub mod sums;
mod totals;

pub use counts::Counter;
pub use digest::Digest;
pub use elements::{Elements, NanPolicy};
pub use layout::{Component, StateLayout};
pub use totals::{ResultSpec, Totals};
