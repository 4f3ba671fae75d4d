//! Turns quantiles into exact fractions, and finds where those lie among the ranks of a lane.

use crate::error::{Error, Result};
pub use crate::kernels::order::pick::Method;
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{Float, ToPrimitive, Zero};

/// The most quantiles of one call.
const MOST_QUANTILES: usize = 1 << 20;

/// Quantiles as the fractions that they stand for.
pub struct Fractions {
    pub method: Method,
    fractions: Vec<Fraction>,
}

#[derive(Debug, PartialEq)]
struct Fraction {
    numerator: BigUint,
    denominator: BigUint,
}

/// The place of a quantile, which lies `weight / whole` of the way from `rank` to the next rank.
pub struct Place<'a> {
    pub rank: u64,
    pub weight: BigUint,
    pub whole: &'a BigUint,
}

impl Place<'_> {
    /// Returns the ranks on both sides of the place. If the place lies on a rank, both are that rank.
    pub fn ranks(&self) -> [u64; 2] {
        [self.rank, self.rank + u64::from(!self.weight.is_zero())]
    }
}

impl Fraction {
    fn new(numerator: impl Into<BigUint>, denominator: impl Into<BigUint>) -> Self {
        Self { numerator: numerator.into(), denominator: denominator.into() }
    }

    /// Returns the fraction with the least denominator that rounds to `float`, which lies from 0 to 1.
    fn simplest(float: f64) -> Self {
        if float == 0.0 {
            return Self::new(0u8, 1u8);
        }
        // The numbers that round to the float lie between the points halfway to its neighbours.
        let [below, own, above] = [float.next_down(), float, float.next_up()].map(|float| float.integer_decode());
        let least_exponent = below.1.min(own.1);
        let in_units = |(mantissa, exponent, _): (u64, i16, i8)| BigUint::from(mantissa) << (exponent - least_exponent);
        let halfway_to =
            |neighbour| Self::new(in_units(neighbour) + in_units(own), BigUint::from(2u8) << -least_exponent);
        Self::simplest_between(halfway_to(below), halfway_to(above))
    }

    /// Returns the simplest fraction strictly between `low` and `high`, by descending the Stern-Brocot tree. Its
    /// continued fraction has the terms that those of the ends share, and then the least term that lies between theirs.
    /// A denominator of 0 stands for infinity.
    fn simplest_between(mut low: Self, mut high: Self) -> Self {
        let (mut earlier, mut latest) = (Self::new(0u8, 1u8), Self::new(1u8, 0u8));
        loop {
            let (whole, low_rest) = low.numerator.div_rem(&low.denominator);
            let high_rest = high.numerator - &whole * &high.denominator;
            let is_last = high_rest > high.denominator;
            let term = whole + u8::from(is_last);
            let convergent = Self::new(
                &term * &latest.numerator + earlier.numerator,
                term * &latest.denominator + earlier.denominator,
            );
            if is_last {
                return convergent;
            }
            (earlier, latest) = (latest, convergent);
            (low, high) = (Self::new(high.denominator, high_rest), Self::new(low.denominator, low_rest));
        }
    }
}

impl Fractions {
    pub fn new(quantiles: &[f64], method: Method) -> Result<Self> {
        if let Some(outside) = quantiles.iter().find(|quantile| !(0.0..=1.0).contains(*quantile)) {
            return Err(Error::Value(message!(
                "a quantile lies between 0 and 1, as 0.95 does, and {outside} does not"
            )));
        }
        if quantiles.len() > MOST_QUANTILES {
            return Err(Error::TooLarge(message!("{} quantiles, and the limit is {MOST_QUANTILES}", quantiles.len())));
        }
        Ok(Self { method, fractions: quantiles.iter().copied().map(Fraction::simplest).collect() })
    }

    pub fn count(&self) -> usize {
        self.fractions.len()
    }

    /// Returns the numerator and the denominator of the fraction at `index`, if each fits 64 bits.
    pub fn in_words(&self, index: usize) -> Option<[u64; 2]> {
        let Fraction { numerator, denominator } = &self.fractions[index];
        Some([numerator.to_u64()?, denominator.to_u64()?])
    }

    /// Returns the number of bits in the longest denominator.
    pub fn denominator_bits(&self) -> u64 {
        self.fractions.iter().map(|fraction| fraction.denominator.bits()).max().unwrap_or(0)
    }

    /// Returns the place of each quantile in a lane that has `values` values.
    pub fn places(&self, values: u64) -> Vec<Place<'_>> {
        self.fractions.iter().map(|fraction| self.place(fraction, values)).collect()
    }

    fn place<'a>(&self, Fraction { numerator, denominator: whole }: &'a Fraction, values: u64) -> Place<'a> {
        let (rank, weight) = (numerator * values.saturating_sub(1)).div_rem(whole);
        let rank = rank.to_u64().expect("it is below the number of values");
        let goes_up = match self.method {
            Method::Linear => return Place { rank, weight, whole },
            Method::Lower => false,
            Method::Higher => !weight.is_zero(),
            Method::Nearest => (weight * 2u8).cmp(whole).then((rank % 2).cmp(&0)).is_gt(),
        };
        Place { rank: rank + u64::from(goes_up), weight: BigUint::ZERO, whole }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::Real;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_short_fraction_is_found_again_from_its_float(denominator in 1..10_000_000u32, numerator: u32) {
            let numerator = numerator % (denominator + 1);
            let common = numerator.gcd(&denominator);
            let found = Fraction::simplest(f64::from(numerator) / f64::from(denominator));
            prop_assert_eq!(found, Fraction::new(numerator / common, denominator / common));
        }

        #[test]
        fn any_float_is_the_nearest_to_its_fraction(bits in prop_oneof![0..9u64, 0..=1f64.to_bits()], power in 0..1023u64) {
            for float in [bits, power << 52].map(f64::from_bits) {
                let Fraction { numerator, denominator } = Fraction::simplest(float);
                prop_assert_eq!(Real::whole(numerator).over(&Real::whole(denominator)).to_f64(), float);
            }
        }
    }
}
