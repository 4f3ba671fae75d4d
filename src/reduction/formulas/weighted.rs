use super::prelude::*;
use crate::kernels::state::{Counter, Linear};
use crate::reduction::descriptor::{Kernels, OnDevice};

/// `Σwx / Σw`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WeightedMean;

/// A kernel keeps only the leading digits of each total. Those of a divisor do not decide how a quotient rounds.
impl OnDevice for WeightedMean {
    fn kernels(&self) -> Option<&dyn Kernels> {
        None
    }
}

impl Descriptor for WeightedMean {
    fn facts(&self) -> Facts {
        Facts {
            name: "weighted mean",
            stored_as: None,
            components: vec![Component::Count(Counter::Used), Component::Sum(Linear::Weighted)],
            nan: NanPolicy::Propagate,
            units: Units::Preserved,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_real("weighted mean")?;
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn digits(&self, _out: DType) -> usize {
        0
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        vec![lane.sum[0].value().over(&lane.sum[1].value().times_power_of_ten(lane.scale))]
    }
}
