use super::prelude::*;

/// `m₃ / √m₂³`, where `mₖ` is the mean of the `k`th powers of the distances from the mean.
#[derive(Clone, Copy)]
pub struct Skewness {
    /// Whether it is multiplied by `√(n(n - 1)) / (n - 2)`.
    pub sample: bool,
}

impl OnDevice for Skewness {}

impl Descriptor for Skewness {
    fn facts(&self) -> Facts {
        Facts {
            name: "skewness",
            stored_as: Some(if self.sample { "skewness --sample" } else { "skewness" }),
            components: Component::moments([Monomial::A, Monomial::A2, Monomial::A3]),
            nan: NanPolicy::Propagate,
            units: Units::Dropped,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_real("skewness")?;
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        // These are n²m₂ and n³m₃, and the powers of n cancel.
        let (Some(second), Some(third)) = (lane.central(Monomial::A2), lane.central(Monomial::A3)) else {
            return vec![Real::Nan];
        };
        let n = u128::from(lane.count);
        let (pairs, freedom) = if self.sample { (n * n.saturating_sub(1), n.saturating_sub(2)) } else { (1, 1) };
        vec![third.times_whole(pairs).over_root_of(&second.pow(3).times_whole(pairs).times_whole(freedom * freedom))]
    }
}
