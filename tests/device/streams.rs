//! Sources that are streamed across the order in which they are stored.

use crate::arrays::{Twin, along, assert_reduces, cells_of, devices};
use crate::data::Kind;
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Reduction::*};

/// Portions that hold a few short runs, but far from a whole array.
fn streaming() -> Vec<Gpu> {
    let stream = |gpu: &Gpu| Tuning { portion_bytes: 4096, resident_file_bytes: 0, ..internals::tuning(gpu) };
    devices().iter().map(|gpu| internals::with_tuning(gpu, stream(gpu))).collect()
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
