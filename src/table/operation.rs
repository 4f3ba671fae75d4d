//! The operations that there are.

use super::cell_function::CellFunction;
use super::interval::Interval;
use super::literal::Literal;
use super::members::Members;
use crate::columnar::{Cell, DateFormat, Order, read_date, spells_date};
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
    /// The start of its bucket. For numbers, `bind` makes it a [`Self::Multiple`].
    FloorTo(Interval),
    /// The multiple of a step at or below it.
    Multiple(i64),
    OfDates(DateFunction),
    IsIn(Arc<Members>),
    Matches(Arc<TextTest>),
    /// A bool, or false where it is missing.
    IsTrue,
    /// Whether it is missing, or is text without any characters.
    IsEmpty,
    /// [`Self::IsIn`], where a missing cell is a member if the list has one, and otherwise is not.
    IsAmong(Arc<Members>),
    /// The `int64` that is nearest on the side of zero, without any unit.
    Truncate,
    /// Ints become `float64`, and other numbers keep their type.
    IntsAsFloats,
    /// The cell of this column at each index.
    Pick(Arc<Literal>),
}

/// An operation that gives dates.
#[derive(Clone, PartialEq)]
pub enum DateFunction {
    /// The dates that it has, or that its text spells.
    Spelled,
    /// The same, but it also takes ints as nanoseconds since 1970 began, or anything in a format. Those are then in the zone.
    Read { format: Option<Arc<DateFormat>>, zone: Option<Zone> },
    /// The same instants in another zone.
    InZone(Zone),
}

/// An operation that has any number of parts, or that does not work them all out for every row.
#[derive(Clone)]
pub enum Compound {
    /// The second part where the first is true, and the third where it is false.
    Choice,
    /// The last part. The others are worked out before it, for their errors.
    Sequence,
    /// A missing cell. It is this error if its one part is true.
    Failure(Message),
    /// The first part, of which an aggregate takes only the rows where the second is true.
    Narrowed,
    /// The exact sum or mean of its parts, rounded once.
    Total {
        is_mean: bool,
    },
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

    /// Whether a comparison, or a test of a text's start or end, is true of two texts. The bytes of a date say little of its
    /// order, so that is compared as a date.
    pub(super) fn holds_for_text(self, left: &str, right: &str) -> Result<bool> {
        Ok(match self {
            Self::StartsWith => left.starts_with(right),
            Self::EndsWith => left.ends_with(right),
            _ if self.orders() && (spells_date(left) || spells_date(right)) => {
                let [own, other] = [left, right].map(|text| read_date(Cell::Text(text), Order::Unsettled));
                let [own, other] = own?.meeting(other?);
                self.holds_for(own.cmp(&other))
            }
            _ => self.holds_for(left.cmp(right)),
        })
    }

    /// The comparison that says the same with its sides exchanged.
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
        match self {
            FloorTo(interval) => interval.may_be_of_dates(),
            other => matches!(other, OfDates(_) | IsIn(_) | Matches(_) | CastToDecimal | IsEmpty | IsAmong(_)),
        }
    }

    /// Whether it asks only about a cell's text.
    pub(super) fn tests_text(&self) -> bool {
        match self {
            Self::IsIn(members) | Self::IsAmong(members) => members.has_text,
            other => matches!(other, Self::Matches(_) | Self::IsEmpty),
        }
    }

    /// Whether it is known to be the same function as another.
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
