//! The formula for the excess kurtosis.

use super::prelude::*;

/// `m₄ / m₂² - 3`, where `mₖ` is the mean of the `k`th powers of the distances from the mean.
#[derive(Clone, Copy)]
pub struct Kurtosis {
    /// Whether the excess `g` becomes `((n + 1)g + 6)(n - 1) / ((n - 2)(n - 3))`.
    pub sample: bool,
}

impl OnDevice for Kurtosis {}

impl Descriptor for Kurtosis {
    fn facts(&self) -> Facts {
        Facts {
            name: "kurtosis",
            stored_as: Some(if self.sample { "kurtosis --sample" } else { "kurtosis" }),
            components: Component::moments([Monomial::A, Monomial::A2, Monomial::A3, Monomial::A4]),
            nan: NanPolicy::Propagate,
            units: Units::Dropped,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_real("kurtosis")?;
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        // These are n²m₂ and n⁴m₄, and the powers of n cancel.
        let (Some(second), Some(fourth)) = (lane.central(Monomial::A2), lane.central(Monomial::A4)) else {
            return vec![Real::Nan];
        };
        let (n, mut divisor) = (lane.count, second.pow(2));
        let mut excess = fourth.minus(&divisor.times_whole(3));
        if self.sample {
            excess = excess.times_whole(n + 1);
            excess.add(&divisor.times_whole(6));
            excess = excess.times_whole(n.saturating_sub(1));
            divisor = divisor.times_whole(n.saturating_sub(2)).times_whole(n.saturating_sub(3));
        }
        vec![excess.value().over(&divisor.value())]
    }
}
