//! Data on the host, before it reaches a device and after: sources of bytes, the threads that read them, and the guard
//! on memory.

mod cores;
#[cfg(feature = "files")]
mod edited;
#[cfg(feature = "files")]
mod file;
#[cfg(feature = "files")]
mod in_order;
#[cfg(feature = "files")]
mod joined;
mod memory;
mod source;
mod values;

pub use cores::{cores, read_on_all_cores, with_helpers};
pub use memory::{MemoryGuard, memory_to_spare};
pub use source::{Progression, Source, UnreadArray};
pub use values::{Scalar, Values};

#[cfg(feature = "files")]
pub use {
    edited::{Edited, STAGING_BYTES},
    file::{CHANGED, OpenFile, read_exact_at},
    in_order::{Crew, InOrder, Part, Parts},
    joined::Joined,
};
