//! Runs programs: on the host for the morsels of a table, and by kernels for arrays.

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
