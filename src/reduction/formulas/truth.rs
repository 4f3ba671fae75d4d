//! The formula for `any` and `all`.

use super::prelude::*;
use crate::kernels::number::wide;

/// The test of whether any element is nonzero or, with `all`, whether every element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Truth {
    pub all: bool,
}

impl Descriptor for Truth {
    fn facts(&self) -> Facts {
        Facts {
            name: if self.all { "all" } else { "any" },
            stored_as: None,
            components: vec![Component::Count(Counter::Used), Component::Count(Counter::Nonzero)],
            nan: NanPolicy::Propagate,
            units: Units::Dropped,
            without_values: WithoutValues::IdentityOrMissing,
        }
    }

    fn result_type(&self, _input: DType) -> Result<ResultType> {
        Ok(ResultType::Exact(DType::Bool))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        let holds = if self.all { lane.nonzero == lane.count } else { lane.nonzero > 0 };
        vec![Real::whole(u8::from(holds))]
    }
}

#[cube]
impl Finish for Truth {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let nonzero = totals.counter(Counter::Nonzero, spec);
        element::truth(if comptime!(this.all) {
            wide::equal(&nonzero, &totals.count)
        } else {
            !wide::is_zero(&nonzero)
        })
    }
}
