//! Takes the parts of complex numbers. A real number is its own real part, and its imaginary part is zero.

use super::prelude::*;

struct Part<const INDEX: usize>;

#[cube]
impl<const INDEX: usize> Map for Part<INDEX> {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let words = comptime!(types.out.words());
        element::accepted(wide::slice(a, comptime!(INDEX * words), words))
    }
}

/// Returns the real part of each element.
pub fn real(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::map_or_defer::<Part<0>>(gpu, &[array], &Mapping::copy(array.dtype().part()))
}

/// Returns the imaginary part of each element.
pub fn imag(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::map_or_defer::<Part<1>>(gpu, &[array], &Mapping::copy(array.dtype().part()))
}
