//! The tolerance within which two numbers agree.

use crate::error::{Error, Result};
use crate::kernels::comparison::Limits;

/// How far apart two finite numbers may be, and still agree.
///
/// They agree if `|actual - expected| <= atol + rtol × |expected|`, with each step rounded to `float64` but for the
/// difference of two ints. If [`Self::ulps`] is given, they also agree within that many ulps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance(pub(super) Limits);

impl Tolerance {
    /// Returns a tolerance of zero, under which only equal numbers agree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the absolute tolerance.
    pub fn atol(self, atol: f64) -> Self {
        Self(Limits { atol, ..self.0 })
    }

    /// Sets the relative tolerance, as a fraction of the expected magnitude.
    pub fn rtol(self, rtol: f64) -> Self {
        Self(Limits { rtol, ..self.0 })
    }

    /// Sets the units in the last place by which two numbers may differ, once both are rounded to the narrower of their
    /// float types. So with 0, a `float32` agrees with each `float64` that it is nearest to. Ulps do not apply to two
    /// ints, and an int is at least one ulp from any float that it does not equal.
    pub fn ulps(self, ulps: u64) -> Self {
        Self(Limits { ulps: Some(ulps), ..self.0 })
    }

    /// Returns whether two numbers of one type must be equal to agree.
    #[cfg(feature = "files")]
    pub(crate) fn is_zero(self) -> bool {
        self.0.atol == 0.0 && self.0.rtol == 0.0 && self.0.ulps.unwrap_or(0) == 0
    }

    pub(crate) fn check(self) -> Result<()> {
        let named = [("atol", self.0.atol), ("rtol", self.0.rtol)];
        named.into_iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(value)).map_or(Ok(()), |(name, value)| {
            Err(Error::Options(message!("{name} must be a finite number that is not negative, not {value:?}")))
        })
    }
}
