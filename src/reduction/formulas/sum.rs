use super::prelude::*;
use crate::kernels::state::Linear;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum(Linear);

impl Sum {
    pub const OF_VALUES: Self = Self(Linear::Values);
    /// The dot product.
    pub const OF_PRODUCTS: Self = Self(Linear::Products);
}

impl Descriptor for Sum {
    fn facts(&self) -> Facts {
        Facts {
            name: "sum",
            stored_as: (*self == Self::OF_VALUES).then_some("sum"),
            components: vec![Component::Sum(self.0)],
            nan: NanPolicy::Propagate,
            units: Units::Preserved,
            without_values: WithoutValues::Identity,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        Ok(ResultType::Rounded(input.total()))
    }

    fn digits(&self, out: DType) -> usize {
        out.part_words()
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        lane.sum()
    }

    fn finish_in_words(&self, lane: ShortLane) -> Option<u64> {
        match lane.out {
            DType::Int64 => i64::try_from(lane.totals.total).ok().map(i64::cast_unsigned),
            _ => lane.quotient(lane.totals.total, 1),
        }
    }
}

#[cube]
impl Finish for Sum {
    fn finish(totals: &Totals, #[comptime] _this: Self, #[comptime] goal: Goal) -> Encoded {
        element::encode(&totals.sum, goal.out, false)
    }
}
