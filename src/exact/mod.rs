//! States on the host, as big integers: merging them, rounding them, and their stored format.

mod decimal;
mod encoding;
mod lane;
mod moments;
mod real;
pub mod stored;
mod total;

pub use decimal::Decimal;
pub use encoding::encode;
pub use lane::{Decimals, End, LaneState};
pub use moments::Moments;
pub use real::Real;
pub use total::{Dyadic, Total};
