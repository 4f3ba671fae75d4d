//! Data before it reaches a device, and after: sources of bytes, and the cells of tables.

mod block;
mod cell;
mod column;
mod cores;
mod file;
mod memory;
mod source;
mod typing;
mod values;

pub use block::{Block, complex_pairs};
pub use cell::{Cell, Foreign};
pub use column::Cells;
pub use cores::{cores, read_on_all_cores, with_helpers};
pub use file::{OpenFile, read_exact_at};
pub use memory::memory_to_spare;
pub use source::{Progression, STAGING_BYTES, Source, Stored};
pub use typing::{Problem, Typed};
pub use values::{Scalar, Values};
