use super::prelude::*;
use crate::error::Error;
use crate::exact::End;
use crate::remedy::Remedy;

/// Fails for a type whose values have no order.
pub fn check_ordered(input: DType, name: &str) -> Result<()> {
    if input.is_complex() {
        return Err(Error::Type(
            Remedy::TakeMagnitudes.after(format!("complex numbers have no order, and so no {name}")),
        ));
    }
    Ok(())
}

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
        check_ordered(input, self.facts().name)?;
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
