//! The state of a lane, as a list of components.
//!
//! Each component has a file with its layout, how elements are pushed into it, how two merge, and how it is read on
//! the device and on the host. [`StateLayout`] lays them one after another. Only a component's own file knows the
//! offsets within it.
//!
//! This is the slot of a `float32` summary, in 32-bit words:
//!
//! ```text
//! ├──────────────────────────────── tally ────────────────────────────────────┼─── digests ────┤
//! ┌──────┬─────────┬─────┬─────┬──────────────────────────┬───────────────────┬───────┬────────┐
//! │ used │ missing │ NaN │ inf │ Σx                       │ Σx²               │lowest │highest │
//! │      │         │     │     │ specials │  +    │  -    │ specials │   +    │       │        │
//! │  2   │    2    │  2  │  2  │    6     │  11   │  11   │    6     │   19   │   1   │   1    │
//! └──────┴─────────┴─────┴─────┴──────────┴───────┴───────┴──────────┴────────┴───────┴────────┘
//!                                           ▲
//!                 a thread's band, 2 words, ┘ is added at the place of its exponents
//! ```
//!
//! The specials count NaN and the two infinities. A slot of zeros is the state of no elements. Each sum's width follows
//! from its monomial and the types, and so do those of a band, of the fold's totals and of a stored state. None of them
//! knows a statistic.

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
