//! Evaluates exact operations on decimals. Each is tried in 64 bits, then in 128, and last in big integers.

use super::loops::{both_valid, compare, try_zip, zip};
use super::numbers::{bools, nearest_multiple};
use crate::columnar::{self, Cell, Chunk, MOST_DIGITS, Meaning, NumberType, big, too_many_digits};
use crate::elementwise::{self, Operator};
use crate::error::Result;
use crate::exact::{self, Real};
use crate::shape::DType;
use crate::table::operation::{Binary, Function};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type};
use arrow_array::{Decimal64Array, Decimal128Array, Float64Array};
use arrow_buffer::NullBuffer;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Signed, ToPrimitive, checked_pow};
use std::borrow::Cow;

/// An int type in which the digits of decimals are computed.
trait Digits:
    Clone
    + Default
    + Integer
    + Signed
    + CheckedAdd
    + CheckedSub
    + CheckedMul
    + CheckedDiv
    + From<i64>
    + Into<BigInt>
    + ToPrimitive
{
    /// Returns the digits of a chunk, if they fit this type.
    fn of(chunk: &Chunk) -> Option<Cow<'_, [Self]>>;

    /// Builds a chunk of decimals, unless one of them has more digits than a decimal may.
    fn into_chunk(digits: Vec<Self>, validity: Option<NullBuffer>, scale: u32) -> Option<Chunk> {
        let held = |digits: Self, _| digits.to_i128().filter(|digits| digits.unsigned_abs() < 10u128.pow(MOST_DIGITS));
        let digits = try_zip(&digits, &[Self::zero()], validity.as_ref(), held).ok()?;
        let long = Chunk::new(Decimal128Array::new(digits.into(), validity), Meaning::Decimals(scale));
        Some(columnar::numbers(&long, columnar::Decimals { scale, width: columnar::Width::Int128 }.into()))
    }

    fn power_of_ten(power: u32) -> Option<Self> {
        checked_pow(10.into(), power as usize)
    }
}

impl Digits for i64 {
    fn of(chunk: &Chunk) -> Option<Cow<'_, [Self]>> {
        Some(Cow::Borrowed(chunk.array.as_primitive_opt::<Decimal64Type>()?.values()))
    }

    fn into_chunk(digits: Vec<Self>, validity: Option<NullBuffer>, scale: u32) -> Option<Chunk> {
        Some(Chunk::new(Decimal64Array::new(digits.into(), validity), Meaning::Decimals(scale)))
    }
}

impl Digits for i128 {
    fn of(chunk: &Chunk) -> Option<Cow<'_, [Self]>> {
        let long = chunk.array.as_primitive_opt::<Decimal128Type>().map(|long| Cow::Borrowed(&long.values()[..]));
        long.or_else(|| Some(i64::of(chunk)?.iter().map(|&digits| digits.into()).collect()))
    }
}

impl Digits for BigInt {
    fn of(chunk: &Chunk) -> Option<Cow<'_, [Self]>> {
        let digits = |cell| if let Cell::Decimal(digits, _) = cell { big(digits) } else { Self::ZERO };
        Some(chunk.iter().map(digits).collect())
    }
}

fn scale_of(chunk: &Chunk) -> u32 {
    if let Meaning::Decimals(scale) = chunk.meaning { scale } else { unreachable!("it holds decimals") }
}

/// Returns the digits of a chunk at a scale that is not below its own, unless they do not fit `T`.
fn at_scale<T: Digits>(chunk: &Chunk, scale: u32) -> Option<Cow<'_, [T]>> {
    let digits = T::of(chunk)?;
    if scale == scale_of(chunk) {
        return Some(digits);
    }
    let factor = T::power_of_ten(scale - scale_of(chunk))?;
    try_zip(&digits, &[factor], chunk.array.nulls(), |digits, factor| digits.checked_mul(&factor)).ok().map(Cow::Owned)
}

/// Returns the `float64` that is nearest to a quotient. A divisor of zero gives an infinity or NaN, as it does for
/// floats.
fn nearest_quotient<T: Digits>(dividend: T, divisor: T) -> f64 {
    let is_negative = dividend.is_negative() != divisor.is_negative() && !dividend.is_zero();
    match (dividend.to_i128(), divisor.to_i128()) {
        (_, Some(0)) => exact::signed(if dividend.is_zero() { f64::NAN } else { f64::INFINITY }, is_negative),
        (Some(a), Some(b)) => {
            exact::signed(exact::nearest_quotient(a.unsigned_abs(), b.unsigned_abs(), 0, DType::Float64), is_negative)
        }
        _ => Real::whole(dividend).over(&Real::whole(divisor)).to_f64(),
    }
}

/// Applies a binary operation in the type `T`, or returns `None` if something does not fit it or has no result.
fn binary_in<T: Digits>(left: &Chunk, operation: Binary, right: &Chunk, to: NumberType) -> Option<Chunk> {
    use Operator::*;
    let (mut validity, scales) = (both_valid(left, right), [left, right].map(scale_of));
    let floats = |floats: Vec<f64>, validity| {
        Chunk::new(Float64Array::new(floats.into(), validity), Meaning::Floats(DType::Float64))
    };
    if operation == Multiply.into() {
        let products = try_zip(&T::of(left)?, &T::of(right)?, validity.as_ref(), |a, b| a.checked_mul(&b)).ok()?;
        return match to.scale() {
            Some(scale) => T::into_chunk(products, validity, scale),
            None => {
                Some(floats(zip(&products, &[T::power_of_ten(scales[0] + scales[1])?], nearest_quotient), validity))
            }
        };
    }
    let scale = scales[0].max(scales[1]);
    let (a, b, one) = (&*at_scale::<T>(left, scale)?, &*at_scale::<T>(right, scale)?, T::power_of_ten(scale)?);
    let digits = match operation {
        _ if operation.compares() => return Some(bools(compare(a, operation, b), validity)),
        Binary::Operator(Divide) => return Some(floats(zip(a, b, nearest_quotient), validity)),
        Binary::Operator(Add) => try_zip(a, b, validity.as_ref(), |a, b| a.checked_add(&b)),
        Binary::Operator(Subtract) => try_zip(a, b, validity.as_ref(), |a, b| a.checked_sub(&b)),
        Binary::Operator(FloorDivide) => {
            try_zip(a, b, validity.as_ref(), |a, b| a.checked_div(&b).and_then(|_| a.div_floor(&b).checked_mul(&one)))
        }
        Binary::Operator(Modulo) => try_zip(a, b, validity.as_ref(), |a, b| a.checked_div(&b).map(|_| a.mod_floor(&b))),
        Binary::AtLeast => Ok(zip(a, b, T::max)),
        Binary::AtMost => Ok(zip(a, b, T::min)),
        Binary::Fill { .. } => {
            let side = |row: usize| if left.array.is_valid(row) { (left, a, row) } else { (right, b, row % b.len()) };
            validity = Some((0..a.len()).map(side).map(|(chunk, _, row)| chunk.array.is_valid(row)).collect());
            Ok((0..a.len()).map(side).map(|(_, digits, row)| digits[row].clone()).collect())
        }
        _ => unreachable!("it takes no decimals"),
    };
    T::into_chunk(digits.ok()?, validity, scale)
}

/// Applies a binary operation to decimals. The right side may be a single value.
pub fn binary(left: &Chunk, operation: Binary, right: &Chunk, to: NumberType) -> Result<Chunk> {
    let divides_by_zero = || {
        let divisor = |row: usize| right.get(row % right.len());
        let is_zero = |row: usize| matches!(divisor(row), Cell::Decimal(digits, _) if digits == Default::default());
        matches!(operation, Binary::Operator(Operator::FloorDivide | Operator::Modulo))
            && (0..left.len()).any(|row| left.array.is_valid(row) && is_zero(row))
    };
    binary_in::<i64>(left, operation, right, to)
        .or_else(|| binary_in::<i128>(left, operation, right, to))
        .or_else(|| binary_in::<BigInt>(left, operation, right, to))
        .ok_or_else(|| if divides_by_zero() { elementwise::by_zero("a decimal") } else { too_many_digits() })
}

/// Applies a function in the type `T`, or returns `None` if `T` lacks room for one rounding step beyond each number.
fn function_in<T: Digits>(chunk: &Chunk, function: &Function) -> Option<Chunk> {
    let (scale, validity) = (scale_of(chunk), chunk.array.nulls());
    let step = match *function {
        Function::RoundTo(places) => T::power_of_ten((scale as i32 - places.get()).max(0) as u32)?,
        Function::Multiple(step) => T::power_of_ten(scale)?.checked_mul(&step.into())?,
        _ => T::power_of_ten(scale)?,
    };
    let apply = |digits: T, step: T| {
        digits.checked_add(&step).and(digits.checked_sub(&step)?.checked_sub(&T::one()))?;
        Some(match function {
            Function::Abs => digits.abs(),
            Function::Imag => T::zero(),
            Function::Round | Function::RoundTo(_) => nearest_multiple(digits, step),
            Function::Ceil => digits.clone() + (-digits).mod_floor(&step),
            Function::Floor | Function::Multiple(..) => digits.clone() - digits.mod_floor(&step),
            _ => unreachable!("it takes no decimals"),
        })
    };
    T::into_chunk(try_zip(&T::of(chunk)?, &[step], validity, apply).ok()?, validity.cloned(), scale)
}

pub fn function(chunk: &Chunk, function: &Function) -> Result<Chunk> {
    function_in::<i64>(chunk, function)
        .or_else(|| function_in::<i128>(chunk, function))
        .or_else(|| function_in::<BigInt>(chunk, function))
        .ok_or_else(too_many_digits)
}
