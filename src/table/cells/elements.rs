//! Cells as the elements of an array. Numbers that are of the wanted type go to the fold or the device as they lie, with
//! Arrow's validity bits as the mask. Others are converted when they are first read.

use super::cell::{Cell, big, nanoseconds, nearest_float, nearest_floats};
use super::chunk::{Chunk, Meaning};
use super::kind::TERM_BITS;
use super::sequence::Cells;
use crate::error::Result;
use crate::exact::Decimals;
use crate::host::{Joined, Source};
use crate::shape::{DType, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Float64Type, Int64Type, UInt64Type};
use arrow_buffer::{Buffer, NullBuffer, NullBufferBuilder, i256};
use num_bigint::{BigInt, Sign};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// What cells become.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// `bool`, `int64`, `uint64` or `float64`, which must hold them. Only decimals and dates may lose digits.
    Numbers(DType, Option<Unit>),
    /// An `int64` for each, or several `float64`.
    Exact(Decimals),
}

impl Form {
    pub fn dtype(self) -> DType {
        match self {
            Self::Numbers(dtype, _) => dtype,
            Self::Exact(Decimals { terms: 1, .. }) => DType::Int64,
            Self::Exact(_) => DType::Float64,
        }
    }

    /// The elements for each cell.
    pub fn terms(self) -> usize {
        if let Self::Exact(decimals) = self { decimals.terms } else { 1 }
    }
}

/// The elements of some columns, one column after another.
pub fn side_by_side<'a>(columns: impl IntoIterator<Item = &'a Cells>, form: Form) -> Joined {
    let part = |chunk: &Chunk| -> (Arc<dyn Source>, usize) {
        let chunk = Chunk::of_array(chunk.array.clone(), chunk.meaning.clone());
        (Arc::new(Converted { chunk: chunk.clone(), form, elements: OnceLock::new() }), chunk.len() * form.terms())
    };
    Joined::new(form.dtype().bytes(), columns.into_iter().flat_map(Cells::chunks).map(part))
}

struct Converted {
    chunk: Chunk,
    form: Form,
    elements: OnceLock<Elements>,
}

struct Elements {
    bytes: Buffer,
    nulls: Option<NullBuffer>,
}

impl Converted {
    fn elements(&self) -> &Elements {
        self.elements
            .get_or_init(|| whole_array(&self.chunk, self.form).unwrap_or_else(|| one_by_one(&self.chunk, self.form)))
    }
}

impl Source for Converted {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (self.elements().bytes.as_slice(), 0).read(start, into)
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        Some(&self.elements().bytes[bytes])
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        let Some(nulls) = &self.elements().nulls else { return };
        let missing = !&nulls.inner().slice(start, count);
        let bytes = missing.bit_chunks().iter_padded().flat_map(u64::to_le_bytes);
        bits.iter_mut().zip(bytes).for_each(|(bits, missing)| *bits |= missing);
    }
}

/// The usual cases, each one loop over an array or none.
fn whole_array(chunk: &Chunk, form: Form) -> Option<Elements> {
    use DType::{Float64, Int64, Uint64};
    let array = &*chunk.array;
    let ints = || array.as_primitive::<Int64Type>().values();
    let digits = || Some(array.as_primitive_opt::<Decimal128Type>()?.values().iter().copied());
    let narrow_digits = array.as_primitive_opt::<Decimal64Type>().map(|narrow| narrow.values());
    let bytes = match (&chunk.meaning, form) {
        (Meaning::Floats(_), Form::Numbers(Float64, _)) => array.as_primitive::<Float64Type>().values().inner().clone(),
        (Meaning::Unsigned, Form::Numbers(Int64 | Uint64, _)) => {
            array.as_primitive::<UInt64Type>().values().inner().clone()
        }
        (&Meaning::Ints(Some(Unit::Date(from))), Form::Numbers(_, Some(Unit::Date(to)))) => {
            let (from, to) = (from.nanoseconds(), to.nanoseconds());
            match from / to {
                0 => Buffer::from_iter(ints().iter().map(|ticks| ticks.div_euclid(to / from))),
                factor => Buffer::from_iter(ints().iter().map(|ticks| ticks.saturating_mul(factor))),
            }
        }
        (Meaning::Ints(_), Form::Numbers(Int64 | Uint64, _)) => ints().inner().clone(),
        (Meaning::Ints(_), Form::Numbers(Float64, _)) => Buffer::from_iter(ints().iter().map(|&int| int as f64)),
        (&Meaning::Decimals(scale), Form::Numbers(Float64, _)) if let Some(digits) = narrow_digits => {
            Buffer::from_vec(nearest_floats(digits, scale))
        }
        (&Meaning::Decimals(scale), Form::Numbers(Float64, _)) => {
            Buffer::from_iter(digits()?.map(|digits| nearest_float(i256::from_i128(digits), scale)))
        }
        (&Meaning::Decimals(scale), _)
            if form == Form::Exact(Decimals { scale, terms: 1 }) || form == Form::Numbers(Int64, None) =>
        {
            match narrow_digits {
                Some(digits) => digits.inner().clone(),
                None => Buffer::from_iter(digits()?.map(|digits| digits as i64)),
            }
        }
        _ => return None,
    };
    Some(Elements { bytes, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned() })
}

fn one_by_one(chunk: &Chunk, form: Form) -> Elements {
    let (size, len) = (form.dtype().bytes(), chunk.len() * form.terms());
    let (mut bytes, mut nulls) = (Vec::with_capacity(len * size), NullBufferBuilder::new(len));
    for cell in chunk.iter().map(Cell::resolved) {
        let mut push = |bits: u64| {
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
            nulls.append(!matches!(cell, Cell::Null));
        };
        match form {
            Form::Numbers(dtype, unit) => push(bits(cell, dtype, unit)),
            Form::Exact(Decimals { scale, terms: 1 }) => push(i64::try_from(digits(cell, scale)).unwrap_or(0) as u64),
            Form::Exact(Decimals { scale, terms }) => {
                let digits = digits(cell, scale);
                (0..terms as u32).for_each(|index| push(term(&digits, index).to_bits()));
            }
        }
    }
    Elements { bytes: Buffer::from_vec(bytes), nulls: nulls.finish() }
}

fn bits(cell: Cell, dtype: DType, unit: Option<Unit>) -> u64 {
    match (cell, dtype == DType::Float64) {
        (Cell::Float(value), _) => value.to_bits(),
        (Cell::Int(value), true) => (value as f64).to_bits(),
        (Cell::Large(value), true) => (value as f64).to_bits(),
        (Cell::Bool(value), true) => f64::from(value).to_bits(),
        (Cell::Decimal(digits, scale), true) => nearest_float(digits, scale).to_bits(),
        (Cell::Decimal(digits, _), false) => digits.as_i128() as u64,
        (Cell::Int(value) | Cell::Measure(value, _), _) => value as u64,
        (Cell::Large(value), _) => value,
        (Cell::Bool(value), _) => value.into(),
        (Cell::Date(date), _) if let Some(Unit::Date(tick)) = unit => tick.count(nanoseconds(date)).unwrap_or(0) as u64,
        _ => 0,
    }
}

/// A decimal or an int, times `10^scale`.
pub fn digits(cell: Cell, scale: u32) -> BigInt {
    let (digits, own_scale) = match cell {
        Cell::Decimal(digits, scale) => (big(digits), scale),
        Cell::Int(value) => (value.into(), 0),
        Cell::Large(value) => (value.into(), 0),
        Cell::Bool(value) => (value.into(), 0),
        _ => (BigInt::ZERO, scale),
    };
    if own_scale == scale { digits } else { digits * BigInt::from(10).pow(scale - own_scale) }
}

/// One of the floats that add up to an integer.
fn term(integer: &BigInt, index: u32) -> f64 {
    let shift = index * TERM_BITS;
    let mantissa = (integer.magnitude() >> shift).iter_u64_digits().next().unwrap_or(0) & ((1 << TERM_BITS) - 1);
    let power = f64::from_bits(1f64.to_bits() + (u64::from(shift) << (f64::MANTISSA_DIGITS - 1)));
    mantissa as f64 * if integer.sign() == Sign::Minus { -power } else { power }
}

/// Complex numbers from cells that hold real and imaginary parts in turn.
pub fn complex_pairs(cells: &Cells) -> impl Source + use<> {
    Pairs(side_by_side([cells], Form::Numbers(DType::Float64, None)))
}

struct Pairs(Joined);

impl Source for Pairs {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(start, into)
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        let mut parts = vec![0; count.div_ceil(4)];
        self.0.mark_missing(2 * start, 2 * count, &mut parts);
        for index in 0..count {
            let both_parts = parts[index / 4] >> (2 * (index % 4)) & 0b11;
            bits[index / 8] |= u8::from(both_parts != 0) << (index % 8);
        }
    }
}
