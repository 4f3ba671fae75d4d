//! Presents cells as the elements of an array. Numbers of 64 bits go to the fold or the device as they lie, with
//! Arrow's validity bits as the mask. Other cells are converted when they are first read.

use super::chunk::{Chunk, Meaning};
use super::column_type::NumberType;
use super::numbers::numbers;
use super::sequence::Cells;
use crate::error::Result;
use crate::exact::Real;
use crate::host::{Joined, Source};
use crate::shape::DType;
use arrow_array::cast::AsArray;
use arrow_buffer::{Buffer, NullBuffer};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Returns the bytes of a chunk of [`numbers`], as elements of a type that holds them. Decimals of 64 bits give their
/// digits.
pub fn elements(numbers: &Chunk, dtype: DType) -> Buffer {
    if let Some(bools) = numbers.array.as_boolean_opt() {
        let bytes = |bit: bool| u64::from(bit).to_le_bytes().into_iter().take(dtype.bytes());
        return Buffer::from_iter(bools.values().iter().flat_map(bytes));
    }
    let (data, size) = (numbers.array.to_data(), dtype.widened().bytes());
    let wide = data.buffers()[0].slice_with_length(data.offset() * size, data.len() * size);
    if dtype == dtype.widened() {
        return wide;
    }
    let part = dtype.part();
    let narrowed = |bytes: &[u8; 8]| match part {
        _ if part.is_integer() => u64::from_le_bytes(*bytes),
        DType::Float32 => (f64::from_le_bytes(*bytes) as f32).to_bits().into(),
        _ => Real::from_f64(f64::from_le_bytes(*bytes)).to_bits(part).expect("it is a float type"),
    };
    Buffer::from_iter(
        wide.as_chunks().0.iter().flat_map(|bytes| narrowed(bytes).to_le_bytes().into_iter().take(part.bytes())),
    )
}

/// Returns a bit for each cell, which is set if the cell is missing. The result is empty if no cell is missing.
pub fn missing_bits(nulls: Option<&NullBuffer>) -> Vec<u8> {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return Vec::new() };
    let missing = !nulls.inner();
    missing.bit_chunks().iter_padded().flat_map(u64::to_le_bytes).take(nulls.len().div_ceil(8)).collect()
}

/// Returns a source of the elements of some columns, one column after another. Any decimals must fit 64 bits.
pub fn side_by_side<'a>(columns: impl IntoIterator<Item = &'a Cells>, number_type: NumberType) -> Joined {
    let part = |chunk: &Chunk| -> (Arc<dyn Source>, usize) {
        let chunk = Chunk { spellings: None, ..chunk.clone() };
        match chunk.meaning {
            Meaning::Missing => (Arc::new(Gap), chunk.len()),
            _ => (Arc::new(Converted { chunk: chunk.clone(), number_type, elements: OnceLock::new() }), chunk.len()),
        }
    };
    Joined::new(number_type.element().bytes(), columns.into_iter().flat_map(Cells::chunks).map(part))
}

/// A source of missing cells, which takes no memory.
struct Gap;

impl Source for Gap {
    fn read(&self, _start: usize, into: &mut [u8]) -> Result<()> {
        into.fill(0);
        Ok(())
    }

    fn mark_missing(&self, _start: usize, count: usize, bits: &mut [u8]) {
        bits[..count / 8].fill(u8::MAX);
        bits.get_mut(count / 8).into_iter().for_each(|last| *last |= (1 << (count % 8)) - 1);
    }
}

/// A source that converts a chunk to elements when it is first read.
struct Converted {
    chunk: Chunk,
    number_type: NumberType,
    elements: OnceLock<(Buffer, Option<NullBuffer>)>,
}

impl Converted {
    fn elements(&self) -> &(Buffer, Option<NullBuffer>) {
        self.elements.get_or_init(|| {
            let numbers = numbers(&self.chunk, self.number_type);
            (elements(&numbers, self.number_type.element()), numbers.array.nulls().cloned())
        })
    }
}

impl Source for Converted {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (self.elements().0.as_slice(), 0).read(start, into)
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        Some(&self.elements().0[bytes])
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        let nulls = self.elements().1.as_ref().map(|nulls| nulls.slice(start, count));
        bits.iter_mut().zip(missing_bits(nulls.as_ref())).for_each(|(bits, missing)| *bits |= missing);
    }
}
