//! Exact sums. They add without rounding, in any order.

use super::real::Real;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use serde::{Deserialize, Serialize};

/// No sum of floats, or of their fourth powers, has a bit further from 1 than this.
const FARTHEST_BIT: u64 = 4400;

/// `integer × 2^exponent`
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

    /// In lowest terms, so that equal numbers are written alike.
    pub fn new(integer: BigInt, exponent: i32) -> Self {
        match integer.trailing_zeros() {
            None => Self::ZERO,
            Some(0) => Self { integer, exponent },
            Some(zeros) => Self { integer: integer >> zeros, exponent: exponent + zeros as i32 },
        }
    }

    /// The sum of some terms, each a multiple and its exponent.
    pub fn of_terms(terms: &[(i64, i32)]) -> Self {
        let least = terms.iter().map(|&(_, exponent)| exponent).min().unwrap_or(0);
        Self::new(terms.iter().map(|&(multiple, exponent)| BigInt::from(multiple) << (exponent - least)).sum(), least)
    }

    /// The reverse of [`Self::of_terms`].
    pub fn terms(&self) -> impl Iterator<Item = (i64, i32)> {
        let sign = if self.integer.is_negative() { -1 } else { 1 };
        self.integer.iter_u32_digits().map(move |digit| sign * i64::from(digit)).zip((self.exponent..).step_by(32))
    }

    /// The number as a multiple of `2^exponent`, if it is one.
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

    /// `self / √radicand`, as the last step of a formula. It is NaN if the radicand is zero.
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

    /// The whole number at or below it.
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

/// The total of a sum's finite terms, and which others it has met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    #[serde(rename = "total")]
    pub finite: Dyadic,
    pub nan: bool,
    pub inf: bool,
    pub minus_inf: bool,
}

impl Total {
    /// Of one element.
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
