//! The formula for the weighted mean.
//!
//! Its state has `Σwx` and `Σw`. Dividing them takes all the digits of both, so the host finishes every lane.

use super::prelude::*;

/// The mean `Σwx / Σw`, whose weights are the second input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WeightedMean;

impl OnDevice for WeightedMean {}

impl Descriptor for WeightedMean {
    fn facts(&self) -> Facts {
        Facts {
            name: "weighted mean",
            stored_as: None,
            components: Component::moments([Monomial::AB, Monomial::B]),
            nan: NanPolicy::Propagate,
            units: Units::Preserved,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_real("weighted mean")?;
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        // The scale of the weights cancels.
        let [products, weights] = [Monomial::AB, Monomial::B].map(|sum| lane.sums.get(sum).value());
        vec![products.over(&weights.times_power_of_ten(lane.scales[0]))]
    }
}
