//! Defines [`Term`], an operand as the binder sees it: a value of the program, and what its type tells.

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
    /// The name of the column, if the term is a column. Otherwise the name is empty.
    pub name: Arc<str>,
    /// Whether the value is *raw*: cells as the scan gave them, which must still be read as numbers.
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

    /// Returns the term's value without any conversion.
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

    /// Returns the scale, if the term has decimals.
    pub fn scale(&self) -> Option<u32> {
        self.column_type.scale()
    }

    /// Returns the cell, if the term is a single value.
    pub fn single(&self) -> Option<Cell<'_>> {
        self.literal.as_ref()?.single()
    }

    /// Returns whether the term is a plain value, which takes the float type of the other side.
    pub fn adapts(&self) -> bool {
        self.literal.as_ref().is_some_and(|literal| literal.adapts)
    }

    pub fn is_null(&self) -> bool {
        self.literal.as_ref().is_some_and(|literal| literal.is_null())
    }

    /// Returns whether the term is plain text that spells a missing cell, as `''` and `NA` do.
    pub fn spells_missing(&self) -> bool {
        self.adapts() && self.single().is_some_and(|cell| cell.spelling() == Some(Spelling::Missing))
    }

    /// Returns whether the term is text that does not count as numbers. In such text, `NA` may be a name rather than a
    /// missing cell.
    pub fn is_words(&self) -> bool {
        self.dtype().is_none() || self.has_text() && self.column_type.is_non_numeric
    }

    /// Returns whether all the term's cells are missing, and nothing else gives it a type.
    pub fn is_untyped(&self) -> bool {
        self.column_type.is_blank
            && !self.column_type.is_non_numeric
            && self.number_type() == Some(DType::Float64.into())
    }

    /// Returns whether the term's cells came as text, whatever they spell.
    pub fn has_text(&self) -> bool {
        self.column_type.has_text() || matches!(self.single(), Some(Cell::Text(_)))
    }

    /// Returns whether the term is text in which every cell spells a date.
    pub fn spells_dates(&self) -> bool {
        matches!(self.column_type.spelled_dates, SpelledDates::All(..))
    }

    /// Fails if the term has numbers whose notation or symbols are unsettled. They could otherwise pass for text, and
    /// be compared as text.
    pub fn check_settled(&self) -> Result<()> {
        if self.column_type.is_unsettled() { self.column_type.number_type(&self.name).map(drop) } else { Ok(()) }
    }

    pub fn as_text(&self) -> Text {
        Text { is_among_numbers: self.dtype().is_some() && !self.column_type.is_non_numeric && !self.adapts() }
    }

    /// Describes the term for a message.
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
