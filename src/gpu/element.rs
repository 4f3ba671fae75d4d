//! Maps the Rust types that an array can hold to their element types.

use crate::shape::DType;
use bytemuck::{CheckedBitPattern, NoUninit};

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that an array can hold: `bool`, the ints up to 64 bits, `half::f16`, `half::bf16`, `f32`, `f64`, and
/// `num_complex::Complex` of the last two.
pub trait Element: sealed::Sealed + NoUninit + CheckedBitPattern + Send + Sync {
    /// The matching element type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    bool => Bool,
    i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64,
    u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64,
    half::f16 => Float16, half::bf16 => Bfloat16, f32 => Float32, f64 => Float64,
    num_complex::Complex32 => Complex64, num_complex::Complex64 => Complex128
}
