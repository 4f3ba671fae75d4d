//! Exact sums, which add without rounding and so in any order.

use super::real::Real;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use serde::{Deserialize, Serialize};

/// No sum of floats, or of their fourth powers, has a bit further from 1 than this.
const FARTHEST_BIT: u64 = 4400;

/// A dyadic rational: the number `integer × 2^exponent`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "(String, i32)", into = "(String, i32)")]
pub struct Dyadic {
    integer: BigInt,
    exponent: i32,
}

impl Dyadic {
    pub const ZERO: Self = Self { integer: BigInt::ZERO, exponent: 0 };

    pub fn whole(integer: impl Into<BigInt>) -> Self {
        Self::new(integer.into(), 0)
    }

    /// Returns `integer × 2^exponent` in lowest terms, so that equal numbers are written alike.
    pub fn new(integer: BigInt, exponent: i32) -> Self {
        match integer.trailing_zeros() {
            None => Self::ZERO,
            Some(0) => Self { integer, exponent },
            Some(zeros) => Self { integer: integer >> zeros, exponent: exponent + zeros as i32 },
        }
    }

    /// Returns the sum of some terms. Each term is a multiple of a power of two, and the exponent of that power.
    pub fn of_terms(terms: &[(i64, i32)]) -> Self {
        let least = terms.iter().map(|&(_, exponent)| exponent).min().unwrap_or(0);
        Self::new(terms.iter().map(|&(multiple, exponent)| BigInt::from(multiple) << (exponent - least)).sum(), least)
    }

    /// Splits the number into terms, as the reverse of [`Self::of_terms`].
    pub fn terms(&self) -> impl Iterator<Item = (i64, i32)> {
        let sign = if self.integer.is_negative() { -1 } else { 1 };
        self.integer.iter_u32_digits().map(move |digit| sign * i64::from(digit)).zip((self.exponent..).step_by(32))
    }

    /// Returns the number divided by `2^exponent`, if that is whole.
    pub fn in_units(&self, exponent: i32) -> Option<BigInt> {
        let shift = if self.integer.is_zero() { 0 } else { u32::try_from(self.exponent - exponent).ok()? };
        Some(&self.integer << shift)
    }

    pub fn value(&self) -> Real {
        Real::scaled(self.integer.clone(), self.exponent.into())
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::new(&self.integer * &other.integer, self.exponent + other.exponent)
    }

    pub fn times_whole(&self, factor: impl Into<BigInt>) -> Self {
        Self::new(&self.integer * factor.into(), self.exponent)
    }

    pub fn pow(&self, power: u32) -> Self {
        Self { integer: self.integer.pow(power), exponent: self.exponent * power as i32 }
    }

    /// Returns `self / √radicand`, or NaN if the radicand is zero. This must be the last step of a formula.
    pub fn over_root_of(&self, radicand: &Self) -> Real {
        self.times(self).value().over(&radicand.value()).sqrt().with_sign(self.value().is_negative())
    }

    pub fn negated(self) -> Self {
        Self { integer: -self.integer, ..self }
    }

    pub fn minus(&self, other: &Self) -> Self {
        let mut difference = other.clone().negated();
        difference.add(self);
        difference
    }

    /// Returns the greatest whole number that is not above this one.
    pub fn floor(&self) -> BigInt {
        if self.exponent < 0 { &self.integer >> -self.exponent } else { &self.integer << self.exponent }
    }

    pub fn add(&mut self, other: &Self) {
        if self.integer.is_zero() {
            return self.clone_from(other);
        }
        let own = std::mem::take(&mut self.integer);
        *self = match self.exponent - other.exponent {
            above @ 0.. => Self::new((own << above) + &other.integer, other.exponent),
            below => Self::new(own + (&other.integer << -below), self.exponent),
        };
    }
}

impl TryFrom<(String, i32)> for Dyadic {
    type Error = String;

    fn try_from((digits, exponent): (String, i32)) -> Result<Self, String> {
        if digits.len() as u64 > FARTHEST_BIT || u64::from(exponent.unsigned_abs()) > FARTHEST_BIT {
            return Err("a total is out of range".into());
        }
        Ok(Self::new(digits.parse().map_err(|_| format!("`{digits:.40}` is not an integer"))?, exponent))
    }
}

impl From<Dyadic> for (String, i32) {
    fn from(number: Dyadic) -> Self {
        (number.integer.to_string(), number.exponent)
    }
}

/// The total of a sum's finite terms, with a flag for each kind of term that is not finite.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    #[serde(rename = "total")]
    pub finite: Dyadic,
    pub nan: bool,
    pub inf: bool,
    pub minus_inf: bool,
}

impl Total {
    /// Returns the total of a single term.
    pub fn of(term: &Real) -> Self {
        match *term {
            Real::Finite { negative, ref magnitude, exponent } => {
                let finite = Dyadic::new(magnitude.clone().into(), exponent as i32);
                Self { finite: if negative { finite.negated() } else { finite }, ..Self::default() }
            }
            Real::Infinite { negative } => Self { inf: !negative, minus_inf: negative, ..Self::default() },
            Real::Nan => Self { nan: true, ..Self::default() },
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.finite.add(&other.finite);
        self.nan |= other.nan;
        self.inf |= other.inf;
        self.minus_inf |= other.minus_inf;
    }

    #[cfg(feature = "files")]
    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.finite.integer.is_zero()
    }

    pub fn is_finite(&self) -> bool {
        !(self.nan || self.inf || self.minus_inf)
    }

    pub fn value(&self) -> Real {
        match (self.nan, self.inf, self.minus_inf) {
            (true, ..) | (false, true, true) => Real::Nan,
            (false, false, false) => self.finite.value(),
            (false, _, negative) => Real::Infinite { negative },
        }
    }
}
