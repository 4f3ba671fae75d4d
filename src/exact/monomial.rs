//! Monomials, which are what an exact sum adds up for each element: a product of the inputs `a` and `b`, each to a
//! power.

use super::real::Real;
use super::total::{Dyadic, Total};
use std::fmt;

/// The greatest number of factors that a monomial may have.
pub const MAX_DEGREE: usize = 4;

/// A product of powers of `a` and `b`. Monomials are ordered as their sums lie in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Monomial {
    b: u8,
    a: u8,
    /// Whether the factors are magnitudes. They always are if both powers are even, so `a²` of a complex number is
    /// `|a|²`.
    of_magnitudes: bool,
}

impl Monomial {
    pub const A: Self = Self::new(1, 0);
    pub const ABS_A: Self = Self { of_magnitudes: true, ..Self::A };
    pub const A2: Self = Self::new(2, 0);
    pub const A3: Self = Self::new(3, 0);
    pub const A4: Self = Self::new(4, 0);
    pub const B: Self = Self::new(0, 1);
    pub const AB: Self = Self::new(1, 1);
    pub const B2: Self = Self::new(0, 2);

    /// Returns the product of `a` and `b` to these powers.
    pub const fn new(a: usize, b: usize) -> Self {
        assert!(a + b >= 1 && a + b <= MAX_DEGREE, "a monomial has one to four factors");
        Self { a: a as u8, b: b as u8, of_magnitudes: a.is_multiple_of(2) && b.is_multiple_of(2) }
    }

    /// Returns the power of each input.
    #[inline]
    pub fn powers(self) -> [usize; 2] {
        [self.a.into(), self.b.into()]
    }

    #[inline]
    pub fn degree(self) -> usize {
        usize::from(self.a + self.b)
    }

    /// Returns the input of each factor: 0 for `a`, and 1 for `b`.
    #[inline]
    pub fn factors(self) -> impl Iterator<Item = usize> {
        (0..self.degree()).map(move |factor| usize::from(factor >= self.a.into()))
    }

    /// Returns whether the monomial can be negative.
    #[inline]
    pub fn is_signed(self) -> bool {
        !self.of_magnitudes
    }

    /// Returns the scale of the monomial of some decimals, given the scale of each input.
    pub fn scale(self, scales: [u32; 2]) -> u32 {
        self.factors().map(|input| scales[input]).sum()
    }

    /// Evaluates the monomial for one element of each input.
    pub fn of(self, inputs: [&Real; 2]) -> Total {
        let factors = self.factors().map(|input| inputs[input]);
        let factors = Vec::from_iter(factors.map(|x| x.clone().with_sign(self.is_signed() && x.is_negative())));
        if factors.iter().all(|x| matches!(x, Real::Finite { .. })) {
            let finite = factors.iter().fold(Dyadic::whole(1), |product, x| product.times(&Total::of(x).finite));
            return Total { finite, ..Total::default() };
        }
        // Beside an infinity or a NaN, all that counts of a finite factor is its sign, and whether it is zero.
        let stand_in = |x: &Real| match x {
            Real::Finite { negative, .. } if !x.is_zero() => 1.0 - 2.0 * f64::from(*negative),
            _ => x.to_f64(),
        };
        Total::of(&Real::from_f64(factors.iter().map(stand_in).product()))
    }

    /// Returns the index of the monomial's bit in a [`Monomials`].
    #[inline]
    fn bit(self) -> u32 {
        2 * (u32::from(self.b) * POWERS + u32::from(self.a)) + u32::from(self.of_magnitudes)
    }

    #[inline]
    fn of_bit(bit: u32) -> Self {
        Self { b: (bit / 2 / POWERS) as u8, a: (bit / 2 % POWERS) as u8, of_magnitudes: bit % 2 == 1 }
    }
}

/// The number of powers that one input may have, counting 0.
const POWERS: u32 = MAX_DEGREE as u32 + 1;

/// Writes a monomial as its factors, such as `aab`. Stored states use this as the name of its total.
impl fmt::Display for Monomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = if *self == Self::new(self.a.into(), self.b.into()) { "" } else { "|" };
        write!(f, "{bar}{}{bar}", String::from_iter(self.factors().map(|input| ['a', 'b'][input])))
    }
}

/// A set of monomials. It is one word, because a kernel's parameters cannot hold a `Vec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Monomials(u64);

impl Monomials {
    #[inline]
    pub fn has(self, monomial: Monomial) -> bool {
        self.0 >> monomial.bit() & 1 == 1
    }

    /// Returns whether the set has this monomial and no other.
    #[inline]
    pub fn is_just(self, monomial: Monomial) -> bool {
        self.0 == 1 << monomial.bit()
    }

    /// Returns the monomials in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Monomial> {
        let without_lowest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        let rests = std::iter::successors(Some(self.0), without_lowest).take_while(|&bits| bits != 0);
        rests.map(|bits| Monomial::of_bit(bits.trailing_zeros()))
    }

    /// Returns the highest degree in the set, or 0 if the set is empty.
    #[inline]
    pub fn degree(self) -> usize {
        self.iter().map(Monomial::degree).max().unwrap_or(0)
    }

    pub fn has_second_input(self) -> bool {
        self.iter().any(|monomial| monomial.b > 0)
    }
}

impl FromIterator<Monomial> for Monomials {
    fn from_iter<T: IntoIterator<Item = Monomial>>(all: T) -> Self {
        Self(all.into_iter().fold(0, |bits, monomial| bits | 1 << monomial.bit()))
    }
}
