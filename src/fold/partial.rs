//! What the fold is asked for, and the partial results that it gives.

use crate::exact::{Monomial, Monomials};
use crate::shape::DType;

/// The statistics that a fold is to compute from elements of a real type. Their [`Census`] is always taken.
#[derive(Clone, Copy, Debug)]
pub struct FoldSpec {
    pub dtype: DType,
    /// The type of the second input, if the fold is over pairs. Only the fold by groups takes pairs.
    pub second: Option<DType>,
    pub sums: Monomials,
    pub extremes: bool,
}

impl FoldSpec {
    pub fn is_plain_sum(self) -> bool {
        self.sums.is_just(Monomial::A) && !self.extremes
    }
}

/// A term that is not finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Special {
    Nan,
    Inf,
    MinusInf,
}

impl Special {
    pub fn value(self) -> f64 {
        match self {
            Self::Nan => f64::NAN,
            Self::Inf => f64::INFINITY,
            Self::MinusInf => f64::NEG_INFINITY,
        }
    }
}

/// The number of cells of each kind, other than the usual kind, which is finite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub missing: u64,
    pub nan: u64,
    pub inf: u64,
    pub minus_inf: u64,
}

#[cfg(feature = "files")]
impl Census {
    pub fn add(&mut self, other: Self) {
        self.missing += other.missing;
        self.nan += other.nan;
        self.inf += other.inf;
        self.minus_inf += other.minus_inf;
    }
}

/// A partial result for some of a lane's cells. Terms and extremes cover the finite ones alone, so the fold need not
/// know what a reduction does with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partial {
    /// The number of cells in a lane whose length was not known beforehand. It comes before their census.
    Cells(u64),
    /// The counts of the cells that are missing or not finite. It may be left out if there are no such cells.
    Census(Census),
    /// A sum gains `multiple × 2^exponent`, which is a whole multiple of the least term that the sum can have.
    Term { sum: Monomial, multiple: i64, exponent: i32 },
    /// A sum has a term that is not finite, from a pair with an infinity. A fold of one input leaves this to the
    /// census.
    Special { sum: Monomial, special: Special },
    /// The lowest and the highest element, each as the bits of a `float64` or of an int that is widened to 64 bits.
    Extremes([u64; 2]),
}

/// A list of partial results, each with the lane that it is about.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Partials(pub Vec<(usize, Partial)>);

impl Partials {
    #[inline(always)]
    pub fn add_term(&mut self, lane: usize, sum: Monomial, multiple: i64, exponent: i32) {
        if multiple != 0 {
            self.0.push((lane, Partial::Term { sum, multiple, exponent }));
        }
    }
}
