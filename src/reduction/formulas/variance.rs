//! The formula for the variance and the standard deviation.

use super::prelude::*;
use crate::kernels::number::{complex, real, wide};
use num_bigint::BigInt;

/// The variance `(n Σ|x|² - |Σx|²) / (n × freedom)`. The sums are exact, so no cancellation can make it negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variance {
    /// Whether the degrees of freedom are `n - 1` instead of `n`.
    pub sample: bool,
    /// Whether the result is the square root, which is the standard deviation.
    pub root: bool,
}

impl Descriptor for Variance {
    fn facts(&self) -> Facts {
        let (name, stored_as) = match self {
            Self { root: false, sample: false } => ("variance", "variance"),
            Self { root: false, sample: true } => ("variance", "variance --sample"),
            Self { root: true, sample: false } => ("stddev", "stddev"),
            Self { root: true, sample: true } => ("stddev", "stddev --sample"),
        };
        Facts {
            name,
            stored_as: Some(stored_as),
            components: Component::moments([Monomial::A, Monomial::A2]),
            nan: NanPolicy::Propagate,
            units: if self.root { Units::Preserved } else { Units::Dropped },
            without_values: if self.sample { WithoutValues::UndefinedBelowTwo } else { WithoutValues::Undefined },
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        Ok(ResultType::Rounded(input.fractional().part()))
    }

    fn digits(&self, out: DType) -> usize {
        // The digits must hold a rounding boundary, or its square, times the divisor, which has up to 96 bits.
        let boundary_bits = (out.precision() + 2) * if self.root { 2 } else { 1 };
        (boundary_bits + 96).div_ceil(32) as usize
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        let freedom = lane.count.saturating_sub(self.sample.into());
        let variance = lane.spread().divided_by(u128::from(lane.count) * u128::from(freedom));
        vec![if self.root { variance.sqrt() } else { variance }]
    }

    fn finish_in_words(&self, ShortLane { totals, power_of_ten, out, .. }: ShortLane) -> Option<u64> {
        let freedom =
            Some(totals.count - u64::from(self.sample)).filter(|&freedom| freedom > 0 && out == DType::Float64)?;
        // The spread takes a few words more, which is still far less than a slot has.
        let squares = BigInt::from(totals.squares[1]) << u128::BITS | BigInt::from(totals.squares[0]);
        let spread =
            Real::scaled(squares * totals.count - BigInt::from(totals.total).pow(2), 2 * i64::from(totals.step));
        let variance = spread.over(&Real::whole(BigInt::from(power_of_ten).pow(2) * totals.count * freedom));
        Some(if self.root { variance.sqrt() } else { variance }.to_f64().to_bits())
    }
}

#[cube]
impl Finish for Variance {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let freedom = wide::subtract(&totals.count, &wide::from_word(comptime!(u32::from(this.sample)), 2usize));
        let divisor = real::from_count(&wide::multiply(&totals.count, &freedom), spec.digits);
        let precision = comptime!(spec.out.precision());
        let result = if comptime!(this.root) {
            real::sqrt(&real::divide(&totals.spread, &divisor, comptime!(2 * precision + 4)), precision)
        } else {
            real::divide(&totals.spread, &divisor, precision)
        };
        element::encode(&complex::from_real(result), spec.out, true)
    }
}
