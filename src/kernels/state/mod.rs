//! The state of a lane, as a list of components.
//!
//! Each component has a file with its layout, how elements are pushed into it, how two merge, and how it is read on
//! the device and on the host. [`Recipe`] lays them one after another. `docs/architecture.md` has a drawing.

pub mod batch;
pub mod carry;
pub mod counts;
pub mod digest;
mod elements;
pub mod extreme;
pub mod folded;
pub mod position;
pub mod product;
mod recipe;
pub mod slot;
pub mod sums;
mod totals;

pub use counts::Counter;
pub use digest::Digest;
pub use elements::{Elements, NanPolicy};
pub use recipe::{Component, Recipe};
pub use totals::{Goal, Totals};
