//! What a table's threads work out for a column has the bits that kernels give for an array.

use crate::arrays::{cells_of, devices};
use crate::data::{KINDS, Random};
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

const OPERATIONS: [(&str, ByKernels, OnHost); 14] = [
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
