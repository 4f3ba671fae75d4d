//! Exact, reproducible reductions of matrices and N-d arrays on any Vulkan device.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "plugin"), allow(dead_code, unused_imports))]

#[cfg(feature = "nu-0-116")]
extern crate nu_plugin_0_116 as nu_plugin;
#[cfg(feature = "nu-0-116")]
extern crate nu_protocol_0_116 as nu_protocol;

pub mod elementwise;
mod error;
pub mod fft;
#[cfg(feature = "plugin")]
mod formats;
pub mod gpu;
mod host;
#[doc(hidden)]
pub mod internals;
mod kernels;
pub mod layout;
mod plan;
#[cfg(feature = "plugin")]
mod plugin;
pub mod reduction;
mod shape;
#[cfg(feature = "plugin")]
mod table;

pub use error::{Error, Result};
#[cfg(feature = "plugin")]
#[doc(hidden)]
pub use plugin::serve;
pub use shape::DType;
