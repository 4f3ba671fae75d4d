//! Exact states on the host, held as big integers. This module merges them, rounds them and defines their stored
//! format.

#[cfg(feature = "files")]
mod agreement;
mod decimal;
mod encoding;
mod lane;
mod moments;
mod monomial;
mod power_sums;
mod real;
pub mod stored;
mod total;
mod words;

pub use decimal::Decimal;
pub use encoding::encode;
pub use lane::{End, LaneState};
pub use moments::Moments;
pub use monomial::{MAX_DEGREE, Monomial, Monomials};
pub use real::Real;
pub use total::{Dyadic, Total};
pub use words::{nearest, nearest_quotient, signed};

#[cfg(feature = "files")]
pub use {
    agreement::{agree, check_read_alike, common_unit},
    moments::ColumnTotals,
    words::{EXACT_INTS, narrowed},
};
