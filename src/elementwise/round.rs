//! Rounds to whole numbers of the same type. Each part of a complex number is rounded by itself.

use super::prelude::*;

#[cube]
fn each_part(a: &Wide, #[comptime] toward: Toward, #[comptime] types: Types) -> Encoded {
    let number = operand(a, 0usize, types);
    let mut rounded = Number::new();
    #[unroll]
    for part in 0..comptime!(number.len()) {
        rounded.push(whole::rounded(number.index(part), toward));
    }
    element::encode(&rounded, types.out, false)
}

struct Round;

#[cube]
impl Map for Round {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        each_part(a, Toward::Nearest, types)
    }
}

struct Ceil;

#[cube]
impl Map for Ceil {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        each_part(a, Toward::Above, types)
    }
}

struct Floor;

#[cube]
impl Map for Floor {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        each_part(a, Toward::Below, types)
    }
}

fn to_whole<M: Map>(gpu: &Gpu, array: &Array) -> Result<Array> {
    if array.dtype().is_integer() {
        return array.check_device(gpu).map(|()| array.clone());
    }
    gpu::map_or_defer::<M>(gpu, &[array], &Mapping::within(array.dtype()))
}

/// Returns the nearest whole number to each element, in the same type. Halves go away from zero.
pub fn round(gpu: &Gpu, array: &Array) -> Result<Array> {
    to_whole::<Round>(gpu, array)
}

/// Returns the least whole number that is not below each element, in the same type.
pub fn ceil(gpu: &Gpu, array: &Array) -> Result<Array> {
    to_whole::<Ceil>(gpu, array)
}

/// Returns the greatest whole number that is not above each element, in the same type.
pub fn floor(gpu: &Gpu, array: &Array) -> Result<Array> {
    to_whole::<Floor>(gpu, array)
}
