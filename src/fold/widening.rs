//! Widens a strip of floats to `float64`, which holds every type exactly, and finds the range of their magnitudes.

use super::strip::{ElementSlice, Row, Strip, WIDTH, in_words};
use crate::shape::{DType, FloatFormat};
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, u16x8, u32x8, u64x8};

/// The mask of every bit of a `float64` but its sign.
pub const MAGNITUDE: u64 = u64::MAX >> 1;

/// The range of some floats' magnitudes. The largest is NaN if any float is, and the smallest leaves out zeros. Both
/// are zero if all the floats are.
#[derive(Clone, Copy)]
pub struct Magnitudes {
    pub largest: f64,
    pub smallest: f64,
}

/// Tracks the range of the magnitudes of `float64` rows. Magnitudes order as their bits do. The smallest is kept less
/// one, so that zero wraps round and is left out.
struct MagnitudeTracker<S: Simd> {
    largest: u64x8<S>,
    below_smallest: u64x8<S>,
}

impl<S: Simd> MagnitudeTracker<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { largest: u64x8::splat(simd, 0), below_smallest: u64x8::splat(simd, u64::MAX) }
    }

    #[inline(always)]
    fn update(&mut self, simd: S, row: Row) {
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
        let mut tracker = MagnitudeTracker::new(simd);
        for &row in rows {
            tracker.update(simd, row);
        }
        tracker.magnitudes()
    }
}

/// Converts floats of a narrow format to `float32`. The format's subnormals must be normal as `float32`.
#[inline(always)]
fn rebiased<S: Simd>(simd: S, bits: u32x8<S>, format: FloatFormat) -> f32x8<S> {
    let sign_bit = format.sign() as u32;
    let (magnitude, sign) = (bits & (sign_bit - 1), (bits & sign_bit) << sign_bit.leading_zeros());
    let least = f32::from_bits(((127 + format.least_exponent()) as u32) << 23);
    let subnormal = magnitude.cast_signed().to_float::<f32x8<S>>() * least;
    // The exponent's bias becomes 127, and the highest exponent 255 if it marks an infinity or a NaN.
    let gain = magnitude.simd_ge(format.first_special() as u32).select(
        u32x8::splat(simd, (255 - format.special()) << 23),
        u32x8::splat(simd, (127 - format.special() / 2) << 23),
    );
    let normal = (magnitude << (23 - format.fraction_bits)) + gain;
    f32x8::from_bits(magnitude.simd_lt(1 << format.fraction_bits).select(subnormal.to_bits(), normal) | sign)
}

/// Widens a type that `float32` holds. It tracks the magnitudes as [`MagnitudeTracker`] does, but while they are still
/// `float32`, which takes half the work.
#[inline(always)]
fn widen_singles<S: Simd, T: bytemuck::Pod, R>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    rows: &mut [R],
    as_singles: impl Fn([T; WIDTH]) -> f32x8<S>,
    mut take: impl FnMut(f64x8<S>) -> R,
) -> Magnitudes {
    let (mut largest, mut below_smallest) = (u32x8::splat(simd, 0), u32x8::splat(simd, u32::MAX));
    strip.read(
        slice,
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

/// Calls `take` with each row of the strip as `float64`, and stores its results in `rows`. Returns the range of the
/// magnitudes, which may cover some cells beside the strip too.
#[inline(always)]
pub fn widen<S: Simd, R>(
    simd: S,
    slice: ElementSlice,
    strip: &Strip,
    dtype: DType,
    rows: &mut [R],
    mut take: impl FnMut(f64x8<S>) -> R,
) -> Magnitudes {
    match dtype {
        DType::Float8E4m3fn | DType::Float8E5m2 => {
            let format = dtype.float_format().expect("it is a float");
            widen_singles(
                simd,
                slice,
                strip,
                rows,
                #[inline(always)]
                |bytes: [u8; WIDTH]| rebiased(simd, u32x8::load_array(simd, bytes.map(u32::from)), format),
                take,
            )
        }
        DType::Float16 => widen_singles(
            simd,
            slice,
            strip,
            rows,
            #[inline(always)]
            |bits| rebiased(simd, in_words(u16x8::load_array(simd, bits)), FloatFormat::HALF),
            take,
        ),
        DType::Bfloat16 => widen_singles(
            simd,
            slice,
            strip,
            rows,
            #[inline(always)]
            |bits| f32x8::from_bits(in_words(u16x8::load_array(simd, bits)) << 16),
            take,
        ),
        DType::Float32 => widen_singles(
            simd,
            slice,
            strip,
            rows,
            #[inline(always)]
            |values| f32x8::load_array(simd, values),
            take,
        ),
        _ => {
            let mut tracker = MagnitudeTracker::new(simd);
            strip.read(
                slice,
                rows,
                #[inline(always)]
                |row| {
                    tracker.update(simd, row);
                    take(f64x8::from_bits(u64x8::load_array(simd, row)))
                },
            );
            tracker.magnitudes()
        }
    }
}
