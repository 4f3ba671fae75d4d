//! Spread, norms, positions, groups and chunks.

use crate::arrays::{Twin, along, assert_reduces, cramped, devices, tuned};
use crate::data::{KINDS, Kind, Random};
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use nu_plugin_gpu::reduction::{self, Groups, Nan, Options, Order, Reduction::*};

#[test]
fn spread_and_norm_are_exact_on_every_kind_of_data() {
    for gpu in devices() {
        for dtype in [Float32, Float64, Int64, Complex64] {
            for kind in KINDS {
                let (short, long) =
                    (Twin::random(&gpu, dtype, &[200, 3], kind), Twin::random(&gpu, dtype, &[5, 1001], kind));
                for reduction in [Variance { sample: true }, Stddev { sample: false }, Norm(Order::Two)] {
                    short.check(reduction, &[1]);
                    long.check(reduction, &[1]);
                }
            }
        }
    }
}

#[test]
fn spread_of_other_types_and_of_lanes_with_gaps() {
    for gpu in devices() {
        for dtype in [Uint8, Int32, Float16, Complex128] {
            Twin::random(&gpu, dtype, &[3, 700], Kind::WholeRange).check(Stddev { sample: true }, &[1]);
        }
        Twin::gappy(&gpu, Float32, &[500, 2], Kind::Special).check_with(
            Variance { sample: true },
            &[1],
            Some(Nan::Skip),
            None,
        );
    }
}

#[test]
fn other_norms_counts_and_truths() {
    for gpu in devices() {
        for dtype in [Float32, Int64] {
            for kind in [Kind::Special, Kind::Repeating, Kind::WholeRange] {
                for reduction in [Norm(Order::One), Norm(Order::Infinity), Count, Any, All] {
                    Twin::gappy(&gpu, dtype, &[300, 2], kind).check(reduction, &[1]);
                    Twin::gappy(&gpu, dtype, &[2, 300], kind).check_with(reduction, &[1], Some(Nan::Skip), None);
                }
            }
        }
    }
}

#[test]
fn quick_positions_are_the_first_in_logical_order() {
    for gpu in tuned() {
        for kind in [Kind::Repeating, Kind::Special] {
            let twin = Twin::random(&gpu, Float64, &[4, 5003], kind);
            for view in [twin.sliced(1, 0, -1), twin] {
                view.check(ArgMin, &[1]);
                view.check_with(ArgMax, &[1], Some(Nan::Propagate), None);
            }
        }
    }
}

#[test]
fn spread_and_norm_across_pieces_and_under_each_tuning() {
    for gpu in tuned().into_iter().chain(cramped()) {
        let twin = Twin::gappy(&gpu, Float32, &[150, 40], Kind::BandEdges);
        for axes in [&[0][..], &[0, 1]] {
            twin.check(Variance { sample: true }, axes);
            twin.check(Norm(Order::Two), axes);
        }
    }
}

#[test]
fn every_reduction_has_an_oracle() {
    for gpu in devices() {
        // Products are not exact, and have tests of their own.
        let twin = Twin::gappy(&gpu, Float32, &[3, 301], Kind::Repeating);
        internals::every_reduction()
            .into_iter()
            .filter(|&reduction| reduction != Product)
            .for_each(|reduction| twin.check(reduction, &[1]));
    }
}

#[test]
fn groups_even_or_skewed() {
    for gpu in tuned().into_iter().chain(cramped()) {
        for (rows, count, skewed) in [(5000, 2, false), (2500, 60, true), (300, 300, false)] {
            let mut random = Random(9);
            let group = |row: u32| {
                if row < count {
                    row
                } else {
                    random.below(if skewed && !row.is_multiple_of(8) { 1 } else { count.into() }) as u32
                }
            };
            let of_row: Vec<u32> = (0..rows as u32).map(group).collect();
            let twin = Twin::gappy(&gpu, Float64, &[rows], Kind::Ties);
            let options = Options::new().groups(Groups::new(of_row.clone(), count as usize).unwrap());
            for reduction in [Mean, ArgMax] {
                // With the other groups' cells missing, a position is still a row of the whole.
                let lane = |group: u32| {
                    twin.host.iter().zip(&of_row).map(|(cell, &of)| cell.filter(|_| of == group)).collect::<Vec<_>>()
                };
                let expected = (0..count).map(|group| {
                    oracle::reduce(reduction, Float64, oracle::result_type(reduction, Float64), None, &lane(group))
                });
                assert_reduces(
                    &gpu,
                    |gpu: &Gpu| reduction::reduce(gpu, &twin.device, reduction, &options),
                    &[count as usize],
                    expected,
                    &format!("{reduction:?} of {count} groups"),
                );
            }
        }
    }
}

#[test]
fn chunks_keep_a_short_tail() {
    for gpu in devices() {
        let twin = Twin::random(&gpu, Float32, &[4, 10], Kind::Ordinary);
        for len in [1, 3, 10, 11] {
            let rows = twin.lanes(&[1]);
            let expected = rows
                .iter()
                .flat_map(|row| row.chunks(len))
                .map(|chunk| oracle::reduce(Mean, Float32, Float32, None, chunk));
            assert_reduces(
                &gpu,
                |gpu: &Gpu| reduction::reduce(gpu, &twin.device, Mean, &along(&[1]).chunks(len)),
                &[4, 10usize.div_ceil(len)],
                expected,
                "chunks",
            );
        }
    }
}
