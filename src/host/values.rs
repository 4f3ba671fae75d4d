use crate::shape::{DType, Kind};
use half::{bf16, f16};
use std::fmt;

/// One element, widened exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Missing,
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(f64, f64),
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

/// The elements of an array in row-major order, as they came from a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values {
    pub dtype: DType,
    pub bytes: Vec<u8>,
    /// A flag for each element, or nothing if none can be missing.
    pub missing: Vec<bool>,
}

impl Values {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Scalar> {
        (0..self.bytes.len() / self.dtype.bytes()).map(|index| self.get(index))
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
        let float = |part: usize| match self.dtype.part() {
            DType::Float16 => f16::from_bits(bits(part) as u16).to_f64(),
            DType::Bfloat16 => bf16::from_bits(bits(part) as u16).to_f64(),
            DType::Float32 => f32::from_bits(bits(part) as u32).into(),
            _ => f64::from_bits(bits(part)),
        };
        let spare = 64 - 8 * size;
        match self.dtype.kind() {
            Kind::Bool => Scalar::Bool(bits(0) != 0),
            Kind::Unsigned => Scalar::Int(bits(0).into()),
            Kind::Signed => Scalar::Int((((bits(0) << spare) as i64) >> spare).into()),
            Kind::Float => Scalar::Float(float(0)),
            Kind::Complex => Scalar::Complex(float(0), float(1)),
        }
    }
}
