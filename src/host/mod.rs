//! Data before it reaches a device, and after: sources of bytes, and the cells of tables.

mod block;
mod cell;
mod column;
mod file;
mod memory;
mod source;
mod typing;
mod values;

pub use block::{Block, complex_pairs};
pub use cell::{Cell, Foreign};
pub use column::Cells;
pub use file::OpenFile;
pub use memory::memory_to_spare;
pub use source::{Progression, Source, Stored};
pub use typing::{Problem, Typed};
pub use values::{Scalar, Values};
