//! The list of reductions, each of which has its formula in a file of this folder.

pub mod count;
pub mod extreme;
pub mod kurtosis;
pub mod mean;
pub mod norm;
pub mod position;
pub mod product;
pub mod relation;
pub mod skewness;
pub mod slope;
pub mod sum;
pub mod truth;
pub mod variance;
pub mod weighted;

use super::descriptor::Descriptor;
use crate::exact::End;
use norm::Order;

/// The imports that the file of every formula needs.
mod prelude {
    pub use crate::error::Result;
    pub use crate::exact::{LaneState, Monomial, Real};
    pub use crate::kernels::number::element::{self, Encoded};
    pub use crate::kernels::reduce::Finish;
    pub use crate::kernels::state::{Component, Counter, NanPolicy, ResultSpec, Totals};
    pub use crate::reduction::descriptor::{Descriptor, Facts, OnDevice, ResultType, ShortLane, Units, WithoutValues};
    pub use crate::shape::DType;
    pub use cubecl::prelude::*;
}

/// The type of a reduction's parameter.
trait Parameter: Copy + 'static {
    const VALUES: &[Self];
}

impl Parameter for bool {
    const VALUES: &[Self] = &[false, true];
}

impl Parameter for Order {
    const VALUES: &[Self] = &[Self::One, Self::Two, Self::Infinity];
}

/// Defines [`Reduction`] from a list. Each entry has a variant, with at most one parameter, and the variant's
/// descriptor.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $variant:ident $({ #[$field_doc:meta] $field:ident: $field_type:ty })? $(($item:ident: $item_type:ty))?
            => $descriptor:expr,
    )*) => {
        /// What to compute from each lane: the elements that differ only along the reduced axes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Reduction {
            $($(#[$doc])* $variant $({ #[$field_doc] $field: $field_type })? $(($item_type))?,)*
        }

        impl Reduction {
            pub(crate) fn descriptor(self) -> Box<dyn Descriptor> {
                match self {
                    $(Self::$variant $({ $field })? $(($item))? => Box::new($descriptor),)*
                }
            }

            /// Returns every reduction, with every value of its parameter.
            pub(crate) fn all() -> Vec<Self> {
                let mut all = Vec::new();
                $($(for &$field in <$field_type>::VALUES)? $(for &$item in <$item_type>::VALUES)? {
                    all.push(Self::$variant $({ $field })? $(($item))?);
                })*
                all
            }
        }
    };
}

reductions! {
    /// `Σx`. Floats keep their type, 8- and 16-bit floats give `float32`, and bools and ints give `int64` (`uint64`
    /// stays). Only the total can overflow: to infinity for floats, and with an error for ints.
    Sum => sum::Sum::OF_VALUES,
    /// `Σx / n`, typed as the sum, except that ints give `float64`.
    Mean => mean::Mean,
    /// The least element, with -0.0 below 0.0. It skips NaN by default, and gives NaN if that leaves nothing.
    Min => extreme::Extreme { end: End::Lowest },
    /// The greatest element. It skips NaN by default, and gives NaN if that leaves nothing.
    Max => extreme::Extreme { end: End::Highest },
    /// `Σ|x - mean|² / n`, typed as the mean but always real. Any infinity gives NaN.
    Variance {
        /// Whether to divide by `n - 1` instead.
        sample: bool
    } => variance::Variance { sample, root: false },
    /// The square root of the exact variance.
    Stddev {
        /// Whether the variance divides by `n - 1`.
        sample: bool
    } => variance::Variance { sample, root: true },
    /// A norm, typed as the variance.
    Norm(order: Order) => norm::Norm(order),
    /// `Πx`, typed as the sum. It is exact for ints. For floats it is within 1 ulp, and does not have the same bits in
    /// every layout.
    Product => product::Product,
    /// The first index of the minimum, in row-major order of the reduced axes.
    ArgMin => position::Position(End::Lowest),
    /// The first index of the maximum, in row-major order of the reduced axes.
    ArgMax => position::Position(End::Highest),
    /// The number of cells that are not missing, nor NaN if that is skipped.
    Count => count::Count::USED,
    /// Whether any element is not zero.
    Any => truth::Truth { all: false },
    /// Whether no element is zero.
    All => truth::Truth { all: true },
    /// The third central moment over the cube of the standard deviation, typed as the variance. Constant data gives
    /// NaN.
    Skewness {
        /// Whether to correct the bias, as pandas does. That needs three values.
        sample: bool
    } => skewness::Skewness { sample },
    /// The excess kurtosis: the fourth central moment over the square of the variance, less 3. It is typed as the
    /// variance, and constant data gives NaN.
    Kurtosis {
        /// Whether to correct the bias, as pandas does. That needs four values.
        sample: bool
    } => kurtosis::Kurtosis { sample },
    /// The slope of the least-squares line over the elements' positions in their lane or group, which count missing
    /// cells too. [`slope`](super::slope) takes other values instead.
    Slope => slope::Slope,
}

impl Reduction {
    pub(crate) fn name(self) -> &'static str {
        self.descriptor().facts().name
    }
}
