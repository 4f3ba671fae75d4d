//! Statistics of arrays and tables, with their names, units and groups. Each has a file.

mod covariance;
mod histogram;
mod labelled;
mod lanes;
mod merge;
mod operands;
mod partial;
mod quantile;
mod reduction;
mod results;
mod route;
mod running;
mod scope;
mod states;
mod top;
mod totals;

pub use covariance::relate;
pub use histogram::histogram;
pub use labelled::{Grouping, reduce_by_labels};
pub use merge::merge;
pub use operands::{Aggregate, takes_dates};
pub use partial::partial;
pub use quantile::{Quantiles, quantiles};
pub use reduction::reduce;
pub use results::{Planned, Reduced, SUMMARY};
pub use running::{Run, keys_of_rows, run};
pub use scope::{Direction, Scope};
pub use top::{top, top_rows};
