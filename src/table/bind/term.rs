//! One side of an operation, as far as its type tells.

use crate::columnar::{Cell, ColumnType, NumberType, SpelledDates, Spelling};
use crate::error::Result;
use crate::shape::{DType, Unit};
use crate::table::literal::Literal;
use crate::table::program::{Text, Typed};
use std::sync::Arc;

#[derive(Clone)]
pub struct Term {
    pub value: usize,
    pub column_type: ColumnType,
    /// The name of its column, if it is one.
    pub name: Arc<str>,
    /// Whether it is cells as they came, which must still be read as numbers.
    pub is_raw: bool,
    pub literal: Option<Arc<Literal>>,
}

impl From<Typed> for Term {
    fn from(Typed { value, number_type }: Typed) -> Self {
        Self { value, column_type: number_type.into(), name: "".into(), is_raw: false, literal: None }
    }
}

impl Term {
    pub fn raw(value: usize, column_type: ColumnType, name: &str) -> Self {
        Self { value, column_type, name: name.into(), is_raw: true, literal: None }
    }

    /// Its value as it is.
    pub fn cells(&self) -> Typed {
        Typed { value: self.value, number_type: self.column_type.numbers_or_floats() }
    }

    pub fn number_type(&self) -> Option<NumberType> {
        self.column_type.numbers.as_ref().ok().copied()
    }

    pub fn dtype(&self) -> Option<DType> {
        Some(self.number_type()?.dtype)
    }

    pub fn unit(&self) -> Option<Unit> {
        self.column_type.unit()
    }

    /// The scale of its decimals, if it has any.
    pub fn scale(&self) -> Option<u32> {
        self.column_type.scale()
    }

    /// Its cell, if it is a single value.
    pub fn single(&self) -> Option<Cell<'_>> {
        self.literal.as_ref()?.single()
    }

    /// Whether it is a plain value, which takes the float type of the other side.
    pub fn adapts(&self) -> bool {
        self.literal.as_ref().is_some_and(|literal| literal.adapts)
    }

    pub fn is_null(&self) -> bool {
        self.literal.as_ref().is_some_and(|literal| literal.is_null())
    }

    /// Whether it is plain text that spells a missing cell, as `''` and `NA` do.
    pub fn spells_missing(&self) -> bool {
        self.adapts() && self.single().is_some_and(|cell| cell.spelling() == Some(Spelling::Missing))
    }

    /// Whether it is text in which such a spelling may be a name.
    pub fn is_words(&self) -> bool {
        self.dtype().is_none() || self.has_text() && self.column_type.is_non_numeric
    }

    /// Whether it has no cell to go by, and no type either.
    pub fn is_untyped(&self) -> bool {
        self.column_type.is_blank
            && !self.column_type.is_non_numeric
            && self.number_type() == Some(DType::Float64.into())
    }

    /// Whether its cells came as text, whatever they spell.
    pub fn has_text(&self) -> bool {
        self.column_type.has_text() || matches!(self.single(), Some(Cell::Text(_)))
    }

    /// Whether it is text in which every cell spells a date.
    pub fn spells_dates(&self) -> bool {
        matches!(self.column_type.spelled_dates, SpelledDates::All(..))
    }

    /// Fails if it has numbers that cannot be read. They could pass for text, and be compared as that.
    pub fn check_settled(&self) -> Result<()> {
        if self.column_type.is_unsettled() { self.column_type.number_type(&self.name).map(drop) } else { Ok(()) }
    }

    pub fn as_text(&self) -> Text {
        Text { is_among_numbers: self.dtype().is_some() && !self.column_type.is_non_numeric && !self.adapts() }
    }

    /// What it is, for a message.
    pub fn describe(&self) -> String {
        let holds = match self.unit() {
            _ if self.has_text() => "text".into(),
            None if self.dtype() == Some(DType::Bool) => "bools".into(),
            unit => format!("{}s", Unit::describe(unit)),
        };
        match (self.single().filter(|_| self.adapts() || self.has_text()), &*self.name) {
            (Some(cell), _) => cell.to_string(),
            (None, "") => holds,
            (None, name) => format!("the {holds} of column `{name}`"),
        }
    }
}
