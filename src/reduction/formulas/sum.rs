//! The formula for the sum and the dot product.

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum(Monomial);

impl Sum {
    pub const OF_VALUES: Self = Self(Monomial::A);
    /// The dot product.
    pub const OF_PRODUCTS: Self = Self(Monomial::AB);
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
        lane.sum(self.0)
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
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        element::encode(&totals.sum(comptime!(this.0), spec), spec.out, false)
    }
}
