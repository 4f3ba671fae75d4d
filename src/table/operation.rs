//! The operations that there are.

use super::members::Members;
use crate::elementwise::{Operator, Period, Places};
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

pub type TextTest = dyn Fn(&str) -> Result<bool> + Send + Sync;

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
    RoundTo(Places),
    Ceil,
    Floor,
    Not,
    IsNan,
    Cast(DType),
    CastToDecimal,
    /// The multiple of a step at or below it.
    Multiple(i64, Option<Unit>),
    StartOf(Period),
    IsIn(Arc<Members>),
    Matches(Arc<TextTest>),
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

    /// Whether a comparison, or a test of a text's start or end, is true of two texts.
    pub(super) fn holds_for_text(self, left: &str, right: &str) -> bool {
        match self {
            Self::StartsWith => left.starts_with(right),
            Self::EndsWith => left.ends_with(right),
            _ => self.holds_for(left.cmp(right)),
        }
    }

    /// The comparison that says the same with its sides exchanged.
    pub(super) fn mirrored(self) -> Option<Self> {
        use Operator::*;
        let Self::Operator(operator) = self else { return None };
        let pairs = [(Less, Greater), (LessOrEqual, GreaterOrEqual), (Equal, Equal), (NotEqual, NotEqual)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|&(own, _)| own == operator)
            .map(|(_, other)| other.into())
    }

    pub(super) fn is_arithmetic(self) -> bool {
        use Operator::*;
        matches!(self, Self::Operator(Add | Subtract | Multiply | Divide | FloorDivide | Modulo))
    }

    /// What messages call it, if it takes bools.
    pub(super) fn logic_name(self) -> Option<&'static str> {
        match self {
            Self::Operator(Operator::And) => Some("`and`"),
            Self::Operator(Operator::Or) => Some("`or`"),
            Self::Operator(Operator::Xor) => Some("`xor`"),
            _ => None,
        }
    }
}

impl Function {
    /// Whether it may read text or dates, rather than only numbers.
    pub fn reads_text(&self) -> bool {
        use Function::*;
        matches!(self, Multiple(_, Some(Unit::Duration)) | StartOf(_) | IsIn(_) | Matches(_) | CastToDecimal)
    }
}
