//! The processor's route, which computes exact counts, sums of monomials and extremes of elements in memory with vector
//! instructions.
//!
//! A matrix is cut into strips. Each strip is widened to 64-bit words in the L1 cache, and then passed over once for
//! each sum or pair of extremes that is wanted. Every function that takes vectors is `#[inline(always)]`, so that it is
//! compiled for each instruction set.
//!
//! The best instruction set that the processor has is chosen at run time: AVX-512, AVX2, SSE4.2 or SSE2 on x86-64, and
//! NEON on Arm. All give the same results.
//!
//! Floats are rounded to `grids`, as few as the strip's range needs, and their multiples add up as ints. A plain sum of
//! floats first tries the single pass of `as_read`, and higher `powers` are kept with their errors. A strip gives
//! `partial` results: exact terms, extremes, and a census of any cells that are not finite. `kernels/state/folded.rs`
//! pushes those into slots on the host, which are finished as those of the kernels are.
//!
//! `workers` feeds the strips from a source, and `groups` folds rows by their groups.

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
#[cfg(feature = "files")]
mod products;
mod spill;
mod squares;
mod strip;
mod term;
mod widening;
mod workers;

pub use bins::Thresholds;
pub use buffer::Buffer;
pub use groups::{GroupFold, ShortTotals};
pub use matrix::{Matrix, MatrixFold, SHORT_ROW};
pub use partial::{Census, FoldSpec, Partial, Partials, Special};
pub use strip::{ElementSlice, ROWS};
pub use workers::{Fold, Lot};

#[cfg(feature = "files")]
pub use {
    extremes::key,
    products::{ProductFold, factors},
};
