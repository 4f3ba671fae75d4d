//! Numbers from 0 to just below 1, with the point above their top word. Products are cut, which loses under one unit.

use super::real::{self, FINITE, Real};
use super::wide::{self, Wide};
use cubecl::prelude::*;

/// Times 2^128.
pub const LN_2: u128 = 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af;

/// The top `len` words of a fraction that is given times 2^128.
#[cube]
pub fn constant(#[comptime] bits: u128, #[comptime] len: usize) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for i in 0..len {
        words.push(comptime!((bits >> (32 * (4 - len + i))) as u32).runtime());
    }
    words
}

/// `a × fraction`, in the units and the length of `a`.
#[cube]
pub fn multiply(a: &Wide, fraction: &Wide) -> Wide {
    wide::slice(&wide::multiply(a, fraction), comptime!(fraction.len()), comptime!(a.len()))
}

/// `1 + c[0] x + c[1] x² + ...` by Horner's rule, with a word more than `x`. No partial sum may reach 1.
#[cube]
pub fn series(x: &Wide, #[comptime] coefficients: &'static [u128]) -> Real {
    let len = comptime!(x.len());
    let terms = comptime!(coefficients.len());
    let mut sum = wide::zero(len);
    #[unroll]
    for i in 0..terms {
        let next = multiply(&wide::add(&sum, &constant(comptime!(coefficients[terms - 1 - i]), len)), x);
        wide::assign(&mut sum, &next);
    }
    let with_one = wide::joined(&sum, &wide::filled(1u32, 1usize));
    real::new(false, &with_one, comptime!(-32 * len as i32), FINITE, comptime!(len + 1))
}
