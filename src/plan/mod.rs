//! Decides how work is cut up and walked. These are pure functions of layouts and the tuning table, which need no
//! device.

mod bounds;
mod classes;
mod gather;
mod groups;
mod lots;
mod map;
#[cfg(test)]
mod properties;
mod radix;
mod reduce;
mod region;
mod sheets;
mod split;
mod tiles;
pub mod tuning;
mod walk;

pub use gather::{Gather, crossed_cut};
pub use groups::{Segment, Segments};
pub use lots::{lots, suits_fold, suits_fold_in_sequence};
pub use map::{MapCost, MapPattern, MapPlan, map_cut, plan_map};
pub use radix::Radix;
pub use reduce::{plan_direct, plan_rows, plan_segments, plan_shared, suits_direct};
pub use region::{Cut, Dim, POSITION, Region, TARGET};
pub use sheets::{Cutting, runs_of};
pub use split::{Reach, lane_cut, reach_cut, work_cut};
pub use tiles::tile_cut;
pub use tuning::{MAX_THREAD_ELEMENTS, MAX_WORKGROUPS, STAGE_WORDS, THREADS, Tuning};
pub use walk::{Pattern, Traversal, WalkPlan, Workload};
