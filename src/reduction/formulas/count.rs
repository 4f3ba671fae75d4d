//! The formula that counts a lane's cells.

use super::prelude::*;
use crate::kernels::number::wide;

/// The sum of some of a lane's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count(pub &'static [Counter]);

impl Count {
    pub const USED: Self = Self(&[Counter::Used]);
}

impl Descriptor for Count {
    fn facts(&self) -> Facts {
        Facts {
            name: "count",
            stored_as: (*self == Self::USED).then_some("count"),
            components: self.0.iter().copied().map(Component::Count).collect(),
            nan: NanPolicy::Propagate,
            units: Units::Dropped,
            without_values: WithoutValues::Identity,
        }
    }

    fn result_type(&self, _input: DType) -> Result<ResultType> {
        Ok(ResultType::Exact(DType::Int64))
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        vec![Real::whole(self.0.iter().map(|counter| counter.of(lane)).sum::<u64>())]
    }

    fn finish_in_words(&self, lane: ShortLane) -> Option<u64> {
        (*self == Self::USED).then_some(lane.totals.count)
    }
}

#[cube]
impl Finish for Count {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let mut total = wide::zero(2usize);
        #[unroll]
        for index in 0..comptime!(this.0.len()) {
            let next = wide::add(&total, &totals.counter(comptime!(this.0[index]), spec));
            wide::assign(&mut total, &next);
        }
        element::accepted(total)
    }
}
