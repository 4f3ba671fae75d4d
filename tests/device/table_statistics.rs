//! Order, running and paired statistics of a table's decimals: held, kept after one pass, or read again for each.

use crate::arrays::{cells_of, cramped, devices};
use crate::data::{Cell, Random};
use crate::exact::{Exact, Format};
use crate::order::{quantile_of, ranked};
use crate::pairs::{relation_of, weighted_mean_of};
use crate::tables::streaming;
use arrow_array::{ArrayRef, Decimal128Array, Int64Array, RecordBatch};
use nu_plugin_gpu::DType::{Float64, Int64};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::order::{Bins, Method, Ranking};
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::{Scope, Table};
use num_bigint::BigInt;
use std::sync::Arc;

const ROWS: usize = 400;
const SCALE: u32 = 3;

/// The digits of the columns `x` and `y`, which lie so close together that their nearest floats tie.
struct Sample {
    keys: Vec<u32>,
    columns: [Vec<Cell>; 2],
}

impl Sample {
    fn new() -> Self {
        let mut random = Random(5);
        let mut column = || {
            let mut cells = Vec::from_iter((0..ROWS).map(|_| Some([142_857_142_857_142_857 + random.below(60), 0])));
            random.punch(&mut cells, 7);
            cells
        };
        Self { columns: [column(), column()], keys: random.skewed_groups(ROWS) }
    }

    fn table(&self, gpu: &Gpu) -> Table {
        let decimals = |cells: &[Cell]| -> ArrayRef {
            let digits = Decimal128Array::from_iter(cells.iter().map(|cell| cell.map(|bits| i128::from(bits[0]))));
            Arc::new(digits.with_precision_and_scale(18, SCALE as i8).unwrap())
        };
        let keys: ArrayRef = Arc::new(Int64Array::from_iter_values(self.keys.iter().map(|&key| key.into())));
        let columns = [("key", keys), ("x", decimals(&self.columns[0])), ("y", decimals(&self.columns[1]))];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        Table::from_batches(gpu, &batch.schema(), [batch]).unwrap()
    }

    /// The rows of each group in order of first appearance, or else all of them.
    fn groups(&self, is_grouped: bool) -> Vec<Vec<usize>> {
        let is_alike = |a: usize, b: usize| !is_grouped || self.keys[a] == self.keys[b];
        let firsts = (0..ROWS).filter(|&row| !(0..row).any(|earlier| is_alike(earlier, row)));
        firsts.map(|first| (0..ROWS).filter(|&row| is_alike(first, row)).collect()).collect()
    }

    fn cells(&self, column: usize, rows: &[usize]) -> Vec<Cell> {
        rows.iter().map(|&row| self.columns[column][row]).collect()
    }
}

fn nearest_float(digits: u128) -> Cell {
    Some([Format::of(Float64).encode(&Exact::Finite(digits.into()), &BigInt::from(10).pow(SCALE))?, 0])
}

fn check(gpu: &Gpu, table: &Table, sample: &Sample, is_grouped: bool) {
    let (groups, scope) = (sample.groups(is_grouped), if is_grouped { Scope::new().by(["key"]) } else { Scope::new() });
    let table = &if is_grouped { table.clone() } else { table.select(["x", "y"]).unwrap() };
    let column =
        |found: nu_plugin_gpu::Result<Table>, name: &str| cells_of(gpu, &found.unwrap().column(gpu, name).unwrap());
    let each = |of_group: &dyn Fn(&[usize]) -> Vec<Cell>| Vec::from_iter(groups.iter().flat_map(|rows| of_group(rows)));

    let quantiles = |rows: &[usize]| {
        [[1, 2], [19, 20]]
            .map(|fraction| quantile_of(Int64, SCALE, &sample.cells(1, rows), fraction, Method::Linear, false))
            .into()
    };
    assert_eq!(column(table.quantiles(gpu, &[0.5, 0.95], Method::Linear, &scope), "y"), each(&quantiles));

    let best = |rows: &[usize]| {
        let ranked =
            ranked(Int64, &Vec::from_iter(rows.iter().map(|&row| (row, sample.columns[0][row]))), Ranking::Largest(9));
        ranked.into_iter().map(|(row, _)| nearest_float(sample.columns[1][row]?[0].into())).collect()
    };
    assert_eq!(column(table.top(gpu, "x", Ranking::Largest(9), &scope), "y"), each(&best));

    // The edge is the decimal that it is written as, though its float is 142857142857142.875.
    let bins = Bins::Edges(vec![0.0, 142_857_142_857_142.88, 1e15]);
    let counts = |rows: &[usize]| {
        let below = |limit: u64| sample.cells(0, rows).iter().flatten().filter(|bits| bits[0] < limit).count() as u64;
        [below(142_857_142_857_142_880), below(u64::MAX) - below(142_857_142_857_142_880)]
            .map(|count| Some([count, 0]))
            .into()
    };
    assert_eq!(column(table.histogram(gpu, "x", &bins, &scope), "count"), each(&counts));

    let mut sums = vec![None; ROWS];
    for rows in &groups {
        let mut total = 0;
        for (row, bits) in rows.iter().filter_map(|&row| Some((row, sample.columns[0][row]?))) {
            total += u128::from(bits[0]);
            sums[row] = nearest_float(total);
        }
    }
    assert_eq!(column(table.cumsum(gpu, &scope), "x"), sums);

    let variance = |rows: &[usize]| {
        relation_of(Int64, SCALE, [&sample.cells(0, rows); 2].map(|cells| &cells[..]), Some(false), None)
    };
    let found = table.window(gpu, Reduction::Variance { sample: false }, 4, &scope);
    assert_eq!(column(found, "x"), each(&|rows| rows.windows(4).map(variance).collect()));

    for (relation, found) in [(Some(true), table.covariance(gpu, true, &scope)), (None, table.correlation(gpu, &scope))]
    {
        let with_y = |rows: &[usize]| {
            [0, 1]
                .map(|own| {
                    relation_of(Int64, SCALE, [&sample.cells(own, rows), &sample.cells(1, rows)], relation, None)
                })
                .into()
        };
        assert_eq!(column(found, "y"), each(&with_y));
    }

    let mean =
        |rows: &[usize]| vec![weighted_mean_of(Int64, SCALE, &sample.cells(0, rows), &sample.cells(1, rows), None)];
    assert_eq!(column(table.weighted_mean(gpu, "y", &scope), "x"), each(&mean));
}

#[test]
fn decimals_are_exact_however_the_table_is_read() {
    let (sample, folder) = (Sample::new(), tempfile::TempDir::new().unwrap());
    let path = folder.path().join("t.parquet");
    formats::save_table(&devices()[0], &sample.table(&devices()[0]), &path, true).unwrap();
    let with = |gpu: &Gpu, held_table_bytes| {
        let tuning =
            Tuning { held_table_bytes, trifling_sort: 0, host_lanes: 0, ..internals::tuning(&streaming(gpu, 60)) };
        internals::with_tuning(gpu, tuning)
    };
    let ways = devices().into_iter().flat_map(|gpu| [with(&gpu, 0), with(&gpu, 8000), gpu]);
    for gpu in ways.chain([with(&cramped()[0], 0)]) {
        for is_grouped in [false, true] {
            check(&gpu, &formats::open_table(&gpu, &path, &TableOptions::new()).unwrap(), &sample, is_grouped);
        }
    }
}
