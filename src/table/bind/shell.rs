//! The rules of operations that follow Nushell, where those differ from the rules for arrays.

use super::binary::{Coercion, are_text};
use super::binder::Binder;
use super::choice::sort_of;
use super::term::Term;
use crate::columnar::{Cell, NumberType};
use crate::elementwise::Operator::{self, *};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use crate::table::cell_function::{Answer, CellFunction, Gives, Takes};
use crate::table::members::Members;
use crate::table::operation::Function;
use crate::table::program::{Op, Typed};
use std::sync::Arc;

/// Returns the error for comparing bools with numbers. To the shell, `true` is not 1.
fn bools_beside_numbers() -> Error {
    Error::Type("cannot compare bools with numbers; write true or false".into())
}

/// Returns the function that truncates text which spells a number to an int.
fn truncating_text() -> Arc<CellFunction> {
    let apply = |cells: &[Cell]| match cells[0].resolved() {
        Cell::Null => Ok(Answer::Missing),
        Cell::Int(int) => Ok(Answer::Int(int)),
        Cell::Float(float) if float.abs() < i64::MAX as f64 => Ok(Answer::Int(float as i64)),
        _ => Err(Error::Value(Remedy::CorrectCell.after(format!("{} spells no number that an int holds", cells[0])))),
    };
    CellFunction { takes: &[Takes::Text], gives: Gives::Int, may_fail: true, apply: Box::new(apply) }.into()
}

impl Binder {
    pub fn as_in_the_shell(&mut self, left: &Term, operator: Operator, right: &Term) -> Result<Term> {
        let is_measure = |term: &Term| matches!(term.unit(), Some(Unit::Duration | Unit::Filesize));
        let is_number = |term: &Term| term.dtype().is_some() && term.unit().is_none() && !term.is_untyped();
        let coercion = Coercion::of(left, operator.into(), right);
        if matches!(operator, Divide | FloorDivide | Modulo) && coercion == Coercion::Numbers {
            self.refuse_zero(left, right)?;
        }
        match operator {
            Equal => self.are_same(left, right).map(Term::from),
            NotEqual => self.are_same(left, right).map(|same| self.not(same).into()),
            Add if coercion == Coercion::Numbers && are_text(left, right) => {
                self.of_cells(&CellFunction::concatenation(), &[left.clone(), right.clone()])
            }
            Multiply | Divide if is_measure(left) && is_number(right) => self.scaled(left, operator, right),
            Multiply if is_number(left) && is_measure(right) => self.scaled(right, operator, left),
            _ => self.binary(left, operator.into(), right),
        }
    }

    /// Returns the same numbers with another unit, or with none.
    fn in_unit(&mut self, term: &Term, unit: Option<Unit>) -> Result<Term> {
        let numbers = self.numbers(term)?;
        Ok(self.convert(numbers, NumberType { unit, ..numbers.number_type }).into())
    }

    /// Emits a null-safe equality: a missing cell equals another missing cell, and differs from any value.
    fn are_same(&mut self, left: &Term, right: &Term) -> Result<Typed> {
        if let [Some("bool"), Some("plain number")] | [Some("plain number"), Some("bool")] = [left, right].map(sort_of)
        {
            return Err(bools_beside_numbers());
        }
        let are_equal = self.binary(left, Equal.into(), right)?.cells();
        let holds = self.is_true(are_equal);
        if right.adapts() || left.adapts() && !left.is_null() {
            return Ok(holds);
        }
        let missing = [self.is_missing(left, true)?, self.is_missing(right, true)?];
        let both_missing = self.and(missing[0], missing[1]);
        Ok(self.or(holds, both_missing))
    }

    pub fn is_among(&mut self, term: &Term, members: &Arc<Members>) -> Result<Typed> {
        match sort_of(term) {
            Some("bool") if members.has_numbers() => return Err(bools_beside_numbers()),
            Some("plain number") if members.has_bools => return Err(bools_beside_numbers()),
            _ => {}
        }
        let is_in = self.is_in(term, members)?;
        let holds = self.is_true(is_in);
        if members.has_missing { self.is_missing(term, true).map(|missing| self.or(holds, missing)) } else { Ok(holds) }
    }

    pub fn is_empty(&mut self, term: &Term) -> Result<Typed> {
        if !term.has_text() {
            return self.is_missing(term, true);
        }
        let apply = |cells: &[Cell]| match cells[0] {
            nested @ Cell::Foreign(_) => {
                Err(Error::Type(message!("only a single value can be tested for being empty, not {nested}")))
            }
            cell => Ok(Answer::Bool(matches!(cell, Cell::Null | Cell::Text("") | Cell::Binary([])))),
        };
        let function =
            CellFunction { takes: &[Takes::Shown], gives: Gives::Bool, may_fail: true, apply: Box::new(apply) };
        Ok(self.of_cells(&function.into(), std::slice::from_ref(term))?.cells())
    }

    /// Emits an error for a divisor of zero. The shell divides nothing by zero, not even a float.
    fn refuse_zero(&mut self, dividend: &Term, divisor: &Term) -> Result<()> {
        match divisor.single().map(Cell::resolved) {
            Some(Cell::Int(int) | Cell::Measure(int, _)) if int != 0 => return Ok(()),
            Some(Cell::Float(float)) if float != 0.0 => return Ok(()),
            _ => {}
        }
        let (divisor, zero) = (self.in_unit(divisor, None)?, self.plain(Cell::Int(0)));
        let is_zero = self.binary(&divisor, Equal.into(), &zero)?.cells();
        let is_there = self.is_missing(dividend, false)?;
        let fails = self.and(is_zero, is_there);
        self.refuse(fails, "division by zero; leave such rows out, or give them a branch of their own with `if`");
        Ok(())
    }

    /// Multiplies or divides a filesize or a duration by a number, and truncates the result toward zero.
    fn scaled(&mut self, measure: &Term, operator: Operator, by: &Term) -> Result<Term> {
        let ints = self.in_unit(measure, None)?;
        let whole = match (by.dtype().is_some_and(DType::is_integer), operator) {
            (true, Divide) => {
                // The floor lies one below the truncated quotient, if the quotient is negative and not whole.
                let (floor, rest) =
                    (self.binary(&ints, FloorDivide.into(), by)?, self.binary(&ints, Modulo.into(), by)?);
                let zero = self.plain(Cell::Int(0));
                let (is_negative, has_rest) =
                    (self.binary(&floor, Less.into(), &zero)?, self.binary(&rest, NotEqual.into(), &zero)?);
                let is_below = self.and(is_negative.cells(), has_rest.cells());
                self.binary(&floor, Add.into(), &is_below.into())?
            }
            _ => self.binary(&ints, operator.into(), by)?,
        };
        let whole = self.truncated(&whole)?;
        self.in_unit(&whole, measure.unit())
    }

    /// Binds the exact sum or mean of some terms. There must be at least one term.
    pub fn total(&mut self, terms: &[Term], is_mean: bool) -> Result<Term> {
        let numbers = terms.iter().map(|term| self.numbers(term)).collect::<Result<Vec<_>>>()?;
        let any = |test: &dyn Fn(NumberType) -> bool| numbers.iter().any(|own| test(own.number_type));
        let has_decimals = any(&|own| own.decimals.is_some());
        // Beside decimals, a plain float counts as a decimal too.
        let is_float = |term: &Term| {
            term.scale().is_none() && !term.dtype().is_some_and(DType::is_integer) && !(has_decimals && term.adapts())
        };
        let rounds = terms.iter().any(is_float) || is_mean && !has_decimals;
        if rounds && !any(&|own| own.unit.is_some() || own.dtype.is_complex()) {
            let widened = |own: Typed| {
                self.convert(own, if own.number_type == DType::Int64.into() { DType::Int64 } else { DType::Float64 })
            };
            let inputs = Vec::from_iter(numbers.into_iter().map(widened));
            return Ok(self.emit(Op::Total(if is_mean { terms.len() } else { 1 }), &inputs, DType::Float64).into());
        }
        // Ints, decimals and units add up exactly by themselves.
        let sum = terms[1..].iter().try_fold(terms[0].clone(), |sum, term| self.binary(&sum, Add.into(), term))?;
        let count = self.plain(Cell::Int(terms.len() as i64));
        if is_mean { self.as_in_the_shell(&sum, Divide, &count) } else { Ok(sum) }
    }

    /// Truncates a term toward zero, to an `int64` without a unit. A date gives its nanoseconds since 1970 began.
    pub fn truncated(&mut self, term: &Term) -> Result<Term> {
        if term.dtype().is_none() {
            return self.of_cells(&truncating_text(), std::slice::from_ref(term));
        }
        let mut numbers = self.numbers(term)?;
        if let Some(Unit::Date(dates)) = term.unit() {
            numbers = self.rescaled(numbers, Multiply, dates.tick.nanoseconds());
        }
        let mut whole = self.in_unit(&numbers.into(), None)?;
        if !numbers.number_type.dtype.is_integer() {
            let zero = self.plain(Cell::Int(0));
            let is_negative = self.binary(&whole, Less.into(), &zero)?.cells();
            let is_not = self.not(is_negative);
            let up = self.keeping_type(&whole, &Function::Ceil, "ceiling")?;
            let down = self.keeping_type(&whole, &Function::Floor, "floor")?;
            whole = self.choose([(is_negative, up), (is_not, down)])?;
        }
        self.cast(&whole, DType::Int64)
    }
}
