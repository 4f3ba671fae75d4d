//! Transforms, against `rustfft` in float64.

use crate::arrays::{cramped, devices};
use crate::data::Random;
use ndarray::{ArrayD, Axis};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::{DType, elementwise, fft};
use num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};

fn reference(mut data: ArrayD<Complex64>, axes: &[i64], direction: FftDirection) -> ArrayD<Complex64> {
    for &axis in axes {
        let len = data.shape()[axis as usize];
        let (plan, divisor) =
            (FftPlanner::new().plan_fft(len, direction), if direction == FftDirection::Inverse { len } else { 1 });
        for mut lane in data.lanes_mut(Axis(axis as usize)) {
            let mut row = lane.to_vec();
            plan.process(&mut row);
            lane.iter_mut().zip(row).for_each(|(z, transformed)| *z = transformed / divisor as f64);
        }
    }
    data
}

fn check(gpu: &Gpu, shape: &[usize], axes: &[i64]) {
    let mut random = Random(shape.len() as u64);
    let mut part = || f64::from(random.unit() as f32);
    let host = ArrayD::from_shape_simple_fn(shape, || Complex64::new(part(), part()));
    let wide = gpu::upload_view(gpu, host.view()).unwrap();
    for direction in [FftDirection::Forward, FftDirection::Inverse] {
        let expected = reference(host.clone(), axes, direction);
        let transform = if direction == FftDirection::Forward { fft::forward } else { fft::inverse };
        for (dtype, bound) in [(DType::Complex64, 1e-6), (DType::Complex128, 1e-14)] {
            let found = transform(gpu, &elementwise::cast(gpu, &wide, dtype).unwrap(), axes);
            if dtype == DType::Complex128 && !gpu.info().float64 {
                assert!(found.unwrap_err().to_string().contains("cast to complex64"));
                continue;
            }
            let found = gpu::download_array::<Complex64>(
                gpu,
                &elementwise::cast(gpu, &found.unwrap(), DType::Complex128).unwrap(),
            )
            .unwrap();
            let energy = |data: &ArrayD<Complex64>| data.iter().map(Complex64::norm_sqr).sum::<f64>();
            let error = (energy(&(found - &expected)) / energy(&expected)).sqrt();
            assert!(error < bound, "{direction} {dtype} of {shape:?} over {axes:?} on {gpu:?}: error {error:e}");
        }
    }
}

#[test]
fn batches_of_three_dimensional_transforms() {
    for gpu in devices() {
        for [a, b, c] in [[3, 4, 5], [10, 16, 20], [10, 11, 16], [16, 21, 25], [29, 35, 46], [20, 30, 100]] {
            [1, 3].into_iter().for_each(|batch| check(&gpu, &[batch, a, b, c], &[1, 2, 3]));
        }
    }
}

#[test]
fn lengths_small_prime_and_large() {
    for gpu in devices() {
        [1, 13, 1024, 10_007, 1 << 20].into_iter().for_each(|len| check(&gpu, &[len], &[0]));
    }
}

#[test]
fn quick_transforms_in_tiny_pieces() {
    cramped().iter().for_each(|gpu| check(gpu, &[17, 3, 32], &[0, 2]));
}
