//! Takes a table through its program on all cores. Every use of a table's rows goes through here.
//!
//! ```text
//! each thread, for each part:  decode ▶ infer types ▶ evaluate ▶ group ids ▶ update its state
//! the caller, part by part:    merge the types, the groups and the states
//! ```

mod batches;
mod group_state;
mod guess;
mod inferences;
mod long_decimals;
mod pass;
mod plan;
mod queue;
mod run;
mod worker;

pub use batches::Batches;
pub use group_state::GroupState;
pub use pass::{Folded, changed, fold};
pub use plan::Plan;
pub use run::{glance, part_starts, run};
