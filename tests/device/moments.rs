//! Skewness, kurtosis and slopes: by kernels and by the processor, of arrays and of tables, whole and in shards.

use crate::arrays::{Twin, along, assert_cells, cells_of, devices, tuned};
use crate::cases::{Case, GROUPS};
use crate::data::{Cell, KINDS, Kind, Random};
use crate::oracle;
use crate::table_files::parquet;
use crate::tables::{streaming, write};
use arrow_array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, RecordBatch, UInt64Array};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::reduction::{self, Accumulator, Groups, Nan, Options, Reduction, Reduction::*, State};
use nu_plugin_gpu::table::{Expr, Scope, Table};
use nu_plugin_gpu::{Error, internals};
use std::sync::Arc;
use tempfile::TempDir;

const SHAPES: [Reduction; 4] =
    [Skewness { sample: false }, Skewness { sample: true }, Kurtosis { sample: false }, Kurtosis { sample: true }];

fn expected(reduction: Reduction, dtype: DType, nan: Option<Nan>, lane: &[Cell]) -> Cell {
    // A group without rows is like one whose cells are missing.
    oracle::reduce(
        reduction,
        dtype,
        oracle::result_type(reduction, dtype),
        nan,
        if lane.is_empty() { &[None] } else { lane },
    )
    .unwrap()
}

#[test]
fn every_kind_of_data_on_every_device() {
    for gpu in devices() {
        for (dtype, kind) in [Float32, Float64, Int64].into_iter().flat_map(|dtype| KINDS.map(|kind| (dtype, kind))) {
            let twin = Twin::random(&gpu, dtype, &[3, 401], kind);
            [SHAPES[2], SHAPES[3], Slope].into_iter().for_each(|reduction| twin.check(reduction, &[1]));
        }
    }
}

#[test]
fn quick_a_fourth_power_may_overflow_or_vanish() {
    for gpu in devices().iter().flat_map(|gpu| [gpu.clone(), internals::folding(gpu)]) {
        for size in [1e300, f64::MAX / 4.0, 5e-324] {
            let twin = Twin::of_values(&gpu, Float64, &[4], [3.0 * size, -size, -size, -size]);
            let found = reduction::reduce(&gpu, &twin.device, Kurtosis { sample: false }, &Options::new()).unwrap();
            assert_eq!(cells_of(&gpu, &found), [Some([(-2f64 / 3.0).to_bits(), 0])], "{size} on {gpu:?}");
        }
    }
}

#[test]
fn any_layout_tuning_and_groups() {
    let mut random = Random(30);
    for dtype in [Float32, Int64, Float64, Bfloat16, Int8, Uint64].into_iter().cycle().take(24) {
        let (mut case, reduction) =
            (Case::new(&mut random, dtype), random.pick(&[SHAPES[0], SHAPES[1], SHAPES[3], Slope]));
        case.groups = case.groups.take().filter(|_| case.twin.host.ndim() == 1);
        let found = reduction::reduce(&case.twin.gpu, &case.twin.device, reduction, &case.options());
        let of_lane = |lane: Vec<(usize, Cell)>| {
            Ok(expected(reduction, dtype, case.nan, &Vec::from_iter(lane.iter().map(|own| own.1))))
        };
        assert_cells(
            &case.twin.gpu,
            found,
            &case.shape(),
            case.lanes().into_iter().map(of_lane),
            &case.describe(reduction),
        );
    }
}

#[test]
fn slopes_against_values_of_the_same_or_another_type() {
    let mut random = Random(31);
    for gpu in devices() {
        for dtypes @ [of_y, of_x] in
            [[Float32; 2], [Float64, Int64], [Int64, Float64], [Uint64, Int64], [Float16, Int32]]
        {
            for kind in [Kind::WholeRange, Kind::Special, Kind::Repeating] {
                let (y, x) = (Twin::gappy(&gpu, of_y, &[4, 90], kind), Twin::gappy(&gpu, of_x, &[90], kind));
                let (nan, x_cells) = (random.pick(&[Nan::Skip, Nan::Propagate]), x.lanes(&[0]).remove(0));
                let expected = y
                    .lanes(&[1])
                    .into_iter()
                    .map(|lane| Ok(oracle::slope(dtypes, [0; 2], Some(nan), [&lane, &x_cells])));
                let found = reduction::slope(&gpu, &y.device, &x.device, &along(&[1]).nan(nan));
                assert_cells(&gpu, found, &[4], expected, &format!("a slope of {dtypes:?}, {kind:?}"));
            }
        }
    }
}

#[test]
fn positions_go_on_from_push_to_push_and_do_not_merge() {
    let (gpu, mut random) = (tuned().remove(0), Random(32));
    let (cells, of_rows) = (random.cells(Float64, Kind::Ordinary, 300), random.skewed_groups(300));
    let [mut whole, mut grouped] = [(); 2].map(|()| Accumulator::new(&gpu, Slope, &Options::new()).unwrap());
    for (cells, of_rows) in cells.chunks(110).zip(of_rows.chunks(110)) {
        let part = Twin::new(&gpu, Float64, &[cells.len()], cells.into()).device;
        whole.push(&part).unwrap();
        grouped.push_groups(&part, &Groups::new(of_rows.into(), GROUPS).unwrap()).unwrap();
        assert!(matches!(whole.push_against(&part, &part), Err(Error::Options(_))));
    }
    assert_eq!(cells_of(&gpu, &whole.finish().unwrap()), [expected(Slope, Float64, None, &cells)]);
    let members = |group: u32| {
        Vec::from_iter(cells.iter().zip(&of_rows).filter(|(_, own)| **own == group).map(|(cell, _)| *cell))
    };
    let of_groups = (0..GROUPS as u32).map(|group| expected(Slope, Float64, None, &members(group)));
    assert_eq!(cells_of(&gpu, &grouped.finish().unwrap()), Vec::from_iter(of_groups));
    assert!(whole.export().unwrap_err().to_string().contains("each shard would count from 0"));
}

#[test]
fn states_of_other_types_merge_through_json() {
    let gpu = devices().remove(0);
    let parts = [(Int64, [3.0, -7.0, 1e15]), (Float32, [0.5, 2f64.powi(100), 2.0]), (Float64, [0.1, 1e-300, 4.0])];
    let all = Twin::of_values(&gpu, Float64, &[9], parts.iter().flat_map(|part| part.1)).lanes(&[0]).remove(0);
    let x = [1.0, 2.0, 4.0];
    let x_cells = Twin::of_values(&gpu, Int64, &[9], x.repeat(3)).lanes(&[0]).remove(0);
    for reduction in SHAPES.into_iter().chain([Slope]) {
        let mut merged = Accumulator::new(&gpu, reduction, &Options::new()).unwrap();
        for (dtype, values) in parts {
            let (mut own, part) = (
                Accumulator::new(&gpu, reduction, &Options::new()).unwrap(),
                Twin::of_values(&gpu, dtype, &[3], values),
            );
            match reduction {
                Slope => own.push_against(&part.device, &Twin::of_values(&gpu, Int64, &[3], x).device).unwrap(),
                _ => own.push(&part.device).unwrap(),
            }
            merged.merge(&State::from_json(&own.export().unwrap().to_json()).unwrap()).unwrap();
        }
        let right = if reduction == Slope {
            oracle::slope([Float64, Int64], [0; 2], None, [&all, &x_cells])
        } else {
            expected(reduction, Float64, None, &all)
        };
        assert_eq!(cells_of(&gpu, &merged.finish().unwrap()), [right], "{reduction:?}");
    }
}

/// A column of `float64` or of ints, which are the digits of decimals if they have a scale.
#[derive(Clone)]
struct Column {
    dtype: DType,
    scale: u32,
    cells: Vec<Cell>,
}

impl Column {
    fn new(random: &mut Random, rows: usize) -> Self {
        let (dtype, scale) = random.pick(&[(Float64, 0), (Float64, 0), (Int64, 0), (Int64, 3), (Uint64, 0)]);
        let kind = random.pick(&KINDS);
        let mut cells = random.cells(dtype, kind, rows);
        random.punch(&mut cells, 9);
        Self { dtype, scale, cells }
    }

    fn array(&self) -> ArrayRef {
        let bits = self.cells.iter().map(|cell| cell.map(|parts| parts[0]));
        match (self.dtype, self.scale) {
            (Float64, _) => Arc::new(Float64Array::from_iter(bits.map(|bits| bits.map(f64::from_bits)))),
            (Uint64, _) => Arc::new(UInt64Array::from_iter(bits)),
            (_, 0) => Arc::new(Int64Array::from_iter(bits.map(|bits| bits.map(u64::cast_signed)))),
            (_, scale) => {
                let digits =
                    Decimal128Array::from_iter(bits.map(|bits| bits.map(|bits| i128::from(bits.cast_signed()))));
                let are_short = digits.iter().flatten().all(|digits| digits.abs() < 10i128.pow(18));
                Arc::new(digits.with_precision_and_scale(if are_short { 18 } else { 30 }, scale as i8).unwrap())
            }
        }
    }

    fn at(&self, rows: &[usize]) -> Vec<Cell> {
        rows.iter().map(|&row| self.cells[row]).collect()
    }
}

/// A filter, groups, decimals, gaps and NaN at once, in a file that is held or streamed.
fn check_table(gpu: &Gpu, seed: u64) {
    const ROWS: usize = 240;
    let (random, folder) = (&mut Random(seed), TempDir::new().unwrap());
    let (keys, y, x) = (random.skewed_groups(ROWS), Column::new(random, ROWS), Column::new(random, ROWS));
    let ints = |ints: Vec<i64>| -> ArrayRef { Arc::new(Int64Array::from(ints)) };
    let (key_column, row_column) =
        (ints(keys.iter().map(|&key| key.into()).collect()), ints((0..ROWS as i64).collect()));
    let batch =
        RecordBatch::try_from_iter([("y", y.array()), ("key", key_column), ("x", x.array()), ("row", row_column)])
            .unwrap();
    let gpu = &if random.below(2) == 0 { streaming(gpu, 200) } else { gpu.clone() };
    let file =
        formats::open_table(gpu, write(&folder, "t.parquet", parquet(&batch, 70)), &TableOptions::new()).unwrap();
    let between =
        |first: i64, end: i64| file.filter(Expr::column("row").ge(first).and(Expr::column("row").lt(end))).unwrap();
    let (table, shards) = (between(7, 230), [between(7, 100), between(100, 230)]);

    let firsts = (7..230).filter(|&row| !keys[7..row].contains(&keys[row]));
    let groups = Vec::from_iter(firsts.map(|first| Vec::from_iter((7..230).filter(|&row| keys[row] == keys[first]))));
    let (nan, shape) = (random.pick(&[Nan::Skip, Nan::Propagate]), random.pick(&SHAPES));
    let of_shape = Vec::from_iter(groups.iter().map(|rows| expected(shape, y.dtype, Some(nan), &y.at(rows))));
    let slope =
        |rows: &Vec<usize>, nan| oracle::slope([y.dtype, x.dtype], [y.scale, x.scale], nan, [&y.at(rows), &x.at(rows)]);
    let slopes = |nan| Vec::from_iter(groups.iter().map(|rows| slope(rows, nan)));

    let check = |found: nu_plugin_gpu::Result<Table>, name: &str, right: &[Cell], what: &str| {
        let found = found.unwrap_or_else(|error| panic!("{what}, seed {seed}: {error}"));
        assert_eq!(cells_of(gpu, &found.column(gpu, name).unwrap()), right, "{what}, seed {seed}, on {gpu:?}");
    };
    let (options, ungrouped) = (Options::new().nan(nan), Scope::new().columns(["y"]));
    let scope = ungrouped.clone().by(["key"]).options(options.clone());
    check(table.reduce(gpu, shape, &scope), "y", &of_shape, &format!("{shape:?}"));
    let states = shards.each_ref().map(|shard| shard.partial(gpu, shape, &scope).unwrap());
    check(Table::merge(gpu, states), "y", &of_shape, &format!("the merged {shape:?}"));
    check(table.slope(gpu, "x", &scope), "y", &slopes(Some(nan)), "the slopes");
    let states = shards.each_ref().map(|shard| shard.partial_slope(gpu, "x", &scope).unwrap());
    check(Table::merge(gpu, states), "y", &slopes(Some(nan)), "the merged slopes");
    check(table.slope(gpu, "x", &ungrouped), "y", &[slope(&Vec::from_iter(7..230), None)], "one slope");

    let fields = || {
        [("shape", Expr::column("y").reduce(shape, &options)), ("slope", Expr::column("y").slope(Expr::column("x")))]
    };
    let states = shards.each_ref().map(|shard| shard.aggregate_partial(gpu, &["key"], fields()).unwrap());
    for (name, right) in [("shape", of_shape), ("slope", slopes(None))] {
        check(table.aggregate(gpu, &["key"], fields()), name, &right, "a field");
        check(Table::merge(gpu, &states), name, &right, "a merged field");
    }
}

#[test]
fn tables_as_the_processor_adds_them_up() {
    let gpu = internals::folding(&devices()[0]);
    (0..120).for_each(|seed| check_table(&gpu, seed));
}

#[test]
fn tables_as_kernels_add_them_up() {
    devices().iter().for_each(|gpu| (0..8).for_each(|seed| check_table(gpu, seed)));
}

#[test]
fn positions_count_the_rows_of_a_streamed_table_and_of_its_groups() {
    let (gpu, mut random, folder) = (streaming(&devices()[0], 60), Random(33), TempDir::new().unwrap());
    let mut y = Column { dtype: Float64, scale: 0, cells: random.cells(Float64, Kind::Ordinary, 200) };
    random.punch(&mut y.cells, 5);
    let keys: ArrayRef = Arc::new(Int64Array::from_iter_values((0..200).map(|row| i64::from(row % 3 > 0))));
    let batch = RecordBatch::try_from_iter([("key", keys), ("y", y.array())]).unwrap();
    let table =
        formats::open_table(&gpu, write(&folder, "t.parquet", parquet(&batch, 70)), &TableOptions::new()).unwrap();
    let slopes = |scope: Scope| cells_of(&gpu, &table.reduce(&gpu, Slope, &scope).unwrap().column(&gpu, "y").unwrap());
    let of_rows =
        |keeps: fn(&usize) -> bool| expected(Slope, Float64, None, &y.at(&Vec::from_iter((0..200).filter(keeps))));
    assert_eq!(slopes(Scope::new()), [of_rows(|_| true)]);
    assert_eq!(slopes(Scope::new().by(["key"])), [of_rows(|row| row % 3 == 0), of_rows(|row| row % 3 > 0)]);
}
