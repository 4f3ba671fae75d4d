//! Recovers the decimal that a float was written as.

use super::real::Real;
use crate::shape::DType;
use num_bigint::BigInt;
use num_integer::Integer;

/// The number `digits / 10^scale`.
pub struct Decimal {
    pub digits: BigInt,
    pub scale: u32,
}

impl Decimal {
    /// Returns the decimal with the fewest digits that rounds to `value`, which must be a finite value of the float
    /// type `dtype`.
    pub fn shortest(value: f64, dtype: DType) -> Self {
        let rounds_back = |text: &String| {
            let read = Real::from_f64(text.parse().expect("it is a number"));
            read.rounded_to(dtype).is_some_and(|read| read.to_f64() == value)
        };
        // Rust writes the shortest digits of its own floats, and no exponent. The narrower types keep all the digits
        // before their point, or an 8-bit 96 would be 100.
        let text = match dtype {
            DType::Float64 => value.to_string(),
            DType::Float32 => (value as f32).to_string(),
            _ => (0..).map(|places| format!("{value:.places$}")).find(rounds_back).expect("all of its digits do"),
        };
        let (whole, places) = text.split_once('.').unwrap_or((&text, ""));
        Self { digits: [whole, places].concat().parse().expect("they are digits"), scale: places.len() as u32 }
    }

    /// Returns the digits of the greatest decimal of the given scale that is not above this number.
    pub fn floor_at(&self, scale: u32) -> BigInt {
        (&self.digits * BigInt::from(10).pow(scale)).div_floor(&BigInt::from(10).pow(self.scale))
    }

    /// Returns the digits of the least decimal of the given scale that is not below this number.
    pub fn ceil_at(&self, scale: u32) -> BigInt {
        -Self { digits: -&self.digits, ..*self }.floor_at(scale)
    }
}
