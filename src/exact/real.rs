//! Real numbers of any length, from which the host makes results.
//!
//! A quotient or a root is cut off far below the last bit of any type, and gets a sticky bit: its own last bit is set
//! if the cut lost something. This is known as rounding to odd. No rounding boundary then lies between the result and
//! the exact value, so both round to the same float.

use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;
use num_traits::Zero;
use std::cmp::Ordering;

/// The number of bits that a quotient keeps. Its square root must still place the 64 bits of an int, which takes twice
/// as many and a few more.
const PRECISION: u64 = 192;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Real {
    /// The number `±magnitude × 2^exponent`. Zero has a sign.
    Finite {
        negative: bool,
        magnitude: BigUint,
        exponent: i64,
    },
    Infinite {
        negative: bool,
    },
    Nan,
}

/// Returns `truncated` with one more bit, which is set unless the truncation was exact.
fn with_sticky_bit(negative: bool, truncated: BigUint, exponent: i64, exact: bool) -> Real {
    Real::Finite { negative, magnitude: (truncated << 1u8) + u8::from(!exact), exponent: exponent - 1 }
}

impl Real {
    /// Returns `integer × 2^exponent`.
    pub fn scaled(integer: BigInt, exponent: i64) -> Self {
        let (sign, magnitude) = integer.into_parts();
        Self::Finite { negative: sign == Sign::Minus, magnitude, exponent }
    }

    pub fn whole(integer: impl Into<BigInt>) -> Self {
        Self::scaled(integer.into(), 0)
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Finite { magnitude, .. } if magnitude.is_zero())
    }

    pub fn is_negative(&self) -> bool {
        matches!(self, Self::Finite { negative: true, .. } | Self::Infinite { negative: true })
    }

    /// Divides by a count, or by a product of counts. A divisor of zero gives NaN.
    pub fn divided_by(&self, divisor: u128) -> Self {
        self.quotient(&divisor.into(), PRECISION + u64::from(u128::BITS))
    }

    /// Divides by `10^power`. The quotient keeps enough bits for [`Self::divided_by`] to follow.
    pub fn divided_by_power_of_ten(&self, power: u32) -> Self {
        if power == 0 {
            return self.clone();
        }
        let divisor = BigUint::from(10u8).pow(power);
        self.quotient(&divisor, PRECISION + u64::from(u128::BITS) + divisor.bits())
    }

    /// Divides one exact number by another. The quotient is NaN unless the divisor is finite and not zero. A quotient
    /// of zero is positive.
    pub fn over(&self, divisor: &Self) -> Self {
        let Self::Finite { negative, magnitude, exponent: power } = divisor else { return Self::Nan };
        let mut quotient = self.quotient(magnitude, PRECISION + magnitude.bits());
        if let Self::Finite { exponent, .. } = &mut quotient {
            *exponent -= power;
        }
        quotient.with_sign(self.is_negative() != *negative && !self.is_zero())
    }

    pub fn with_sign(mut self, is_negative: bool) -> Self {
        if let Self::Finite { negative, .. } | Self::Infinite { negative } = &mut self {
            *negative = is_negative;
        }
        self
    }

    pub fn times_power_of_ten(mut self, power: u32) -> Self {
        if let Self::Finite { magnitude, .. } = &mut self {
            *magnitude *= BigUint::from(10u8).pow(power);
        }
        self
    }

    /// Divides by a whole number, after lengthening the dividend by `shift` bits.
    fn quotient(&self, divisor: &BigUint, shift: u64) -> Self {
        match self {
            _ if divisor.is_zero() => Self::Nan,
            Self::Finite { negative, magnitude, exponent } => {
                let (quotient, remainder) = (magnitude << shift).div_rem(divisor);
                with_sticky_bit(*negative, quotient, exponent - shift as i64, remainder.is_zero())
            }
            Self::Infinite { .. } | Self::Nan => self.clone(),
        }
    }

    /// Returns the square root. Taking it must be the last step of a formula.
    pub fn sqrt(&self) -> Self {
        match self {
            _ if self.is_negative() && !self.is_zero() => Self::Nan,
            Self::Finite { negative, magnitude, exponent } => {
                // The exponent must be even to be halved.
                let shift = PRECISION as i64 + exponent.rem_euclid(2);
                let square = magnitude << shift;
                let root = square.sqrt();
                let exact = &root * &root == square;
                with_sticky_bit(*negative, root, (exponent - shift) / 2, exact)
            }
            Self::Infinite { .. } | Self::Nan => self.clone(),
        }
    }

    /// Compares two numbers in the order that extremes use, in which -0 lies below 0. Returns `None` if either is NaN.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        let by_magnitude = match (self, other) {
            (Self::Nan, _) | (_, Self::Nan) => return None,
            (Self::Infinite { .. }, Self::Infinite { .. }) => Ordering::Equal,
            (Self::Infinite { .. }, Self::Finite { .. }) => Ordering::Greater,
            (Self::Finite { .. }, Self::Infinite { .. }) => Ordering::Less,
            (Self::Finite { magnitude: a, exponent: x, .. }, Self::Finite { magnitude: b, exponent: y, .. }) => {
                let least = x.min(y);
                (a << (x - least)).cmp(&(b << (y - least)))
            }
        };
        let by_sign = other.is_negative().cmp(&self.is_negative());
        Some(by_sign.then(if self.is_negative() { by_magnitude.reverse() } else { by_magnitude }))
    }
}
