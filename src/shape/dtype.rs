//! The element types: one row of facts for each, and NumPy's rules of type promotion.

use crate::error::{Error, Result};
use crate::remedy::Remedy;
use std::cmp::Reverse;
use std::{fmt, str::FromStr};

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
    /// Whether the format has infinities. Without them, the highest exponent is an ordinary one, and only a magnitude
    /// of all ones is NaN.
    pub has_infinity: bool,
}

const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Option<FloatFormat> {
    Some(FloatFormat { exponent_bits, fraction_bits, has_infinity: true })
}

const INT: Option<FloatFormat> = None;
const E4M3: Option<FloatFormat> = Some(FloatFormat { exponent_bits: 4, fraction_bits: 3, has_infinity: false });
const E5M2: Option<FloatFormat> = ieee(5, 2);
const HALF: Option<FloatFormat> = Some(FloatFormat::HALF);
const BRAIN: Option<FloatFormat> = ieee(8, 7);
const SINGLE: Option<FloatFormat> = ieee(8, 23);
const DOUBLE: Option<FloatFormat> = ieee(11, 52);

impl FloatFormat {
    pub const HALF: Self = ieee(5, 10).unwrap();

    /// Returns the biased exponent of infinities and NaN.
    pub fn special(self) -> u32 {
        (1 << self.exponent_bits) - 1
    }

    /// Returns the bits of the first magnitude that is not finite, which is what a number beyond the range becomes.
    /// That is infinity, or NaN in a format without infinities.
    pub fn first_special(self) -> u64 {
        if self.has_infinity { u64::from(self.special()) << self.fraction_bits } else { self.sign() - 1 }
    }

    pub fn quiet_nan(self) -> u64 {
        self.first_special() | 1 << (self.fraction_bits - 1)
    }

    /// Returns the mask of the sign bit.
    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// Returns the number of bits in a mantissa, the hidden bit included.
    pub fn precision(self) -> u32 {
        self.fraction_bits + 1
    }

    /// Returns the exponent of the power of two that is the smallest positive value.
    pub fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }
}

/// The facts that differ between element types. The methods of [`DType`] with the same names explain the fields.
struct Facts {
    name: &'static str,
    short_name: &'static str,
    kind: Kind,
    bytes: usize,
    float_format: Option<FloatFormat>,
    part: DType,
    loaded: DType,
    total: DType,
    complex: DType,
}

macro_rules! element_types {
    ($(#[$doc:meta] $dtype:ident: $name:literal $short_name:literal $kind:ident $bytes:literal $format:ident
       $part:ident $loaded:ident $total:ident $complex:ident;)*) => {
        /// The type of an array's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[$doc] $dtype,)*
        }

        impl DType {
            pub(crate) const ALL: &[Self] = &[$(Self::$dtype,)*];

            fn facts(self) -> &'static Facts {
                match self {
                    $(Self::$dtype => &Facts {
                        name: $name,
                        short_name: $short_name,
                        kind: Kind::$kind,
                        bytes: $bytes,
                        float_format: $format,
                        part: Self::$part,
                        loaded: Self::$loaded,
                        total: Self::$total,
                        complex: Self::$complex,
                    },)*
                }
            }
        }
    };
}

element_types! {
    //          name         short  kind  bytes format part     loaded     total      complex
    /// False or true, counted as 0 or 1.
    Bool:       "bool"       "bool" Bool     1  INT    Bool     Bool       Int64      Complex128;
    /// `i8`
    Int8:       "int8"       "i8"   Signed   1  INT    Int8     Int8       Int64      Complex128;
    /// `i16`
    Int16:      "int16"      "i16"  Signed   2  INT    Int16    Int16      Int64      Complex128;
    /// `i32`
    Int32:      "int32"      "i32"  Signed   4  INT    Int32    Int32      Int64      Complex128;
    /// `i64`
    Int64:      "int64"      "i64"  Signed   8  INT    Int64    Int64      Int64      Complex128;
    /// `u8`
    Uint8:      "uint8"      "u8"   Unsigned 1  INT    Uint8    Uint8      Int64      Complex128;
    /// `u16`
    Uint16:     "uint16"     "u16"  Unsigned 2  INT    Uint16   Uint16     Int64      Complex128;
    /// `u32`
    Uint32:     "uint32"     "u32"  Unsigned 4  INT    Uint32   Uint32     Int64      Complex128;
    /// `u64`
    Uint64:     "uint64"     "u64"  Unsigned 8  INT    Uint64   Uint64     Uint64     Complex128;
    /// IEEE 754 binary16.
    Float16:    "float16"    "f16"  Float    2  HALF   Float16  Float32    Float32    Complex64;
    /// The upper half of a `float32`.
    Bfloat16:   "bfloat16"   "bf16" Float    2  BRAIN  Bfloat16 Float32    Float32    Complex64;
    /// `f32`
    Float32:    "float32"    "f32"  Float    4  SINGLE Float32  Float32    Float32    Complex64;
    /// `f64`
    Float64:    "float64"    "f64"  Float    8  DOUBLE Float64  Float64    Float64    Complex128;
    /// Two `f32`, the real part first.
    Complex64:  "complex64"  "c64"  Complex  8  SINGLE Float32  Complex64  Complex64  Complex64;
    /// Two `f64`, the real part first.
    Complex128: "complex128" "c128" Complex  16 DOUBLE Float64  Complex128 Complex128 Complex128;
    /// An 8-bit float with 3 bits of fraction. It has no infinity, so what lies beyond 448 becomes NaN.
    Float8E4m3fn: "float8_e4m3fn" "f8_e4m3" Float 1 E4M3 Float8E4m3fn Float32 Float32  Complex64;
    /// The upper half of a `float16`.
    Float8E5m2:   "float8_e5m2"   "f8_e5m2" Float 1 E5M2 Float8E5m2   Float32 Float32  Complex64;
}

impl DType {
    /// Returns the type's long name, such as `float32`.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// Returns the size of one element in bytes.
    pub fn bytes(self) -> usize {
        self.facts().bytes
    }

    pub(crate) fn kind(self) -> Kind {
        self.facts().kind
    }

    /// Returns the format of a float, or of each part of a complex number. Ints and bools have none.
    pub(crate) fn float_format(self) -> Option<FloatFormat> {
        self.facts().float_format
    }

    /// Returns the type of a complex number's real and imaginary parts. Any other type is its own only part.
    pub(crate) fn part(self) -> Self {
        self.facts().part
    }

    /// Returns the type into which the kernels of a reduction load these elements.
    pub(crate) fn loaded(self) -> Self {
        self.facts().loaded
    }

    /// Returns the type of a sum or a product of these elements.
    pub(crate) fn total(self) -> Self {
        self.facts().total
    }

    /// Returns the type of a complex result, such as a Fourier transform, of these elements.
    pub(crate) fn complex(self) -> Self {
        self.facts().complex
    }

    /// Returns the type that has this kind and size in NumPy, if there is one.
    pub(crate) fn of(kind: Kind, bytes: usize) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.is_standard() && (dtype.kind(), dtype.bytes()) == (kind, bytes))
    }

    /// Returns whether NumPy and Arrow have this type.
    pub(crate) fn is_standard(self) -> bool {
        !matches!(self, Self::Bfloat16 | Self::Float8E4m3fn | Self::Float8E5m2)
    }

    /// Returns the type with 64 bits in each part that holds every value of this type. Bools count as ints.
    pub(crate) fn widened(self) -> Self {
        match self {
            Self::Uint64 => self,
            _ if self.is_integer() => Self::Int64,
            _ if self.is_complex() => Self::Complex128,
            _ => Self::Float64,
        }
    }

    pub(crate) fn is_complex(self) -> bool {
        self.kind() == Kind::Complex
    }

    /// Fails for complex numbers, which have no order. `what` names the operation that needs an order.
    pub(crate) fn check_ordered(self, what: &str) -> Result<()> {
        self.refuse_complex(|| format!("complex numbers have no order, and so no {what}"))
    }

    /// Fails for complex numbers. `what` names the operation, which this crate does not define for them.
    pub(crate) fn check_real(self, what: &str) -> Result<()> {
        self.refuse_complex(|| format!("the {what} of complex numbers is not supported"))
    }

    fn refuse_complex(self, cause: impl FnOnce() -> String) -> Result<()> {
        if self.is_complex() { Err(Error::Type(Remedy::TakeMagnitudes.after(cause()))) } else { Ok(()) }
    }

    /// Returns whether this is an int type or `bool`.
    pub(crate) fn is_integer(self) -> bool {
        self.kind() < Kind::Float
    }

    /// Returns the number of real numbers in an element: 2 if it is complex, and otherwise 1.
    pub(crate) fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    /// Returns the number of 32-bit words that hold one part of an element.
    pub(crate) fn part_words(self) -> usize {
        self.part().bytes().div_ceil(4)
    }

    /// Returns the number of 32-bit words that hold one element.
    pub(crate) fn words(self) -> usize {
        self.parts() * self.part_words()
    }

    /// Returns the number of bits in a float's mantissa. Every int counts as the widest, with 64.
    pub(crate) fn precision(self) -> u32 {
        self.float_format().map_or(64, FloatFormat::precision)
    }

    /// Returns the exponent of the power of two that is the smallest positive value.
    pub(crate) fn least_exponent(self) -> i32 {
        self.float_format().map_or(0, FloatFormat::least_exponent)
    }

    /// Returns the number of bits in the largest finite magnitude, when that is counted in units of the smallest.
    pub(crate) fn range_bits(self) -> u32 {
        // Each normal exponent but the lowest, which the subnormals share, doubles the range of a mantissa.
        self.float_format().map_or(8 * self.bytes() as u32, |format| {
            format.precision() + ((format.first_special() - 1) >> format.fraction_bits) as u32 - 1
        })
    }

    /// Returns the type of a mean of these elements.
    pub(crate) fn fractional(self) -> Self {
        if self.is_integer() { Self::Float64 } else { self.total() }
    }

    /// Returns the type to which two types are promoted, by NumPy's rules.
    pub(crate) fn common(self, other: Self) -> Self {
        let is_lower = (self.kind(), self.bytes()) <= (other.kind(), other.bytes());
        let (low, high) = if is_lower { (self, other) } else { (other, self) };
        if low == high || low == Self::Bool {
            return high;
        }
        // To hold an int of another kind, a signed int or a float needs twice that int's width. Two different floats of
        // one size also need a float of twice their width.
        let are_rivals = high.kind() == Kind::Float && low.bytes() == high.bytes();
        let doubles = (low.is_integer() && low.kind() != high.kind()) || are_rivals;
        let needed = low.part().bytes() << usize::from(doubles);
        if needed <= high.part().bytes() {
            return high;
        }
        let widest = if high.is_complex() { Self::Complex128 } else { Self::Float64 };
        Self::of(high.kind(), needed * high.parts()).unwrap_or(widest)
    }

    /// Returns the type to which several types are promoted, in whatever order they come.
    ///
    /// Taken pair by pair, two ints could need a wider int that a float then cannot hold, though it holds each of the
    /// two. So the highest kind goes first, as in NumPy.
    pub(crate) fn common_of(dtypes: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut dtypes: Vec<Self> = dtypes.into_iter().collect();
        dtypes.sort_by_key(|&dtype| Reverse((dtype.kind(), dtype.bytes(), dtype as usize)));
        dtypes.into_iter().reduce(Self::common)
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
        let is_named = |dtype: &Self| {
            text.eq_ignore_ascii_case(dtype.name()) || text.eq_ignore_ascii_case(dtype.facts().short_name)
        };
        Self::ALL.iter().copied().find(is_named).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
            Error::Type(message!("`{text}` is not an element type; use one of {}", names.join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};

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
            (Float8E4m3fn, Float8E5m2, Float16),
            (Float8E4m3fn, Bfloat16, Bfloat16),
            (Float8E5m2, Uint8, Float16),
            (Float8E5m2, Float32, Float32),
            (Float64, Complex64, Complex128),
            (Int16, Complex64, Complex64),
            (Complex64, Complex128, Complex128),
        ] {
            assert_eq!((a.common(b), b.common(a)), (common, common), "{a} with {b}");
        }
    }

    #[test]
    fn two_floats_meet_in_a_type_that_holds_both() {
        let floats = || DType::ALL.iter().copied().filter(|dtype| !dtype.is_integer());
        let greatest_exponent = |dtype: DType| dtype.least_exponent() + dtype.range_bits() as i32;
        for (a, b) in floats().flat_map(|a| floats().map(move |b| (a, b))) {
            let common = a.common(b);
            assert_eq!(common, b.common(a), "{a} with {b}");
            assert!(common.precision() >= a.precision(), "{a} with {b}");
            assert!(common.least_exponent() <= a.least_exponent(), "{a} with {b}");
            assert!(greatest_exponent(common) >= greatest_exponent(a), "{a} with {b}");
        }
    }

    #[test]
    fn several_types_meet_in_any_order() {
        assert_eq!(DType::common_of([Uint16, Int16, Float32]), Some(Float32));
        assert_eq!(DType::common_of([Uint8, Int8, Float16]), Some(Float16));
        for &a in DType::ALL {
            for &b in DType::ALL {
                for &c in DType::ALL {
                    let common = DType::common_of([a, b, c]);
                    assert_eq!([DType::common_of([b, a, c]), DType::common_of([c, a, b, a])], [common; 2]);
                }
            }
        }
    }
}
