//! Takes statistics of arrays and tables, with their names, units and groups. Each statistic has a file.

#[cfg(feature = "plugin")]
mod bin_counts;
mod count_distinct;
mod covariance;
mod distinct;
mod elements;
mod ends;
mod feed;
mod fields;
mod histogram;
mod kept_rows;
mod kept_values;
#[cfg(feature = "plugin")]
mod labelled;
mod lanes;
mod leaders;
mod merge;
mod moves;
mod offsets;
mod operands;
mod partial;
mod quantile;
mod reduction;
mod results;
#[cfg(feature = "plugin")]
mod rolling_quantiles;
mod route;
mod running;
mod scope;
mod second_input;
mod sizes;
mod top;
#[cfg(feature = "plugin")]
mod top_values;
mod totals;
mod unfinished;
mod window_extent;

pub use count_distinct::count_distinct;
pub use covariance::relate;
pub use fields::{aggregate, merge_fields, partial_fields};
pub use histogram::histogram;
pub use merge::merge;
pub use moves::Move;
pub use operands::Aggregate;
pub use partial::partial;
pub use quantile::{Quantiles, quantiles};
pub use reduction::reduce;
pub use results::Reduced;
pub use running::{RunningStatistic, run_along};
pub use scope::{Direction, Scope};
pub use top::top_rows;
pub use window_extent::{Times, WindowExtent};

#[cfg(feature = "plugin")]
pub use {
    bin_counts::counts_in_bins,
    labelled::{count_distinct_by_labels, reduce_by_labels},
    operands::takes_dates,
    results::{Grouping, Planned, SUMMARY},
    rolling_quantiles::rolling_quantiles,
    scope::has_no_column,
    top_values::top,
};
