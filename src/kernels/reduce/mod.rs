//! The kernels of a reduction. A recipe says what to accumulate, a walk in which order, and a [`Finish`] makes the result.
//!
//! A thread adds into its `registers`. Short lanes are finished from there (`direct`). Longer ones, and those that
//! miss their band, add up in a slot of memory for each lane (`accumulate`, and `merge` for digests). They are then
//! finished from the slot (`finish`).

mod accumulate;
mod direct;
mod finish;
mod formula;
mod merge;
mod missed;
mod registers;
mod targets;
mod walk;

pub use finish::Finisher;
pub use formula::Finish;
pub use merge::{Digests, FAN_IN};
pub use targets::Lanes;
pub use walk::Selection;
