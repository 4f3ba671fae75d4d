//! Exact, reproducible reductions of matrices and N-d arrays on any Vulkan, Metal or DirectX 12 device.
//!
//! Open a device and upload an array with [`gpu`], take views of it with [`layout`], and compute with [`reduction`],
//! [`order`], [`running`], [`comparison`], [`elementwise`] and [`fft`]. With the feature `files`, which is on by
//! default, `formats` opens files, and `table` reduces named columns.
//!
//! ```
//! use nu_plugin_gpu::{gpu, reduction};
//!
//! let gpu = gpu::open_named(None)?;
//! let tenths = gpu::upload_array(&gpu, ndarray::Array1::from_elem(1_000_000, 0.1f32))?;
//! let total = reduction::sum(&gpu, &tenths, None)?;
//! assert_eq!(gpu::download_array::<f32>(&gpu, &total)?.first(), Some(&100_000.0));
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "nu-0-116")]
extern crate nu_plugin_0_116 as nu_plugin;
#[cfg(feature = "nu-0-116")]
extern crate nu_protocol_0_116 as nu_protocol;

// It comes first, because the others use its macro.
#[macro_use]
mod remedy;

#[cfg(feature = "files")]
mod columnar;
pub mod comparison;
pub mod elementwise;
mod error;
mod exact;
pub mod fft;
mod fold;
#[cfg(feature = "files")]
pub mod formats;
pub mod gpu;
mod host;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod kernels;
pub mod layout;
#[cfg(feature = "files")]
mod names;
pub mod order;
mod plan;
#[cfg(feature = "plugin")]
mod plugin;
pub mod reduction;
#[cfg(feature = "plugin")]
mod row_groups;
pub mod running;
mod shape;
#[cfg(feature = "files")]
pub mod table;

pub use error::{Error, Result};
#[cfg(feature = "plugin")]
#[doc(hidden)]
pub use plugin::{Allocator, serve};
pub use remedy::{Message, Remedy};
pub use shape::{Axis, DType};
// These crates have the types that the functions take and give. A program need not depend on the same versions.
pub use {half, ndarray, num_complex};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
