//! The decimals that floats were written as.

use super::real::Real;
use crate::shape::DType;
use num_bigint::BigInt;
use num_integer::Integer;

/// `digits / 10^scale`
pub struct Decimal {
    pub digits: BigInt,
    pub scale: u32,
}

impl Decimal {
    /// The one with the fewest digits that rounds to a finite value of a float type.
    pub fn shortest(value: f64, dtype: DType) -> Self {
        let with_digits = |more: usize| format!("{value:.more$e}").parse::<f64>().expect("it is a number");
        let rounds_back = |&near: &f64| Real::from_f64(near).rounded_to(dtype).is_some_and(|own| own.to_f64() == value);
        // Rust writes the shortest digits of its own floats, and no exponent.
        let text = match dtype {
            DType::Float64 => value.to_string(),
            DType::Float32 => (value as f32).to_string(),
            _ => (0..).map(with_digits).find(rounds_back).expect("all of its digits do").to_string(),
        };
        let (whole, places) = text.split_once('.').unwrap_or((&text, ""));
        Self { digits: [whole, places].concat().parse().expect("they are digits"), scale: places.len() as u32 }
    }

    /// The digits of the decimal of another scale that lies at or below it.
    pub fn floor_at(&self, scale: u32) -> BigInt {
        (&self.digits * BigInt::from(10).pow(scale)).div_floor(&BigInt::from(10).pow(self.scale))
    }

    /// The same at or above it.
    pub fn ceil_at(&self, scale: u32) -> BigInt {
        -Self { digits: -&self.digits, ..*self }.floor_at(scale)
    }
}
