//! States that run along a lane, and give a result at each position.

mod long;
mod short_extremes;
mod state;
mod steps;

pub use short_extremes::ShortExtremes;
pub use state::{Contents, StateLayout};
pub use steps::{Runner, Running};
