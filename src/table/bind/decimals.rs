//! The rules for decimals. They stay exact wherever the other side is exact too, and the result is a decimal.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::{Cell, ColumnType, Decimals, NumberType, Width, short_decimal, too_many_digits};
use crate::elementwise::Operator;
use crate::error::Result;
use crate::shape::DType;
use crate::table::operation::Binary;
use crate::table::program::{Op, TextOp, Typed};
use std::sync::{Arc, OnceLock};

/// A product with more places is rounded to a float. Otherwise a few multiplications would leave no digits before the
/// point.
const MOST_PLACES_OF_A_PRODUCT: u32 = 18;

/// Returns the type of decimals that an operation has made. They have up to 38 digits.
pub fn computed_decimals(scale: u32) -> NumberType {
    Decimals { scale, width: Width::Int128 }.into()
}

impl Binder {
    /// Binds an operation on decimals. Returns `None` unless one side has decimals and the other is exact too.
    pub fn of_decimals(&mut self, sides: [(&Term, Typed); 2], operation: Binary) -> Option<Typed> {
        sides.iter().find(|(_, numbers)| numbers.number_type.decimals.is_some())?;
        let [left, right] = [self.as_decimals(sides[0])?, self.as_decimals(sides[1])?];
        let scales = [left.number_type.scale()?, right.number_type.scale()?];
        let (op, inputs) = (Op::Binary(operation), &[left, right]);
        Some(match operation {
            _ if operation.compares() => self.emit(op, inputs, DType::Bool),
            Binary::Operator(Operator::Divide) => self.emit(op, inputs, DType::Float64),
            Binary::Operator(Operator::Multiply) => match scales[0] + scales[1] {
                scale @ ..=MOST_PLACES_OF_A_PRODUCT => self.emit_fallible(op, inputs, computed_decimals(scale)),
                _ => self.emit(op, inputs, DType::Float64),
            },
            _ => self.emit_fallible(op, inputs, computed_decimals(scales[0].max(scales[1]))),
        })
    }

    /// Converts a side to decimals, if it has decimals or ints, or is a plain float with few digits.
    fn as_decimals(&mut self, (term, numbers): (&Term, Typed)) -> Option<Typed> {
        match (numbers.number_type, term.single().map(Cell::resolved)) {
            (NumberType { unit: Some(_), .. }, _) => None,
            (NumberType { decimals: Some(_), .. }, _) => Some(numbers),
            (NumberType { dtype, .. }, _) if dtype.is_integer() => Some(self.convert(numbers, computed_decimals(0))),
            (_, Some(Cell::Float(float))) if term.adapts() => {
                let (digits, scale) = short_decimal(float)?;
                Some(self.constant(Cell::Decimal(digits, scale), computed_decimals(scale)))
            }
            _ => None,
        }
    }

    /// Binds a cast to decimals. The cell with the most places decides the scale, so this takes a pass, whose result
    /// goes to `inferred`.
    pub fn cast_to_decimals(&mut self, term: &Term, inferred: Arc<OnceLock<ColumnType>>) -> Result<Term> {
        if term.scale().is_some() {
            return Ok(self.numbers(term)?.into());
        }
        // The shortest decimal of a float depends on its type, which a conversion puts in its chunk.
        let cells = match term.column_type.narrow_floats {
            Some(dtype) => &self.numbers(term).map(|numbers| self.convert(numbers, dtype))?.into(),
            None => term,
        };
        let parsed = self.emit_text(TextOp::ParseDecimals, &[cells], computed_decimals(0));
        match self.inferred_decimals(parsed.value, inferred) {
            Decimals { width: Width::Int256, .. } => Err(too_many_digits()),
            decimals => Ok(self.emit(Op::Convert, &[parsed], decimals).into()),
        }
    }

    /// Settles the width of computed decimals without places. They give the results of ints if they all fit an `int64`,
    /// which takes a pass to find out.
    pub fn with_width(&mut self, term: Term, inferred: Arc<OnceLock<ColumnType>>) -> Term {
        if term.is_raw || term.number_type() != Some(computed_decimals(0)) {
            return term;
        }
        Typed { value: term.value, number_type: self.inferred_decimals(term.value, inferred).into() }.into()
    }

    /// Returns the scale and the width of a value's decimals, as all its cells decide. Without any cell, they are those
    /// of ints.
    fn inferred_decimals(&mut self, value: usize, inferred: Arc<OnceLock<ColumnType>>) -> Decimals {
        let found = self.inferred(vec![(value, inferred)]).remove(0).numbers_or_floats();
        found.decimals.unwrap_or(Decimals { scale: 0, width: Width::Int64 })
    }
}
