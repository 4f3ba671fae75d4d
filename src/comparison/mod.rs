//! Finds whether two arrays agree, and where and by how much they do not.
//!
//! Two cells agree if they are equal as numbers, both NaN or both missing; or if both are finite and within a
//! [`Tolerance`]. Nothing broadcasts. Each array is read once, a portion at a time, so both may be larger than memory.
//!
//! ```
//! use nu_plugin_gpu::comparison::{self, Tolerance};
//! use nu_plugin_gpu::gpu;
//!
//! let gpu = gpu::open_named(None)?;
//! let actual = gpu::upload_array(&gpu, ndarray::array![[1.0, 2.0], [3.0, 5.0]])?;
//! let expected = gpu::upload_array(&gpu, ndarray::array![[1.0, 2.1], [3.0, 4.0]])?;
//! let found = comparison::compare(&gpu, &actual, &expected, Tolerance::new().rtol(0.1))?;
//! assert!(!found.is_ok());
//! assert_eq!((found.mismatches, found.max_rel, found.worst), (1, Some(0.25), Some(vec![1, 1])));
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod comparer;
mod report;
mod tolerance;

pub use report::Comparison;
pub use tolerance::Tolerance;

pub(crate) use comparer::Comparer;

use crate::error::Result;
use crate::gpu::{Array, Gpu};

/// Compares two arrays of any types. Shapes that differ are no error, but a [`Comparison::problem`].
pub fn compare(gpu: &Gpu, actual: &Array, expected: &Array, tolerance: Tolerance) -> Result<Comparison> {
    tolerance.check()?;
    if actual.shape() != expected.shape() {
        return Ok(Comparison::of_other_shapes(actual.shape(), expected.shape()));
    }
    let mut comparer = Comparer::new(tolerance);
    comparer.push(gpu, [actual, expected], 0)?;
    Ok(comparer.finish(actual.shape()))
}
