//! Order, running and paired statistics of arrays and tables, with their names and units.
//!
//! Each takes a table's columns as some reduction does, and so asks that reduction's [`Question`](super::Question) for
//! its inputs.

mod histogram;
mod pairs;
mod quantiles;
mod rereading;
mod running;
mod subjects;
mod top;

pub use histogram::histogram;
pub use pairs::relate;
pub use quantiles::{Quantiles, quantiles};
pub use running::{Run, keys_of_rows, run};
pub use top::{top, top_rows};
