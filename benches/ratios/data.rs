//! Seeded inputs.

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

/// 2^24 elements on a software driver, and 1 GiB on hardware, where no cache holds that.
pub fn long_len(gpu: &nu_plugin_gpu::gpu::Gpu, element_bytes: usize) -> usize {
    if gpu.info().kind == "software" { 1 << 24 } else { (1 << 30) / element_bytes }
}
