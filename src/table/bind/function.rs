//! The rules for unary operations.

use super::binary::check_text;
use super::binder::Binder;
use super::decimals::computed_decimals;
use super::term::Term;
use crate::columnar::{ColumnType, NumberType};
use crate::elementwise::float_type;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};
use crate::table::interval::{Interval, Width};
use crate::table::members::Members;
use crate::table::operation::Function;
use crate::table::program::{Op, TextOp, Typed};
use crate::table::quantity::has_no;
use std::sync::{Arc, OnceLock};

impl Binder {
    /// Binds a function of one term. If only a pass over the cells can tell the result's type, that type goes to
    /// `inferred`.
    pub fn function(&mut self, term: &Term, function: &Function, inferred: Arc<OnceLock<ColumnType>>) -> Result<Term> {
        let op = Op::Function(function.clone());
        Ok(match function {
            Function::Abs => return self.keeping_type(term, function, "magnitude"),
            Function::Real => return self.keeping_type(term, function, "real part"),
            Function::Imag => return self.keeping_type(term, function, "imaginary part"),
            Function::Round | Function::RoundTo(_) => return self.keeping_type(term, function, "nearest whole number"),
            Function::Ceil => return self.keeping_type(term, function, "ceiling"),
            Function::Floor => return self.keeping_type(term, function, "floor without a step"),
            &Function::FloorTo(interval) => return self.floored(term, interval),
            Function::Multiple(_) => return self.keeping_type(term, function, "multiple"),
            &Function::Cast(dtype) => return self.cast(term, dtype),
            Function::CastToDecimal => return self.cast_to_decimals(term, inferred),
            Function::Truncate => return self.truncated(term),
            Function::IntsAsFloats => return self.ints_as_floats(term),
            Function::Pick(column) => {
                let (cells, indices) = (column.cells().expect("it is on the host").clone().into_chunk(), term.cells());
                let picked = self.emit(Op::Pick(cells), &[indices], column.column_type.numbers_or_floats());
                return Ok(Term::raw(picked.value, column.column_type.clone(), ""));
            }
            Function::IsTrue => self.bools(term, "a condition").map(|bools| self.is_true(bools))?,
            Function::IsEmpty => self.is_empty(term)?,
            Function::IsAmong(members) => self.is_among(term, members)?,
            Function::Sqrt => self.fractional(term, op, "square root")?,
            Function::Exp => self.fractional(term, op, "exponential")?,
            Function::Ln => self.fractional(term, op, "logarithm")?,
            Function::Not => self.bools(term, "`not`").map(|bools| self.not(bools))?,
            Function::IsNan => self.numbers(term).map(|numbers| self.emit(op, &[numbers], DType::Bool))?,
            Function::OfDates(function) => self.function_of_dates(term, function)?,
            Function::IsIn(members) => self.is_in(term, members)?,
            Function::Matches(pattern) => {
                check_text(term).map(|()| self.emit_text(TextOp::Test(pattern.clone(), None), &[term], DType::Bool))?
            }
        }
        .into())
    }

    /// Binds a function whose result has the unit and the type of its input, or the type of a complex input's parts.
    /// `name` is what messages call the result.
    pub fn keeping_type(&mut self, term: &Term, function: &Function, name: &str) -> Result<Term> {
        if term.column_type.holds_dates() {
            return Err(Error::Type(message!("a date has no {name}")));
        }
        self.in_own_type(term, |binder, numbers| {
            let (op, own) = (Op::Function(function.clone()), numbers.number_type);
            let gives = match (function, own.scale()) {
                (Function::Real, _) if !own.dtype.is_complex() => return Ok(numbers),
                (_, Some(scale)) => computed_decimals(scale),
                (Function::Abs | Function::Real | Function::Imag, _) => NumberType { dtype: own.dtype.part(), ..own },
                (Function::RoundTo(_), _) => own.dtype.check_real("decimal places").map(|()| own)?,
                (Function::Multiple(..), _) => own.dtype.check_ordered("less or greater").map(|()| own)?,
                _ if own.dtype.is_integer() => return Ok(numbers),
                _ => own,
            };
            Ok(if own.element().is_integer() {
                binder.emit_fallible(op, &[numbers], gives)
            } else {
                binder.emit(op, &[numbers], gives)
            })
        })
    }

    /// Binds a function whose result is a float. The input may have no unit, since the result would have none that
    /// Nushell knows.
    fn fractional(&mut self, term: &Term, op: Op, name: &str) -> Result<Typed> {
        let numbers = self.numbers(term)?;
        let NumberType { dtype, unit, .. } = numbers.number_type;
        unit.map_or(Ok(()), |unit| Err(has_no(unit, name)))?;
        if !matches!(op, Op::Function(Function::Sqrt)) {
            dtype.check_real(name)?;
        }
        let numbers = self.without_decimals(numbers);
        Ok(self.emit(op, &[numbers], float_type(dtype)))
    }

    /// Binds a cast. A unit survives only in a cast to `int64`. Text is judged by the cells that reach the cast, since
    /// a filter may have left only numbers.
    pub fn cast(&mut self, term: &Term, dtype: DType) -> Result<Term> {
        let input = if term.dtype().is_none() && term.single().is_none() { term.cells() } else { self.numbers(term)? };
        if term.column_type.holds_dates() && dtype == DType::Int64 {
            return Ok(input.into());
        }
        let to = NumberType { unit: term.unit().filter(|_| dtype == DType::Int64), ..dtype.into() };
        let holds_any_value =
            term.dtype().is_some_and(|own| dtype.is_complex() || !dtype.is_integer() && !own.is_complex());
        let mut cast = Term::from(if holds_any_value {
            self.emit(Op::Convert, &[input], to)
        } else {
            self.emit_fallible(Op::Cast, &[input], to)
        });
        if !term.name.is_empty() {
            self.last_step().column = term.name.clone();
        }
        cast.column_type.is_stated = true;
        Ok(cast)
    }

    pub fn ints_as_floats(&mut self, term: &Term) -> Result<Term> {
        let NumberType { dtype, unit, decimals } = self.numbers(term)?.number_type;
        if dtype.is_integer() && unit.is_none() && decimals.is_none() {
            self.cast(term, DType::Float64)
        } else {
            Ok(term.clone())
        }
    }

    fn floored(&mut self, term: &Term, interval: Interval) -> Result<Term> {
        let has_dates = term.column_type.holds_dates() || term.dtype().is_none() || interval.zone.is_some();
        let (step, unit) = match interval.width {
            Width::Fixed(step, unit) if !(has_dates && interval.may_be_of_dates()) => (step, unit),
            _ => return Ok(self.floored_dates(term, interval)?.into()),
        };
        if unit == Some(Unit::Duration) && term.dtype() == Some(DType::Int64) && term.unit().is_none() {
            return Err(Error::Type(Remedy::NameDateFormat.after(mixed_units(None, unit))));
        }
        let numbers = self.numbers(term)?;
        let term = match unit {
            Some(unit) if term.is_untyped() => &self.convert(numbers, NumberType::measuring(unit)).into(),
            _ if term.unit() == unit => term,
            _ => return Err(Error::Type(mixed_units(term.unit(), unit))),
        };
        self.keeping_type(term, &Function::Multiple(step), "multiple")
    }

    pub fn is_in(&mut self, term: &Term, members: &Arc<Members>) -> Result<Typed> {
        let is_text = term.dtype().is_none() || members.has_text && term.has_text();
        if term.is_untyped() || is_text && !members.has_dates {
            let (empty_field, members) = (members.has_written("").then_some(true), members.clone());
            let test = Arc::new(move |text: &str| Ok(members.has_written(text)));
            return Ok(self.emit_text(TextOp::Test(test, empty_field), &[term], DType::Bool));
        }
        if is_text || term.column_type.holds_dates() {
            let dates = self.dates(term)?;
            members.check_suits(dates.ticks.number_type, || term.describe())?;
            return Ok(self.dates_among(dates, members));
        }
        let numbers = self.numbers(term)?;
        let numbers = term.column_type.narrow_floats.map_or(numbers, |dtype| self.convert(numbers, dtype));
        members.check_suits(numbers.number_type, || term.describe())?;
        Ok(self.emit(Op::IsIn(members.clone()), &[numbers], DType::Bool))
    }
}
