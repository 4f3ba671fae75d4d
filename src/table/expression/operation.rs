//! The operations that there are.

use crate::elementwise::{Operator, Period};
use crate::error::Result;
use crate::shape::{DType, Unit};
use crate::table::cells::{Cell, Cells};
use foldhash::HashSet;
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

/// What cells are looked for among.
pub struct Members {
    pub(super) cells: Cells,
    /// Each of them, written out.
    pub(super) texts: HashSet<String>,
    pub(super) has_text: bool,
}

impl Members {
    pub fn new(cells: Cells) -> Self {
        let has_text = cells.iter().any(|cell| matches!(cell.unspelled(), Cell::Text(_)));
        let texts = cells.iter().filter_map(|cell| Some(cell.text()?.into_owned())).collect();
        Self { cells, texts, has_text }
    }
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
