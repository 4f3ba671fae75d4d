//! Sources that are streamed across the order in which they are stored.

use crate::arrays::{Twin, along, assert_reduces, cells_of, devices};
use crate::data::Kind;
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::layout;
use nu_plugin_gpu::reduction::{self, Reduction::*};

/// Every device, filling portions of this size both in place and through the ring.
fn streaming_by(portion_bytes: usize) -> Vec<Gpu> {
    let stream = |gpu: &Gpu, fills_in_place| {
        let tuning = Tuning { portion_bytes, fills_in_place, resident_file_bytes: 0, ..internals::tuning(gpu) };
        internals::with_tuning(gpu, tuning)
    };
    devices().iter().flat_map(|gpu| [true, false].map(|in_place| stream(gpu, in_place))).collect()
}

/// Portions that hold a few short runs, but far from a whole array.
fn streaming() -> Vec<Gpu> {
    streaming_by(4096)
}

#[test]
fn quick_threads_stream_at_once_through_portions_that_are_used_again() {
    for gpu in streaming_by(4 << 20) {
        let stream = |seed: i32| {
            // Each portion is large enough to be read on several cores, as one run or as many.
            let (rows, columns) = (1100, 3000);
            let value = |index: i32| (index ^ seed).wrapping_mul(48_271);
            let bytes = (0..rows * columns).flat_map(|index| value(index).to_le_bytes()).collect();
            let matrix = internals::lazy(&gpu, Int32, &[rows as usize, columns as usize], bytes, Vec::new());
            for width in [columns, 1001] {
                let view = layout::slice(&matrix, 1, 0, width as usize, 1).unwrap();
                let sums = gpu::download_array::<i64>(&gpu, &reduction::sum(&gpu, &view, Some(1)).unwrap()).unwrap();
                let row_sum = |row: i32| (0..width).map(|column| i64::from(value(row * columns + column))).sum::<i64>();
                assert!(sums.into_iter().eq((0..rows).map(row_sum)), "rows of {width} on {gpu:?}");
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|seed| drop(scope.spawn(move || stream(seed)))));
    }
}

#[test]
fn quick_a_transpose_is_downloaded_in_boxes() {
    for gpu in streaming() {
        for (dtype, shape) in [(Float32, [150, 131]), (Uint8, [5, 3001]), (Float64, [1001, 7])] {
            let view = Twin::gappy(&gpu, dtype, &shape, Kind::Special).permuted(&[1, 0]).sliced(0, 1, -1);
            view.check_copy(Ok(view.device.clone()), "a download");
        }
    }
}

#[test]
fn a_dot_product_with_the_transpose() {
    for gpu in streaming() {
        let matrix = Twin::gappy(&gpu, Float32, &[141, 141], Kind::Ties);
        for axes in [&[0, 1][..], &[0], &[1]] {
            matrix.check_dot(&matrix.permuted(&[1, 0]), axes);
        }
    }
}

#[test]
fn products_with_the_transpose_of_a_narrower_type() {
    for gpu in streaming() {
        let wide = Twin::gappy(&gpu, Float32, &[37, 601], Kind::Ties);
        let values = || (0..601 * 37).map(|index| f64::from(index % 251 - 125));
        let [narrow, same] = [Int8, Float32].map(|dtype| Twin::of_values(&gpu, dtype, &[601, 37], values()));
        let lanes = wide.lanes(&[1]).into_iter().zip(same.permuted(&[1, 0]).lanes(&[1]));
        let expected = lanes.map(|(a, b)| oracle::dot(Float32, a.into_iter().zip(b)));
        let dot = |gpu: &Gpu| reduction::dot(gpu, &wide.device, &narrow.permuted(&[1, 0]).device, &along(&[1]));
        assert_reduces(&gpu, dot, &[37], expected, "a dot product of two types");
        let [found, expected] =
            [narrow, same].map(|right| reduction::matmul(&gpu, &wide.device, &right.device).unwrap());
        assert_eq!(cells_of(&gpu, &found), cells_of(&gpu, &expected));
    }
}

#[test]
fn an_int_without_an_exact_float_spoils_a_product_only_if_it_takes_part() {
    for gpu in streaming() {
        let value = |index: i64| if index == 40 * 37 + 36 { (1 << 53) + 1 } else { index };
        let bytes = (0..61 * 37).flat_map(|index| value(index).to_le_bytes()).collect();
        let ints = layout::transpose(&internals::lazy(&gpu, Int64, &[61, 37], bytes, Vec::new()));
        let dot = |ints: &gpu::Array| {
            let halves = Twin::of_values(&gpu, Float64, ints.shape(), vec![0.5; ints.shape().iter().product()]);
            reduction::dot(&gpu, &halves.device, ints, &along(&[0, 1]))
        };
        let message = dot(&ints).unwrap_err().to_string();
        assert!(message.contains("index 1516 (in stored order) has no exact float64"), "{message}");

        let without_it = dot(&layout::slice(&ints, 0, 0, 36, 1).unwrap()).unwrap();
        let expected = (0..61 * 37).filter(|index| index % 37 != 36).sum::<i64>() as f64 / 2.0;
        assert_eq!(gpu::download_array::<f64>(&gpu, &without_it).unwrap().first(), Some(&expected));
    }
}

#[test]
fn chunks_across_rows_that_are_longer_than_a_portion() {
    for gpu in streaming() {
        let twin = Twin::random(&gpu, Float32, &[10, 1500], Kind::BandEdges);
        let columns = twin.lanes(&[0]);
        let chunks =
            [0..4, 4..8, 8..10].into_iter().flat_map(|rows| columns.iter().map(move |column| &column[rows.clone()]));
        let expected = chunks.map(|lane| oracle::reduce(Sum, Float32, Float32, None, lane));
        let sums = |gpu: &Gpu| reduction::reduce(gpu, &twin.device, Sum, &along(&[0]).chunks(4));
        assert_reduces(&gpu, sums, &[3, 1500], expected, "chunks");
    }
}
