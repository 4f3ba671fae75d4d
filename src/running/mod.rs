//! Statistics that run along an axis: cumulative sums, and reductions of sliding windows.
//!
//! Each result is the exact one rounded once, so a large value leaves no trace in the windows that follow it, and a NaN
//! or an infinity affects only those that hold it. They take every real type. The cost of a window does not grow with
//! its length.
//!
//! ```
//! use nu_plugin_gpu::reduction::{Options, Reduction};
//! use nu_plugin_gpu::{gpu, running};
//!
//! let gpu = gpu::open_named(None)?;
//! let x = gpu::upload_array(&gpu, ndarray::array![1e20, 1.0, 2.0, 4.0])?;
//! let means = running::window(&gpu, &x, Reduction::Mean, 2, &Options::new())?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &means)?, ndarray::array![5e19, 1.5, 3.0].into_dyn());
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod cumsum;
mod extremes;
mod long;
mod prefixes;
mod window;

pub use cumsum::cumsum;
pub use window::window;

pub(crate) use window::window_shape;
