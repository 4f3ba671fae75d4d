//! Device code. Apart from the Fourier transform it needs only 32-bit integers, and every float operation in it is exact.

#![expect(clippy::collapsible_if, reason = "the outer condition is settled at compile time, and the inner is not")]

pub mod fourier;
pub mod launch;
pub mod map;
pub mod memory;
pub mod number;
pub mod place;
pub mod reduce;
pub mod state;
pub mod status;
