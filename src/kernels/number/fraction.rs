//! Fixed-point numbers from 0 to just below 1, with the point above their top word. Products are truncated, which loses
//! less than one unit of the last bit.

use super::real::{self, FINITE, Real};
use super::wide::{self, Wide};
use cubecl::prelude::*;

/// The constant `ln 2`, times 2^128.
pub const LN_2: u128 = 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af;

/// Returns the top `len` words of a fraction that is given times 2^128.
#[cube]
pub fn constant(#[comptime] bits: u128, #[comptime] len: usize) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for i in 0..len {
        words.push(comptime!((bits >> (32 * (4 - len + i))) as u32).runtime());
    }
    words
}

/// Returns `a × fraction`, in the units and the length of `a`.
#[cube]
pub fn multiply(a: &Wide, fraction: &Wide) -> Wide {
    wide::slice(&wide::multiply(a, fraction), comptime!(fraction.len()), comptime!(a.len()))
}

/// Returns `1 + c[0] x + c[1] x² + ...` by Horner's rule, with a word more than `x`. No partial sum may reach 1.
///
/// If `is_wide` is set, single words are multiplied in the driver's 64-bit ints, which gives the same bits.
#[cube]
pub fn series(x: &Wide, #[comptime] coefficients: &'static [u128], #[comptime] is_wide: bool) -> Real {
    let len = comptime!(x.len());
    let terms = comptime!(coefficients.len());
    let mut sum = wide::zero(len);
    #[unroll]
    for i in 0..terms {
        let factor = wide::add(&sum, &constant(comptime!(coefficients[terms - 1 - i]), len));
        let next = if comptime!(is_wide && len == 1) {
            wide::filled(u32::cast_from((u64::cast_from(factor[0]) * u64::cast_from(x[0])) >> 32), 1usize)
        } else {
            multiply(&factor, x)
        };
        wide::assign(&mut sum, &next);
    }
    let with_one = wide::joined(&sum, &wide::filled(1u32, 1usize));
    real::new(false, &with_one, comptime!(-32 * len as i32), FINITE, comptime!(len + 1))
}
