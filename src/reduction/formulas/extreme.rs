//! The formula for the minimum and the maximum.

use super::prelude::*;
use crate::exact::End;
use crate::kernels::number::real::{self, INFINITE};
use crate::kernels::number::{complex, wide};

/// The least or the greatest element. A lane of floats without elements gives the infinity that every element would
/// beat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extreme {
    pub end: End,
}

impl Descriptor for Extreme {
    fn facts(&self) -> Facts {
        let name = if self.end == End::Lowest { "min" } else { "max" };
        Facts {
            name,
            stored_as: Some(name),
            components: vec![Component::Extreme(self.end)],
            nan: NanPolicy::Lose,
            units: Units::Preserved,
            without_values: WithoutValues::InfinityOrMissing,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_ordered(self.facts().name)?;
        Ok(ResultType::Rounded(input))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        let all_were_skipped = lane.count == 0 && lane.nan + lane.infinite > 0;
        vec![if all_were_skipped { Real::Nan } else { lane.extreme(self.end) }]
    }

    fn finish_in_words(&self, lane: ShortLane) -> Option<u64> {
        let bits = lane.totals.extremes?[usize::from(self.end == End::Highest)];
        match lane.dtype {
            dtype if dtype == lane.out => Some(bits),
            DType::Int64 => lane.quotient(bits.cast_signed().into(), 1),
            _ => None,
        }
    }
}

#[cube]
impl Finish for Extreme {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let number = totals.extreme(comptime!(this.end), spec);
        if comptime!(spec.state_layout.elements.stored.is_integer()) {
            element::encode(&number, spec.out, false)
        } else {
            let found = number.index(0usize);
            let len = comptime!(found.digits.len());
            let infinity = real::new(comptime!(this.end == End::Highest), &wide::zero(len), 0i32, INFINITE, len);
            let is_infinite = wide::is_zero(&totals.present);
            element::encode(&complex::from_real(real::choose(is_infinite, &infinity, found)), spec.out, false)
        }
    }
}
