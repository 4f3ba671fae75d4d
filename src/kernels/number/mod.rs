//! Arithmetic in software, built from 32-bit integers: wide integers, reals that round once, and their encodings as
//! elements.

pub mod complex;
pub mod element;
pub mod exponential;
pub mod fraction;
pub mod logarithm;
pub mod native;
pub mod real;
#[cfg(feature = "files")]
pub mod twin;
pub mod whole;
pub mod wide;
