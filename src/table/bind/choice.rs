//! The rules for a choice between two branches. A column has one type, so both must be of one sort.
//!
//! A choice needs no kernel of its own: each branch is masked where it is not taken, and one fills the gaps of the
//! other.

use super::binder::Binder;
use super::term::Term;
use crate::error::{Error, Result};
use crate::shape::{DType, Unit};
use crate::table::operation::Binary;
use crate::table::program::{Op, Typed};

const FILL: Binary = Binary::Fill { nan_too: false };

/// Returns the name of the sort that a term holds, or `None` if it is untyped. Codes such as `007` count as text, since
/// reading them as numbers would change them.
pub fn sort_of(term: &Term) -> Option<&'static str> {
    Some(match term.unit() {
        _ if term.is_untyped() && !term.has_text() => return None,
        _ if term.is_words() || term.column_type.saved_as_text || term.adapts() && term.has_text() => "text",
        None if term.dtype() == Some(DType::Bool) => "bool",
        unit => Unit::describe(unit),
    })
}

impl Binder {
    /// Binds a choice. Each branch comes with the bools of the rows that take it, and a row that takes neither is
    /// missing.
    pub fn choose(&mut self, mut sides: [(Typed, Term); 2]) -> Result<Term> {
        // The rules for a plain value expect it to be the branch that fills, which is the second.
        if sides[0].1.adapts() && !sides[1].1.adapts() || sort_of(&sides[0].1).is_none() {
            sides.swap(0, 1);
        }
        let [(takes_first, first), (takes_second, second)] = &sides;
        match (sort_of(first), sort_of(second)) {
            (None, None) => Ok(self.missing()),
            (Some(_), None) => self.alone(first, *takes_first),
            (None, Some(_)) => self.alone(second, *takes_second),
            (Some("text"), Some("text")) => {
                let first = self.of_text(first, Binary::Mask, &(*takes_first).into())?;
                let second = self.of_text(second, Binary::Mask, &(*takes_second).into())?;
                self.of_text(&first, FILL, &second)
            }
            (own, other) if own == other => {
                let (first, is_there) = (self.masked(first, *takes_first), self.is_missing(first, false)?);
                let filled = if first.column_type.holds_dates() {
                    self.of_dates(&first, FILL, second)
                } else {
                    self.of_numbers(&first, FILL, second)
                }?;
                // The second branch has also filled the rows that took the first and found it missing. Those rows must
                // be missing again.
                let has_first = self.and(*takes_first, is_there);
                let has_value = self.or(has_first, *takes_second);
                Ok(self.masked(&filled, has_value))
            }
            _ => Err(Error::Type(message!(
                "a column has one type, so one branch cannot give {} and the other {}",
                first.describe(),
                second.describe()
            ))),
        }
    }

    /// Binds a choice whose other branch is always missing.
    fn alone(&mut self, term: &Term, takes: Typed) -> Result<Term> {
        // Plain text that spells a number is text, which only its literal tells.
        if term.adapts() && term.has_text() {
            self.of_text(term, Binary::Mask, &takes.into())
        } else {
            Ok(self.masked(term, takes))
        }
    }

    /// Returns the same cells in the same type, made missing wherever `keeps` is not true.
    fn masked(&mut self, term: &Term, keeps: Typed) -> Term {
        let Typed { value, .. } = self.emit(Op::Guard, &[term.cells(), keeps], term.cells().number_type);
        Term { value, literal: None, ..term.clone() }
    }
}
