//! The rules for binary operations on numbers: their units, the type that a plain number takes, and the type of the
//! result.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::{Cell, NumberType};
use crate::elementwise::{Operator, check_has_bits, float_type, numeric_type, power_type};
use crate::error::{Error, Result};
use crate::exact::Real;
use crate::remedy::Remedy;
use crate::shape::{DType, Kind, Unit, mixed_units};
use crate::table::operation::Binary;
use crate::table::program::{Op, Typed};
use crate::table::quantity::has_no;

fn result_unit(left: NumberType, operation: Binary, right: NumberType) -> Result<Option<Unit>> {
    use Operator::*;
    let whole = left.dtype.common(right.dtype) == DType::Int64;
    match (operation, left.unit, right.unit) {
        (_, None, None) => Ok(None),
        (Binary::Operator(Add | Subtract | Modulo), a, b) if a == b => Ok(a),
        (_, a, b) if a == b && operation.chooses() => Ok(a),
        (Binary::Operator(Multiply | FloorDivide | Modulo), unit, None) if whole => Ok(unit),
        (Binary::Operator(Multiply), None, unit) if whole => Ok(unit),
        (Binary::Operator(Multiply), a, b) | (Binary::Operator(Divide), a, b @ None) => {
            let unit = Unit::describe(a.or(b));
            Err(Error::Type(
                Remedy::DropUnit.after(format!("a {unit} can be multiplied by an int, or divided by a {unit}")),
            ))
        }
        (_, a, b) if a == b => Ok(None),
        (_, a, b) => Err(Error::Type(mixed_units(a, b))),
    }
}

/// Returns the type of an operation's result. It follows NumPy's rules, as it does for arrays.
fn result_dtype(left: DType, operation: Binary, right: DType) -> Result<DType> {
    let common = if operation.chooses() { left.common(right) } else { numeric_type(left, right) };
    if operation.orders() || matches!(operation, Binary::Operator(Operator::FloorDivide | Operator::Modulo)) {
        common.check_ordered("less or greater")?;
    }
    Ok(match operation {
        _ if operation.compares() => DType::Bool,
        Binary::Operator(Operator::Divide) => float_type(common),
        _ => common,
    })
}

/// Returns the real values of a side that is a plain value.
fn values_of(plain: &Term) -> impl Iterator<Item = Real> {
    let cells = plain.literal.iter().flat_map(|literal| literal.cells()).flat_map(|cells| cells.iter());
    cells.filter_map(|cell| match cell.resolved() {
        Cell::Bool(value) => Some(Real::whole(value)),
        Cell::Int(value) | Cell::Measure(value, _) => Some(Real::whole(value)),
        Cell::Large(value) => Some(Real::whole(value)),
        Cell::Float(value) => Some(Real::from_f64(value)),
        _ => None,
    })
}

/// Returns the type that a plain number of type `own` takes when the other side has the type `beside`. An int is never
/// rounded to be compared.
fn adapted(plain: &Term, own: DType, operation: Binary, beside: DType) -> DType {
    let is_exact_in = |dtype: DType| values_of(plain).all(|value| value.is_exact_in(dtype));
    if beside.is_integer() {
        // The common type of a `uint64` and an `int64` would be a float, which rounds.
        let keeps_type = beside == DType::Uint64 || operation.chooses() && beside != DType::Bool;
        return if keeps_type && own.kind() == Kind::Signed && is_exact_in(beside) { beside } else { own };
    }
    let wanted = if own.is_complex() { beside.complex() } else { beside.part() };
    let is_lost = |value: Real| value != Real::Nan && value.rounded_to(wanted) == Some(Real::Nan);
    match own {
        _ if operation.compares() && own.is_integer() && !is_exact_in(wanted) => own,
        // In a type without an infinity the number would become NaN, which is neither above nor below the other side.
        _ if values_of(plain).any(is_lost) => DType::Float32,
        _ => wanted,
    }
}

/// Returns whether the bound of a clamp lies so far outside an int type that it changes no value. Such a bound is no
/// reason to widen the type.
fn is_redundant_bound(ints: DType, operation: Binary, bound: &Term, bound_type: DType) -> bool {
    let is_unheld =
        bound_type == DType::Int64 && ints != DType::Int64 && matches!(ints.kind(), Kind::Signed | Kind::Unsigned);
    match (operation, bound.single().filter(|_| is_unheld && bound.adapts())) {
        (Binary::AtLeast, Some(Cell::Int(bound))) => bound < 0,
        (Binary::AtMost, Some(Cell::Int(bound))) => bound >= 0,
        _ => false,
    }
}

/// Widens a result to `float64` again, if it has the `narrow` float type that its column was widened from.
fn widened_again(binder: &mut Binder, result: Typed, narrow: Option<DType>) -> Term {
    if narrow != Some(result.number_type.dtype) {
        return result.into();
    }
    let mut widened = Term::from(binder.convert(result, DType::Float64));
    widened.column_type.narrow_floats = narrow;
    widened
}

impl Binder {
    /// Applies an operation to a term's numbers. Floats that were widened are taken in their original type, and the
    /// result is widened again.
    pub fn in_own_type(
        &mut self,
        term: &Term,
        operation: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<Term> {
        let (numbers, narrow) = (self.numbers(term)?, term.column_type.narrow_floats);
        let own = narrow.map_or(numbers, |dtype| self.convert(numbers, dtype));
        let result = operation(self, own)?;
        Ok(widened_again(self, result, narrow))
    }

    pub fn of_numbers(&mut self, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
        if operation == Binary::Mask {
            let keeps = self.bools(right, "a mask")?;
            return self.in_own_type(left, |binder, own| {
                Ok(binder.emit(Op::Binary(operation), &[own, keeps], own.number_type))
            });
        }
        if matches!(operation, Binary::Operator(operator) if operator.is_bitwise()) {
            let ints = [self.as_int64(left)?, self.as_int64(right)?];
            return Ok(self.emit_fallible(Op::Binary(operation), &ints, DType::Int64).into());
        }
        let (a, b) = (self.numbers_beside(left, operation, right)?, self.numbers_beside(right, operation, left)?);
        let unit = result_unit(a.number_type, operation, b.number_type)?;
        if let Some(name) = operation.logic_name() {
            let bools = [self.bools(left, name)?, self.bools(right, name)?];
            return Ok(self.emit(Op::Binary(operation), &bools, DType::Bool).into());
        }
        if let Some(exact) = self.of_decimals([(left, a), (right, b)], operation) {
            return Ok(exact.into());
        }
        let (mut sides, mut narrow) = ([self.without_decimals(a), self.without_decimals(b)], None);
        if let Some(plain) = [1, 0].into_iter().find(|&side| [left, right][side].adapts()) {
            let (terms, other) = ([left, right], 1 - plain);
            narrow = terms[other].column_type.narrow_floats;
            sides[other] = narrow.map_or(sides[other], |dtype| self.convert(sides[other], dtype));
            let own = sides[plain].number_type;
            let dtype = adapted(terms[plain], own.dtype, operation, sides[other].number_type.dtype);
            sides[plain] = self.convert(sides[plain], NumberType { dtype, ..own });
        }
        if is_redundant_bound(a.number_type.dtype, operation, right, sides[1].number_type.dtype) {
            return Ok(a.into());
        }
        let result = self.apply(sides, operation, unit)?;
        Ok(widened_again(self, result, narrow))
    }

    /// Casts one side of a bitwise operation to `int64`.
    fn as_int64(&mut self, term: &Term) -> Result<Typed> {
        let NumberType { dtype, unit, .. } = self.numbers(term)?.number_type;
        unit.map_or(Ok(()), |unit| Err(has_no(unit, "bits")))?;
        check_has_bits(if term.is_untyped() { DType::Int64 } else { dtype })?;
        Ok(self.cast(term, DType::Int64)?.cells())
    }

    pub fn power(&mut self, base: &Term, exponent: &Term) -> Result<Term> {
        let numbers = [self.numbers(base)?, self.numbers(exponent)?].map(|side| side.number_type);
        numbers.iter().find_map(|side| side.unit).map_or(Ok(()), |unit| Err(has_no(unit, "power")))?;
        let constant = match exponent.single().map(Cell::resolved) {
            Some(Cell::Float(float)) if float.fract() == 0.0 && float.abs() < i64::MAX as f64 => {
                let (base, exponent) = (self.ints_as_floats(base)?, self.plain(Cell::Int(float as i64)));
                return self.power(&base, &exponent);
            }
            Some(Cell::Int(int)) => Some(int),
            _ => None,
        };
        // A constant power may be taken by square-and-multiply. A float's square is one product, so it is still rounded
        // once. Decimals and complex numbers follow the rules of their products.
        let multiplies = numbers[0].decimals.is_some() || numbers[0].dtype.is_complex();
        if let Some(times @ 1..) = constant.filter(|&times| multiplies || times == 2 && !numbers[0].dtype.is_integer())
        {
            return (0..times.ilog2()).rev().try_fold(base.clone(), |so_far, bit| {
                let square = self.product_in_own_type(&so_far, &so_far)?;
                if times >> bit & 1 == 1 { self.product_in_own_type(&square, base) } else { Ok(square) }
            });
        }
        power_type(numbers[0].dtype, if exponent.is_untyped() { DType::Int64 } else { numbers[1].dtype })?;
        let times = self.cast(exponent, DType::Int64)?.cells();
        self.in_own_type(base, |binder, own| {
            let (op, own) = (Op::Binary(Operator::Power.into()), binder.without_decimals(own));
            let dtype = power_type(own.number_type.dtype, DType::Int64)?;
            Ok(if dtype.is_integer() {
                binder.emit_fallible(op, &[own, times], dtype)
            } else {
                binder.emit(op, &[own, times], dtype)
            })
        })
    }

    /// Multiplies two powers of one base. The product is rounded to the float type that the base was widened from, if
    /// any.
    fn product_in_own_type(&mut self, left: &Term, right: &Term) -> Result<Term> {
        let product = self.of_numbers(left, Operator::Multiply.into(), right)?;
        let Some(narrow) = left.column_type.narrow_floats else { return Ok(product) };
        let rounded = self.convert(product.cells(), narrow);
        Ok(widened_again(self, rounded, Some(narrow)))
    }

    /// Emits an operation on numbers whose types and units are settled.
    pub fn apply(&mut self, sides @ [left, right]: [Typed; 2], operation: Binary, unit: Option<Unit>) -> Result<Typed> {
        let dtype = result_dtype(left.number_type.dtype, operation, right.number_type.dtype)?;
        let (op, gives) = (Op::Binary(operation), NumberType { unit, ..dtype.into() });
        Ok(if operation.is_arithmetic() && dtype.is_integer() {
            self.emit_fallible(op, &sides, gives)
        } else {
            self.emit(op, &sides, gives)
        })
    }

    /// Returns the numbers of one side. An untyped side takes any unit of the other side, and also its type if the
    /// operation chooses one of the two.
    fn numbers_beside(&mut self, term: &Term, operation: Binary, other: &Term) -> Result<Typed> {
        let (own, others) = (self.numbers(term)?, self.numbers(other)?.number_type);
        Ok(match others.unit {
            _ if !term.is_untyped() => own,
            Some(_) if operation == Operator::Multiply.into() => self.convert(own, DType::Int64),
            None if !operation.chooses() => own,
            _ => self.convert(own, others),
        })
    }
}
