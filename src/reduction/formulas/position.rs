//! The formula for the position of the minimum or the maximum.

use super::prelude::*;
use crate::exact::End;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(pub End);

impl Descriptor for Position {
    fn facts(&self) -> Facts {
        Facts {
            name: if self.0 == End::Lowest { "arg-min" } else { "arg-max" },
            stored_as: None,
            components: vec![Component::Position(self.0)],
            nan: NanPolicy::Skip,
            units: Units::Dropped,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_ordered(self.facts().name)?;
        Ok(ResultType::Exact(DType::Int64))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        vec![Real::whole(lane.position)]
    }
}

#[cube]
impl Finish for Position {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        element::accepted(totals.position(comptime!(this.0), spec))
    }
}
