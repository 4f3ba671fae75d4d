//! Operations element by element, with broadcasting.
//!
//! On real numbers they give IEEE 754's results on every device, subnormals included. A missing cell stays missing.

mod arithmetic;
mod comparison;
mod fill;
mod unary;

pub use fill::{full, identity};
pub use unary::{abs, cast, sqrt};

use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, broadcast_shapes};
use arithmetic::{Add, Divide, Multiply, Subtract};
use comparison::{Less, LessOrEqual};

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operator {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`, which is a `float64` for ints.
    Divide,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
}

impl Operator {
    pub(crate) fn compares(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide)
    }
}

/// Applies an operator to each pair of elements. The types meet by NumPy's rules, except that bools count as ints.
/// An int result that does not fit its type is an error.
pub fn apply(gpu: &Gpu, a: &Array, operator: Operator, b: &Array) -> Result<Array> {
    let shape = broadcast_shapes(a.shape(), b.shape())?;
    let (a, b) = (&layout::broadcast(a, &shape)?, &layout::broadcast(b, &shape)?);
    let common = match a.dtype().common(b.dtype()) {
        common if common.is_integer() && operator == Operator::Divide => DType::Float64,
        DType::Bool => DType::Int64,
        common => common,
    };
    if operator.compares() && common.is_complex() {
        return Err(Error::Type(Remedy::TakeMagnitudes.after("complex numbers have no order")));
    }
    let (operation, (result, refused)) = match operator {
        Operator::Add => ("sum", gpu::map::<Add>(gpu, &[a, b], common, common)?),
        Operator::Subtract => ("difference", gpu::map::<Subtract>(gpu, &[a, b], common, common)?),
        Operator::Multiply => ("product", gpu::map::<Multiply>(gpu, &[a, b], common, common)?),
        Operator::Divide => ("quotient", gpu::map::<Divide>(gpu, &[a, b], common, common)?),
        Operator::Less => ("comparison", gpu::map::<Less>(gpu, &[a, b], common, DType::Bool)?),
        Operator::Greater => ("comparison", gpu::map::<Less>(gpu, &[b, a], common, DType::Bool)?),
        Operator::LessOrEqual => ("comparison", gpu::map::<LessOrEqual>(gpu, &[a, b], common, DType::Bool)?),
        Operator::GreaterOrEqual => ("comparison", gpu::map::<LessOrEqual>(gpu, &[b, a], common, DType::Bool)?),
    };
    if refused.is_some() { Err(Error::Overflow { operation, dtype: common.name() }) } else { Ok(result) }
}
