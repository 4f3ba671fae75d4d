//! The formulas for the covariance and for Pearson's correlation.

use super::prelude::*;
use crate::exact::Monomials;

/// The statistic that is found for each pair of columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Covariance { sample: bool },
    Correlation,
}

impl Relation {
    pub fn name(self) -> &'static str {
        if self == Self::Correlation { "correlation" } else { "covariance" }
    }

    /// Returns the sums that the formula reads, beside the count.
    pub fn sums(self) -> Monomials {
        let squares = [Monomial::A2, Monomial::B2].into_iter().filter(|_| self == Self::Correlation);
        [Monomial::A, Monomial::B, Monomial::AB].into_iter().chain(squares).collect()
    }

    /// Returns the unrounded result for a pair of columns.
    pub fn of(self, pair: &LaneState) -> Real {
        let Some(joint) = pair.central(Monomial::AB) else { return Real::Nan };
        match self {
            Self::Covariance { sample } => {
                let divisor = u128::from(pair.count) * u128::from(pair.count.saturating_sub(sample.into()));
                pair.unscaled(joint.value(), Monomial::AB).divided_by(divisor)
            }
            Self::Correlation => {
                let [of_a, of_b] =
                    [Monomial::A2, Monomial::B2].map(|squares| pair.central(squares).expect("all is finite"));
                joint.over_root_of(&of_a.times(&of_b))
            }
        }
    }
}
