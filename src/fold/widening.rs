//! Widens a strip of floats to `float64`, which holds every type exactly, and finds the range of their magnitudes.

use super::strip::{Portion, Row, Strip, WIDTH, in_words};
use crate::shape::DType;
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, u16x8, u32x8, u64x8};

/// The bits of a `float64` but its sign.
pub const MAGNITUDE: u64 = u64::MAX >> 1;

/// The largest magnitude, which is NaN if any is, and the smallest that is not zero. Both are zero if all are.
#[derive(Clone, Copy)]
pub struct Magnitudes {
    pub largest: f64,
    pub smallest: f64,
}

/// Magnitudes order as their bits do. The smallest is kept less one, so that zero wraps round and is left out.
struct Doubles<S: Simd> {
    largest: u64x8<S>,
    below_smallest: u64x8<S>,
}

impl<S: Simd> Doubles<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { largest: u64x8::splat(simd, 0), below_smallest: u64x8::splat(simd, u64::MAX) }
    }

    #[inline(always)]
    fn meet(&mut self, simd: S, row: Row) {
        let magnitudes = u64x8::load_array(simd, row) & MAGNITUDE;
        self.largest = self.largest.max(magnitudes);
        self.below_smallest = self.below_smallest.min(magnitudes - 1);
    }

    #[inline(always)]
    fn magnitudes(self) -> Magnitudes {
        let smallest = self.below_smallest.reduce_min().wrapping_add(1);
        Magnitudes { largest: f64::from_bits(self.largest.reduce_max()), smallest: f64::from_bits(smallest) }
    }
}

impl Magnitudes {
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, rows: &[Row]) -> Self {
        let mut doubles = Doubles::new(simd);
        for &row in rows {
            doubles.meet(simd, row);
        }
        doubles.magnitudes()
    }
}

#[inline(always)]
fn from_float16<S: Simd>(simd: S, bits: u32x8<S>) -> f32x8<S> {
    let (magnitude, sign) = (bits & 0x7fff, (bits & 0x8000) << 16);
    let subnormal = magnitude.cast_signed().to_float::<f32x8<S>>() * (1.0 / 16_777_216.0);
    // The exponent's bias goes from 15 to 127, and that of an infinity or a NaN from 31 to 255.
    let gain = magnitude.simd_ge(0x7c00).select(u32x8::splat(simd, 224 << 23), u32x8::splat(simd, 112 << 23));
    f32x8::from_bits(magnitude.simd_lt(0x400).select(subnormal.to_bits(), (magnitude << 13) + gain) | sign)
}

/// Does as [`Doubles`] before it widens, which takes half the work.
#[inline(always)]
fn widen_singles<S: Simd, T: bytemuck::Pod, R>(
    simd: S,
    portion: Portion,
    strip: &Strip,
    rows: &mut [R],
    as_singles: impl Fn([T; WIDTH]) -> f32x8<S>,
    mut take: impl FnMut(f64x8<S>) -> R,
) -> Magnitudes {
    let (mut largest, mut below_smallest) = (u32x8::splat(simd, 0), u32x8::splat(simd, u32::MAX));
    strip.read(
        portion,
        rows,
        #[inline(always)]
        |elements| {
            let singles = as_singles(elements);
            let magnitudes = singles.abs().to_bits();
            largest = largest.max(magnitudes);
            below_smallest = below_smallest.min(magnitudes - 1);
            let (low, high) = singles.widen();
            take(low.combine(high))
        },
    );
    let smallest = below_smallest.reduce_min().wrapping_add(1);
    Magnitudes { largest: f32::from_bits(largest.reduce_max()).into(), smallest: f32::from_bits(smallest).into() }
}

/// Shows `take` each row, and puts what it gives into `rows`. The magnitudes may cover some of the strip's neighbours too.
#[inline(always)]
pub fn widen<S: Simd, R>(
    simd: S,
    portion: Portion,
    strip: &Strip,
    dtype: DType,
    rows: &mut [R],
    mut take: impl FnMut(f64x8<S>) -> R,
) -> Magnitudes {
    match dtype {
        DType::Float16 => widen_singles(
            simd,
            portion,
            strip,
            rows,
            #[inline(always)]
            |bits| from_float16(simd, in_words(u16x8::load_array(simd, bits))),
            take,
        ),
        DType::Bfloat16 => widen_singles(
            simd,
            portion,
            strip,
            rows,
            #[inline(always)]
            |bits| f32x8::from_bits(in_words(u16x8::load_array(simd, bits)) << 16),
            take,
        ),
        DType::Float32 => widen_singles(
            simd,
            portion,
            strip,
            rows,
            #[inline(always)]
            |values| f32x8::load_array(simd, values),
            take,
        ),
        _ => {
            let mut doubles = Doubles::new(simd);
            strip.read(
                portion,
                rows,
                #[inline(always)]
                |row| {
                    doubles.meet(simd, row);
                    take(f64x8::from_bits(u64x8::load_array(simd, row)))
                },
            );
            doubles.magnitudes()
        }
    }
}
