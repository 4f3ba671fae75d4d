use super::grouped::Groups;
use crate::shape::DType;
use std::sync::Arc;

/// What to compute from each lane: the elements that differ only along the reduced axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// `Σx`. Floats keep their type, 16-bit floats give `float32`, and bools and ints give `int64` (`uint64` stays).
    /// Only the total can overflow: to infinity for floats, and with an error for ints.
    Sum,
    /// `Σx / n`, typed as the sum, except that ints give `float64`.
    Mean,
    /// The least element, with -0.0 below 0.0. It skips NaN by default, and gives infinity if that leaves nothing.
    Min,
    /// The greatest element. It skips NaN by default, and gives minus infinity if that leaves nothing.
    Max,
    /// `Σ|x - mean|² / n`, typed as the mean but always real. Any infinity gives NaN.
    Variance {
        /// Whether to divide by `n - 1` instead.
        sample: bool,
    },
    /// The square root of the exact variance.
    Stddev {
        /// Whether the variance divides by `n - 1`.
        sample: bool,
    },
    /// A norm, typed as the variance.
    Norm(Order),
    /// `Πx`, typed as the sum. Exact for ints; for floats within 1 ulp, and not the same bits in every layout.
    Product,
    /// The first index of the minimum, in row-major order of the reduced axes.
    ArgMin,
    /// The first index of the maximum, in row-major order of the reduced axes.
    ArgMax,
    /// The number of cells that are not missing, nor NaN if that is skipped.
    Count,
    /// Whether any element is not zero.
    Any,
    /// Whether no element is zero.
    All,
}

/// Which norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// `Σ|x|`
    One,
    /// `√Σ|x|²`
    Two,
    /// The largest `|x|`.
    Infinity,
}

/// What a reduction does with NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nan {
    /// Leaves it out.
    Skip,
    /// Lets it decide the result.
    Propagate,
}

impl Reduction {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
            Self::Variance { .. } => "variance",
            Self::Stddev { .. } => "stddev",
            Self::Norm(_) => "norm",
            Self::Product => "product",
            Self::ArgMin => "arg-min",
            Self::ArgMax => "arg-max",
            Self::Count => "count",
            Self::Any => "any",
            Self::All => "all",
        }
    }
}

/// How to reduce. By default it is over every axis.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) axes: Option<Vec<i64>>,
    pub(crate) keep_dims: bool,
    pub(crate) nan: Option<Nan>,
    pub(crate) out_dtype: Option<DType>,
    pub(crate) chunks: Option<usize>,
    /// The groups of a one-dimensional array's elements.
    pub(crate) groups: Option<Arc<Groups>>,
    /// Whether a mean or a standard deviation is cut to an `int64`, as that of a unit is.
    pub(crate) truncate: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reduces these axes. A negative one counts from the end, and none at all reduces nothing.
    pub fn axes(self, axes: impl IntoIterator<Item = i64>) -> Self {
        Self { axes: Some(axes.into_iter().collect()), ..self }
    }

    /// Keeps the reduced axes, with length 1.
    pub fn keep_dims(self, keep_dims: bool) -> Self {
        Self { keep_dims, ..self }
    }

    /// Overrides the default, which is to skip NaN in extremes and their positions, and to propagate it otherwise.
    pub fn nan(self, nan: Nan) -> Self {
        Self { nan: Some(nan), ..self }
    }

    /// Rounds the exact result to this float or complex type.
    pub fn out_dtype(self, dtype: DType) -> Self {
        Self { out_dtype: Some(dtype), ..self }
    }

    /// Reduces each run of `len` elements along one axis, by default the first. The last run may be shorter.
    pub fn chunks(self, len: usize) -> Self {
        Self { chunks: Some(len), ..self }
    }
}
