//! The kernels of cumulative and rolling statistics, whose states run along a lane and give a result at each position.

mod differences;
mod long;
mod ranks;
mod selection;
mod short_extremes;
mod state;
mod steps;

pub use differences::{Differences, Subtracter};
pub use ranks::{Blocks, MERGED_RUN, Ranking};
pub use selection::Selecting;
pub use short_extremes::ShortExtremes;
pub use state::{Contents, RunningLayout};
pub use steps::{Runner, Running};
