//! The formula for the slope of the least-squares line.

use super::prelude::*;

/// The covariance of the elements `a` with the second input `b`, over the variance of `b`.
#[derive(Clone, Copy)]
pub struct Slope;

impl OnDevice for Slope {}

impl Descriptor for Slope {
    fn facts(&self) -> Facts {
        Facts {
            name: "slope",
            stored_as: Some("slope"),
            components: Component::moments([Monomial::A, Monomial::B, Monomial::AB, Monomial::B2]),
            nan: NanPolicy::Propagate,
            units: Units::Dropped,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_real("slope")?;
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        let (Some(joint), Some(spread)) = (lane.central(Monomial::AB), lane.central(Monomial::B2)) else {
            return vec![Real::Nan];
        };
        // Decimals are their digits over a power of ten.
        let [of_a, of_b] = lane.scales;
        vec![joint.value().times_power_of_ten(of_b).over(&spread.value().times_power_of_ten(of_a))]
    }
}
