//! The processor's route, which computes exact counts, sums of monomials and extremes of elements in memory with vector
//! instructions.
//!
//! A matrix is cut into strips. Each strip is widened to 64-bit words in the L1 cache, and then passed over once for
//! each sum or pair of extremes that is wanted. Every function that takes vectors is `#[inline(always)]`, so that it is
//! compiled for each instruction set.

mod as_read;
mod bins;
mod buffer;
mod census;
mod extremes;
mod floats;
mod grids;
mod groups;
mod ints;
mod matrix;
mod partial;
mod powers;
mod products;
mod spill;
mod squares;
mod strip;
mod term;
mod widening;
mod workers;

pub use bins::Thresholds;
pub use buffer::Buffer;
pub use extremes::key;
pub use groups::{GroupFold, ShortTotals};
pub use matrix::{Matrix, MatrixFold, SHORT_ROW};
pub use partial::{Census, FoldSpec, Partial, Partials, Special};
pub use products::{ProductFold, factors};
pub use strip::{ElementSlice, ROWS};
pub use workers::{Fold, Lot};
