//! The formula for the arithmetic mean.

use super::prelude::*;
use crate::kernels::number::complex::Number;
use crate::kernels::number::real;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mean;

impl Descriptor for Mean {
    fn facts(&self) -> Facts {
        Facts {
            name: "mean",
            stored_as: Some("mean"),
            components: Component::moments([Monomial::A]),
            nan: NanPolicy::Propagate,
            units: Units::Preserved,
            without_values: WithoutValues::Undefined,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        Ok(ResultType::Rounded(input.fractional()))
    }

    fn digits(&self, out: DType) -> usize {
        // The digits must hold a rounding boundary times the count, which has up to 48 bits.
        out.part_words() + 2
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        lane.sum(Monomial::A).iter().map(|part| part.divided_by(lane.count.into())).collect()
    }

    fn finish_in_words(&self, lane: ShortLane) -> Option<u64> {
        lane.quotient(lane.totals.total, lane.totals.count)
    }
}

#[cube]
impl Finish for Mean {
    fn finish(totals: &Totals, #[comptime] _this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let count = real::from_count(&totals.count, spec.digits);
        let sum = totals.sum(Monomial::A, spec);
        let mut mean = Number::new();
        #[unroll]
        for part in 0..comptime!(sum.len()) {
            mean.push(real::divide(sum.index(part), &count, comptime!(spec.out.precision())));
        }
        element::encode(&mean, spec.out, true)
    }
}
