//! How work is cut up and walked. Pure functions of layouts and the tuning table, with no device.

mod bounds;
mod groups;
mod map;
#[cfg(test)]
mod properties;
mod reduce;
mod region;
mod split;
mod tiles;
pub mod tuning;
mod walk;

pub use groups::{Segment, Segments};
pub use map::{MapPattern, MapPlan, map_cut, plan_map};
pub use reduce::{plan_direct, plan_gathered, plan_shared, suits_direct};
pub use region::{Dim, POSITION, Region, TARGET};
pub use split::{Cut, Reach, lane_cut, reach_cut, work_cut};
pub use tiles::tile_cut;
pub use tuning::{MAX_THREAD_ELEMENTS, MAX_WORKGROUPS, STAGE_WORDS, THREADS, Tuning};
pub use walk::{Load, Pattern, Traversal, WalkPlan};
