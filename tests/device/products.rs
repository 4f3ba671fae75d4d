//! Products, dot products and matrix products.

use crate::arrays::{Twin, along, assert_cells, assert_reduces, cells_of, cramped, devices, finishes, tuned};
use crate::data::{Cell, KINDS, Kind, Random, is_finite};
use crate::exact::Format;
use crate::oracle::{self, Overflow};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::reduction::{self, Reduction::Product};

#[test]
fn float_dot_products_are_exact() {
    for gpu in devices() {
        for dtype in [Float32, Float64, Complex64] {
            for kind in KINDS {
                for shape in [[200, 3], [3, 1002]] {
                    let a = Twin::random(&gpu, dtype, &shape, kind);
                    a.check_dot(&a.sliced(0, 0, -1), &[1]);
                    a.check_dot(&Twin::random(&gpu, dtype, &shape[1..], Kind::Ordinary).broadcast(&shape), &[1]);
                }
            }
        }
    }
}

#[test]
fn int_dot_products_are_exact_or_an_error() {
    for gpu in devices() {
        for shape @ [rows, length] in [[200, 4], [3, 1002]] {
            let mut random = Random(4);
            let mut ints = |bits: u32| {
                (0..rows * length).map(|_| (random.next() as i64 >> (64 - bits)) as f64).collect::<Vec<_>>()
            };
            let twin = |values: &[f64]| Twin::of_values(&gpu, Int32, &shape, values.iter().copied());
            let (wide, narrow, mut other) = (ints(32), ints(20), ints(32));
            twin(&wide).check_dot(&twin(&narrow), &[1]);

            // The second half of each lane nearly cancels the first, whose total is far beyond 64 bits.
            let mut mirrored = wide.clone();
            for index in (0..rows * length).filter(|index| index % length >= length / 2) {
                let twin_index = index - length / 2;
                (mirrored[index], other[twin_index]) =
                    (wide[twin_index], wide[twin_index].abs().min(2e9) * wide[twin_index].signum());
                other[index] = 1.0 - other[twin_index];
            }
            twin(&mirrored).check_dot(&twin(&other), &[1]);

            let largest = twin(&vec![f64::from(i32::MIN); rows * length]);
            let squares = |gpu: &Gpu| reduction::dot(gpu, &largest.device, &largest.device, &along(&[1]));
            assert_reduces(&gpu, squares, &[rows], [Err(Overflow)], "a dot product that overflows");
        }
    }
}

#[test]
fn matrix_products_are_dot_products() {
    for gpu in devices().into_iter().chain(cramped()) {
        for (m, k, n) in [(35, 20, 18), (3, 300, 2), (2, 0, 3)] {
            let a = Twin::random(&gpu, Float32, &[2, m, k], Kind::BandEdges);
            let b = Twin::gappy(&gpu, Float32, &[k, n], Kind::Ordinary);
            let (rows, columns) = (a.lanes(&[2]), b.lanes(&[0]));
            let expected = rows.iter().flat_map(|row| {
                columns.iter().map(|column| oracle::dot(Float32, row.iter().copied().zip(column.iter().copied())))
            });
            let product = |gpu: &Gpu| reduction::matmul(gpu, &a.device, &b.device);
            assert_reduces(&gpu, product, &[2, m, n], expected, "a matrix product");
        }
    }
}

#[test]
fn int_products_are_exact_or_an_error() {
    for gpu in devices() {
        for dtype in [Int64, Uint64, Int8] {
            Twin::random(&gpu, dtype, &[300, 5], Kind::Repeating).check(Product, &[1]);
            Twin::random(&gpu, dtype, &[1, 12], Kind::WholeRange).check(Product, &[1]);

            // Ones, with about thirty small factors scattered along each lane.
            let (mut random, least) = (Random(6), if dtype == Uint64 { 1.0 } else { -1.0 });
            let factor = |index: usize| match index % 13 {
                0 => 2.0 + random.below(2) as f64,
                _ => [1.0, least][random.below(2) as usize],
            };
            let long = Twin::of_values(&gpu, dtype, &[3, 400], (0..1200).map(factor));
            let out = oracle::result_type(Product, dtype);
            let is_large = |lane: &Vec<Cell>| {
                oracle::reduce(Product, dtype, out, None, lane)
                    .is_ok_and(|cell| (cell.unwrap()[0] as i64).abs() >= 1 << 30)
            };
            assert!(long.lanes(&[1]).iter().all(is_large));
            long.check(Product, &[1]);
        }
    }
}

#[test]
fn float_products_are_within_an_ulp_and_never_overflow_on_the_way() {
    for gpu in tuned().iter().flat_map(finishes) {
        for dtype in [Float32, Float64] {
            let (format, mut random) = (Format::of(dtype), Random(5));
            let Format::Float { fraction, exponent } = format else { unreachable!() };
            // A hundred huge factors, and then a hundred tiny ones.
            let factor = |index: usize| {
                Some([
                    (if index % 200 < 100 { (1 << exponent) - 3 } else { 1 }) << fraction
                        | random.below(1 << (fraction - 3)),
                    0,
                ])
            };
            let twin = Twin::new(&gpu, dtype, &[3, 200], (0..600).map(factor).collect());
            let found = cells_of(&gpu, &reduction::reduce(&gpu, &twin.device, Product, &along(&[1])).unwrap());
            for (found, lane) in found.into_iter().zip(twin.lanes(&[1])) {
                let expected = oracle::reduce(Product, dtype, dtype, None, &lane).unwrap();
                assert!(
                    is_finite(dtype, expected) && found.unwrap()[0].abs_diff(expected.unwrap()[0]) <= 1,
                    "{found:x?} {expected:x?}"
                );
            }
        }
    }
}

fn part_value(dtype: DType, bits: u64) -> f64 {
    if dtype == Complex64 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

#[test]
fn complex_products_are_exact_while_they_fit_and_otherwise_within_a_few_ulp() {
    for gpu in devices() {
        for (dtype, ulp) in [(Complex64, f64::from(f32::EPSILON)), (Complex128, f64::EPSILON)] {
            let (mut random, format, double) = (Random(7), Format::of(dtype), Format::of(Float64));
            let bits = |value: f64| format.encode(&double.decode(value.to_bits()), &double.one()).unwrap();

            // (2 + i)(1 - 3i)(-4 + 5i) is 5 + 45i.
            let small = [[2.0, 1.0], [1.0, -3.0], [-4.0, 5.0]].map(|parts| Some(parts.map(bits)));
            let small = Twin::new(&gpu, dtype, &[3], small.into());
            let found = reduction::reduce(&gpu, &small.device, Product, &along(&[0]));
            assert_cells(&gpu, found, &[], [Ok(Some([5.0, 45.0].map(bits)))], "a product of Gaussian integers");

            let near_the_circle = |_| {
                let (sin, cos) = (3.0 * random.unit()).sin_cos();
                Some([bits(1.01 * cos), bits(1.01 * sin)])
            };
            let twin = Twin::new(&gpu, dtype, &[3, 120], (0..360).map(near_the_circle).collect());
            for gpu in finishes(&gpu) {
                let found = cells_of(&gpu, &reduction::reduce(&gpu, &twin.device, Product, &along(&[1])).unwrap());
                for (found, lane) in found.into_iter().zip(twin.lanes(&[1])) {
                    let expected = oracle::reduce(Product, dtype, dtype, None, &lane).unwrap();
                    let [[a, b], [c, d]] =
                        [found, expected].map(|cell| cell.unwrap().map(|bits| part_value(dtype, bits)));
                    assert!((a - c).hypot(b - d) <= 2.0 * ulp * c.hypot(d), "{a} + {b}i instead of {c} + {d}i");
                }
            }
        }
    }
}
