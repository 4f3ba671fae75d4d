//! Data on the host, before it reaches a device and after: sources of bytes, the threads that read them, and the guard
//! on memory.

mod cores;
mod file;
mod in_order;
mod joined;
mod memory;
mod source;
mod values;

pub use cores::{cores, read_on_all_cores, with_helpers};
pub use file::{CHANGED, OpenFile, read_exact_at};
pub use in_order::{Crew, InOrder, Part, Parts};
pub use joined::Joined;
pub use memory::{MemoryGuard, memory_to_spare};
pub use source::{Edited, Progression, STAGING_BYTES, Source, UnreadArray};
pub use values::{Scalar, Values};
