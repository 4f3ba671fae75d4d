//! Counts the elements that reach each of a few thresholds, which gives a histogram of a few bins.
//!
//! A block of elements becomes keys as wide as the elements are, and is then passed over once for each threshold. That takes no
//! counter in memory for each element, so it is all vector instructions.

use super::matrix::Matrix;
use super::strip::ElementSlice;
use crate::host::{Scalar, Values};
use crate::shape::{DType, Kind};
use fearless_simd::{Level, dispatch};
use num_traits::{AsPrimitive, PrimInt};

/// The keys of a block stay in the fastest cache, and a count of them fits 16 bits.
const BLOCK: usize = 2048;

/// Thresholds among the values of one type.
pub struct Thresholds {
    dtype: DType,
    /// Each is the least key that is counted. It lies above the type's greatest if none is.
    keys: Vec<i128>,
}

/// Maps the bits of an element to a signed int that orders as the elements do, with NaN beyond the infinities. The mapping is its own
/// inverse.
#[inline(always)]
fn key<T: PrimInt>(bits: T, kind: Kind) -> T {
    match kind {
        Kind::Signed => bits,
        Kind::Bool | Kind::Unsigned => bits ^ T::min_value(),
        _ => bits ^ (bits.signed_shr(8 * size_of::<T>() as u32 - 1) & T::max_value()),
    }
}

impl Thresholds {
    /// `reaches` says whether a value counts for the threshold with some number, and is true of all greater values if it is of one.
    pub fn new(dtype: DType, count: usize, reaches: impl Fn(usize, Scalar) -> bool) -> Self {
        let unused_bits = u64::BITS as usize - 8 * dtype.bytes();
        let counts = |threshold: usize, own_key: i128| {
            let bits = key((own_key as i64) << unused_bits, dtype.kind()) >> unused_bits;
            match Values::whole(dtype, bits.to_le_bytes()[..dtype.bytes()].into()).get(0) {
                Scalar::Float(value) if value.is_nan() => own_key > 0,
                value => reaches(threshold, value),
            }
        };
        let least_key = |threshold: usize| {
            let (mut low, mut high) = (i128::from(i64::MIN >> unused_bits), i128::from(i64::MAX >> unused_bits) + 1);
            while low < high {
                let middle = (low + high) >> 1;
                if counts(threshold, middle) { high = middle } else { low = middle + 1 }
            }
            low
        };
        Self { dtype, keys: (0..count).map(least_key).collect() }
    }

    /// Adds to each count the cells of a matrix that reach its threshold. Missing cells reach none.
    pub fn count(&self, slice: ElementSlice, matrix: Matrix, counts: &mut [u64]) {
        let Matrix { first, step, rows, columns, .. } = matrix;
        let (rows, columns) = if step == columns { (1, rows * columns) } else { (rows, columns) };
        for start in (0..rows).map(|row| first + row * step) {
            let run = start..start + columns;
            // A count is as wide as a key, so that one vector of comparisons adds to one vector of counts.
            dispatch!(Level::new(), _ => match self.dtype.bytes() {
                1 => self.count_run::<i8, u16>(slice, run, counts),
                2 => self.count_run::<i16, u16>(slice, run, counts),
                4 => self.count_run::<i32, u32>(slice, run, counts),
                _ => self.count_run::<i64, u64>(slice, run, counts),
            })
        }
    }

    #[inline(always)]
    fn count_run<Key, Count>(&self, slice: ElementSlice, run: std::ops::Range<usize>, counts: &mut [u64])
    where
        Key: PrimInt + bytemuck::Pod,
        Count: PrimInt + From<bool> + AsPrimitive<u64> + num_traits::WrappingAdd,
    {
        let (kind, mut keys) = (self.dtype.kind(), [Key::zero(); BLOCK]);
        for start in run.clone().step_by(BLOCK) {
            let keys = &mut keys[..BLOCK.min(run.end - start)];
            let bytes = &slice.bytes[start * size_of::<Key>()..][..size_of_val(keys)];
            bytemuck::cast_slice_mut(keys).copy_from_slice(bytes);
            keys.iter_mut().for_each(|own| *own = key(Key::from_le(*own), kind));
            // A missing cell gets the least key, which only a threshold that takes every value would count.
            let mut present = keys.len();
            for place in (0..if slice.missing.is_empty() { 0 } else { keys.len() })
                .filter(|place| slice.is_missing(start + place))
            {
                (keys[place], present) = (Key::min_value(), present - 1);
            }
            for (&threshold, count) in self.keys.iter().zip(&mut *counts) {
                *count += match Key::from(threshold) {
                    Some(least) if least == Key::min_value() => present as u64,
                    Some(least) => {
                        keys.iter().fold(Count::zero(), |sum, &own| sum.wrapping_add(&(own >= least).into())).as_()
                    }
                    None => 0,
                };
            }
        }
    }
}
