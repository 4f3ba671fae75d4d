//! Exact numbers, and their encodings. It shares no code with the kernels.

use nu_plugin_gpu::DType::{self, *};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

/// A number in units of its type's least value.
#[derive(Clone, Debug, PartialEq)]
pub enum Exact {
    Finite(BigInt),
    Infinite { negative: bool },
    Nan,
}

/// A real type, or the parts of a complex one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Float { exponent: u32, fraction: u32 },
    Int { bits: u32, signed: bool },
}

pub fn parts(dtype: DType) -> usize {
    1 + usize::from(matches!(dtype, Complex64 | Complex128))
}

impl Format {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            Float16 => Self::Float { exponent: 5, fraction: 10 },
            Bfloat16 => Self::Float { exponent: 8, fraction: 7 },
            Float32 | Complex64 => Self::Float { exponent: 8, fraction: 23 },
            Float64 | Complex128 => Self::Float { exponent: 11, fraction: 52 },
            Bool => Self::Int { bits: 1, signed: false },
            _ => Self::Int { bits: 8 * dtype.bytes() as u32, signed: matches!(dtype, Int8 | Int16 | Int32 | Int64) },
        }
    }

    /// The number of units in 1.
    pub fn one(self) -> BigInt {
        let Self::Float { exponent, fraction } = self else { return BigInt::one() };
        BigInt::one() << ((1 << (exponent - 1)) - 2 + fraction)
    }

    pub fn sign_bit(self) -> u64 {
        if let Self::Float { exponent, fraction } = self { 1 << (exponent + fraction) } else { 0 }
    }

    pub fn infinity(self) -> u64 {
        if let Self::Float { fraction, .. } = self { self.sign_bit() - (1 << fraction) } else { 0 }
    }

    pub fn decode(self, bits: u64) -> Exact {
        let (negative, magnitude) = (bits & self.sign_bit() != 0, bits & !self.sign_bit());
        match self {
            Self::Int { bits: width, signed } if signed && bits >> (width - 1) == 1 => {
                Exact::Finite(BigInt::from(bits) - (BigInt::one() << width))
            }
            Self::Int { .. } => Exact::Finite(bits.into()),
            _ if magnitude > self.infinity() => Exact::Nan,
            _ if magnitude == self.infinity() => Exact::Infinite { negative },
            Self::Float { fraction, .. } => {
                let shift = (magnitude >> fraction).max(1) - 1;
                let value = BigInt::from(magnitude - (shift << fraction)) << shift;
                Exact::Finite(if negative { -value } else { value })
            }
        }
    }

    /// The bits of `value / scale`, rounded to nearest and even. Nothing if an int type cannot hold it.
    pub fn encode(self, value: &Exact, scale: &BigInt) -> Option<u64> {
        let sign = |negative: bool| if negative { self.sign_bit() } else { 0 };
        match (self, value) {
            (Self::Int { bits, signed }, Exact::Finite(value)) => {
                let whole = i128::try_from(value / scale).ok().filter(|_| (value % scale).is_zero())?;
                let range = if signed { -(1i128 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
                range.contains(&whole).then_some(whole as u64 & u64::MAX >> (64 - bits))
            }
            (Self::Int { .. }, _) => None,
            (Self::Float { fraction, .. }, Exact::Nan) => Some(self.infinity() | 1 << (fraction - 1)),
            (_, &Exact::Infinite { negative }) => Some(self.infinity() | sign(negative)),
            (Self::Float { fraction, .. }, Exact::Finite(value)) => {
                let units = value.abs() * self.one();
                let shift = (&units / scale).bits().saturating_sub(u64::from(fraction) + 1);
                let ratio = BigRational::new_raw(units, scale << shift);
                let (floor, rest) = (ratio.to_integer(), ratio.numer() % ratio.denom() * 2u8);
                let up = rest > *ratio.denom() || (rest == *ratio.denom() && floor.bit(0));
                let bits = (u128::from(shift) << fraction) + u128::try_from(floor).unwrap() + u128::from(up);
                Some(bits.min(self.infinity().into()) as u64 | sign(value.is_negative()))
            }
        }
    }

    /// The bits of the square root of `value / scale`.
    pub fn encode_root(self, value: &Exact, scale: &BigInt) -> Option<u64> {
        let Exact::Finite(value) = value else { return self.encode(value, scale) };
        // In quarter units, an inexact root lies strictly between the same two midpoints as its floor plus a half.
        let quarters: BigInt = self.one() * 4;
        let squared = value * &quarters * &quarters;
        let floor = (&squared / scale).sqrt();
        let inexact = &floor * &floor * scale != squared;
        self.encode(&Exact::Finite(floor * 2 + u8::from(inexact)), &(quarters * 2))
    }
}

impl Exact {
    pub fn is_negative(&self) -> bool {
        matches!(self, Self::Infinite { negative: true }) || matches!(self, Self::Finite(value) if value.is_negative())
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Finite(value) if value.is_zero())
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(a + b),
            (Self::Finite(_), special) | (special, Self::Finite(_)) => special,
            (a, b) if a == b => a,
            _ => Self::Nan,
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(a * b),
            _ if [self, other].iter().any(|x| **x == Self::Nan || x.is_zero()) => Self::Nan,
            _ => Self::Infinite { negative: self.is_negative() != other.is_negative() },
        }
    }

    pub fn negated(&self) -> Self {
        self.times(&Self::Finite((-1).into()))
    }

    pub fn total(terms: impl Iterator<Item = Self>) -> Self {
        terms.fold(Self::Finite(BigInt::ZERO), Self::plus)
    }
}
