//! Data before it reaches a device, and after: sources of bytes, the cells of tables, and exact partial states.

mod block;
mod cell;
mod column;
mod file;
mod memory;
mod source;
mod state;
mod values;

pub use block::{Block, complex_pairs};
pub use cell::{Cell, Foreign, Unit};
pub use column::{Cells, Problem, Typed};
pub use file::OpenFile;
pub use memory::memory_to_spare;
pub use source::{Progression, Source, Stored};
pub use state::{Dyadic, LaneState, SumState};
pub use values::{Scalar, Values};
