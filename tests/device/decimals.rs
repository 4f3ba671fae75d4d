//! Decimals are reduced as they are, and rounded once.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, Random};
use crate::exact::{Exact, Format};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type};
use arrow_array::{Array, ArrayRef, Decimal256Array, Int64Array, RecordBatch};
use arrow_buffer::i256;
use arrow_schema::DataType;
use nu_plugin_gpu::DType::{self, Float32, Float64};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::order::{Bins, Method, Ranking};
use nu_plugin_gpu::reduction::{Options, Order, Reduction, Reduction::*};
use nu_plugin_gpu::table::{Expr, Scope, Table};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};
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
fn sums_means_and_spreads_of_any_width() {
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
            for reduction in [Sum, Mean].into_iter().chain(spreads) {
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

fn ratio(digits: &BigInt, scale: u32) -> BigRational {
    BigRational::new(digits.clone(), BigInt::from(10).pow(scale))
}

fn nearest(value: BigRational) -> Cell {
    Some([Format::of(Float64).encode(&Exact::Finite(value.numer().clone()), value.denom())?, 0])
}

#[test]
fn every_other_statistic_uses_all_the_digits() {
    let (folder, mut random) = (tempfile::TempDir::new().unwrap(), Random(4));
    let path = folder.path().join("t.parquet");
    let gpu = &devices()[0];
    for (gpu, (length, scale)) in [gpu.clone(), internals::folding(gpu)]
        .iter()
        .flat_map(|gpu| [(4, 2), (18, 9), (25, 0), (38, 18), (12, 30)].map(|own| (gpu, own)))
    {
        let gpu = &crate::tables::streaming(gpu, 8);
        // All their nearest floats are equal, or nearly so.
        let base = BigInt::from(10).pow(length) / 7;
        let digits = Vec::from_iter((0..12).map(|_| &base + random.below(9)));
        let other = Vec::from_iter((0..12).map(|_| BigInt::from(1 + random.below(500))));
        let held = table(gpu, &[("x", array(&digits, scale)), ("y", array(&other, 3))]);
        formats::save_table(gpu, &held, &path, true).unwrap();
        let [x, y] = [(&digits, scale), (&other, 3)]
            .map(|(digits, scale)| Vec::from_iter(digits.iter().map(|digits| ratio(digits, scale))));
        let total = |values: &[BigRational]| values.iter().sum::<BigRational>();
        let mean = |values: &[BigRational]| total(values) / BigInt::from(values.len());
        let products = Vec::from_iter(x.iter().zip(&y).map(|(x, y)| x * y));
        let mut sorted = x.clone();
        sorted.sort();
        for table in [held, formats::open_table(gpu, &path, &TableOptions::new()).unwrap()] {
            let (all, what) = (&Scope::new(), format!("{length} digits at scale {scale}"));
            let column =
                |found: nu_plugin_gpu::Result<Table>, name| cells_of(gpu, &found.unwrap().column(gpu, name).unwrap());
            let running = (1..=12).map(|rows| nearest(total(&x[..rows]))).chain([None]);
            assert_eq!(column(table.cumsum(gpu, all), "x"), Vec::from_iter(running), "{what}");
            let spreads = digits
                .windows(3)
                .chain([&digits[10..]])
                .map(|window| oracle(Variance { sample: false }, window, scale, Float64));
            assert_eq!(
                column(table.window(gpu, Variance { sample: false }, 3, all), "x"),
                Vec::from_iter(spreads),
                "{what}"
            );
            assert_eq!(
                column(table.quantiles(gpu, &[0.5], Method::Linear, all), "x"),
                [nearest(mean(&sorted[5..7]))],
                "{what}"
            );
            assert_eq!(
                column(table.covariance(gpu, false, all), "x")[1],
                nearest(mean(&products) - mean(&x) * mean(&y)),
                "{what}"
            );
            assert_eq!(
                column(table.weighted_mean(gpu, "y", all), "x"),
                [nearest(total(&products) / total(&y))],
                "{what}"
            );
            assert_eq!(column(table.reduce(gpu, Product, all), "y"), [nearest(y.iter().product())], "{what}");
            let largest = x.iter().position(|own| *own == sorted[11]).unwrap();
            assert_eq!(column(table.reduce(gpu, ArgMax, all), "x"), [Some([largest as u64, 0])], "{what}");
            assert_eq!(
                column(table.top(gpu, "x", Ranking::Largest(1), all), "y"),
                [nearest(y[largest].clone())],
                "{what}"
            );
            assert_eq!(column(table.histogram(gpu, "x", &Bins::Count(1), all), "count"), [Some([12, 0])], "{what}");
            let across = x.iter().zip(&y).map(|(x, y)| nearest(x + y)).chain([Some([0, 0])]);
            assert_eq!(cells_of(gpu, &table.reduce_across(gpu, Sum, all).unwrap()), Vec::from_iter(across), "{what}");
            let whole = Scope::new().options(Options::new().axes([0, 1]));
            assert_eq!(
                cells_of(gpu, &table.reduce_across(gpu, Sum, &whole).unwrap()),
                [nearest(total(&x) + total(&y))],
                "{what}"
            );
        }
    }
}

#[test]
fn operators_are_exact() {
    type Operation = fn(Expr, Expr) -> Expr;
    type Exactly = fn(&BigRational, &BigRational) -> BigRational;
    let operations: [(Operation, Exactly); 11] = [
        (|a, b| a + b, |a, b| a + b),
        (|a, b| a - b, |a, b| a - b),
        (|a, b| a * b, |a, b| a * b),
        (|a, b| a / b, |a, b| a / b),
        (Expr::floor_div, |a, b| (a / b).floor()),
        (Expr::modulo, |a, b| a - (a / b).floor() * b),
        (Expr::at_most, |a, b| a.min(b).clone()),
        (|a, _| a.abs() * 1.19, |a, _| a.abs() * ratio(&119.into(), 2)),
        (|a, _| a.ceil(), |a, _| a.ceil()),
        (|a, _| a.round_to(1).unwrap(), |a, _| (a * BigInt::from(10)).round() / BigInt::from(10)),
        (Expr::lt, |a, b| BigRational::from_integer(u8::from(a < b).into())),
    ];
    let (gpu, mut random, mut refusals) = (&internals::without_device(), Random(5), 0);
    for round in 0..600 {
        let (scales, (operation, exactly)) =
            ([0; 2].map(|_| random.pick(&[0, 1, 2, 9, 18])), operations[round % operations.len()]);
        let sides = [0; 2].map(|_| {
            let limit = BigInt::from(10).pow(random.pick(&[1, 4, 17, 19, 30, 38]));
            let draw = |_| {
                (BigInt::from(random.next()) * random.next() * random.next() % &limit).max(1.into())
                    * random.pick(&[1, -1])
            };
            Vec::from_iter((0..5).map(draw))
        });
        let expected = Vec::from_iter(
            (0..5).map(|row| exactly(&ratio(&sides[0][row], scales[0]), &ratio(&sides[1][row], scales[1]))),
        );
        let table = table(gpu, &[("a", array(&sides[0], scales[0])), ("b", array(&sides[1], scales[1]))]);
        let found = table
            .insert("c", operation(Expr::column("a"), Expr::column("b")))
            .unwrap()
            .select(["c"])
            .unwrap()
            .to_batch(gpu);
        let what = format!("round {round}: {sides:?} at {scales:?}");
        let Ok(found) = found else {
            // No result has more places than both sides together, or than a rate adds.
            let places = BigInt::from(10).pow(scales[0] + scales[1].max(2));
            assert!(expected.iter().any(|value| value.abs() * &places >= BigInt::from(10).pow(38).into()), "{what}");
            refusals += 1;
            continue;
        };
        assert!(found["c"].is_null(5), "{what}");
        for (row, expected) in expected.into_iter().enumerate() {
            match *found["c"].data_type() {
                DataType::Decimal128(_, scale) => assert_eq!(
                    ratio(&found["c"].as_primitive::<Decimal128Type>().value(row).into(), scale as u32),
                    expected,
                    "{what}"
                ),
                DataType::Boolean => assert_eq!(found["c"].as_boolean().value(row), !expected.is_zero(), "{what}"),
                _ => {
                    assert!(round % operations.len() == 3 || scales[0] + scales[1].max(2) > 18, "{what}");
                    assert_eq!(
                        Some([found["c"].as_primitive::<Float64Type>().value(row).to_bits(), 0]),
                        nearest(expected),
                        "{what}"
                    );
                }
            }
        }
    }
    assert!((20..200).contains(&refusals), "{refusals}");
}
