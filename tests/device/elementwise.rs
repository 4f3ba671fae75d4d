//! Arithmetic and casts, against the host's own.

use crate::arrays::{Twin, assert_cells, cells_of, cramped, devices, tuned};
use crate::data::{KINDS, Kind, Random};
use crate::exact::{Exact, Format};
use crate::oracle::Overflow;
use half::f16;
use ndarray::{Array1, arr1};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{self, Gpu};
use num_complex::{Complex32, Complex64 as C64};
use num_traits::Float;
use std::cmp::Ordering::{Equal, Greater, Less};

type Binary<T> = fn(T, T) -> T;
type BitsOf = fn(f64, f64) -> u64;

/// Every kind of data, and each of the edge cases against each.
pub fn operands(gpu: &Gpu, dtype: DType) -> [Twin; 2] {
    let format = Format::of(dtype);
    let edges = [0, 1, format.infinity() - 1, format.infinity(), format.infinity() + 1]
        .map(|bits| [bits, bits | format.sign_bit()])
        .concat();
    [0, 1].map(|side| {
        let mut random = Random(side as u64);
        let mut cells: Vec<_> = (0..100).map(|index| Some([edges[[index / 10, index % 10][side]], 0])).collect();
        KINDS.into_iter().for_each(|kind| cells.extend(random.cells(dtype, kind, 2000)));
        Twin::new(gpu, dtype, &[cells.len()], cells)
    })
}

fn check_floats<F: Float>(gpu: &Gpu, dtype: DType, from_bits: fn(u64) -> F, to_bits: fn(F) -> u64) {
    let [a, b] = operands(gpu, dtype);
    let nan = Format::of(dtype).encode(&Exact::Nan, &1.into()).unwrap();
    let bits = |x: F| if x.is_nan() { nan } else { to_bits(x) };
    let check = |found, expected: &dyn Fn(F, F) -> u64, what: &str| {
        let pairs = a.host.iter().zip(&b.host).map(|(x, y)| (from_bits(x.unwrap()[0]), from_bits(y.unwrap()[0])));
        assert_cells(
            gpu,
            found,
            a.host.shape(),
            pairs.map(|(x, y)| Ok(Some([expected(x, y), 0]))),
            &format!("{what} of {dtype}"),
        );
    };
    let apply = |operator| elementwise::apply(gpu, &a.device, operator, &b.device);
    check(apply(Operator::Add), &|x, y| bits(x + y), "+");
    check(apply(Operator::Subtract), &|x, y| bits(x - y), "-");
    check(apply(Operator::Multiply), &|x, y| bits(x * y), "*");
    check(apply(Operator::Divide), &|x, y| bits(x / y), "/");
    check(apply(Operator::Less), &|x, y| (x < y).into(), "<");
    check(apply(Operator::LessOrEqual), &|x, y| (x <= y).into(), "<=");
    check(apply(Operator::Greater), &|x, y| (x > y).into(), ">");
    check(apply(Operator::GreaterOrEqual), &|x, y| (x >= y).into(), ">=");
    check(apply(Operator::Equal), &|x, y| (x == y).into(), "==");
    check(apply(Operator::NotEqual), &|x, y| (x != y).into(), "!=");
    let either_nan = |x: F, y: F, usual: F| if x.is_nan() || y.is_nan() { nan } else { bits(usual) };
    check(
        elementwise::at_least(gpu, &a.device, &b.device),
        &|x, y| either_nan(x, y, if x < y { y } else { x }),
        "at least",
    );
    check(
        elementwise::at_most(gpu, &a.device, &b.device),
        &|x, y| either_nan(x, y, if x > y { y } else { x }),
        "at most",
    );
    check(elementwise::is_nan(gpu, &a.device), &|x, _| x.is_nan().into(), "is NaN");
    check(elementwise::round(gpu, &a.device), &|x, _| bits(x.round()), "round");
    check(elementwise::ceil(gpu, &a.device), &|x, _| bits(x.ceil()), "ceil");
    check(elementwise::floor(gpu, &a.device), &|x, _| bits(x.floor()), "floor");
    check(elementwise::abs(gpu, &a.device), &|x, _| bits(x.abs()), "abs");
    check(elementwise::sqrt(gpu, &a.device), &|x, _| bits(x.sqrt()), "sqrt");
}

#[test]
fn quick_float32_arithmetic_is_the_hosts() {
    devices()
        .iter()
        .for_each(|gpu| check_floats(gpu, Float32, |bits| f32::from_bits(bits as u32), |x| x.to_bits().into()));
}

#[test]
fn float64_arithmetic_is_the_hosts() {
    devices().iter().for_each(|gpu| check_floats(gpu, Float64, f64::from_bits, f64::to_bits));
}

#[test]
fn float16_arithmetic_is_the_hosts() {
    devices()
        .iter()
        .for_each(|gpu| check_floats(gpu, Float16, |bits| f16::from_bits(bits as u16), |x| x.to_bits().into()));
}

#[test]
fn arithmetic_across_pieces_and_under_each_tuning() {
    for gpu in tuned().into_iter().chain(cramped()) {
        let a = Twin::gappy(&gpu, Float64, &[37, 52], Kind::WholeRange);
        let others = [
            Twin::random(&gpu, Float64, &[37, 52], Kind::Special),
            Twin::gappy(&gpu, Float64, &[52, 37], Kind::Ordinary).permuted(&[1, 0]),
            Twin::random(&gpu, Float64, &[37, 1], Kind::Ordinary).broadcast(&[37, 52]),
        ];
        let operations: [(_, BitsOf); 2] = [
            (Operator::Divide, |x, y| if (x / y).is_nan() { f64::NAN.to_bits() } else { (x / y).to_bits() }),
            (Operator::Less, |x, y| (x < y).into()),
        ];
        for b in &others {
            for (operator, on_host) in operations {
                let cell = |(x, y): ([u64; 2], [u64; 2])| [on_host(f64::from_bits(x[0]), f64::from_bits(y[0])), 0];
                let expected = a.host.iter().zip(&b.host).map(|(x, y)| Ok(x.zip(*y).map(cell)));
                let found = elementwise::apply(&gpu, &a.device, operator, &b.device);
                assert_cells(&gpu, found, &[37, 52], expected, &format!("{operator:?}"));
            }
        }
    }
}

#[test]
fn int_arithmetic_is_exact_or_an_error() {
    for gpu in devices() {
        for (dtype, kind) in
            [(Int64, Kind::Ordinary), (Int64, Kind::WholeRange), (Uint8, Kind::Repeating), (Int32, Kind::WholeRange)]
        {
            let (a, format) = (Twin::gappy(&gpu, dtype, &[50, 4], kind), Format::of(dtype));
            let b = Twin::random(&gpu, dtype, &[50, 1], Kind::Repeating).broadcast(&[50, 4]);
            let operations: [(_, Binary<Exact>); 2] =
                [(Operator::Subtract, |x, y| x.plus(y.negated())), (Operator::Multiply, |x, y| x.times(&y))];
            for (operator, exact) in operations {
                let expected = a.host.iter().zip(&b.host).map(|(x, y)| {
                    let result = x
                        .zip(*y)
                        .map(|(x, y)| format.encode(&exact(format.decode(x[0]), format.decode(y[0])), &1.into()));
                    result.map(|bits| Ok([bits.ok_or(Overflow)?, 0])).transpose()
                });
                assert_cells(
                    &gpu,
                    elementwise::apply(&gpu, &a.device, operator, &b.device),
                    &[50, 4],
                    expected,
                    &format!("{operator:?} of {dtype}"),
                );
            }
        }
        let signed = gpu::upload_array(&gpu, arr1(&[i64::MAX, -1, i64::MIN])).unwrap();
        let unsigned = gpu::upload_array(&gpu, arr1(&[1u64 << 63, 0, 0])).unwrap();
        let less = elementwise::apply(&gpu, &signed, Operator::Less, &unsigned).unwrap();
        assert_eq!(gpu::download_array::<bool>(&gpu, &less).unwrap(), arr1(&[true; 3]).into_dyn());
        assert!(elementwise::abs(&gpu, &signed).is_err());
    }
}

#[test]
fn an_int_and_a_float_compare_exactly() {
    for gpu in devices() {
        for (int, float) in [(Int64, Float64), (Uint64, Float32), (Int32, Float32), (Int16, Bfloat16)] {
            // Each float is the nearest to its int, so rounding the int would make them all equal.
            let (ints, [of_int, of_float]) =
                (Twin::gappy(&gpu, int, &[600], Kind::WholeRange), [int, float].map(Format::of));
            let ints = ints.host.iter().zip(0..).map(|(cell, place)| cell.map(|[bits, _]| [bits >> (place % 64), 0]));
            let ints = Twin::new(&gpu, int, &[600], ints.collect());
            let nearest = |bits: [u64; 2]| [of_float.encode(&of_int.decode(bits[0]), &1.into()).unwrap(), 0];
            let floats = Twin::new(&gpu, float, &[600], ints.host.iter().map(|cell| cell.map(nearest)).collect());
            let order = |bits: [u64; 2]| match (of_int.decode(bits[0]), of_float.decode(nearest(bits)[0])) {
                (Exact::Finite(int), Exact::Finite(units)) => (int * of_float.one()).cmp(&units),
                _ => unreachable!("these floats reach further than their ints"),
            };
            let orders = Vec::from_iter(ints.host.iter().map(|cell| cell.map(order)));
            for (operator, holds) in [(Operator::Equal, Equal), (Operator::Less, Less), (Operator::Greater, Greater)] {
                assert!(orders.contains(&Some(holds)));
                let expected = orders.iter().map(|order| Ok(order.map(|order| [(order == holds).into(), 0])));
                let found = elementwise::apply(&gpu, &ints.device, operator, &floats.device);
                assert_cells(&gpu, found, &[600], expected, &format!("{int} {operator:?} {float}"));
            }
        }
    }
}

#[test]
fn casts_round_once_or_name_the_value() {
    for gpu in devices() {
        for (from, to) in [
            (Float64, Float32),
            (Float64, Float16),
            (Float32, Bfloat16),
            (Float16, Float64),
            (Int64, Float32),
            (Uint64, Float64),
            (Int8, Int64),
        ] {
            for kind in KINDS {
                let (twin, source, target) = (Twin::gappy(&gpu, from, &[1000], kind), Format::of(from), Format::of(to));
                let convert = |bits: u64| {
                    let zero_sign = if bits != 0 && bits == source.sign_bit() { target.sign_bit() } else { 0 };
                    target.encode(&source.decode(bits), &source.one()).unwrap() | zero_sign
                };
                let expected = twin.host.iter().map(|cell| Ok(cell.map(|bits| [convert(bits[0]), 0])));
                assert_cells(
                    &gpu,
                    elementwise::cast(&gpu, &twin.device, to),
                    &[1000],
                    expected,
                    &format!("{from} to {to}"),
                );
            }
        }
        let cast = |values: &[f64], to| elementwise::cast(&gpu, &gpu::upload_array(&gpu, arr1(values)).unwrap(), to);
        assert_eq!(
            cells_of(&gpu, &cast(&[-128.0, 127.0, -0.0], Int8).unwrap()),
            [Some([128, 0]), Some([127, 0]), Some([0, 0])]
        );
        for (value, to) in [
            (128.0, Int8),
            (-129.0, Int8),
            (0.5, Int8),
            (f64::NAN, Int8),
            (5e-324, Int8),
            (2f64.powi(63), Int64),
            (-1.0, Uint64),
        ] {
            let message = cast(&[1.0, value], to).unwrap_err().to_string();
            assert!(message.starts_with(&format!("{value:?} (at index [1]) does not fit {to}")), "{message}");
        }
    }
}

#[test]
fn complex_arithmetic_is_within_an_ulp_of_the_magnitude() {
    for gpu in devices() {
        let mut random = Random(3);
        // Squares of these overflow a float32.
        let [a, b] = [1e30, 1e3].map(|size| {
            Array1::from_shape_fn(500, |_| Complex32::new((random.unit() * size) as f32, (random.unit() * size) as f32))
        });
        let [x, y] = [&a, &b].map(|host| gpu::upload_view(&gpu, host.view()).unwrap());
        let apply = |operator| elementwise::apply(&gpu, &x, operator, &y);
        let cases: [(_, Binary<C64>); 5] = [
            (apply(Operator::Subtract), |x, y| x - y),
            (apply(Operator::Multiply), |x, y| x * y),
            (apply(Operator::Divide), |x, y| x / y),
            (elementwise::sqrt(&gpu, &x), |x, _| x.sqrt()),
            (elementwise::abs(&gpu, &x), |x, _| x.norm().into()),
        ];
        for (found, exact) in cases {
            let found =
                gpu::download_array::<C64>(&gpu, &elementwise::cast(&gpu, &found.unwrap(), Complex128).unwrap())
                    .unwrap();
            for ((x, y), found) in a.iter().zip(&b).zip(found) {
                let expected = exact(C64::new(x.re.into(), x.im.into()), C64::new(y.re.into(), y.im.into()));
                assert!(
                    (found - expected).norm() <= expected.norm() * f64::from(f32::EPSILON),
                    "{found} for {expected}"
                );
            }
        }
    }
}
