//! The elements of an array in the host's memory, and single elements as Rust numbers.

use super::memory::MemoryGuard;
use super::source::{Source, UnreadArray};
use crate::error::{Error, Result};
use crate::exact::Real;
use crate::shape::DType::{self, *};
use crate::shape::Layout;
use half::{bf16, f16};
use std::fmt;
use std::ops::Range;

/// One element, widened exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Missing,
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(f64, f64),
}

impl Scalar {
    /// Returns the element as an exact number, or `None` if it is complex or missing.
    pub fn to_real(self) -> Option<Real> {
        match self {
            Self::Bool(value) => Some(Real::whole(value)),
            Self::Int(value) => Some(Real::whole(value)),
            Self::Float(value) => Some(Real::from_f64(value)),
            Self::Complex(..) | Self::Missing => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(re, im) => write!(f, "{re:?}{im:+?}i"),
        }
    }
}

/// The elements of an array in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values {
    pub dtype: DType,
    pub bytes: Vec<u8>,
    /// A flag for each element, which is set if it is missing. The list is empty if no element can be missing.
    pub missing: Vec<bool>,
}

impl Source for Values {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (&self.bytes, 0).read(start, into)
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        Some(&self.bytes[bytes])
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        for (index, &missing) in self.missing[start..][..count].iter().enumerate() {
            bits[index / 8] |= u8::from(missing) << (index % 8);
        }
    }
}

impl Values {
    /// Returns values of which none is missing.
    pub fn whole(dtype: DType, bytes: Vec<u8>) -> Self {
        Self { dtype, bytes, missing: Vec::new() }
    }

    pub fn zeroed(dtype: DType, len: usize) -> Self {
        Self { dtype, bytes: vec![0; len * dtype.bytes()], missing: vec![false; len] }
    }

    /// Returns values that are all zero, or fails if they do not fit the host's memory.
    pub fn try_zeroed(dtype: DType, len: usize) -> Result<Self> {
        if !MemoryGuard::default().fits(len.saturating_mul(dtype.bytes() + 1), 0) {
            return Err(Error::TooLarge(message!("{len} values do not fit the host's memory")));
        }
        Ok(Self::zeroed(dtype, len))
    }

    /// Overwrites one element. `self.missing` must have a flag for each element.
    pub fn set(&mut self, index: usize, bytes: &[u8], missing: bool) {
        self.bytes[index * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
        self.missing[index] = missing;
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.bytes()
    }

    pub fn into_unread(self, shape: &[usize]) -> UnreadArray {
        let masked = self.missing.contains(&true);
        UnreadArray { masked, declared: false, ..UnreadArray::new(self.dtype, Layout::packed(shape), self) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Scalar> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn get(&self, index: usize) -> Scalar {
        if self.missing.get(index) == Some(&true) {
            return Scalar::Missing;
        }
        let size = self.dtype.part().bytes();
        let bits = |part: usize| {
            let mut word = [0; 8];
            word[..size].copy_from_slice(&self.bytes[index * self.dtype.bytes() + part * size..][..size]);
            u64::from_le_bytes(word)
        };
        let (single, double) = (|part| f32::from_bits(bits(part) as u32).into(), |part| f64::from_bits(bits(part)));
        let spare = 64 - 8 * size;
        match self.dtype {
            Bool => Scalar::Bool(bits(0) != 0),
            Uint8 | Uint16 | Uint32 | Uint64 => Scalar::Int(bits(0).into()),
            Int8 | Int16 | Int32 | Int64 => Scalar::Int((((bits(0) << spare) as i64) >> spare).into()),
            Float8E4m3fn | Float8E5m2 => Scalar::Float(Real::from_bits(bits(0), self.dtype).to_f64()),
            Float16 => Scalar::Float(f16::from_bits(bits(0) as u16).to_f64()),
            Bfloat16 => Scalar::Float(bf16::from_bits(bits(0) as u16).to_f64()),
            Float32 => Scalar::Float(single(0)),
            Float64 => Scalar::Float(double(0)),
            Complex64 => Scalar::Complex(single(0), single(1)),
            Complex128 => Scalar::Complex(double(0), double(1)),
        }
    }
}

#[cfg(feature = "files")]
impl Values {
    /// Adds values of the same type at the end.
    pub fn append(&mut self, other: &Self) {
        let before = self.len();
        self.bytes.extend_from_slice(&other.bytes);
        if !(self.missing.is_empty() && other.missing.is_empty()) {
            self.missing.resize(before, false);
            self.missing.extend_from_slice(&other.missing);
            self.missing.resize(self.len(), false);
        }
    }

    pub fn select(&self, indices: impl Iterator<Item = usize>) -> Self {
        let (size, mut selected) = (self.dtype.bytes(), Self::whole(self.dtype, Vec::new()));
        for index in indices {
            selected.bytes.extend_from_slice(&self.bytes[index * size..][..size]);
            selected.missing.extend(self.missing.get(index));
        }
        selected
    }
}
