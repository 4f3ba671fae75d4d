//! The same bits whatever the strides, the traversal, the tuning and the cutting into pieces.

use crate::arrays::{Twin, along, assert_cells, assert_reduces, cramped, devices, tuned};
use crate::data::Kind;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Options, Order, Reduction::*};
use nu_plugin_gpu::{Error, layout};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

fn permutations(rank: usize) -> Vec<Vec<usize>> {
    let Some(last) = rank.checked_sub(1) else { return vec![Vec::new()] };
    let insert = |shorter: Vec<usize>| (0..rank).map(move |at| [&shorter[..at], &[last], &shorter[at..]].concat());
    permutations(last).into_iter().flat_map(insert).collect()
}

fn subset(bits: usize, rank: usize) -> Vec<usize> {
    (0..rank).filter(|axis| bits >> axis & 1 == 1).collect()
}

#[test]
fn every_transposition_with_every_subset_of_axes() {
    for gpu in tuned() {
        for shape in [&[5, 7, 36][..], &[3, 4, 2, 9]] {
            let (sums, peaks) = (
                Twin::random(&gpu, Float32, shape, Kind::BandEdges),
                Twin::random(&gpu, Float32, shape, Kind::Repeating),
            );
            for order in permutations(shape.len()) {
                for axes in (0..1 << shape.len()).map(|bits| subset(bits, shape.len())) {
                    sums.permuted(&order).check(Sum, &axes);
                    peaks.permuted(&order).check(ArgMax, &axes);
                }
            }
        }
    }
}

#[test]
fn random_views_in_tiny_pieces_and_streamed() {
    let axis = (1..14usize, 0..3usize, prop::sample::select(&[1isize, 1, 1, -1, 2, -3]));
    let views = (prop::collection::vec(axis, 3), Just(vec![0, 1, 2]).prop_shuffle(), 1..4usize, 0..16usize);
    for gpu in cramped() {
        let config = Config { cases: 60, failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let outcome = runner.run(&views, |(axes, order, repeats, reduced)| {
            let shape: Vec<usize> = axes.iter().map(|&(len, start, _)| len + start).collect();
            let whole = Twin::gappy(&gpu, Float64, &shape, Kind::Ties);
            let view = axes
                .iter()
                .enumerate()
                .fold(whole, |view, (axis, &(_, start, step))| view.sliced(axis, start, step))
                .permuted(&order);
            let view = view.broadcast(&[&[repeats], view.host.shape()].concat());
            view.check(Sum, &subset(reduced, 4));
            view.check(ArgMin, &subset(reduced, 4));
            view.check_copy(Ok(view.device.clone()), "a download");
            let flat = layout::reshape(&gpu, &view.device, &[-1]);
            assert_cells(&gpu, flat, &[view.host.len()], view.host.iter().copied().map(Ok), "a reshape");
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn quick_each_traversal_under_each_tuning() {
    for gpu in tuned() {
        let matrix = Twin::random(&gpu, Float32, &[523, 68], Kind::BandEdges);
        let folded = Twin::random(&gpu, Float32, &[2051, 3], Kind::BandEdges);
        for view in [matrix.clone(), matrix.sliced(1, 1, 1), matrix.sliced(1, 0, 2), folded] {
            for axes in [&[0][..], &[1], &[0, 1]] {
                view.check(Sum, axes);
                view.check(Max, axes);
            }
        }
    }
}

#[test]
fn short_lanes_that_cross_pieces() {
    for gpu in cramped() {
        Twin::random(&gpu, Float32, &[3, 1500], Kind::BandEdges).check(Sum, &[0]);
        Twin::random(&gpu, Float32, &[3, 1500], Kind::Repeating).check(ArgMax, &[0]);
    }
}

#[test]
fn awkward_shapes() {
    for gpu in devices() {
        for shape in [&[][..], &[0, 3], &[2, 0], &[4097], &[100, 1]] {
            let twin = Twin::random(&gpu, Float32, shape, Kind::Ordinary);
            for axes in (0..1 << shape.len()).map(|bits| subset(bits, shape.len())) {
                [Sum, Min, Max, Count, Any, All, Norm(Order::Two)]
                    .into_iter()
                    .for_each(|reduction| twin.check(reduction, &axes));
                if axes.iter().any(|&axis| shape[axis] == 0) {
                    twin.check(Product, &axes);
                    for reduction in [Mean, ArgMax, Variance { sample: false }] {
                        assert!(matches!(
                            reduction::reduce(&gpu, &twin.device, reduction, &along(&axes)),
                            Err(Error::Empty(_))
                        ));
                    }
                } else {
                    twin.check(Mean, &axes);
                }
            }
        }
    }
}

#[test]
fn more_short_lanes_miss_their_band_than_one_slab_holds() {
    for gpu in devices() {
        let gpu = internals::with_tuning(&gpu, Tuning { scratch_bytes: 1 << 20, ..internals::tuning(&gpu) });
        Twin::random(&gpu, Float32, &[70_001, 3], Kind::WholeRange).check(Sum, &[1]);
    }
}

/// Lanes of 4,096 `complex128` over twelve axes that cannot be merged, in which every batch misses its band.
fn many_axes(gpu: &Gpu) -> [Twin; 2] {
    let values = (0..4096).map(|index| if index % 2 == 0 { 1.0 } else { 1e-30 });
    let reversed: Vec<usize> = (0..12).rev().collect();
    let ones = Twin::of_values(gpu, Complex128, &[2; 12], [1.0; 4096]).permuted(&reversed);
    [Twin::of_values(gpu, Complex128, &[2; 12], values), ones].map(|twin| twin.broadcast(&[2; 13]))
}

/// The same device, on which even two lanes are enough for a thread to take a whole one.
fn eager_for_whole_lanes(gpu: &Gpu) -> Gpu {
    internals::with_tuning(gpu, Tuning { plentiful_lanes: 1, ..Tuning::SOFTWARE })
}

#[test]
fn lanes_over_many_axes_that_cannot_be_merged() {
    let axes: Vec<usize> = (1..13).collect();
    for gpu in devices().iter().map(eager_for_whole_lanes) {
        let [a, b] = many_axes(&gpu);
        a.check_dot(&b, &axes);
        // Two of every three along each axis.
        let spaced = (0..12)
            .fold(Twin::random(&gpu, Complex128, &[3; 12], Kind::WholeRange), |twin, axis| twin.sliced(axis, 1, 1));
        for reduction in [Variance { sample: false }, Norm(Order::Two)] {
            spaced.broadcast(&[2; 13]).check(reduction, &axes);
        }
    }
}

#[test]
fn a_loop_that_the_driver_stops_is_an_error() {
    for gpu in devices().iter().map(eager_for_whole_lanes) {
        let careless =
            internals::with_tuning(&gpu, Tuning { loop_turns: usize::MAX, host_lanes: 0, ..internals::tuning(&gpu) });
        let [a, b] = many_axes(&careless);
        let found = reduction::dot(&careless, &a.device, &b.device, &Options::new().axes(1..13));
        match found {
            Err(Error::Kernel(problem)) => assert!(problem.contains("stopped a loop"), "{problem}"),
            found => {
                assert!(!gpu.info().driver.contains("Mesa 22"), "this driver stops such loops");
                assert_cells(&gpu, found, &[2], [Ok(Some([2048f64.to_bits(), 0])); 2], "a long dot product");
            }
        }
    }
}

#[test]
fn strided_and_blocked_reductions_of_a_flat_array() {
    for gpu in devices() {
        for dtype in [Float32, Complex64] {
            for (results, each) in [(128, 16), (128, 8192), (50, 531), (40, 24), (457, 389), (457, 5)] {
                Twin::random(&gpu, dtype, &[each, results], Kind::Ordinary).check(Sum, &[0]);
                let blocks = Twin::random(&gpu, dtype, &[results, each], Kind::Ordinary);
                let flat = layout::reshape(&gpu, &blocks.device, &[-1]).unwrap();
                let expected =
                    blocks.lanes(&[1]).into_iter().map(|lane| crate::oracle::reduce(Sum, dtype, dtype, None, &lane));
                let chunks = |gpu: &Gpu| reduction::reduce(gpu, &flat, Sum, &along(&[0]).chunks(each));
                assert_reduces(&gpu, chunks, &[results], expected, "chunks");
            }
        }
    }
}

#[test]
fn quick_permuted_copies_equal_those_of_ndarray() {
    for gpu in tuned() {
        for dtype in [Float32, Complex64] {
            for [a, b, c] in [[3, 4, 5], [10, 16, 20], [10, 11, 16], [16, 21, 25], [29, 35, 46], [20, 30, 100]] {
                for (batch, order) in [(1, [0, 2, 3, 1]), (3, [0, 2, 3, 1]), (1, [0, 1, 3, 2]), (3, [0, 1, 3, 2])] {
                    let view = Twin::random(&gpu, dtype, &[batch, a, b, c], Kind::Special).permuted(&order);
                    view.check_copy(layout::contiguous(&gpu, &view.device), "a copy");
                }
            }
        }
    }
}

#[test]
fn transposed_copies_of_every_width_keep_their_gaps() {
    for gpu in devices().into_iter().chain(cramped()) {
        for dtype in [Uint8, Float16, Complex128] {
            for shape in [[36, 20], [9, 11]] {
                let view = Twin::gappy(&gpu, dtype, &shape, Kind::Special).permuted(&[1, 0]);
                view.check_copy(layout::contiguous(&gpu, &view.device), "a copy");
            }
        }
    }
}
