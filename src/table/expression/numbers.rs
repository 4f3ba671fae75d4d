//! Operations on two arrays of numbers, with their units.

use super::operation::Binary;
use super::term::Term;
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::exact::Real;
use crate::gpu::{self, Array, Gpu};
use crate::host::Scalar;
use crate::remedy::Remedy;
use crate::shape::{DType, Kind, Unit, mixed_units};
use crate::table::quantity::Quantity;

fn result_unit(left: &Quantity, operation: Binary, right: &Quantity) -> Result<Option<Unit>> {
    use Operator::*;
    let whole = left.array.dtype().common(right.array.dtype()) == DType::Int64;
    match (operation, left.unit, right.unit) {
        (_, None, None) => Ok(None),
        (Binary::Mask, unit, _) => Ok(unit),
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

/// Whether any of some plain numbers is too large for a float type that has no infinity.
fn lies_beyond(gpu: &Gpu, plain: &Array, dtype: DType) -> Result<bool> {
    if dtype.float_format().is_none_or(|format| format.has_infinity) {
        return Ok(false);
    }
    let is_lost = |number: Real| number != Real::Nan && number.rounded_to(dtype) == Some(Real::Nan);
    Ok(gpu::download_values(gpu, plain)?.iter().filter_map(Scalar::to_real).any(is_lost))
}

fn are_exact_in(gpu: &Gpu, plain: &Array, dtype: DType) -> Result<bool> {
    Ok(gpu::download_values(gpu, plain)?.iter().filter_map(Scalar::to_real).all(|number| number.is_exact_in(dtype)))
}

/// A plain number in the type that it has beside an array. An int is never rounded to be compared.
fn adapted(gpu: &Gpu, plain: &Array, operation: Binary, beside: DType) -> Result<Array> {
    let own = plain.dtype();
    if !beside.is_integer() {
        let wanted = if own.is_complex() { beside.complex() } else { beside.part() };
        if operation.compares() && own.is_integer() && !are_exact_in(gpu, plain, wanted)? {
            return Ok(plain.clone());
        }
        // The usual cases take no kernel, which would run again for each portion of a table.
        return match (plain.shape().is_empty() && !plain.is_loaded())
            .then(|| gpu::value_at(gpu, plain, 0))
            .transpose()?
        {
            Some(Scalar::Int(int)) if wanted == DType::Float64 => Ok(Array::scalar(gpu, int as f64)),
            _ if wanted == own => Ok(plain.clone().declared()),
            // It would become NaN, which is neither above nor below the array's values.
            _ if lies_beyond(gpu, plain, wanted)? => elementwise::cast(gpu, plain, DType::Float32),
            _ => elementwise::cast(gpu, plain, wanted),
        };
    }
    // The common type of a `uint64` and an `int64` would be a float, which rounds.
    let keeps_type = beside == DType::Uint64 || operation.chooses() && beside != DType::Bool;
    if keeps_type && own.kind() == Kind::Signed && own != beside {
        return match elementwise::cast(gpu, plain, beside) {
            Err(Error::Value(_)) => Ok(plain.clone()),
            fitting => fitting,
        };
    }
    Ok(plain.clone())
}

/// Whether a bound that an int type does not hold lies beyond all its values, and so is no reason to widen it.
fn is_idle_bound(gpu: &Gpu, ints: &Array, operation: Binary, bound: &Array) -> Result<bool> {
    let is_unheld = bound.dtype() == DType::Int64
        && ints.dtype() != DType::Int64
        && matches!(ints.dtype().kind(), Kind::Signed | Kind::Unsigned);
    if !is_unheld || !matches!(operation, Binary::AtLeast | Binary::AtMost) || bound.len() != 1 {
        return Ok(false);
    }
    Ok(matches!(gpu::value_at(gpu, bound, 0)?, Scalar::Int(bound) if (bound < 0) == (operation == Binary::AtLeast)))
}

pub fn apply(gpu: &Gpu, left: &Quantity, operation: Binary, right: &Quantity, adapts: bool) -> Result<Term> {
    let unit = result_unit(left, operation, right)?;
    let takes_bools =
        matches!(operation, Binary::Mask | Binary::Operator(Operator::And | Operator::Or | Operator::Xor));
    let a = &left.array;
    let b =
        &if adapts && !takes_bools { adapted(gpu, &right.array, operation, a.dtype())? } else { right.array.clone() };
    if adapts && is_idle_bound(gpu, a, operation, b)? {
        return Ok(left.clone().into());
    }
    let array = match operation {
        Binary::Operator(operator) => elementwise::apply(gpu, a, operator, b),
        Binary::Fill { nan_too: false } => elementwise::fill(gpu, a, b),
        Binary::Fill { nan_too: true } => elementwise::fill_nan(gpu, a, b),
        Binary::AtLeast => elementwise::at_least(gpu, a, b),
        Binary::AtMost => elementwise::at_most(gpu, a, b),
        Binary::Mask => elementwise::mask(gpu, a, b),
        Binary::StartsWith | Binary::EndsWith => unreachable!("they take text"),
    }?;
    Ok(Quantity { array, unit }.into())
}
