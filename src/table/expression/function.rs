//! Operations on one side, with their units.

use super::dates::Dates;
use super::members::Members;
use super::operation::Function;
use super::term::Term;
use super::text;
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};
use crate::table::cells::Cells;
use crate::table::column::Typed;
use crate::table::frame::{Frame, Origin};
use crate::table::quantity::Quantity;

type Unary = fn(&Gpu, &Array) -> Result<Array>;

pub fn function(gpu: &Gpu, term: &Term, function: &Function) -> Result<Term> {
    let with_unit = |operation: Unary, name: &str| {
        let numbers = term.numbers()?;
        if term.column.holds_dates() {
            return Err(Error::Type(format!("a date has no {name}")));
        }
        Ok(numbers.with(operation(gpu, &numbers.array)?).into())
    };
    let without_unit = |operation: Unary, name: &str| Ok(operation(gpu, term.numbers()?.without_unit(name)?)?.into());
    match function {
        Function::Abs => with_unit(elementwise::abs, "magnitude"),
        Function::Real => with_unit(elementwise::real, "real part"),
        Function::Imag => with_unit(elementwise::imag, "imaginary part"),
        Function::Round => with_unit(elementwise::round, "nearest whole number"),
        Function::Ceil => with_unit(elementwise::ceil, "ceiling"),
        Function::Floor => with_unit(elementwise::floor, "floor without a step"),
        Function::Sqrt => without_unit(elementwise::sqrt, "square root"),
        Function::Exp => without_unit(elementwise::exp, "exponential"),
        Function::Ln => without_unit(elementwise::ln, "logarithm"),
        Function::Not => Ok(elementwise::not(gpu, &term.numbers()?.array)?.into()),
        Function::IsNan => Ok(elementwise::is_nan(gpu, &term.numbers()?.array)?.into()),
        Function::Cast(dtype) => cast(gpu, term, *dtype),
        Function::Multiple(step, unit) => multiple_below(gpu, term, *step, *unit),
        Function::StartOf(period) => Dates::of(gpu, term)?.start_of(gpu, *period),
        Function::IsIn(members) => is_in(gpu, term, members),
        Function::Matches(pattern) => text::test(gpu, term, None, &**pattern),
    }
}

/// Text is read by the cells that it has now, which a filter may have left only numbers of.
fn cast(gpu: &Gpu, term: &Term, dtype: DType) -> Result<Term> {
    let (None, Some(cells), [_]) = (term.dtype(), &term.column.cells, &term.shape[..]) else {
        return Ok(term.numbers()?.cast(gpu, dtype)?.into());
    };
    let read = Frame::lone_column(gpu, Typed::new(term.column.name.clone(), Cells::clone(cells)), Origin::default());
    match &read.kind.numbers {
        Ok(_) => Ok(read.quantity()?.cast(gpu, dtype)?.into()),
        Err(problem) => Err(Error::Value(problem.explain(&format!("column `{}`", read.name), Remedy::CorrectCell))),
    }
}

fn multiple_below(gpu: &Gpu, term: &Term, step: i64, unit: Option<Unit>) -> Result<Term> {
    if unit == Some(Unit::Duration) && (term.column.holds_dates() || term.dtype().is_none()) {
        return Dates::of(gpu, term)?.multiple_below(gpu, step);
    }
    let numbers = match term.numbers()? {
        blank if term.is_untyped() && unit.is_some() => Quantity { unit, ..blank.cast(gpu, DType::Int64)? },
        numbers if numbers.unit == unit => numbers.clone(),
        numbers => return Err(Error::Type(mixed_units(numbers.unit, unit))),
    };
    Ok(numbers.with(elementwise::multiple_below(gpu, &numbers.array, step)?).into())
}

fn is_in(gpu: &Gpu, term: &Term, members: &Members) -> Result<Term> {
    let is_text = term.dtype().is_none() || members.has_text && term.has_text();
    if term.is_untyped() || is_text && !members.has_dates {
        let empty_field = members.has_written("").then_some(true);
        return text::test(gpu, term, empty_field, |text| Ok(members.has_written(text)));
    }
    let numbers = if is_text {
        let Dates { ticks, tick } = Dates::of(gpu, term)?;
        Quantity { array: ticks, unit: Some(Unit::Date(tick)) }
    } else {
        term.numbers()?.clone()
    };
    let list = members.list_for(gpu, numbers.array.dtype(), numbers.unit, || term.describe())?;
    Ok(elementwise::is_in(gpu, &numbers.array, list)?.into())
}
