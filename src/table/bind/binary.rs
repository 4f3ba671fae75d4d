//! The rules for binary operations. They first decide what both sides are coerced to: dates, text or numbers.

use super::binder::{Binder, computed_text_like};
use super::term::Term;
use crate::columnar::{Cell, Shown};
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use crate::table::operation::Binary;
use crate::table::program::{Op, TextOp, Typed};
use std::sync::Arc;

/// The sort of value that both sides of an operation are read as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coercion {
    /// The right side is the missing cell.
    Missing,
    Dates,
    Text,
    Numbers,
}

impl Coercion {
    pub fn of(left: &Term, operation: Binary, right: &Term) -> Self {
        let spells_missing = operation.compares() && right.spells_missing() && !left.is_words();
        let takes_text = operation.compares() || matches!(operation, Binary::Fill { .. });
        match operation {
            Binary::Operator(_) if right.is_null() || spells_missing => Self::Missing,
            Binary::StartsWith | Binary::EndsWith => Self::Text,
            Binary::Mask if left.has_text() && left.column_type.is_non_numeric => Self::Text,
            Binary::Mask => Self::Numbers,
            _ if are_dates(left, operation, right) => Self::Dates,
            _ if takes_text && are_text(left, right) => Self::Text,
            _ => Self::Numbers,
        }
    }
}

/// Returns whether the sides are read as dates: one side has dates, or has text where the operation calls for a date.
fn are_dates(left: &Term, operation: Binary, right: &Term) -> bool {
    let is_words = |term: &Term| term.dtype().is_none() && term.column_type.is_non_numeric;
    let moves_text = match operation {
        Binary::Operator(Operator::Add | Operator::Subtract) if right.unit() == Some(Unit::Duration) => is_words(left),
        Binary::Operator(Operator::Subtract) => {
            [left, right].into_iter().any(is_words)
                && [left, right].iter().all(|side| is_words(side) || side.is_untyped())
        }
        _ => false,
    };
    let orders_dates = operation.orders() && (left.spells_dates() || right.spells_dates());
    moves_text || orders_dates || left.column_type.holds_dates() || right.column_type.holds_dates()
}

/// Returns whether the sides are read as text. Sides that only spell numbers are read as numbers, unless one was
/// written as text, or has codes such as `007`.
pub fn are_text(left: &Term, right: &Term) -> bool {
    let could_be = |term: &Term| term.has_text() || term.is_untyped();
    let must_be = |term: &Term| {
        term.dtype().is_none() || term.column_type.is_non_numeric || matches!(term.single(), Some(Cell::Text(_)))
    };
    let are_codes = [left, right].iter().all(|side| side.column_type.saved_as_text)
        && [left, right].iter().any(|side| side.column_type.has_codes);
    are_codes || could_be(left) && could_be(right) && (must_be(left) || must_be(right))
}

pub fn check_text(term: &Term) -> Result<()> {
    if term.has_text() || term.is_untyped() {
        return Ok(());
    }
    Err(Error::Type(message!("expected text, not {}", term.describe())))
}

impl Binder {
    pub fn binary(&mut self, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
        if let Some(ordered) =
            [left, right].into_iter().find(|side| side.column_type.has_own_order && operation.orders())
        {
            let problem = "are categories with an order of their own, which is not read";
            return Err(Error::Type(
                Remedy::TestMembers.after(format!("the values of column `{}` {problem}", ordered.name)),
            ));
        }
        if let Binary::Shell(operator) = operation {
            return self.as_in_the_shell(left, operator, right);
        }
        match Coercion::of(left, operation, right) {
            Coercion::Missing => self.with_missing(left, operation, right),
            Coercion::Dates => self.of_dates(left, operation, right),
            Coercion::Text => self.of_text(left, operation, right),
            Coercion::Numbers if operation.compares() && right.adapts() && right.dtype().is_none() => Err(Error::Type(
                Remedy::NameColumn.after(format!("cannot compare {} with {}", left.describe(), right.describe())),
            )),
            Coercion::Numbers if let Some(filled) = self.fill_codes(left, operation, right) => Ok(filled),
            Coercion::Numbers if operation == Operator::Power.into() => self.power(left, right),
            Coercion::Numbers => self.of_numbers(left, operation, right),
        }
    }

    fn with_missing(&mut self, left: &Term, operation: Binary, missing: &Term) -> Result<Term> {
        if !operation.tests_equality() {
            return Err(Error::Type(message!(
                "{} takes only == and !=, which test for a missing cell",
                missing.describe()
            )));
        }
        self.is_missing(left, operation == Operator::Equal.into()).map(Term::from)
    }

    /// Emits a test of whether each cell is missing, or without `wants_missing` whether it is present.
    pub fn is_missing(&mut self, term: &Term, wants_missing: bool) -> Result<Typed> {
        let cells = if term.dtype().is_none() {
            self.emit(Op::Presence, &[term.cells()], DType::Int64)
        } else {
            self.numbers(term)?
        };
        Ok(self.emit(Op::IsMissing(wants_missing), &[cells], DType::Bool))
    }

    /// Binds an operation on text. Text is ordered by its bytes, as in the shell, unless it spells a date.
    pub fn of_text(&mut self, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
        check_text(left)?;
        let (op, right) = match (operation, right.single()) {
            (Binary::Mask, _) => (TextOp::Mask, &self.bools(right, "a mask")?.into()),
            (Binary::Fill { .. }, _) => (TextOp::Fill, right),
            (_, Some(Cell::Text(constant))) => {
                let empty_field =
                    (constant.is_empty() && operation.tests_equality()).then(|| operation == Operator::Equal.into());
                let constant = constant.to_owned();
                let test = Arc::new(move |text: &str| operation.holds_for_text(text, &constant));
                return Ok(self.emit_text(TextOp::Test(test, empty_field), &[left], DType::Bool).into());
            }
            _ => {
                return check_text(right)
                    .map(|()| self.emit_text(TextOp::Compare(operation), &[left, right], DType::Bool).into());
            }
        };
        let mut column_type = computed_text_like(left);
        if operation == Binary::Mask {
            column_type.spelled_dates = left.column_type.spelled_dates;
        }
        Ok(Term::raw(self.emit_text(op, &[left, right], DType::Float64).value, column_type, ""))
    }

    /// Binds a fill of codes such as `007` with a plain int, or returns `None` for any other operation. The codes stay
    /// as they were written, which their numbers would not preserve.
    fn fill_codes(&mut self, left: &Term, operation: Binary, filler: &Term) -> Option<Term> {
        let (Binary::Fill { nan_too }, Some(Cell::Int(int)), None) = (operation, filler.single(), left.scale()) else {
            return None;
        };
        let fits = int.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 && (int >= 0 || left.dtype()? != DType::Uint64);
        let has_codes = left.is_raw && left.column_type.shown == Shown::NumbersOrText && left.single().is_none();
        (fits && has_codes).then(|| {
            let filled = self.emit_text(TextOp::FillCodes { nan_too }, &[left, filler], left.cells().number_type);
            Term { value: filled.value, literal: None, ..left.clone() }
        })
    }
}
