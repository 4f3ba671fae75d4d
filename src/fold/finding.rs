//! What the fold is asked for, and what it finds.

use crate::exact::{Monomial, Monomials};
use crate::shape::DType;

/// What to find of elements of a real type, beside their [`Census`].
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub dtype: DType,
    /// The type of the input that is read beside them, if there is one. Only groups take pairs.
    pub second: Option<DType>,
    pub sums: Monomials,
    pub extremes: bool,
}

impl Wanted {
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

/// How many cells there are of each kind but the usual one, which is finite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub missing: u64,
    pub nan: u64,
    pub inf: u64,
    pub minus_inf: u64,
}

impl Census {
    pub fn add(&mut self, other: Self) {
        self.missing += other.missing;
        self.nan += other.nan;
        self.inf += other.inf;
        self.minus_inf += other.minus_inf;
    }
}

/// A fact about some of a lane's cells. Terms and extremes cover the finite ones alone, so the fold need not know what
/// a reduction does with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// A lane whose length was not known has this many cells. It comes before their census.
    Cells(u64),
    /// There is none for cells that are all finite.
    Census(Census),
    /// A sum gains `multiple × 2^exponent`, which is a whole number of its least terms.
    Term { sum: Monomial, multiple: i64, exponent: i32 },
    /// A sum has a term that is not finite, from a pair with an infinity. For one input, the census tells that.
    Special { sum: Monomial, special: Special },
    /// The lowest and the highest, as the bits of a `float64`, or of an int that is widened to 64.
    Extremes([u64; 2]),
}

/// Lanes, each with a fact.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Findings(pub Vec<(usize, Fact)>);

impl Findings {
    #[inline(always)]
    pub fn add_term(&mut self, lane: usize, sum: Monomial, multiple: i64, exponent: i32) {
        if multiple != 0 {
            self.0.push((lane, Fact::Term { sum, multiple, exponent }));
        }
    }
}
