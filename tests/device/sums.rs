//! Sums, means and extremes, by type and by kind of data.

use crate::arrays::{Twin, along, assert_cells, devices, tuned};
use crate::data::{KINDS, Kind, REAL_TYPES};
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::Reduction::*;
use nu_plugin_gpu::reduction::{self, Nan};

#[test]
fn quick_float_sums_are_exact_on_every_kind_of_data() {
    for gpu in tuned() {
        for dtype in [Float32, Float64] {
            for kind in KINDS {
                Twin::random(&gpu, dtype, &[20_011], kind).check(Sum, &[0]);
                Twin::random(&gpu, dtype, &[700, 3], kind).check(Sum, &[1]);
                Twin::random(&gpu, dtype, &[300, 20], kind).check(Sum, &[0]);
            }
        }
    }
}

#[test]
fn float_means_are_rounded_once() {
    for gpu in devices() {
        for dtype in [Float32, Float64] {
            for kind in KINDS {
                Twin::random(&gpu, dtype, &[700, 3], kind).check(Mean, &[1]);
                Twin::random(&gpu, dtype, &[9, 301], kind).check(Mean, &[1]);
            }
        }
    }
}

#[test]
fn every_real_type_has_its_sum_mean_and_extremes() {
    for gpu in devices() {
        for dtype in REAL_TYPES {
            for kind in [Kind::Ordinary, Kind::WholeRange, Kind::Special, Kind::Subnormal, Kind::Repeating] {
                let long = Twin::random(&gpu, dtype, &[5, 1003], kind);
                [Sum, Mean, Min, Max].into_iter().for_each(|reduction| long.check(reduction, &[1]));
                long.check(Sum, &[0]);
            }
        }
    }
}

#[test]
fn narrow_types_go_by_columns_too() {
    for gpu in tuned() {
        for dtype in [Uint8, Bfloat16, Int64] {
            Twin::random(&gpu, dtype, &[403, 3], Kind::Ordinary).check(Sum, &[0]);
            Twin::random(&gpu, dtype, &[400, 12], Kind::Ordinary).check(Sum, &[0]);
        }
    }
}

#[test]
fn a_full_band_does_not_overflow() {
    // A first batch anchors the band 5 exponents below its top, and the rest lie just under that top. Anything larger
    // would miss. One thread takes the whole lane, which is as long as a thread's may be.
    let (first_batch, length, nearly_64) = (32, 4096, 64.0 - 64.0 * f64::from(f32::EPSILON) / 2.0);
    for gpu in devices() {
        let gpu = internals::with_tuning(&gpu, Tuning { direct_length: length, ..Tuning::SOFTWARE });
        for (dtype, largest) in [(Float32, nearly_64), (Float64, 64f64.next_down())] {
            let value = |index: usize| if index % length < first_batch { 1.0 } else { largest };
            let signed = (0..2 * length).map(|index| if index < length { value(index) } else { -value(index) });
            let twin = Twin::of_values(&gpu, dtype, &[2, length], signed);
            twin.check_with(Sum, &[1], None, Some(Float64));
            twin.check(Variance { sample: false }, &[1]);
        }
    }
}

#[test]
fn constants_of_either_sign_add_up_exactly() {
    for gpu in tuned() {
        for dtype in [Float32, Float64, Complex128] {
            for value in [-1.0, 1.0, -0.75, -1024.0] {
                Twin::of_values(&gpu, dtype, &[2, 4096], [value; 8192]).check(Sum, &[1]);
            }
        }
        let minus_zeros = Twin::new(&gpu, Float64, &[4096], vec![Some([(-0f64).to_bits(), 0]); 4096]);
        minus_zeros.check(Sum, &[0]);
    }
}

#[test]
fn nan_and_missing_cells_are_skipped_or_propagated() {
    for gpu in devices() {
        for (shape, axis) in [([600, 2], 1), ([300, 8], 0)] {
            let twin = Twin::gappy(&gpu, Float32, &shape, Kind::Special);
            for reduction in [Sum, Mean, Min, Max] {
                [Nan::Skip, Nan::Propagate]
                    .into_iter()
                    .for_each(|nan| twin.check_with(reduction, &[axis], Some(nan), None));
            }
        }
        Twin::gappy(&gpu, Float64, &[3, 1001], Kind::Special).check_with(Mean, &[1], Some(Nan::Skip), None);
        Twin::gappy(&gpu, Int64, &[600, 2], Kind::WholeRange).check(Min, &[1]);
    }
}

#[test]
fn the_exact_result_is_rounded_to_the_type_asked_for() {
    for gpu in devices() {
        for (dtype, out) in
            [(Float32, Float64), (Float64, Float32), (Float64, Float16), (Int64, Bfloat16), (Float32, Complex128)]
        {
            for kind in KINDS {
                Twin::random(&gpu, dtype, &[500, 3], kind).check_with(Mean, &[1], None, Some(out));
            }
        }
    }
}

/// Ones that fill a batch, beside a term as far below them as a `float64` can bear, and further.
#[test]
fn a_batch_that_is_too_wide_for_a_float64_is_still_exact() {
    let (full, odd) = (f64::from(2f32.next_down()), f64::from(1f32.next_up()));
    for gpu in devices() {
        for distance in 20..30 {
            // A small first batch anchors the band so that both ends of the next lie within it.
            let batch = |sign: f64| std::iter::repeat_n(sign * full, 31).chain([odd * 0.5f64.powi(distance)]);
            let anchor = (0..32).map(|index| if index % 2 == 0 { 0.0625 } else { -0.03125 });
            let values: Vec<f64> = anchor.chain(batch(1.0)).chain(batch(-1.0)).cycle().take(96 * 3).collect();
            Twin::of_values(&gpu, Float32, &[values.len()], values).check_with(Sum, &[0], None, Some(Float64));
        }
    }
}

#[test]
fn quick_long_lanes_over_the_whole_range() {
    for gpu in tuned() {
        for kind in [Kind::Cancelling, Kind::Largest, Kind::Subnormal, Kind::Special] {
            let twin = Twin::random(&gpu, Float32, &[523, 68], kind);
            twin.check_with(Sum, &[0], None, Some(Float64));
            twin.check_with(Sum, &[0, 1], None, Some(Float64));
        }
    }
}

/// Mantissas of all ones that lie wholly on one rung, in batches that a far smaller term makes miss their band.
#[test]
fn a_ladder_is_emptied_before_a_rung_overflows() {
    let values =
        || (0..8192).map(|index| if index % 32 == 0 { 2f64.powi(-100) } else { f64::from(0.03125f32.next_down()) });
    for gpu in devices() {
        let gpu = internals::with_tuning(&gpu, Tuning::SOFTWARE);
        Twin::of_values(&gpu, Float32, &[8192], values()).check(Sum, &[0]);
    }
}

#[test]
fn a_few_elements_need_no_band() {
    for gpu in devices() {
        assert!(internals::tuning(&gpu).bare_elements >= 3 * 301);
        for (dtype, kind) in [(Float32, Kind::Cancelling), (Complex128, Kind::Special), (Int64, Kind::Ordinary)] {
            let twin = Twin::gappy(&gpu, dtype, &[3, 301], kind);
            for (reduction, axes) in [(Sum, &[1][..]), (Sum, &[0, 1]), (Variance { sample: false }, &[1])] {
                let out = oracle::result_type(reduction, dtype);
                let expected =
                    twin.lanes(axes).into_iter().map(|lane| oracle::reduce(reduction, dtype, out, None, &lane));
                let found = reduction::reduce(&gpu, &twin.device, reduction, &along(axes));
                assert_cells(&gpu, found, &twin.shape_without(axes), expected, "a bare kernel");
            }
        }
    }
}
