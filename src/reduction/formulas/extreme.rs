use super::prelude::*;
use crate::exact::End;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extreme(pub End);

impl Descriptor for Extreme {
    fn facts(&self) -> Facts {
        let name = if self.0 == End::Lowest { "min" } else { "max" };
        Facts {
            name,
            stored_as: Some(name),
            components: vec![Component::Extreme(self.0)],
            nan: NanPolicy::Lose,
            units: Units::Preserved,
            without_values: WithoutValues::InfinityOrMissing,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        input.check_ordered(self.facts().name)?;
        Ok(ResultType::Rounded(input))
    }

    fn digits(&self, _out: DType) -> usize {
        0
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        vec![lane.extreme(self.0)]
    }
}

#[cube]
impl Finish for Extreme {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] goal: Goal) -> Encoded {
        element::encode(&totals.extreme(comptime!(this.0), goal), goal.out, false)
    }
}
