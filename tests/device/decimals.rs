//! Decimals are reduced as they are, and rounded once.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, Random};
use crate::exact::{Exact, Format};
use arrow_array::{ArrayRef, Decimal256Array, Int64Array, RecordBatch};
use arrow_buffer::i256;
use nu_plugin_gpu::DType::{self, Float32, Float64};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{Options, Order, Reduction, Reduction::*};
use nu_plugin_gpu::table::{Scope, Table};
use num_bigint::BigInt;
use std::sync::Arc;

/// Of numbers that are `digits / 10^scale`.
fn oracle(reduction: Reduction, digits: &[BigInt], scale: u32, out: DType) -> Cell {
    let (count, one, format) = (BigInt::from(digits.len()), BigInt::from(10).pow(scale), Format::of(out));
    let (sum, squares): (BigInt, BigInt) = (digits.iter().sum(), digits.iter().map(|x| x * x).sum());
    let (spread, spread_scale) = (Exact::Finite(&count * &squares - &sum * &sum), (&count * &one).pow(2));
    let bits = match reduction {
        Sum => format.encode(&Exact::Finite(sum), &one),
        Mean => format.encode(&Exact::Finite(sum), &(count * one)),
        Variance { .. } => format.encode(&spread, &spread_scale),
        Stddev { .. } => format.encode_root(&spread, &spread_scale),
        _ => format.encode_root(&Exact::Finite(squares), &one.pow(2)),
    };
    Some([bits?, 0])
}

/// They lie close together, so that a rounding before the arithmetic would show.
fn draw(random: &mut Random, length: u32, count: usize) -> Vec<BigInt> {
    let base = BigInt::from(10).pow(length) / 7;
    (0..count).map(|index| &base * if index % 2 == 0 { 1 } else { -1 } + random.below(3)).collect()
}

fn array(digits: &[BigInt], scale: u32) -> ArrayRef {
    let values = digits.iter().map(|digits| Some(digits.to_string().parse::<i256>().unwrap()));
    Arc::new(values.chain([None]).collect::<Decimal256Array>().with_precision_and_scale(76, scale as i8).unwrap())
}

fn table(gpu: &Gpu, columns: &[(&str, ArrayRef)]) -> Table {
    let batch = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    Table::from_batches(gpu, &batch.schema(), [batch]).unwrap()
}

#[test]
fn sums_and_means_of_any_width_and_spreads_of_18_digits() {
    let (folder, mut random) = (tempfile::TempDir::new().unwrap(), Random(3));
    let path = folder.path().join("t.parquet");
    for gpu in devices().iter().flat_map(|gpu| [gpu.clone(), internals::folding(gpu)]) {
        let streaming = Tuning { held_table_bytes: 0, batch_cells: 50, portion_cells: 100, ..internals::tuning(&gpu) };
        let gpu = internals::with_tuning(&gpu, streaming);
        for (length, scale) in [(3, 2), (18, 2), (18, 40), (20, 0), (38, 18), (75, 76)] {
            // More groups than are ever finished on the host for being few.
            let (digits, groups) = (draw(&mut random, length, 70 * 4), 70);
            let keys = Int64Array::from_iter_values((0..=digits.len() as i64).map(|row| row / 4 % groups));
            let held = table(&gpu, &[("key", Arc::new(keys)), ("x", array(&digits, scale))]);
            formats::save_table(&gpu, &held, &path, true).unwrap();
            let spreads = [Variance { sample: false }, Stddev { sample: false }, Norm(Order::Two)];
            for reduction in [Sum, Mean].into_iter().chain(spreads.into_iter().filter(|_| length <= 18)) {
                for (table, out) in
                    [(&held, Float32), (&formats::open_table(&gpu, &path, &TableOptions::new()).unwrap(), Float64)]
                {
                    let scope = Scope::new().options(Options::new().out_dtype(out));
                    let column = |table: Table| cells_of(&gpu, &table.column(&gpu, "x").unwrap());
                    let what = format!("{reduction:?} of {length} digits at scale {scale}");
                    assert_eq!(
                        column(table.reduce(&gpu, reduction, &scope).unwrap()),
                        [oracle(reduction, &digits, scale, out)],
                        "{what}"
                    );

                    let of_groups: Vec<Cell> =
                        digits.chunks(4).map(|group| oracle(reduction, group, scale, out)).collect();
                    let scope = scope.by(["key"]);
                    assert_eq!(column(table.reduce(&gpu, reduction, &scope).unwrap()), of_groups, "{what}");
                    let state = table.partial(&gpu, reduction, &scope).unwrap();
                    assert_eq!(column(Table::merge(&gpu, [state]).unwrap()), of_groups, "{what}");
                }
            }
        }
    }
}

#[test]
fn scales_and_ints_meet_exactly_across_columns_and_across_states() {
    let gpu = &devices()[0];
    let [tenths, thousandths] = [[1, 7], [-1100, 200]].map(|digits| digits.map(BigInt::from));
    let columns =
        [("x", array(&tenths, 1)), ("y", array(&thousandths, 3)), ("z", Arc::new(Int64Array::from(vec![1, -1, 5])))];
    let totals = table(gpu, &columns).reduce_across(gpu, Sum, &Scope::new()).unwrap();
    assert_eq!(cells_of(gpu, &totals), [0.0, -0.1, 5f64].map(|total| Some([total.to_bits(), 0])));

    let all = [100, 700, -1100, 200, 1000, -1000, 5000].map(BigInt::from);
    for reduction in [Mean, Stddev { sample: false }] {
        let states = columns
            .clone()
            .map(|(_, array)| table(gpu, &[("x", array)]).partial(gpu, reduction, &Scope::new()).unwrap());
        let merged = Table::merge(gpu, states).unwrap().column(gpu, "x").unwrap();
        assert_eq!(cells_of(gpu, &merged), [oracle(reduction, &all, 3, Float64)]);
    }
}
