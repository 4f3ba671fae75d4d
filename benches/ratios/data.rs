//! Seeded inputs.

use nu_plugin_gpu::gpu::Gpu;
use std::f64::consts::TAU;

/// A hash of the index, so that any part of an input can be made alone.
pub fn random(index: usize) -> u64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Above 0, and up to 1.
pub fn uniform(index: usize) -> f64 {
    ((random(index) >> 11) + 1) as f64 / (1u64 << 53) as f64
}

pub fn normal(index: usize) -> f64 {
    (-2.0 * uniform(2 * index).ln()).sqrt() * (TAU * uniform(2 * index + 1)).cos()
}

/// Either sign, with an exponent anywhere within `exponents` of 0.
pub fn spread(index: usize, exponents: i32) -> f64 {
    let bits = random(!index >> 1);
    let sign = if bits >> 63 == 0 { 1.0 } else { -1.0 };
    sign * (1.0 + uniform(index)) * 2f64.powi((bits % (2 * exponents as u64)) as i32 - exponents)
}

/// A value for each index, made on all cores.
pub fn generate<T: Copy + Send>(len: usize, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let share = len.div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    let mut values = Vec::from_iter((0..len.min(1)).map(&value)).repeat(len);
    std::thread::scope(|scope| {
        for (part, first) in values.chunks_mut(share).zip((0..).step_by(share)) {
            let value = &value;
            scope.spawn(move || part.iter_mut().zip(first..).for_each(|(place, index)| *place = value(index)));
        }
    });
    values
}

pub fn is_software(gpu: &Gpu) -> bool {
    gpu.info().kind == "software"
}

/// The elements of 128 MiB on a software driver, and of 1 GiB on hardware, where no cache holds that.
pub fn long_len(gpu: &Gpu, element_bytes: usize) -> usize {
    (if is_software(gpu) { 1 << 27 } else { 1 << 30 }) / element_bytes
}
