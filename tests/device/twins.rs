//! What a table's threads work out for a column has the bits that kernels give for an array.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, KINDS, Random};
use crate::exact::{Exact, Format};
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use nu_plugin_gpu::DType::{self, Float16, Float32, Float64, Int64};
use nu_plugin_gpu::Result;
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{Array, Gpu};
use nu_plugin_gpu::internals;
use nu_plugin_gpu::table::{Expr, Table};
use std::sync::Arc;

type ByKernels = fn(&Gpu, &Array, &Array) -> Result<Array>;
type OnHost = fn(Expr, Expr) -> Expr;

const OPERATIONS: [(&str, ByKernels, OnHost); 15] = [
    ("exp", |gpu, a, _| elementwise::exp(gpu, a), |a, _| a.exp()),
    ("ln", |gpu, a, _| elementwise::ln(gpu, a), |a, _| a.ln()),
    ("sqrt", |gpu, a, _| elementwise::sqrt(gpu, a), |a, _| a.sqrt()),
    ("round", |gpu, a, _| elementwise::round(gpu, a), |a, _| a.round()),
    ("2 places", |gpu, a, _| internals::round_to_places(gpu, a, 2), |a, _| a.round_to(2).unwrap()),
    ("-1 places", |gpu, a, _| internals::round_to_places(gpu, a, -1), |a, _| a.round_to(-1).unwrap()),
    ("+", |gpu, a, b| elementwise::apply(gpu, a, Operator::Add, b), |a, b| a + b),
    ("*", |gpu, a, b| elementwise::apply(gpu, a, Operator::Multiply, b), |a, b| a * b),
    ("/", |gpu, a, b| elementwise::apply(gpu, a, Operator::Divide, b), |a, b| a / b),
    ("//", |gpu, a, b| elementwise::apply(gpu, a, Operator::FloorDivide, b), Expr::floor_div),
    ("mod", |gpu, a, b| elementwise::apply(gpu, a, Operator::Modulo, b), Expr::modulo),
    ("<", |gpu, a, b| elementwise::apply(gpu, a, Operator::Less, b), Expr::lt),
    ("==", |gpu, a, b| elementwise::apply(gpu, a, Operator::Equal, b), Expr::eq),
    (
        "choice",
        |gpu, a, b| {
            elementwise::fill(gpu, &elementwise::mask(gpu, a, &elementwise::apply(gpu, a, Operator::Less, b)?)?, b)
        },
        |a, b| Expr::when(a.clone().lt(b.clone()), a, b),
    ),
    ("at least", elementwise::at_least, Expr::at_least),
];

/// Numbers of every kind, and amounts that lie on or beside a half.
fn numbers(random: &mut Random, dtype: DType) -> ArrayRef {
    let bits =
        Vec::from_iter(KINDS.into_iter().flat_map(|kind| random.cells(dtype, kind, 60)).map(|cell| cell.unwrap()[0]));
    let small = (0..200).map(|_| random.below(200_000) as i64 / 5 * 5 - 100_000);
    match dtype {
        // Nothing may overflow, or be divided by zero, for that would hide the rest.
        Int64 => Arc::new(Int64Array::from_iter_values(
            bits.into_iter().map(|bits| bits as i64 >> 33).chain(small).map(|int| int | 1),
        )),
        _ => Arc::new(Float64Array::from_iter_values(
            bits.into_iter().map(f64::from_bits).chain(small.map(|int| int as f64 / 1000.0)),
        )),
    }
}

#[test]
fn the_host_gives_the_bits_of_the_kernels() {
    let (mut random, host) = (Random(8), &internals::without_device());
    for gpu in &devices() {
        for [left, right] in [[Float64; 2], [Float32; 2], [Float16; 2], [Int64; 2], [Int64, Float64]] {
            let stored = |random: &mut Random, dtype| numbers(random, if dtype == Int64 { Int64 } else { Float64 });
            let batch =
                RecordBatch::try_from_iter([("a", stored(&mut random, left)), ("b", stored(&mut random, right))])
                    .unwrap();
            let table = Table::from_batches(gpu, &batch.schema(), [batch]).unwrap();
            let array = |name, dtype| elementwise::cast(gpu, &table.column(gpu, name).unwrap(), dtype).unwrap();
            for (name, by_kernels, on_host) in OPERATIONS {
                let value = on_host(Expr::column("a").cast(left), Expr::column("b").cast(right));
                let found = table.insert("c", value).unwrap().column(host, "c").unwrap();
                let expected = by_kernels(gpu, &array("a", left), &array("b", right)).unwrap();
                let (found, expected) =
                    ((found.dtype(), cells_of(host, &found)), (expected.dtype(), cells_of(gpu, &expected)));
                let differs = (0..expected.1.len()).find(|&row| found.1[row] != expected.1[row]);
                let inputs = differs.map(|row| {
                    [
                        cells_of(gpu, &array("a", left))[row],
                        cells_of(gpu, &array("b", right))[row],
                        found.1[row],
                        expected.1[row],
                    ]
                });
                assert_eq!((found.0, inputs), (expected.0, None), "{name} of {left} and {right}");
            }
        }
    }
}

/// The exact power of a finite float that is not zero, rounded once.
fn exact_power(x: f64, n: i64, dtype: DType) -> Cell {
    let power = num_rational::BigRational::from_float(x).unwrap().pow(n as i32);
    Some([Format::of(dtype).encode(&Exact::Finite(power.numer().clone()), power.denom()).unwrap(), 0])
}

#[test]
fn quick_a_power_is_the_exact_one_rounded_once_on_the_host_and_by_kernels() {
    let (mut random, host) = (Random(27), &internals::without_device());
    for (gpu, dtype) in devices().iter().flat_map(|gpu| [Float64, Float32, Float16].map(|dtype| (gpu, dtype))) {
        let bases = numbers(&mut random, Float64);
        let exponents = (0..bases.len()).map(|row| match row % 40 {
            0 => random.pick(&[i64::MIN, i64::MAX, 1 << 40, -1100, 1100]),
            _ => random.below(25) as i64 - 12,
        });
        let exponents = Int64Array::from_iter_values(exponents);
        let batch = RecordBatch::try_from_iter([("x", bases), ("n", Arc::new(exponents.clone()) as ArrayRef)]).unwrap();
        let table = Table::from_batches(gpu, &batch.schema(), [batch]).unwrap();
        let x = elementwise::cast(gpu, &table.column(gpu, "x").unwrap(), dtype).unwrap();
        let by_kernels =
            cells_of(gpu, &elementwise::apply(gpu, &x, Operator::Power, &table.column(gpu, "n").unwrap()).unwrap());
        let on_host = table.insert("c", Expr::column("x").cast(dtype).pow(Expr::column("n"))).unwrap();
        assert_eq!(cells_of(host, &on_host.column(host, "c").unwrap()), by_kernels, "{dtype}");

        let widened = cells_of(gpu, &elementwise::cast(gpu, &x, Float64).unwrap());
        for ((x, &n), found) in
            widened.into_iter().map(|x| f64::from_bits(x.unwrap()[0])).zip(exponents.values()).zip(by_kernels)
        {
            if x.is_finite() && x != 0.0 && n.unsigned_abs() < 100 {
                assert_eq!(found, exact_power(x, n, dtype), "{x:e} ** {n} in {dtype}");
            } else if dtype == Float64 && (!x.is_finite() || x == 0.0) && n.unsigned_abs() < 100 {
                let expected = x.powi(n as i32);
                assert_eq!(
                    found,
                    Some([if expected.is_nan() { f64::NAN } else { expected }.to_bits(), 0]),
                    "{x} ** {n}"
                );
            }
        }
    }
}
