//! Statistics that run along an axis: cumulative ones, those of sliding windows, and the shifts that line results up.
//!
//! Each result is the exact one rounded once, so a large value leaves no trace in the windows that follow it, and a NaN
//! or an infinity affects only the windows that hold it. These statistics take every real type. The cost of a window
//! does not grow with its length, or for a quantile only as its logarithm.
//!
//! ```
//! use nu_plugin_gpu::order::Method;
//! use nu_plugin_gpu::reduction::{Options, Reduction};
//! use nu_plugin_gpu::running::{self, Rolling, Window};
//! use nu_plugin_gpu::gpu;
//!
//! let gpu = gpu::open_named(None)?;
//! let x = gpu::upload_array(&gpu, ndarray::array![1e20, 1.0, 2.0, 4.0])?;
//! let means = running::window(&gpu, &x, Reduction::Mean, 2, &Options::new())?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &means)?, ndarray::array![5e19, 1.5, 3.0].into_dyn());
//!
//! let last_minute = Window::of_time(60, [0, 70, 90, 100].map(Some))?;
//! let medians = running::window(&gpu, &x, Rolling::Quantile(0.5, Method::Linear), last_minute, &Options::new())?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &medians)?, ndarray::array![1e20, 1.0, 1.5, 2.0].into_dyn());
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod cumulative;
mod extremes;
mod lengths;
mod long;
mod prefixes;
mod quantiles;
mod shift;
mod totals;
mod window;

pub use cumulative::{cummax, cummin, cumsum, fill_forward};
pub use shift::{diff, shift};
pub use window::{Rolling, Window, window};

#[cfg(feature = "files")]
pub(crate) use {prefixes::axis_of, shift::shifted_places, window::of_windows};
