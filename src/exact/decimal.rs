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
        let rounds_back = |text: &String| {
            let read = Real::from_f64(text.parse().expect("it is a number"));
            read.rounded_to(dtype).is_some_and(|read| read.to_f64() == value)
        };
        // Rust writes the shortest digits of its own floats, and no exponent. The narrower ones keep all the digits
        // before their point, or an 8-bit 96 would be 100.
        let text = match dtype {
            DType::Float64 => value.to_string(),
            DType::Float32 => (value as f32).to_string(),
            _ => (0..).map(|places| format!("{value:.places$}")).find(rounds_back).expect("all of its digits do"),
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
