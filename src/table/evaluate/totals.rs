//! Computes the exact sum or mean of a few cells of each row, rounded once.

use crate::columnar::{Cell, Chunk, Meaning};
use crate::exact::{self, Real, Total};
use crate::shape::DType;
use arrow_array::Float64Array;
use num_traits::Float;

/// Terms whose last bits lie within this many places add up in 128 bits, with room for the carries of a long list.
const SHORT_SPAN: i32 = 48;

/// Returns each row's sum divided by `divisor`, or a missing cell if any of its cells is missing. Each input has ints
/// or floats, and any but the first may be a single value.
pub fn of_rows(inputs: &[Chunk], divisor: usize) -> Chunk {
    let mut cells = Vec::new();
    let totals = (0..inputs[0].len()).map(|row| {
        cells.clear();
        cells.extend(inputs.iter().map_while(|input| input.get(row % input.len()).present()));
        (cells.len() == inputs.len())
            .then(|| in_128_bits(&cells, divisor).unwrap_or_else(|| in_big_integers(&cells, divisor)))
    });
    Chunk::new(Float64Array::from_iter(totals), Meaning::Floats(DType::Float64))
}

/// Returns a number as an int and the exponent of the power of two that multiplies it, unless the number is not finite.
fn term(cell: Cell) -> Option<(i128, i32)> {
    match cell {
        Cell::Int(int) => Some((int.into(), 0)),
        Cell::Float(float) if float.is_finite() => {
            let (mantissa, exponent, sign) = float.integer_decode();
            Some((i128::from(mantissa) * i128::from(sign), exponent.into()))
        }
        _ => None,
    }
}

/// Returns the total over `divisor`, unless a cell is not finite or the terms do not add up in 128 bits.
fn in_128_bits(cells: &[Cell], divisor: usize) -> Option<f64> {
    let terms = || cells.iter().map(|&cell| term(cell)).filter(|term| !matches!(term, Some((0, _))));
    let least = terms().try_fold(i32::MAX, |least, term| Some(least.min(term?.1)))?;
    let shifted =
        |(multiple, exponent): (i128, i32)| (exponent - least <= SHORT_SPAN).then(|| multiple << (exponent - least));
    let total = terms().try_fold(0i128, |total, term| total.checked_add(shifted(term?)?))?;
    let magnitude = if total == 0 {
        0.0
    } else {
        exact::nearest_quotient(total.unsigned_abs(), divisor as u128, least, DType::Float64)
    };
    Some(exact::signed(magnitude, total < 0))
}

fn in_big_integers(cells: &[Cell], divisor: usize) -> f64 {
    let mut total = Total::default();
    for &cell in cells {
        total.add(&Total::of(&match cell {
            Cell::Int(int) => Real::whole(int),
            Cell::Float(float) => Real::from_f64(float),
            _ => unreachable!("the inputs have ints or floats"),
        }));
    }
    total.value().divided_by(divisor as u128).to_f64()
}
