//! Defines what a register or a variable holds while a closure is compiled, and the reasons why compiling stops.

use crate::error::Error;
use crate::plugin::failure::Failure;
use crate::table::Expr;
use nu_protocol::ast::RangeInclusion;
use nu_protocol::{BlockId, Record, ShellError, Span, Value, VarId};
use std::collections::HashMap;
use std::rc::Rc;

/// The contents of a register or a variable, as far as they are known without seeing any row.
#[derive(Clone, Default)]
pub enum Slot {
    #[default]
    Empty,
    /// A value that is the same for every row.
    Known(Rc<Value>),
    /// A value for each row, or in an aggregation one for each group.
    Cell(Expr),
    /// The whole row that the closure is given.
    Row,
    /// The rows of a group, or those of them for which a condition is true.
    Group(Option<Expr>),
    /// A list that is written in the closure, so that any of its parts may depend on the row. The same goes for the
    /// record, the range and the closure below.
    List(Rc<Vec<Slot>>),
    Record(Rc<Vec<(String, Slot)>>),
    Range(Rc<[Slot; 2]>, RangeInclusion),
    Closure(Rc<Closure>),
    /// The result of two branches whose values no column can choose between. It is an error only if it is used.
    Undecided,
}

/// A block of instructions, with the variables that it can see.
pub struct Closure {
    pub block: BlockId,
    /// Whether the closure may be a row condition, which takes `$it` without declaring it as a parameter.
    pub is_condition: bool,
    pub scope: Scope,
    pub span: Span,
}

/// The variables that some instructions can see.
#[derive(Clone, Default)]
pub struct Scope {
    pub variables: HashMap<VarId, Slot>,
    /// The parameters of the enclosing closures, with the innermost last. They are kept by name, because the
    /// instructions do not tell their ids.
    pub parameters: Vec<(String, Slot)>,
}

/// The reason why running some instructions stopped early.
pub enum Stop {
    /// The shell would raise this error, but only for the rows that reach the instruction.
    Raised(Box<ShellError>),
    /// The closure cannot be compiled, whatever the rows are.
    Refused(Failure),
}

/// The result of running some instructions.
pub type Run<T> = Result<T, Stop>;

pub fn refuse<T>(span: Span, message: impl Into<String>) -> Run<T> {
    Err(Failure::at(span, message.into()).into())
}

/// Returns whether a value is a single one, which a cell could hold.
pub fn is_single(value: &Value) -> bool {
    !matches!(
        value,
        Value::List { .. } | Value::Record { .. } | Value::Range { .. } | Value::Closure { .. } | Value::Custom { .. }
    )
}

impl From<ShellError> for Stop {
    fn from(error: ShellError) -> Self {
        Self::Raised(error.into())
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error.into())
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Raised(error) => (*error).into(),
            Stop::Refused(failure) => failure,
        }
    }
}

impl From<Value> for Slot {
    fn from(value: Value) -> Self {
        Self::Known(value.into())
    }
}

impl From<Expr> for Slot {
    fn from(expr: Expr) -> Self {
        Self::Cell(expr)
    }
}

impl Slot {
    /// Returns the slot's value, unless that depends on the row or contains a closure that is written inside the one
    /// being compiled.
    pub fn known(&self) -> Option<Value> {
        self.known_with(&mut |_| None)
    }

    /// Returns the slot's value as [`Self::known`] does, but asks `of_closure` for the value of each inner closure.
    pub fn known_with(&self, of_closure: &mut dyn FnMut(&Closure) -> Option<Value>) -> Option<Value> {
        let span = Span::unknown();
        match self {
            Self::Empty => Some(Value::nothing(span)),
            Self::Known(value) => Some((**value).clone()),
            Self::List(items) => {
                Some(Value::list(items.iter().map(|item| item.known_with(of_closure)).collect::<Option<_>>()?, span))
            }
            Self::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Some((name.clone(), field.known_with(of_closure)?)));
                Some(Value::record(fields.collect::<Option<Record>>()?, span))
            }
            Self::Closure(closure) => of_closure(closure),
            Self::Cell(_) | Self::Row | Self::Group(_) | Self::Range(..) | Self::Undecided => None,
        }
    }

    pub fn as_value(&self) -> Option<&Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.as_value()?.as_bool().ok()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Empty) || self.as_value().is_some_and(Value::is_nothing)
    }

    pub fn is_handle(&self) -> bool {
        matches!(self.as_value(), Some(Value::Custom { .. }))
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_)) || matches!(self.as_value(), Some(Value::List { .. } | Value::Range { .. }))
    }

    /// Returns the items, if the slot holds a list.
    pub fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(items) => Some(items.to_vec()),
            _ => Some(self.as_value()?.as_list().ok()?.iter().cloned().map(Self::from).collect()),
        }
    }

    /// Returns the fields, if the slot holds a record.
    pub fn fields(&self) -> Option<Vec<(String, Self)>> {
        match self {
            Self::Record(fields) => Some(fields.to_vec()),
            _ => Some(
                self.as_value()?
                    .as_record()
                    .ok()?
                    .iter()
                    .map(|(name, value)| (name.clone(), value.clone().into()))
                    .collect(),
            ),
        }
    }

    /// Returns whether two slots are copies of the same slot. The shell's own equality would not do, since it treats
    /// close floats as equal.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, Self::Empty) | (Self::Row, Self::Row) | (Self::Group(None), Self::Group(None)) => true,
            (Self::Known(a), Self::Known(b)) => Rc::ptr_eq(a, b),
            (Self::Cell(a), Self::Cell(b)) | (Self::Group(Some(a)), Self::Group(Some(b))) => a.is(b),
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Record(a), Self::Record(b)) => Rc::ptr_eq(a, b),
            (Self::Range(a, _), Self::Range(b, _)) => Rc::ptr_eq(a, b),
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}
