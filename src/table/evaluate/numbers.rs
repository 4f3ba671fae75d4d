//! Evaluates operations on ints, floats and bools. Each gives the same bits as its kernel in [`elementwise`].

use super::loops::{both_valid, compare, try_zip, zip};
use crate::columnar::{self, Cell, Chunk, Meaning, NumberType};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::exact::narrowed;
use crate::remedy::Remedy;
use crate::shape::{DType, Kind};
use crate::table::operation::{Binary, Function};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, BooleanArray, Float64Array, Int64Array, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use num_integer::Integer;
use num_traits::{CheckedRem, PrimInt};
use std::ops::RangeInclusive;

pub fn bools(values: BooleanBuffer, validity: Option<NullBuffer>) -> Chunk {
    Chunk::new(BooleanArray::new(values, validity), Meaning::Bools)
}

/// Returns a bit for each bool, which is set if the bool is present and true.
pub fn is_true(bools: &Chunk) -> BooleanBuffer {
    let bools = bools.array.as_boolean();
    bools.nulls().map_or_else(|| bools.values().clone(), |validity| validity.inner() & bools.values())
}

fn floats_of(chunk: &Chunk, dtype: DType) -> Float64Array {
    columnar::numbers(chunk, dtype.into()).array.as_primitive::<Float64Type>().clone()
}

/// Returns a chunk as `int64`. It must hold bools, or ints of any type but `uint64`.
fn ints_of(chunk: &Chunk) -> Int64Array {
    match chunk.array.as_boolean_opt() {
        Some(bools) => Int64Array::new(bools.values().iter().map(i64::from).collect(), bools.nulls().cloned()),
        None => chunk.array.as_primitive::<Int64Type>().clone(),
    }
}

/// Returns a chunk of bools, or of ints of any type, as ints of 128 bits.
fn long_ints_of(chunk: &Chunk) -> Vec<i128> {
    match chunk.array.as_primitive_opt::<UInt64Type>() {
        Some(unsigned) => unsigned.values().iter().map(|&int| int.into()).collect(),
        None => ints_of(chunk).values().iter().map(|&int| int.into()).collect(),
    }
}

fn range_of(dtype: DType) -> RangeInclusive<i128> {
    let bits = if dtype == DType::Bool { 1 } else { 8 * dtype.bytes() };
    let least = if dtype.kind() == Kind::Signed { -1 << (bits - 1) } else { 0 };
    least..=least + (1 << bits) - 1
}

/// Builds a chunk from ints, which must lie in the range of the type `to`.
fn of_ints(ints: Vec<i128>, validity: Option<NullBuffer>, to: NumberType) -> Chunk {
    match to.dtype {
        DType::Bool => bools(ints.iter().map(|&int| int != 0).collect(), validity),
        DType::Uint64 => {
            Chunk::new(UInt64Array::new(ints.iter().map(|&int| int as u64).collect(), validity), Meaning::Unsigned)
        }
        _ => {
            Chunk::new(Int64Array::new(ints.iter().map(|&int| int as i64).collect(), validity), Meaning::Ints(to.unit))
        }
    }
}

/// Applies an operation to ints. The error is the first row that has no result.
fn of_whole_numbers<T: PrimInt + Integer + CheckedRem + Default>(
    [a, b]: [&[T]; 2],
    operation: Binary,
    validity: Option<&NullBuffer>,
) -> Result<Vec<T>, usize> {
    let places = |shift: T| shift.to_usize().filter(|&places| places < i64::BITS as usize);
    match operation {
        Binary::Operator(Operator::Add) => try_zip(a, b, validity, |a, b| a.checked_add(&b)),
        Binary::Operator(Operator::Subtract) => try_zip(a, b, validity, |a, b| a.checked_sub(&b)),
        Binary::Operator(Operator::Multiply) => try_zip(a, b, validity, |a, b| a.checked_mul(&b)),
        Binary::Operator(Operator::FloorDivide) => {
            try_zip(a, b, validity, |a, b| a.checked_div(&b).map(|_| Integer::div_floor(&a, &b)))
        }
        // Only the least int over -1 overflows, and its remainder is 0.
        Binary::Operator(Operator::Modulo) => try_zip(a, b, validity, |a, b| {
            (!b.is_zero()).then(|| a.checked_rem(&b).map_or(T::zero(), |_| a.mod_floor(&b)))
        }),
        Binary::Operator(Operator::Power) => try_zip(a, b, validity, |a, b| num_traits::checked_pow(a, b.to_usize()?)),
        Binary::Operator(Operator::BitAnd) => Ok(zip(a, b, |a, b| a & b)),
        Binary::Operator(Operator::BitOr) => Ok(zip(a, b, |a, b| a | b)),
        Binary::Operator(Operator::BitXor) => Ok(zip(a, b, |a, b| a ^ b)),
        Binary::Operator(Operator::ShiftLeft) => try_zip(a, b, validity, |a, b| Some(a << places(b)?)),
        Binary::Operator(Operator::ShiftRight) => try_zip(a, b, validity, |a, b| Some(a >> places(b)?)),
        Binary::AtLeast => Ok(zip(a, b, T::max)),
        Binary::AtMost => Ok(zip(a, b, T::min)),
        _ => unreachable!("it gives no ints"),
    }
}

fn whole_binary(left: &Chunk, operation: Binary, right: &Chunk, to: NumberType) -> Result<Chunk> {
    let validity = both_valid(left, right);
    let failure = |row: usize| match operation {
        _ if matches!(right.get(row % right.len()), Cell::Int(0) | Cell::Bool(false)) => elementwise::by_zero("an int"),
        Binary::Operator(Operator::ShiftLeft | Operator::ShiftRight) => elementwise::too_far_a_shift(),
        Binary::Operator(Operator::Power) if matches!(right.get(row % right.len()), Cell::Int(..0)) => {
            elementwise::negative_exponent()
        }
        Binary::Operator(Operator::Power) => Error::overflow("power", to.dtype.name()),
        Binary::Operator(Operator::Add) => Error::overflow("sum", to.dtype.name()),
        Binary::Operator(Operator::Subtract) => Error::overflow("difference", to.dtype.name()),
        Binary::Operator(Operator::Multiply) => Error::overflow("product", to.dtype.name()),
        _ => Error::overflow("quotient", to.dtype.name()),
    };
    if to.dtype == DType::Int64 {
        let ints = of_whole_numbers([ints_of(left).values(), ints_of(right).values()], operation, validity.as_ref());
        return Ok(Chunk::new(Int64Array::new(ints.map_err(failure)?.into(), validity), Meaning::Ints(to.unit)));
    }
    let ints =
        of_whole_numbers([&long_ints_of(left), &long_ints_of(right)], operation, validity.as_ref()).map_err(failure)?;
    let range = range_of(to.dtype);
    let held =
        try_zip(&ints, &[0], validity.as_ref(), |int, _| range.contains(&int).then_some(int)).map_err(failure)?;
    Ok(of_ints(held, validity, to))
}

/// Applies an operation to floats in `float64`, and rounds the results to `dtype`. A `float64` has more than twice the
/// bits of any other float, so this double rounding changes no result.
fn float_binary(left: &Chunk, operation: Binary, right: &Chunk, dtype: DType) -> Chunk {
    let (a, b) = (floats_of(left, dtype), floats_of(right, dtype));
    let (a, b) = (&a.values()[..], &b.values()[..]);
    let mut floats = match operation {
        Binary::Operator(Operator::Add) => zip(a, b, |a, b| a + b),
        Binary::Operator(Operator::Subtract) => zip(a, b, |a, b| a - b),
        Binary::Operator(Operator::Multiply) => zip(a, b, |a, b| a * b),
        Binary::Operator(Operator::Divide) => zip(a, b, |a, b| a / b),
        Binary::Operator(Operator::FloorDivide) => zip(a, b, |a, b| elementwise::floor_divide_on_host(a, b, dtype)),
        Binary::Operator(Operator::Modulo) => zip(a, b, |a, b| elementwise::modulo_on_host(a, b, dtype)),
        Binary::AtLeast => zip(a, b, |a, bound| if a < bound || bound.is_nan() { bound } else { a }),
        Binary::AtMost => zip(a, b, |a, bound| if a > bound || bound.is_nan() { bound } else { a }),
        _ => unreachable!("it gives no floats"),
    };
    match dtype {
        DType::Float64 => floats.iter_mut().for_each(|float| *float = narrowed(*float, DType::Float64)),
        _ => floats.iter_mut().for_each(|float| *float = narrowed(*float, dtype)),
    }
    Chunk::new(Float64Array::new(floats.into(), both_valid(left, right)), Meaning::Floats(dtype))
}

fn float_powers(bases: &Chunk, exponents: &Chunk, dtype: DType) -> Chunk {
    let (floats, ints) = (floats_of(bases, dtype), ints_of(exponents));
    let powers = floats.values().iter().zip(ints.values().iter().cycle());
    let powers = powers.map(|(&x, &n)| narrowed(elementwise::power_on_host(x, n, dtype), dtype));
    Chunk::new(Float64Array::new(powers.collect(), both_valid(bases, exponents)), Meaning::Floats(dtype))
}

/// Compares two sides of numbers. An int is never rounded to be compared with a float.
fn compared(left: &Chunk, operation: Binary, right: &Chunk) -> BooleanBuffer {
    let is_float = |chunk: &Chunk| matches!(chunk.meaning, Meaning::Floats(_));
    let is_unsigned = |chunk: &Chunk| matches!(chunk.meaning, Meaning::Unsigned);
    match [left, right].map(is_float) {
        [false, false] if is_unsigned(left) || is_unsigned(right) => {
            compare(&long_ints_of(left), operation, &long_ints_of(right))
        }
        [false, false] => compare(ints_of(left).values(), operation, ints_of(right).values()),
        sides => {
            let floats = [left, right].map(|chunk| floats_of(chunk, DType::Float64));
            let has_long_ints =
                |side: usize| !sides[side] && floats[side].values().iter().any(|float| float.abs() >= 2f64.powi(53));
            if !has_long_ints(0) && !has_long_ints(1) {
                return compare(floats[0].values(), operation, floats[1].values());
            }
            // An int becomes a pair of its nearest float and the rounding error. Such pairs are ordered as the ints
            // are.
            let exact = |side: usize| {
                let ints = if sides[side] { Vec::new() } else { long_ints_of([left, right][side]) };
                let with_rest =
                    |(row, &float): (usize, &f64)| (float, ints.get(row).map_or(0, |int| int - float as i128));
                Vec::from_iter(floats[side].values().iter().enumerate().map(with_rest))
            };
            compare(&exact(0), operation, &exact(1))
        }
    }
}

/// Takes the right side where the bit is set, and otherwise the left. Both sides must have one type.
fn chosen(left: &Chunk, takes_right: BooleanBuffer, right: &Chunk) -> Chunk {
    let chosen = arrow_select::zip::zip(&BooleanArray::new(takes_right, None), &right.array, &left.array);
    Chunk::of_array(chosen.expect("the sides have one type and length"), left.meaning.clone())
}

/// Returns a bit for each cell, which is set if the cell is missing, or with `nan_too` if it is missing or NaN.
pub fn gaps(chunk: &Chunk, nan_too: bool) -> BooleanBuffer {
    let missing =
        chunk.array.nulls().map_or_else(|| BooleanBuffer::new_unset(chunk.len()), |validity| !validity.inner());
    match chunk.array.as_primitive_opt::<Float64Type>().filter(|_| nan_too) {
        Some(floats) => &missing | &compare(floats.values(), Operator::NotEqual.into(), floats.values()),
        None => missing,
    }
}

/// Applies a binary operation to numbers. The right side may be a single value.
pub fn binary(left: &Chunk, operation: Binary, right: &Chunk, to: NumberType) -> Result<Chunk> {
    let whole_right = || right.broadcast(left.len());
    let logic = |connect: fn(&BooleanArray, &BooleanArray) -> Result<BooleanArray, arrow_schema::ArrowError>| {
        let connected = connect(left.array.as_boolean(), whole_right().array.as_boolean());
        Chunk::new(connected.expect("the sides have one length"), Meaning::Bools)
    };
    Ok(match operation {
        Binary::Operator(Operator::And) => logic(arrow_arith::boolean::and_kleene),
        Binary::Operator(Operator::Or) => logic(arrow_arith::boolean::or_kleene),
        Binary::Operator(Operator::Xor) => {
            bools(left.array.as_boolean().values() ^ whole_right().array.as_boolean().values(), both_valid(left, right))
        }
        Binary::Fill { nan_too } => {
            chosen(&columnar::numbers(left, to), gaps(left, nan_too), &columnar::numbers(&whole_right(), to))
        }
        _ if operation.compares() => bools(compared(left, operation, right), both_valid(left, right)),
        _ if to.dtype.is_integer() => whole_binary(left, operation, right, to)?,
        Binary::Operator(Operator::Power) => float_powers(left, right, to.dtype),
        _ => float_binary(left, operation, right, to.dtype),
    })
}

/// Returns the nearest multiple of a step, with halves away from zero.
pub fn nearest_multiple<T: Clone + Integer + num_traits::Signed>(number: T, step: T) -> T {
    let (steps, rest) = number.abs().div_rem(&step);
    let goes_up = rest.clone() >= step.clone() - rest;
    (if goes_up { steps + T::one() } else { steps }) * step * number.signum()
}

pub fn function(chunk: &Chunk, function: &Function, to: NumberType) -> Result<Chunk> {
    let (validity, dtype) = (chunk.array.nulls().cloned(), to.dtype);
    let of_floats = |function: &dyn Fn(f64) -> f64| {
        let floats: Float64Array = floats_of(chunk, dtype).unary(|x| narrowed(function(x), dtype));
        Ok(Chunk::new(floats, Meaning::Floats(dtype)))
    };
    let of_ints = |name: &'static str, function: &dyn Fn(i128) -> i128| {
        let range = range_of(dtype);
        let ints = try_zip(&long_ints_of(chunk), &[0], validity.as_ref(), |int, _| {
            Some(function(int)).filter(|int| range.contains(int))
        });
        Ok(of_ints(ints.map_err(|_| Error::overflow(name, dtype.name()))?, validity.clone(), to))
    };
    match (function, dtype.is_integer()) {
        (Function::Not, _) => Ok(bools(!chunk.array.as_boolean().values(), validity)),
        (Function::IsTrue, _) => Ok(bools(is_true(chunk), None)),
        (Function::IsNan, _) => Ok(bools(gaps(chunk, true), validity)),
        (Function::Abs, true) => of_ints("absolute value", &i128::abs),
        (Function::Imag, true) => of_ints("imaginary part", &|_| 0),
        (&Function::Multiple(step), true) => of_ints("multiple", &|int| int - int.rem_euclid(step.into())),
        (Function::RoundTo(places), true) => {
            of_ints("rounded number", &|int| nearest_multiple(int, 10i128.pow(places.get().min(0).unsigned_abs())))
        }
        (Function::Abs, _) => of_floats(&f64::abs),
        (Function::Imag, _) => of_floats(&|_| 0.0),
        (Function::Sqrt, _) => of_floats(&f64::sqrt),
        (Function::Exp, _) => of_floats(&|x| elementwise::exp_on_host(x, dtype)),
        (Function::Ln, _) => of_floats(&|x| elementwise::ln_on_host(x, dtype)),
        (Function::Round, _) => of_floats(&f64::round),
        (Function::Ceil, _) => of_floats(&f64::ceil),
        (Function::Floor, _) => of_floats(&f64::floor),
        (&Function::RoundTo(places), _) => of_floats(&|x| elementwise::round_to_places_on_host(x, places, dtype)),
        (&Function::Multiple(step), _) => of_floats(&|x| elementwise::multiple_below_on_host(x, step, dtype)),
        _ => unreachable!("`bind` makes other steps of it"),
    }
}

/// Casts numbers, or text that spells them, to a type that must hold each of them.
pub fn cast(chunk: &Chunk, to: NumberType, column: &str) -> Result<Chunk> {
    // Dates and durations are cast as their ticks.
    let chunk = &if let Meaning::Ints(_) = chunk.meaning {
        Chunk::of_array(chunk.array.clone(), Meaning::Ints(None))
    } else {
        chunk.clone()
    };
    let is_number = |cell: &Cell| {
        !matches!(
            cell.resolved(),
            Cell::Text(_) | Cell::Spelled(..) | Cell::Binary(_) | Cell::Foreign(_) | Cell::Date(_)
        )
    };
    if let Some(cell) = chunk.iter().find(|cell| !is_number(cell)) {
        return Err(Error::Value(Remedy::CorrectCell.after(format!("{cell} (column `{column}`) is not a number"))));
    }
    if !to.dtype.is_integer() {
        return Ok(columnar::numbers(chunk, to));
    }
    let range = range_of(to.dtype);
    let whole = |number: Cell| match number {
        Cell::Float(float) if to.dtype == DType::Bool => Some((float != 0.0).into()),
        _ if to.dtype == DType::Bool => Some((columnar::digits(number, 0) != Some(Default::default())).into()),
        Cell::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        _ => columnar::digits(number, 0)?.to_i128(),
    };
    let held = |number: Cell| {
        let unfit = || Error::Value(message!("{number} does not fit {}; choose a type that holds it", to.dtype));
        whole(number).filter(|whole| range.contains(whole)).ok_or_else(unfit)
    };
    let ints = chunk.iter().map(|cell| cell.resolved().present().map(held).transpose()).collect::<Result<Vec<_>>>()?;
    let validity = ints.iter().map(Option::is_some).collect();
    Ok(of_ints(ints.into_iter().map(Option::unwrap_or_default).collect(), Some(validity), to))
}
