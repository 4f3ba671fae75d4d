//! Converts cells to numbers of their column's type.
//!
//! Whatever the type, the host has its ints as `Int64` or `UInt64` and its floats as `Float64`. Decimals have their
//! digits as `Decimal64` if those all fit, and otherwise as `Decimal128` or `Decimal256`.

use super::cell::{Cell, big, nearest_float, nearest_floats};
use super::chunk::{Chunk, Meaning};
use super::column_type::NumberType;
use super::dates;
use super::decimal::{decimal_of, too_many_digits};
use crate::error::Result;
use crate::exact;
use crate::shape::{DType, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Decimal256Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrowPrimitiveType, BooleanArray, Decimal128Array, Float64Array, PrimitiveArray};
use arrow_buffer::i256;

/// Converts a chunk to numbers of a type. The type must hold the cells, except for the last digits of floats and dates.
/// Any other cell becomes an arbitrary number, as happens while a guess at a column's type is still to be refuted.
pub fn numbers(chunk: &Chunk, to: NumberType) -> Chunk {
    in_one_loop(chunk, to).unwrap_or_else(|| one_by_one(chunk, to))
}

/// Converts a chunk in the usual cases, which take one loop over an array or none. Returns `None` in the other cases.
fn in_one_loop(chunk: &Chunk, to: NumberType) -> Option<Chunk> {
    let (array, dtype) = (&*chunk.array, to.dtype);
    let ints = || array.as_primitive::<Int64Type>();
    let as_it_is = |meaning| Chunk::of_array(chunk.array.clone(), meaning);
    let floats = |floats: Float64Array| Chunk::new(floats, Meaning::Floats(dtype));
    if let Some(scale) = to.scale() {
        return match chunk.meaning {
            Meaning::Decimals(own) if own == scale => Some(narrowest(as_it_is(Meaning::Decimals(scale)))),
            Meaning::Decimals(own) if let Some(digits) = array.as_primitive_opt::<Decimal64Type>() => {
                let factor = 10i64.checked_pow(scale.checked_sub(own)?)?;
                let rescaled = digits.try_unary::<_, Decimal64Type, _>(|digits| digits.checked_mul(factor).ok_or(()));
                Some(Chunk::new(rescaled.ok()?, Meaning::Decimals(scale)))
            }
            Meaning::Ints(_) => {
                in_one_loop(&Chunk::new(ints().reinterpret_cast::<Decimal64Type>(), Meaning::Decimals(0)), to)
            }
            _ => None,
        };
    }
    Some(match (&chunk.meaning, dtype.widened(), to.unit) {
        (Meaning::Bools, ..) if dtype == DType::Bool => as_it_is(Meaning::Bools),
        _ if dtype == DType::Bool => return None,
        (&Meaning::Complex, DType::Complex128, _) => as_it_is(Meaning::Complex),
        (&Meaning::Floats(own), DType::Float64, _) if own == dtype || dtype == DType::Float64 => {
            as_it_is(Meaning::Floats(dtype))
        }
        (Meaning::Floats(_), DType::Float64, _) => {
            floats(array.as_primitive::<Float64Type>().unary(|float| exact::narrowed(float, dtype)))
        }
        (Meaning::Unsigned, DType::Uint64, _) => as_it_is(Meaning::Unsigned),
        (Meaning::Ints(Some(Unit::Date(_))), _, Some(Unit::Date(to))) => dates::converted(chunk, to)?,
        (Meaning::Ints(_), DType::Int64, unit) => as_it_is(Meaning::Ints(unit)),
        (Meaning::Ints(_), ..) if dtype == DType::Float64 => floats(ints().unary(|int| int as f64)),
        (&Meaning::Decimals(scale), ..) if dtype == DType::Float64 => {
            let digits = array.as_primitive_opt::<Decimal64Type>()?;
            floats(Float64Array::new(nearest_floats(digits.values(), scale).into(), digits.nulls().cloned()))
        }
        _ => return None,
    })
}

fn one_by_one(chunk: &Chunk, to: NumberType) -> Chunk {
    fn each<T: ArrowPrimitiveType>(chunk: &Chunk, number: impl Fn(Cell) -> T::Native) -> PrimitiveArray<T> {
        match chunk.meaning {
            Meaning::Missing => PrimitiveArray::new_null(chunk.len()),
            _ => chunk.iter().map(|cell| cell.resolved().present().map(&number)).collect(),
        }
    }
    if let Some(Unit::Date(to)) = to.unit {
        return Chunk::of_dates(&Vec::from_iter(chunk.iter().map(Cell::date)), to);
    }
    let whole = |cell: Cell| match cell {
        Cell::Measure(value, _) | Cell::Int(value) => value,
        _ => digits(cell, 0).unwrap_or_default().as_i128() as i64,
    };
    let resolved = || chunk.iter().map(|cell| cell.resolved().present());
    match (to.dtype.widened(), to.scale()) {
        (_, Some(scale)) => {
            let exact = chunk.iter().map(|cell| exactly(cell).present());
            decimals(exact.map(|cell| cell.map(|cell| digits(cell, scale).unwrap_or_default())), scale)
        }
        _ if to.dtype == DType::Bool => {
            Chunk::new(BooleanArray::from_iter(resolved().map(|cell| Some(whole(cell?) != 0))), Meaning::Bools)
        }
        (DType::Int64, _) => Chunk::new(each::<Int64Type>(chunk, whole), Meaning::Ints(to.unit)),
        (DType::Uint64, _) => Chunk::new(each::<UInt64Type>(chunk, |cell| whole(cell) as u64), Meaning::Unsigned),
        (DType::Float64, _) => {
            Chunk::new(each::<Float64Type>(chunk, |cell| float(cell, to.dtype)), Meaning::Floats(to.dtype))
        }
        _ => Chunk::of_complex(resolved().map(|cell| {
            let parts =
                if let Cell::Complex(re, im) = cell? { [re, im].map(Cell::Float) } else { [cell?, Cell::Int(0)] };
            Some(parts.map(|part| float(part, to.dtype.part())))
        })),
    }
}

/// Returns a cell of a column of decimals as a number. A CSV's field keeps its digits, where [`Cell::resolved`] gives
/// the nearest float.
pub fn exactly(cell: Cell) -> Cell {
    match (cell, cell.resolved()) {
        (Cell::Spelled(..), Cell::Float(_)) if let Ok(Some((digits, scale))) = decimal_of(cell, DType::Float64) => {
            Cell::Decimal(digits, scale)
        }
        (_, resolved) => resolved,
    }
}

/// Returns the value of a float type that is nearest to a cell.
fn float(cell: Cell, dtype: DType) -> f64 {
    match cell {
        Cell::Float(value) | Cell::Complex(value, _) => exact::narrowed(value, dtype),
        Cell::Decimal(digits, scale) if dtype == DType::Float64 => nearest_float(digits, scale),
        Cell::Decimal(digits, scale) => exact::Real::whole(big(digits))
            .divided_by_power_of_ten(scale)
            .rounded_to(dtype)
            .map_or(0.0, |real| real.to_f64()),
        _ => {
            let int = digits(cell, 0).unwrap_or_default().as_i128();
            exact::signed(exact::nearest(int.unsigned_abs(), 0, dtype), int < 0)
        }
    }
}

/// Returns a decimal or an int times `10^scale`, if that is whole and fits.
pub fn digits(cell: Cell, scale: u32) -> Option<i256> {
    let (digits, own_scale) = match cell {
        Cell::Decimal(digits, scale) => (digits, scale),
        Cell::Int(value) | Cell::Measure(value, _) => (value.into(), 0),
        Cell::Large(value) => (i256::from_i128(value.into()), 0),
        Cell::Bool(value) => (i64::from(value).into(), 0),
        _ => return None,
    };
    if own_scale == scale {
        return Some(digits);
    }
    let factor = i256::from_i128(10).checked_pow(own_scale.abs_diff(scale))?;
    if own_scale < scale {
        digits.checked_mul(factor)
    } else {
        (digits % factor == i256::ZERO).then(|| digits / factor)
    }
}

/// Makes a chunk of the decimals that have these digits.
pub fn decimals(digits: impl Iterator<Item = Option<i256>>, scale: u32) -> Chunk {
    narrowest(Chunk::new(PrimitiveArray::<Decimal256Type>::from_iter(digits), Meaning::Decimals(scale)))
}

/// Makes a chunk of decimals that each come with their own scale. The chunk has the greatest of those scales, and so
/// holds them all.
pub fn at_one_scale(found: Vec<Option<(i256, u32)>>) -> Result<Chunk> {
    let scale = found.iter().flatten().map(|&(_, scale)| scale).max().unwrap_or(0);
    let short = |decimal: &Option<(i256, u32)>| match *decimal {
        Some((own, own_scale)) => {
            i64::try_from(own.to_i128()?).ok()?.checked_mul(10i64.checked_pow(scale - own_scale)?).map(Some)
        }
        None => Some(None),
    };
    // Most decimals fit 64 bits, which are many times as quick.
    if let Some(digits) = found.iter().map(short).collect::<Option<Vec<_>>>() {
        return Ok(Chunk::new(PrimitiveArray::<Decimal64Type>::from(digits), Meaning::Decimals(scale)));
    }
    let rescaled = |(own, own_scale)| digits(Cell::Decimal(own, own_scale), scale).ok_or_else(too_many_digits);
    let digits = found.into_iter().map(|decimal| decimal.map(rescaled).transpose()).collect::<Result<Vec<_>>>()?;
    Ok(decimals(digits.into_iter(), scale))
}

/// Returns the same decimals, in the narrowest array that holds them all.
fn narrowest(decimals: Chunk) -> Chunk {
    let meaning = decimals.meaning.clone();
    let narrower = if let Some(wide) = decimals.array.as_primitive_opt::<Decimal256Type>() {
        wide.try_unary(|digits| digits.to_i128().ok_or(()))
            .map(|long: Decimal128Array| narrowest(Chunk::new(long, meaning)))
    } else if let Some(long) = decimals.array.as_primitive_opt::<Decimal128Type>() {
        long.try_unary::<_, Decimal64Type, _>(|digits| digits.try_into().map_err(drop))
            .map(|short| Chunk::new(short, meaning))
    } else {
        Err(())
    };
    narrower.unwrap_or(decimals)
}
