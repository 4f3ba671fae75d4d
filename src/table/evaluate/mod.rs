//! Runs programs: on the host for the morsels of a table, and by kernels for arrays.
//!
//! The host uses Arrow's kernels for selection and logic, and plain loops for arithmetic. `exp`, `ln`, `//`, `mod` and
//! rounding to places have twins on the host, which the tests compare with their kernels bit for bit.

mod cells;
mod dates;
mod decimals;
mod device;
mod loops;
mod morsel;
mod numbers;
mod statistics;
mod step;
mod text;
mod totals;

pub use device::on_device;
pub use morsel::{Evaluated, Evaluator};
pub use numbers::is_true;
pub use statistics::may_pass;
