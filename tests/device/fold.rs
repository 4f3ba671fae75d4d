//! The processor's route gives the bits of the oracle, and those of the kernels.

use crate::arrays::{Twin, along, assert_cells, cells_of, devices};
use crate::data::{KINDS, Kind, REAL_TYPES, Random};
use crate::{oracle, summaries};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Accumulator, Nan, Options, Order, Reduction, Reduction::*};
use nu_plugin_gpu::{Error, formats};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tempfile::NamedTempFile;

pub const FOLDED: [Reduction; 12] = [
    Sum,
    Mean,
    Variance { sample: false },
    Stddev { sample: true },
    Skewness { sample: true },
    Kurtosis { sample: false },
    Norm(Order::One),
    Norm(Order::Two),
    Norm(Order::Infinity),
    Min,
    Max,
    Count,
];

/// The default device, on which files are folded in lots of this size, and every lane is finished on the host.
fn folding(lot_bytes: usize) -> Gpu {
    let gpu = internals::folding(&devices()[0]);
    internals::with_tuning(&gpu, Tuning { lot_bytes, host_lanes: usize::MAX, ..internals::tuning(&gpu) })
}

#[track_caller]
fn check(twin: &Twin, reduction: Reduction, axes: &[usize], nan: Option<Nan>) {
    let (dtype, options) = (twin.device.dtype(), nan.map_or(along(axes), |nan| along(axes).nan(nan)));
    let out = oracle::result_type(reduction, dtype);
    let expected = twin.lanes(axes).into_iter().map(|lane| oracle::reduce(reduction, dtype, out, nan, &lane));
    let found = reduction::reduce(&twin.gpu, &twin.device, reduction, &options);
    let what = format!("the folded {reduction:?} ({nan:?}) over {axes:?} of {:?}", twin.device);
    assert_cells(&twin.gpu, found, &twin.shape_without(axes), expected, &what);
}

#[test]
fn every_type_and_kind_of_data_along_rows_and_down_columns() {
    let gpu = folding(16 << 10);
    for (dtype, kind) in REAL_TYPES.into_iter().flat_map(|dtype| KINDS.map(|kind| (dtype, kind))) {
        // Several strips with a ragged end; rows side by side in a vector; a last strip of a few columns.
        for (shape, axis) in [([2, 1203], 1), ([401, 3], 0), ([131, 11], 0)] {
            let twin = Twin::random(&gpu, dtype, &shape, kind);
            FOLDED.into_iter().for_each(|reduction| check(&twin, reduction, &[axis], None));
            assert!(!internals::is_cached(&twin.device), "{:?} went to the kernels", twin.device);
        }
    }
}

#[test]
fn blocks_whose_short_rows_are_folded_as_one_run() {
    let gpu = folding(16 << 10);
    for (dtype, kind) in REAL_TYPES.into_iter().zip(KINDS.into_iter().cycle()) {
        for twin in [Twin::random, Twin::gappy].map(|make| make(&gpu, dtype, &[2, 19, 3, 37], kind)) {
            FOLDED.into_iter().for_each(|reduction| check(&twin, reduction, &[1, 3], None));
            assert!(!internals::is_cached(&twin.device), "{:?} went to the kernels", twin.device);
        }
    }
}

#[test]
fn missing_cells_nan_and_infinities_under_each_policy() {
    let gpu = folding(4 << 10);
    for dtype in REAL_TYPES {
        // Short lanes are often left with one kind of value, or with none.
        for (shape, axis) in [([2, 1203], 1), ([131, 11], 0), ([500, 2], 1), ([2, 500], 0)] {
            let twin = Twin::gappy(&gpu, dtype, &shape, Kind::Special);
            for nan in [None, Some(Nan::Skip), Some(Nan::Propagate)] {
                FOLDED.into_iter().for_each(|reduction| check(&twin, reduction, &[axis], nan));
            }
            assert!(!internals::is_cached(&twin.device), "{:?} went to the kernels", twin.device);
        }
    }
}

/// A full strip of terms at the top of a grid, and the least term that can join them, for every distance between them.
#[test]
fn terms_at_the_edges_of_the_grids() {
    let gpu = folding(16 << 10);
    for (dtype, below_two) in [(Float32, f64::from(2f32.next_down())), (Float64, 2f64.next_down())] {
        for (distance, sign) in (0..110).flat_map(|distance| [(distance, 1.0), (distance, -1.0)]) {
            let values = std::iter::repeat_n(sign * below_two, 1023).chain([below_two * 0.5f64.powi(distance)]);
            let twin = Twin::of_values(&gpu, dtype, &[1024], values);
            check(&twin, Sum, &[0], None);
            check(&twin, Variance { sample: false }, &[0], None);
            check(&twin, Kurtosis { sample: false }, &[0], None);
        }
    }
    // Where a power, or a grid's rounder, would underflow or overflow.
    for exponent in [-1022..-1015, -545..-480, -365..-205, 235..345, 475..515, 965..1023].into_iter().flatten() {
        let mut random = Random(exponent as u64);
        let values: Vec<f64> = (0..9).map(|_| (1.5 + random.unit() / 2.0) * 2f64.powi(exponent)).collect();
        let twin = Twin::of_values(&gpu, Float64, &[9], values);
        [Sum, Stddev { sample: false }, Kurtosis { sample: false }]
            .into_iter()
            .for_each(|reduction| check(&twin, reduction, &[0], None));
    }
}

/// The second strip cancels all of the first but one small term, so no bit that was lost can hide in the rounding.
#[test]
fn terms_at_the_edges_of_sums_that_are_added_as_read() {
    const STRIP: usize = 4096;
    let check_strip = |gpu: &Gpu, dtype, first_row: f64, large: f64, small: f64| {
        let cancelled = [vec![first_row; 8], vec![large; STRIP - 9]].concat();
        // A first row of zeros suggests no grids, so the second strip cannot repeat a fault of the first.
        let negated = cancelled.iter().rev().map(|value| -value);
        let values = cancelled.iter().copied().chain([small]).chain([0.0; 8]).chain(negated);
        check(&Twin::of_values(gpu, dtype, &[2 * STRIP + 7], values), Sum, &[0], None);
    };
    let gpu = folding(1 << 20);
    for sign in [1.0, -1.0] {
        for distance in 16..28 {
            let (large, small) =
                (sign * f64::from(2f32.next_down()), f64::from(1f32.next_up()) * 0.5f64.powi(distance));
            check_strip(&gpu, Float32, large, large, small);
        }
        // The first row places the grids. The others lie ever further above it, and the small term below.
        for (above, below) in (13..20).flat_map(|above| (30..37).map(move |below| (above, below))) {
            let (large, small) = (sign * 2f64.next_down() * 2f64.powi(above), 1f64.next_up() * 0.5f64.powi(below));
            check_strip(&gpu, Float64, 1.0, large, small);
        }
    }
}

#[test]
fn one_missing_cell_or_nan_is_seen_wherever_it_lies_in_a_tall_strip() {
    let gpu = folding(1 << 20);
    for (dtype, row) in [Float32, Float64].into_iter().flat_map(|dtype| [0, 127, 128, 511, 512].map(|row| (dtype, row)))
    {
        let place = row * 11 + 9;
        let values = (0..600 * 11).map(|index| if index == place { f64::NAN } else { 1.0 });
        let with_nan = Twin::of_values(&gpu, dtype, &[600, 11], values);

        // An ordinary number lies under the missing cell, so that only its flag can keep it out.
        let one = if dtype == Float32 { 1f32.to_le_bytes().to_vec() } else { 1f64.to_le_bytes().to_vec() };
        let missing = (0..600 * 11).map(|index| index == place).collect();
        let mut with_gap = with_nan.clone();
        with_gap.device = internals::lazy(&gpu, dtype, &[600, 11], one.repeat(600 * 11), missing);
        with_gap.host[[row, 9]] = None;

        for twin in [with_nan, with_gap] {
            [&[0][..], &[0, 1]].into_iter().for_each(|axes| check(&twin, Sum, axes, None));
        }
    }
}

#[test]
fn both_routes_agree_on_random_views() {
    let axis = (prop_oneof![1..4usize, 30..45usize], 0..3usize, select(&[1isize, 1, 1, -1]));
    let view = (prop::collection::vec(axis, 3), Just(vec![0, 1, 2]).prop_shuffle(), 1..8usize);
    let data = (select(&[Float32, Float64, Int16]), select(&KINDS), any::<bool>());
    let cases = (view, data, select(&[Sum, Stddev { sample: false }, Max]), select(&[256usize, 4096, 1 << 20]));
    let config = Config { cases: 120, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let folded = AtomicUsize::new(0);
    let outcome = runner.run(&cases, |((axes, order, reduced), (dtype, kind, gappy), reduction, lot_bytes)| {
        // A slab holds a few lanes.
        let gpu = folding(lot_bytes);
        let gpu = internals::with_tuning(&gpu, Tuning { scratch_bytes: 16 << 10, ..internals::tuning(&gpu) });
        let shape: Vec<usize> = axes.iter().map(|&(len, start, _)| len + start).collect();
        let whole = if gappy { Twin::gappy } else { Twin::random }(&gpu, dtype, &shape, kind);
        let sliced =
            axes.iter().enumerate().fold(whole, |view, (axis, &(_, start, step))| view.sliced(axis, start, step));
        let (view, reduced) = (sliced.permuted(&order), Vec::from_iter((0..3).filter(|axis| reduced >> axis & 1 == 1)));
        check(&view, reduction, &reduced, None);
        folded.fetch_add(usize::from(!internals::is_cached(&view.device)), Ordering::Relaxed);

        let by = |gpu: &Gpu| cells_of(gpu, &reduction::reduce(gpu, &view.device, reduction, &along(&reduced)).unwrap());
        prop_assert_eq!(by(&gpu), by(&devices()[0]));
        Ok(())
    });
    outcome.unwrap();
    assert!(folded.into_inner() > 90, "too few of the views were folded");
}

#[test]
fn quick_many_folded_lanes_are_finished_on_the_device() {
    for gpu in devices().iter().map(internals::folding) {
        let gpu = internals::with_tuning(
            &gpu,
            Tuning { lot_bytes: 8 << 10, scratch_bytes: 8 << 10, ..internals::tuning(&gpu) },
        );
        let twin = Twin::gappy(&gpu, Float32, &[257, 258], Kind::Special);
        twin.check(Sum, &[1]);
        summaries::check(&twin, &[0]);
        assert!(!internals::is_cached(&twin.device));
    }
}

#[test]
fn chunks_and_accumulators_fold_too() {
    let gpu = folding(4 << 10);
    let twin = Twin::random(&gpu, Float64, &[3000], Kind::Cancelling);
    let cells = twin.lanes(&[0]).remove(0);
    let sum = |lane: &[_]| oracle::reduce(Sum, Float64, Float64, None, lane);
    let chunks = reduction::reduce(&gpu, &twin.device, Sum, &Options::new().chunks(700));
    assert_cells(&gpu, chunks, &[5], cells.chunks(700).map(sum), "folded chunks");

    let mut total = Accumulator::new(&gpu, Sum, &Options::new()).unwrap();
    for array in [&twin.device, &gpu::upload_array(&gpu, ndarray::arr1(&[0.0])).unwrap(), &twin.device] {
        total.push(array).unwrap();
    }
    assert_cells(&gpu, total.finish(), &[], [sum(&cells.repeat(2))], "a folded push");
    assert!(!internals::is_cached(&twin.device));
}

/// Sums a file of many lots, and lets `meddle` act once the first have been folded. Gives how far it came.
fn sum_while(meddle: impl Fn(&NamedTempFile) -> ControlFlow<()> + Send + Sync + 'static) -> (Error, usize) {
    let file = NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    let (gpu, done) = (folding(4 << 10), Arc::new(AtomicUsize::new(0)));
    let array = formats::open_raw(&gpu, &file, DType::Uint8, &[-1]).unwrap();
    let seen = done.clone();
    let watched = gpu.with_watcher(move |progress| {
        seen.store(progress.done, Ordering::Relaxed);
        if progress.done > 0 { meddle(&file) } else { ControlFlow::Continue(()) }
    });
    (reduction::sum(&watched, &array, None).unwrap_err(), done.load(Ordering::Relaxed))
}

#[test]
fn a_file_that_is_truncated_or_changed_during_a_fold_is_an_error() {
    let truncate: fn(&NamedTempFile) = |file| file.as_file().set_len(100).unwrap();
    let overwrite: fn(&NamedTempFile) = |file| {
        // The system's clock for files ticks only every few milliseconds.
        std::thread::sleep(std::time::Duration::from_millis(20));
        std::io::Write::write_all(&mut file.as_file(), &[1]).unwrap();
    };
    for change in [truncate, overwrite] {
        let (error, _) = sum_while(move |file| {
            change(file);
            ControlFlow::Continue(())
        });
        assert!(error.to_string().contains("has changed since it was opened"), "{error}");
    }
}

#[test]
fn a_watcher_stops_a_fold() {
    let (error, done) = sum_while(|_| ControlFlow::Break(()));
    assert!(matches!(error, Error::Interrupted) && done < 1 << 30, "{error} after {done}");
}
