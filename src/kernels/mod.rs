//! Device code. Apart from the Fourier transform it needs only 32-bit integers. Its float operations are exact, except for
//! the single roundings in `number/native.rs` and `comparison/gap.rs`, and the guesses in `order/bins.rs`.

#![expect(clippy::collapsible_if, reason = "the outer condition is settled at compile time, and the inner is not")]

pub mod bits;
pub mod comparison;
pub mod digits;
pub mod fourier;
pub mod launch;
pub mod map;
pub mod memory;
pub mod number;
pub mod order;
pub mod place;
pub mod reduce;
pub mod running;
pub mod sheet;
pub mod state;
pub mod status;
pub mod take;
