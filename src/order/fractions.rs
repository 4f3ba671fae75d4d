//! Where quantiles lie among the ranks of a lane.

use crate::error::{Error, Result};
use num_bigint::BigUint;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

/// The most quantiles of one call.
const MOST: usize = 1 << 20;

/// What a quantile is where it lies between two ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The exact point between their values, rounded once, and typed as a mean.
    #[default]
    Linear,
    /// The value of the lower rank.
    Lower,
    /// The value of the higher rank.
    Higher,
    /// The value of the nearer rank, or halfway between them, of the even one.
    Nearest,
}

/// Quantiles as the decimals that they were written as.
pub struct Fractions {
    pub method: Method,
    numerators: Vec<BigUint>,
    /// A power of ten.
    pub denominator: BigUint,
}

/// `weight` over the denominator of the way from a rank to the next.
pub struct Place {
    pub rank: u64,
    pub weight: BigUint,
}

impl Place {
    /// The same twice, if it lies on one.
    pub fn ranks(&self) -> [u64; 2] {
        [self.rank, self.rank + u64::from(!self.weight.is_zero())]
    }
}

impl Fractions {
    pub fn new(quantiles: &[f64], method: Method) -> Result<Self> {
        if let Some(outside) = quantiles.iter().find(|quantile| !(0.0..=1.0).contains(*quantile)) {
            return Err(Error::Value(format!("a quantile lies between 0 and 1, as 0.95 does, and {outside} does not")));
        }
        if quantiles.len() > MOST {
            return Err(Error::TooLarge(format!("{} quantiles, and the limit is {MOST}", quantiles.len())));
        }
        // Rust writes the shortest digits that give the float back, and no exponent.
        let texts: Vec<String> = quantiles.iter().map(|quantile| quantile.abs().to_string()).collect();
        let decimals = |text: &str| text.split_once('.').map_or(0, |(_, decimals)| decimals.len()) as u32;
        let (ten, most) = (BigUint::from(10u8), texts.iter().map(|text| decimals(text)).max().unwrap_or(0));
        let numerator = |text: &String| {
            text.replace('.', "").parse::<BigUint>().expect("they are digits") * ten.pow(most - decimals(text))
        };
        Ok(Self { method, numerators: texts.iter().map(numerator).collect(), denominator: ten.pow(most) })
    }

    pub fn count(&self) -> usize {
        self.numerators.len()
    }

    /// Those of each quantile in a lane with so many values, at least one.
    pub fn places(&self, values: u64) -> Vec<Place> {
        let place = |numerator: &BigUint| {
            let (rank, weight) = (numerator * (values - 1)).div_rem(&self.denominator);
            let rank = rank.to_u64().expect("it is below the number of values");
            let goes_up = match self.method {
                Method::Linear => return Place { rank, weight },
                Method::Lower => false,
                Method::Higher => !weight.is_zero(),
                Method::Nearest => (weight * 2u8).cmp(&self.denominator).then((rank % 2).cmp(&0)).is_gt(),
            };
            Place { rank: rank + u64::from(goes_up), weight: BigUint::ZERO }
        };
        self.numerators.iter().map(place).collect()
    }
}
