//! Lists the operations that an expression can apply, and classifies them.

use super::cell_function::CellFunction;
use super::interval::Interval;
use super::literal::Literal;
use super::members::Members;
use crate::columnar::{Cell, DateFormat, DayMonthOrder, read_date, spells_date};
use crate::elementwise::{Operator, Places};
use crate::error::Result;
use crate::remedy::Message;
use crate::shape::{DType, Zone};
use std::cmp::Ordering;
use std::sync::Arc;

/// An operation on two cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Operator(Operator),
    /// An operator with the meaning that Nushell gives it, where that differs: see `bind/shell.rs`.
    Shell(Operator),
    StartsWith,
    EndsWith,
    Fill {
        nan_too: bool,
    },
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
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Real,
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Imag,
    Round,
    RoundTo(Places),
    Ceil,
    Floor,
    Not,
    IsNan,
    Cast(DType),
    CastToDecimal,
    /// The start of the cell's bucket. For numbers, `bind` turns this into [`Self::Multiple`].
    FloorTo(Interval),
    /// The greatest multiple of a step that is at or below the cell.
    Multiple(i64),
    OfDates(DateFunction),
    IsIn(Arc<Members>),
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Matches(Arc<TextTest>),
    /// The cell's bool, or false if the cell is missing.
    IsTrue,
    /// Whether the cell is missing, or is text without any characters.
    IsEmpty,
    /// Like [`Self::IsIn`], but never missing: a missing cell is a member exactly if the list has a missing cell.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    IsAmong(Arc<Members>),
    /// The cell rounded toward zero, as an `int64` without any unit.
    Truncate,
    /// Ints become `float64`, and other numbers keep their type.
    IntsAsFloats,
    /// A lookup: the input is an index, and the result is this column's cell at that index.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Pick(Arc<Literal>),
}

/// An operation that gives dates.
#[derive(Clone, PartialEq)]
pub enum DateFunction {
    /// Gives the input's dates, or the dates that its text spells.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Spelled,
    /// Like [`Self::Spelled`], but also reads ints as nanoseconds since 1970 began, or any cell in a given format. The
    /// dates that are read are then in `zone`.
    Read { format: Option<Arc<DateFormat>>, zone: Option<Zone> },
    /// Gives the same instants in another zone.
    InZone(Zone),
}

/// An operation that has any number of parts, or that does not work them all out for every row.
#[derive(Clone)]
pub enum Compound {
    /// Gives the second part where the first is true, and the third where the first is false.
    Choice,
    /// Gives the last part. The other parts are evaluated before it, only for their errors.
    Sequence,
    /// Raises this error where its one part is true, and otherwise gives a missing cell.
    Failure(Message),
    /// Gives the first part to an aggregate, which takes only the rows where the second part is true.
    Narrowed,
    /// Gives the exact sum or mean of the parts, rounded once.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Total { is_mean: bool },
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    OfCells(Arc<CellFunction>),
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

    /// Returns whether the operation depends on which of two cells comes first.
    pub(super) fn orders(self) -> bool {
        self.compares() && !self.tests_equality() || matches!(self, Self::AtLeast | Self::AtMost)
    }

    /// Returns whether the operation's result is one of its two inputs.
    pub(super) fn chooses(self) -> bool {
        matches!(self, Self::Fill { .. } | Self::AtLeast | Self::AtMost)
    }

    /// Returns whether this comparison is true of two cells that are in this order.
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

    /// Returns whether this comparison, or this test of a text's start or end, is true of two texts. The bytes of a
    /// date say little about its order, so text that spells a date is ordered as a date.
    pub(super) fn holds_for_text(self, left: &str, right: &str) -> Result<bool> {
        Ok(match self {
            Self::StartsWith => left.starts_with(right),
            Self::EndsWith => left.ends_with(right),
            _ if self.orders() && (spells_date(left) || spells_date(right)) => {
                let [own, other] = [left, right].map(|text| read_date(Cell::Text(text), DayMonthOrder::Unsettled));
                let [own, other] = own?.meeting(other?);
                self.holds_for(own.cmp(&other))
            }
            _ => self.holds_for(left.cmp(right)),
        })
    }

    /// Returns the comparison that says the same with its sides exchanged, or `None` if this is no comparison.
    pub(super) fn mirrored(self) -> Option<Self> {
        use Operator::*;
        let (Self::Operator(operator) | Self::Shell(operator)) = self else { return None };
        let with = if self == operator.into() { Self::Operator } else { Self::Shell };
        let pairs = [(Less, Greater), (LessOrEqual, GreaterOrEqual), (Equal, Equal), (NotEqual, NotEqual)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|&(own, _)| own == operator)
            .map(|(_, other)| with(other))
    }

    pub(super) fn is_arithmetic(self) -> bool {
        use Operator::*;
        match self {
            Self::Operator(operator) => {
                operator.is_bitwise()
                    || matches!(operator, Add | Subtract | Multiply | Divide | FloorDivide | Modulo | Power)
            }
            // The shell's `+` joins text too.
            Self::Shell(operator) => operator != Add && Self::Operator(operator).is_arithmetic(),
            _ => false,
        }
    }

    /// Returns the name of a logical operator for use in messages, or `None` for any other operation.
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
    /// Returns whether the function may read text or dates, rather than only numbers.
    pub fn reads_text(&self) -> bool {
        use Function::*;
        match self {
            FloorTo(interval) => interval.may_be_of_dates(),
            other => matches!(other, OfDates(_) | IsIn(_) | Matches(_) | CastToDecimal | IsEmpty | IsAmong(_)),
        }
    }

    /// Returns whether the function looks only at a cell's text.
    pub(super) fn tests_text(&self) -> bool {
        match self {
            Self::IsIn(members) | Self::IsAmong(members) => members.has_text,
            other => matches!(other, Self::Matches(_) | Self::IsEmpty),
        }
    }

    /// Returns whether both functions are known to be the same.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        use Function::*;
        match (self, other) {
            (RoundTo(a), RoundTo(b)) => a.get() == b.get(),
            (Cast(a), Cast(b)) => a == b,
            (FloorTo(a), FloorTo(b)) => a == b,
            (Multiple(a), Multiple(b)) => a == b,
            (OfDates(a), OfDates(b)) => a == b,
            (IsIn(_) | Matches(_) | IsAmong(_) | Pick(_), _) => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}
