//! The rule for applying a [`CellFunction`] to raw cells.

use super::binary::check_text;
use super::binder::{Binder, computed_text};
use super::term::Term;
use crate::error::Result;
use crate::shape::DType;
use crate::table::cell_function::{CellFunction, Gives, Takes};
use crate::table::program::Op;
use std::sync::Arc;

impl Binder {
    pub fn of_cells(&mut self, function: &Arc<CellFunction>, terms: &[Term]) -> Result<Term> {
        let mut texts = terms.iter().enumerate().filter(|&(input, _)| function.takes(input) == Takes::Text);
        texts.try_for_each(|(_, term)| check_text(term))?;
        // Plain text is text, whatever it spells.
        let shown_as =
            |term: &Term| if term.adapts() && term.has_text() { computed_text() } else { term.column_type.clone() };
        let readings = terms.iter().map(|term| (term.as_text(), shown_as(term)));
        let (op, inputs) =
            (Op::OfCells(function.clone(), readings.collect()), Vec::from_iter(terms.iter().map(Term::cells)));
        let dtype = if function.gives == Gives::Bool { DType::Bool } else { DType::Int64 };
        let answers =
            if function.may_fail { self.emit_fallible(op, &inputs, dtype) } else { self.emit(op, &inputs, dtype) };
        Ok(if function.gives == Gives::Text { Term::raw(answers.value, computed_text(), "") } else { answers.into() })
    }
}
