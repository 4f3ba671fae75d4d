//! Arrays beyond one buffer, and beyond 32-bit indices.

use crate::arrays::{along, assert_cells, devices};
use crate::data::Random;
use crate::exact::{Exact, Format};
use ndarray::{Array2, Array3, Axis, arr0, arr1, arr2};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Options, Reduction};
use nu_plugin_gpu::{DType, Error, gpu, layout};
use num_bigint::BigInt;
use num_complex::Complex32;

const SHAPE: (usize, usize, usize) = (400, 326, 287);
/// The random floats are whole multiples of the reciprocal of this, so their exact sums fit an `i128`.
const SCALE: f32 = (1u64 << 63) as f32;

fn exact_sum(values: impl Iterator<Item = f32>) -> u64 {
    let total: i128 = values.map(|value| i128::from((value * SCALE) as i64)).sum();
    Format::of(DType::Float32).encode(&Exact::Finite(total.into()), &(BigInt::from(1) << 63)).unwrap()
}

#[test]
fn an_image_stack_summed_over_its_first_two_axes() -> Result<(), Error> {
    let mut random = Random(1);
    let mut part = || (random.unit() * 0.99) as f32;
    let host = Array3::from_shape_simple_fn(SHAPE, || Complex32::new(part(), part()));
    let parts: [fn(&Complex32) -> f32; 2] = [|z| z.re, |z| z.im];
    let sums: Vec<_> = host.axis_iter(Axis(2)).map(|lane| parts.map(|part| exact_sum(lane.iter().map(part)))).collect();
    for gpu in devices() {
        let real = gpu::upload_array(&gpu, host.map(parts[0]))?;
        for keep in [false, true] {
            let found = reduction::reduce(&gpu, &real, Reduction::Sum, &along(&[0, 1]).keep_dims(keep))?;
            let shape = if keep { &[1, 1, 287][..] } else { &[287] };
            assert_cells(&gpu, Ok(found), shape, sums.iter().map(|sum| Ok(Some([sum[0], 0]))), "float32");
        }
        let found = reduction::reduce(&gpu, &gpu::upload_view(&gpu, host.view())?, Reduction::Sum, &along(&[0, 1]));
        assert_cells(&gpu, found, &[287], sums.iter().map(|&sum| Ok(Some(sum))), "complex64");
    }
    Ok(())
}

#[test]
fn more_results_than_one_row_of_workgroups() -> Result<(), Error> {
    let rows = 65_535 * 256 + 300;
    let host = Array2::from_shape_fn((rows, 2), |(row, column)| (row * (7 + column) % 251) as u8);
    let expected = host.map_axis(Axis(1), |row| row[0].max(row[1])).into_dyn();
    for gpu in devices() {
        // Under this tuning a thread takes one lane.
        let gpu = internals::with_tuning(&gpu, Tuning::HARDWARE);
        let peaks = reduction::max(&gpu, &gpu::upload_view(&gpu, host.view())?, Some(1))?;
        assert!(gpu::download_array::<u8>(&gpu, &peaks)? == expected);
    }
    Ok(())
}

/// Constants read with stride 2. Beyond a million, a run of them is repeated by broadcasting.
fn check_constants(powers: std::ops::RangeInclusive<u32>) -> Result<(), Error> {
    let format = Format::of(DType::Float32);
    for gpu in devices() {
        for len in powers.clone().map(|power| 10usize.pow(power)) {
            let run = len.min(1_000_000);
            let stored = gpu::upload_array(&gpu, ndarray::Array1::from_elem(2 * run, 0.1f32))?;
            let view = layout::broadcast(&layout::slice(&stored, 0, 0, run, 2)?, &[len / run, run])?;
            let total = format.decode(0.1f32.to_bits().into()).times(&Exact::Finite(len.into()));
            let expected = Some([format.encode(&total, &format.one()).unwrap(), 0]);
            assert_cells(&gpu, reduction::sum(&gpu, &view, None), &[], [Ok(expected)], &format!("{len} tenths"));
        }
    }
    Ok(())
}

#[test]
fn constants_with_a_stride() -> Result<(), Error> {
    check_constants(1..=7)
}

#[test]
#[ignore = "slow on a software driver"]
fn a_billion_constants_with_a_stride() -> Result<(), Error> {
    check_constants(8..=9)
}

#[test]
#[ignore = "slow on a software driver"]
fn counts_and_positions_beyond_32_bits() -> Result<(), Error> {
    for gpu in devices() {
        let len = (1usize << 32) + 5;
        let ones =
            layout::broadcast(&gpu::upload_array(&gpu, arr1(&[1u8; 1 << 10]))?, &[len.div_ceil(1 << 10), 1 << 10])?;
        assert_eq!(
            gpu::download_array::<i64>(&gpu, &reduction::sum(&gpu, &ones, None)?)?,
            arr0((1 << 32) + 1024).into_dyn()
        );
        let rows = layout::broadcast(&gpu::upload_array(&gpu, arr2(&[[0u8], [0], [1]]))?, &[3, len / 2])?;
        let position = reduction::reduce(&gpu, &rows, Reduction::ArgMax, &Options::new())?;
        assert_eq!(gpu::download_array::<i64>(&gpu, &position)?, arr0(len as i64 - 1).into_dyn());
    }
    Ok(())
}
