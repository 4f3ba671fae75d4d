use crate::error::{Error, Result};
use std::{fmt, str::FromStr};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// False or true, counted as 0 or 1.
    Bool,
    /// `i8`
    Int8,
    /// `i16`
    Int16,
    /// `i32`
    Int32,
    /// `i64`
    Int64,
    /// `u8`
    Uint8,
    /// `u16`
    Uint16,
    /// `u32`
    Uint32,
    /// `u64`
    Uint64,
    /// IEEE 754 binary16.
    Float16,
    /// The upper half of a `float32`.
    Bfloat16,
    /// `f32`
    Float32,
    /// `f64`
    Float64,
    /// Two `f32`, the real part first.
    Complex64,
    /// Two `f64`, the real part first.
    Complex128,
}

/// A family of types, in the order in which they promote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

/// The field widths of a binary float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl FloatFormat {
    /// The biased exponent of infinities and NaN.
    pub fn special(self) -> u32 {
        (1 << self.exponent_bits) - 1
    }
}

/// Type, name, short name, family and bytes, in the order of the enum.
const TYPES: [(DType, &str, &str, Kind, usize); 15] = [
    (DType::Bool, "bool", "bool", Kind::Bool, 1),
    (DType::Int8, "int8", "i8", Kind::Signed, 1),
    (DType::Int16, "int16", "i16", Kind::Signed, 2),
    (DType::Int32, "int32", "i32", Kind::Signed, 4),
    (DType::Int64, "int64", "i64", Kind::Signed, 8),
    (DType::Uint8, "uint8", "u8", Kind::Unsigned, 1),
    (DType::Uint16, "uint16", "u16", Kind::Unsigned, 2),
    (DType::Uint32, "uint32", "u32", Kind::Unsigned, 4),
    (DType::Uint64, "uint64", "u64", Kind::Unsigned, 8),
    (DType::Float16, "float16", "f16", Kind::Float, 2),
    (DType::Bfloat16, "bfloat16", "bf16", Kind::Float, 2),
    (DType::Float32, "float32", "f32", Kind::Float, 4),
    (DType::Float64, "float64", "f64", Kind::Float, 8),
    (DType::Complex64, "complex64", "c64", Kind::Complex, 8),
    (DType::Complex128, "complex128", "c128", Kind::Complex, 16),
];

impl DType {
    /// The long spelling, such as `float32`.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// The size of one element.
    pub fn bytes(self) -> usize {
        TYPES[self as usize].4
    }

    pub(crate) fn kind(self) -> Kind {
        TYPES[self as usize].3
    }

    pub(crate) fn of(kind: Kind, bytes: usize) -> Option<Self> {
        TYPES.iter().find(|row| (row.3, row.4) == (kind, bytes)).map(|row| row.0)
    }

    pub(crate) fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// Bools and ints.
    pub(crate) fn is_integer(self) -> bool {
        self.kind() < Kind::Float
    }

    /// Real numbers per element.
    pub(crate) fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    /// The type of one part.
    pub(crate) fn part(self) -> Self {
        match self {
            Self::Complex64 => Self::Float32,
            Self::Complex128 => Self::Float64,
            real => real,
        }
    }

    /// The 32-bit words that hold one part.
    pub(crate) fn part_words(self) -> usize {
        self.part().bytes().div_ceil(4)
    }

    /// The words that hold one element.
    pub(crate) fn words(self) -> usize {
        self.parts() * self.part_words()
    }

    /// The bits of a float's mantissa, or of the widest int.
    pub(crate) fn precision(self) -> u32 {
        self.float_format().map_or(64, |format| format.fraction_bits + 1)
    }

    /// The power of two of the smallest positive value.
    pub(crate) fn least_exponent(self) -> i32 {
        self.float_format().map_or(0, |format| 2 - (1 << (format.exponent_bits - 1)) - format.fraction_bits as i32)
    }

    pub(crate) fn float_format(self) -> Option<FloatFormat> {
        let (exponent_bits, fraction_bits) = match self.part() {
            Self::Float16 => (5, 10),
            Self::Bfloat16 => (8, 7),
            Self::Float32 => (8, 23),
            Self::Float64 => (11, 52),
            _ => return None,
        };
        Some(FloatFormat { exponent_bits, fraction_bits })
    }

    /// The type as kernels see it: a 16-bit float is loaded as a `float32`.
    pub(crate) fn loaded(self) -> Self {
        if matches!(self, Self::Float16 | Self::Bfloat16) { Self::Float32 } else { self }
    }

    /// The type of a sum or a product.
    pub(crate) fn total(self) -> Self {
        if self.is_integer() && self != Self::Uint64 { Self::Int64 } else { self.loaded() }
    }

    /// The type of a mean.
    pub(crate) fn fractional(self) -> Self {
        if self.is_integer() { Self::Float64 } else { self.loaded() }
    }

    /// The narrowest complex type that holds this one.
    pub(crate) fn complex(self) -> Self {
        if self.fractional().part() == Self::Float32 { Self::Complex64 } else { Self::Complex128 }
    }

    /// The type in which two types meet, by NumPy's rules.
    pub(crate) fn common(self, other: Self) -> Self {
        let (low, high) = if self.kind() <= other.kind() { (self, other) } else { (other, self) };
        if low == high || low == Self::Bool {
            return high;
        }
        // A signed int or a float needs twice an int's width to hold it, and a third float to hold both 16-bit floats.
        let doubles = (low.is_integer() && low.kind() != high.kind()) || (low.bytes(), high.bytes()) == (2, 2);
        let needed = low.part().bytes() << usize::from(doubles);
        if needed <= high.part().bytes() {
            return high;
        }
        let widest = if high.is_complex() { Self::Complex128 } else { Self::Float64 };
        Self::of(high.kind(), needed * high.parts()).unwrap_or(widest)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = TYPES.iter().find(|row| text.eq_ignore_ascii_case(row.1) || text.eq_ignore_ascii_case(row.2));
        found.map(|row| row.0).ok_or_else(|| {
            Error::Type(format!("`{text}` is not an element type; use one of {}", TYPES.map(|row| row.1).join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DType::*;

    #[test]
    fn types_meet_as_in_numpy() {
        for (a, b, common) in [
            (Bool, Uint8, Uint8),
            (Uint8, Int8, Int16),
            (Uint16, Int16, Int32),
            (Uint8, Uint32, Uint32),
            (Uint64, Int8, Float64),
            (Int8, Float16, Float16),
            (Int16, Float16, Float32),
            (Int32, Float32, Float64),
            (Int64, Float64, Float64),
            (Float16, Bfloat16, Float32),
            (Float64, Complex64, Complex128),
            (Int16, Complex64, Complex64),
            (Complex64, Complex128, Complex128),
        ] {
            assert_eq!((a.common(b), b.common(a)), (common, common), "{a} with {b}");
        }
    }
}
