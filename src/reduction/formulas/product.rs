//! The formula for the product of a lane's elements.

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product;

impl Descriptor for Product {
    fn facts(&self) -> Facts {
        Facts {
            name: "product",
            stored_as: None,
            components: vec![Component::Product],
            nan: NanPolicy::Propagate,
            units: Units::Refused,
            without_values: WithoutValues::Identity,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        Ok(ResultType::Rounded(input.total()))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        lane.product.clone()
    }
}

#[cube]
impl Finish for Product {
    fn finish(totals: &Totals, #[comptime] _this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        element::encode(&totals.product(spec), spec.out, false)
    }
}
