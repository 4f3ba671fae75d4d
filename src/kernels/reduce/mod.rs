//! The kernels of a reduction. A state layout says what to accumulate, a walk says in which order, and a [`Finish`]
//! makes the result.
//!
//! A thread adds into its `registers`. A short lane is finished from there (`direct`). Several threads `share` a longer
//! lane, and may `pool` what they hold. If one workgroup has all of a lane, that workgroup can finish it (`rows`). Any
//! other lane is added up in a slot of memory (`accumulate`, and `merge` for digests), and is finished from there
//! (`finish`).
//!
//! A thread's first batch anchors its band. A batch that does not fit is marked, and read again (`missed`) at the end
//! of a *stretch* of batches. A small input gets a *bare* kernel, which has no bands of floats and is quick to compile.
//!
//! A workgroup that shares a lane may add up the lane's tally in shared memory first. Those tallies are its *stage*.

mod accumulate;
mod direct;
mod finish;
mod formula;
mod merge;
mod missed;
mod pool;
mod registers;
mod rows;
mod share;
mod targets;
mod walk;

pub use finish::Finisher;
pub use formula::Finish;
pub use merge::{Digests, FAN_IN};
pub use targets::Lanes;
pub use walk::Selection;
