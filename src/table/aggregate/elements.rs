//! Reads a chunk of numbers as the 64-bit elements or keys that the states on the host take.

use crate::columnar::{self, Chunk, NumberType};
use crate::fold::ElementSlice;
use crate::order::key_of;
use crate::shape::DType;
use arrow_schema::DataType;

/// Converts each chunk of numbers to elements of the 64-bit type beside it, and calls `take` with them all.
pub fn with_slices<T>(chunks: &[(&Chunk, DType)], take: impl FnOnce(&[ElementSlice]) -> T) -> T {
    let own = |&(chunk, dtype): &(&Chunk, DType)| {
        (columnar::elements(chunk, dtype), columnar::missing_bits(chunk.array.nulls()))
    };
    let all = Vec::from_iter(chunks.iter().map(own));
    take(&Vec::from_iter(all.iter().map(|(bytes, missing)| ElementSlice { bytes, missing })))
}

/// Calls `take` with each row of a chunk of numbers that is not missing, and with a key that orders as its number does.
/// For long decimals, which have no such key, it does nothing and returns `false`.
#[inline(always)]
pub fn for_each_key(chunk: &Chunk, numbers: NumberType, mut take: impl FnMut(usize, i64)) -> bool {
    let (chunk, dtype) = (columnar::numbers(chunk, numbers), numbers.element().widened());
    if matches!(chunk.array.data_type(), DataType::Decimal128(..) | DataType::Decimal256(..)) {
        return false;
    }
    let elements = columnar::elements(&chunk, dtype);
    let key = |bytes: &[u8; 8]| key_of(u64::from_le_bytes(*bytes), dtype);
    match chunk.array.nulls() {
        None => elements.as_chunks().0.iter().enumerate().for_each(|(row, bytes)| take(row, key(bytes))),
        Some(there) => there.valid_indices().for_each(|row| take(row, key(&elements.as_chunks().0[row]))),
    }
    true
}
