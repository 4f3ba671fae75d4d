//! Statistics of the order of values: quantiles, the largest and the smallest, and histograms.
//!
//! These statistics take every real type, and leave out missing cells. They read their input a few times and make no
//! sorted copy of it, so a file of any size is streamed. As for extremes, -0.0 lies below 0.0.
//!
//! ```
//! use nu_plugin_gpu::order::{self, Method};
//! use nu_plugin_gpu::{gpu, reduction::Options};
//!
//! let gpu = gpu::open_named(None)?;
//! let took = gpu::upload_array(&gpu, ndarray::array![40, 10, 30, 20])?;
//! let percentiles = order::quantiles(&gpu, &took, &[0.5, 0.95], Method::Linear, &Options::new())?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &percentiles)?, ndarray::array![25.0, 38.5].into_dyn());
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod bracket;
mod edges;
mod folded_bins;
mod fractions;
mod histogram;
mod long;
#[cfg(feature = "files")]
mod on_host;
mod passes;
mod picker;
mod quantile;
mod select;
mod selected;
mod selection;
mod spilling_counters;
mod top;

pub use edges::Bins;
pub use fractions::Method;
pub use histogram::{Histogram, histogram};
pub use quantile::{median, quantile, quantiles};
pub use top::{Ranking, arg_top, top};

pub(crate) use fractions::Fractions;
pub(crate) use long::between_decimals;
pub(crate) use quantile::result_type as quantile_type;

#[cfg(feature = "files")]
pub(crate) use {
    edges::digits_beside,
    histogram::histogram_of,
    on_host::{NAN_KEY, OfKeys, key_of, quantiles_of_keys},
    passes::{Extent, Passes, Take},
    quantile::quantiles_of,
    top::{Giving, check_ranking_options, top_positions},
};

#[cfg(feature = "plugin")]
pub(crate) use {edges::MOST_BINS, top::top_of};
