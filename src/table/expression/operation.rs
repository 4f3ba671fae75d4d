//! The operations that there are.

use super::members::Members;
use crate::elementwise::{Operator, Period};
use crate::error::Result;
use crate::shape::{DType, Unit};
use std::cmp::Ordering;
use std::sync::Arc;

/// An operation on two cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Operator(Operator),
    StartsWith,
    EndsWith,
    Fill { nan_too: bool },
    AtLeast,
    AtMost,
    Mask,
}

pub type Pattern = dyn Fn(&str) -> Result<bool> + Send + Sync;

/// An operation on one cell.
#[derive(Clone)]
pub enum Function {
    Abs,
    Sqrt,
    Exp,
    Ln,
    Real,
    Imag,
    Round,
    Ceil,
    Floor,
    Not,
    IsNan,
    Cast(DType),
    /// The multiple of a step at or below it.
    Multiple(i64, Option<Unit>),
    StartOf(Period),
    IsIn(Arc<Members>),
    Matches(Arc<Pattern>),
}

impl From<Operator> for Binary {
    fn from(operator: Operator) -> Self {
        Self::Operator(operator)
    }
}

impl Binary {
    pub(super) fn compares(self) -> bool {
        matches!(self, Self::Operator(operator) if operator.compares())
    }

    pub(super) fn tests_equality(self) -> bool {
        matches!(self, Self::Operator(Operator::Equal | Operator::NotEqual))
    }

    /// Whether it asks which of two cells comes first.
    pub(super) fn orders(self) -> bool {
        self.compares() && !self.tests_equality() || matches!(self, Self::AtLeast | Self::AtMost)
    }

    /// Whether its result is one of its two inputs.
    pub(super) fn chooses(self) -> bool {
        matches!(self, Self::Fill { .. } | Self::AtLeast | Self::AtMost)
    }

    /// Whether a comparison is true of cells in this order.
    pub(super) fn holds_for(self, order: Ordering) -> bool {
        match self {
            Self::Operator(Operator::Less) => order.is_lt(),
            Self::Operator(Operator::LessOrEqual) => order.is_le(),
            Self::Operator(Operator::Greater) => order.is_gt(),
            Self::Operator(Operator::GreaterOrEqual) => order.is_ge(),
            Self::Operator(Operator::Equal) => order.is_eq(),
            Self::Operator(Operator::NotEqual) => order.is_ne(),
            _ => unreachable!("it is a comparison"),
        }
    }

    /// Whether some ints make it fail.
    pub(super) fn may_fail(self) -> bool {
        use Operator::*;
        matches!(self, Self::Operator(Add | Subtract | Multiply | FloorDivide | Modulo))
    }
}

impl Function {
    /// Whether some numbers make it fail.
    pub(super) fn may_fail(&self) -> bool {
        matches!(self, Self::Abs | Self::Cast(_) | Self::Multiple(..) | Self::StartOf(_))
    }

    /// Whether it may read text or dates, rather than only numbers.
    pub fn takes_labels(&self) -> bool {
        matches!(self, Self::Multiple(_, Some(Unit::Duration)) | Self::StartOf(_) | Self::IsIn(_) | Self::Matches(_))
    }
}
