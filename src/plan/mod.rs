//! How work is cut up and walked. Pure functions of layouts and the tuning table, with no device.

mod groups;
mod map;
mod region;
mod scan;
mod split;
mod tiles;
mod tuning;

pub use groups::{SEGMENT_WORDS, Segments};
pub use map::{MapPlan, Tile, map_cut, plan_map};
pub use region::{Dim, POSITION, Region, TARGET};
pub use scan::{Load, Pattern, ScanPlan, Traversal, plan_direct, plan_gathered, plan_scan, suits_direct};
pub use split::{Cut, Reach, lane_cut, reach_cut, work_cut};
pub use tiles::tile_cut;
pub use tuning::Tuning;

/// Threads in every workgroup.
pub const THREADS: usize = 256;
/// Workgroups along one side of a dispatch: the least that Vulkan guarantees.
pub const MAX_WORKGROUPS: usize = 65_535;
/// Elements that one thread may add. A window has room for that many, and the thread stays far below the 65,535 loop
/// turns at which Mesa 22's lavapipe silently stops.
pub const MAX_THREAD_ELEMENTS: usize = 4096;
/// Words of workgroup memory in which tallies are staged. Vulkan guarantees 4,096; fewer leave room for more groups.
pub const STAGE_WORDS: usize = 2304;
