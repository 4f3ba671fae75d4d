//! States that run along a lane, and give a result at each position.

mod long;
mod state;
mod steps;

pub use state::{Contents, StateLayout};
pub use steps::{Runner, Running};
