//! The formulas for the 1-norm, the 2-norm and the maximum norm.

use super::prelude::*;
use crate::error::Error;
use crate::exact::End;
use crate::kernels::number::{complex, real};
use crate::remedy::Remedy;

/// The order of a norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// `Σ|x|`
    One,
    /// `√Σ|x|²`
    Two,
    /// The largest `|x|`.
    Infinity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Norm(pub Order);

impl Descriptor for Norm {
    fn facts(&self) -> Facts {
        let (stored_as, component) = match self.0 {
            Order::One => ("norm --ord 1", Component::Sum(Monomial::ABS_A)),
            Order::Two => ("norm --ord 2", Component::Sum(Monomial::A2)),
            Order::Infinity => ("norm --ord inf", Component::Extreme(End::LargestMagnitude)),
        };
        Facts {
            name: "norm",
            stored_as: Some(stored_as),
            components: vec![component],
            nan: NanPolicy::Propagate,
            units: Units::Refused,
            without_values: WithoutValues::Identity,
        }
    }

    fn result_type(&self, input: DType) -> Result<ResultType> {
        if input.is_complex() && self.0 != Order::Two {
            return Err(Error::Type(Remedy::TakeMagnitudes.after("complex numbers have only the 2-norm")));
        }
        Ok(ResultType::Rounded(input.fractional().part()))
    }

    fn digits(&self, out: DType) -> usize {
        match self.0 {
            Order::One => out.part_words(),
            // The digits must hold the square of a rounding boundary.
            Order::Two => 2 * out.part_words(),
            Order::Infinity => 0,
        }
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real> {
        match self.0 {
            Order::One => lane.sum(Monomial::ABS_A),
            Order::Two => vec![lane.sum(Monomial::A2)[0].sqrt()],
            Order::Infinity => vec![lane.extreme(End::LargestMagnitude)],
        }
    }
}

#[cube]
impl Finish for Norm {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let order = comptime!(this.0);
        match order {
            Order::One => element::encode(&totals.sum(Monomial::ABS_A, spec), spec.out, false),
            Order::Two => {
                let squares = totals.sum(Monomial::A2, spec);
                let root = real::sqrt(squares.index(0usize), comptime!(spec.out.precision()));
                element::encode(&complex::from_real(root), spec.out, false)
            }
            Order::Infinity => element::encode(&totals.extreme(End::LargestMagnitude, spec), spec.out, false),
        }
    }
}
