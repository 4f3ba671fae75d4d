//! Runs programs: on the host for the morsels of a table, and by kernels for arrays.

mod decimals;
mod device;
mod loops;
mod morsel;
mod numbers;
mod statistics;
mod step;
mod text;

pub use device::on_device;
pub use morsel::{Evaluated, Evaluator};
pub use statistics::may_pass;
