//! Each field of an aggregation has the bits that its statistic has by itself, whichever others are asked for with it.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, KINDS, Random};
use crate::pipelines::{STORED, rows, some_way};
use crate::table_files::Row;
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, DurationNanosecondArray, Float64Array, Int64Array, RecordBatch,
    UInt64Array,
};
use nu_plugin_gpu::DType::{Float32, Float64, Int64, Uint64};
use nu_plugin_gpu::comparison::Tolerance;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::order::{Method, Ranking};
use nu_plugin_gpu::reduction::{Nan, Options, Order, Reduction, Reduction::*};
use nu_plugin_gpu::table::{Expr, Scope, Table};
use nu_plugin_gpu::{DType, Result, internals};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Arc;
use tempfile::TempDir;

const METHODS: [Method; 4] = [Method::Linear, Method::Lower, Method::Higher, Method::Nearest];
const MERGING: [Reduction; 9] = [
    Sum,
    Mean,
    Min,
    Max,
    Count,
    Variance { sample: false },
    Variance { sample: true },
    Stddev { sample: true },
    Norm(Order::One),
];

#[derive(Clone, Copy, Debug)]
enum Statistic {
    Reduce(Reduction),
    Rows,
    Range,
    Quantile(f64, Method),
    Covariance,
    Correlation,
    WeightedMean,
    Distinct,
    First,
    Last,
}

#[derive(Clone, Copy, Debug)]
struct Field {
    statistic: Statistic,
    /// The place of a stored column, or else it takes the product of two.
    column: Option<usize>,
    /// Whether it takes only the rows whose int is above zero.
    is_narrowed: bool,
}

impl Field {
    fn draw(random: &mut Random, merges: bool, has_device: bool) -> Self {
        use Statistic::*;
        let (quantile, by_kernels) =
            (Quantile(random.pick(&[0.0, 0.5, 0.95, 1.0 / 3.0]), random.pick(&METHODS)), random.pick(&[ArgMax, Any]));
        let all = [
            Rows,
            Range,
            quantile,
            quantile,
            Covariance,
            Correlation,
            Distinct,
            First,
            Last,
            WeightedMean,
            Reduce(by_kernels),
        ];
        let others = &all[..if merges {
            2
        } else if has_device {
            all.len()
        } else {
            all.len() - 2
        }];
        let statistic = if random.below(2) == 0 { Reduce(random.pick(&MERGING)) } else { random.pick(others) };
        let takes_cells = matches!(statistic, Distinct | First | Last);
        let column =
            if takes_cells { Some(1 + random.index(3)) } else { random.pick(&[Some(2), Some(3), Some(3), None]) };
        Self { statistic, column, is_narrowed: random.below(4) == 0 }
    }

    fn value(self) -> Expr {
        self.column.map_or(Expr::column("int") * Expr::column("sorted"), |place| Expr::column(STORED[place]))
    }

    fn expr(self) -> Expr {
        let narrowed = |value: Expr| if self.is_narrowed { value.filter(Expr::column("int").gt(0)) } else { value };
        let (value, other, options) = (narrowed(self.value()), narrowed(Expr::column("sorted") + 1), &Options::new());
        match self.statistic {
            Statistic::Reduce(reduction) => value.reduce(reduction, options),
            Statistic::Rows => value.len(),
            Statistic::Range => value.clone().max() - value.min(),
            Statistic::Quantile(fraction, method) => value.quantile(fraction, method, options),
            Statistic::Covariance => value.covariance(other, true),
            Statistic::Correlation => value.correlation(other),
            Statistic::WeightedMean => value.weighted_mean(other),
            Statistic::Distinct => value.count_distinct(),
            Statistic::First => value.first(),
            Statistic::Last => value.last(),
        }
    }

    /// Its cell for each group, from the command that takes just this statistic, or else from the rows themselves.
    fn by_itself(self, gpu: &Gpu, rows: &[Row], keys: &[&str]) -> Result<Vec<Cell>> {
        let table = internals::piped_table(&STORED, rows)?;
        let value = if self.is_narrowed { self.value().mask(Expr::column("int").gt(0)) } else { self.value() };
        let table = table.insert("value", value)?.insert("other", Expr::column("sorted") + 1)?;
        let scope = if keys.is_empty() { Scope::new() } else { Scope::new().by(keys.iter().copied()) };
        let (alone, pair) = (&scope.clone().columns(["value"]), &scope.columns(["value", "other"]));
        let cells = |result: Table| Ok(cells_of(gpu, &result.column(gpu, "value")?));
        let second_rows = |cells: Vec<Cell>| cells.into_iter().skip(1).step_by(2).collect();
        match self.statistic {
            Statistic::Reduce(reduction) => cells(table.reduce(gpu, reduction, alone)?),
            Statistic::Range => {
                let [most, least] = [Max, Min].map(|end| cells(table.reduce(gpu, end, alone)?));
                let difference = |[a, _]: [u64; 2], [b, _]: [u64; 2]| match self.column {
                    Some(3) => [(f64::from_bits(a) - f64::from_bits(b)).to_bits(), 0],
                    _ => [a.wrapping_sub(b), 0],
                };
                Ok(most?.into_iter().zip(least?).map(|(a, b)| Some(difference(a?, b?))).collect())
            }
            Statistic::Quantile(fraction, method) => cells(table.quantiles(gpu, &[fraction], method, alone)?),
            Statistic::Covariance => cells(table.covariance(gpu, true, pair)?).map(second_rows),
            Statistic::Correlation => cells(table.correlation(gpu, pair)?).map(second_rows),
            Statistic::WeightedMean => cells(table.weighted_mean(gpu, "other", alone)?),
            _ => Ok(groups(rows, keys).iter().map(|group| self.of_rows(group)).collect()),
        }
    }

    fn of_rows(self, group: &[&Row]) -> Cell {
        let bits = |row: &&Row| match self.column {
            Some(3) => row[3].as_f64().map(f64::to_bits),
            place => row[place.unwrap_or(1)].as_i64().map(i64::cast_unsigned),
        };
        let mut cells =
            group.iter().filter(|row| !self.is_narrowed || row[2].as_i64().is_some_and(|int| int > 0)).map(bits);
        let word = match self.statistic {
            Statistic::Rows => cells.count() as u64,
            Statistic::Distinct => HashSet::<u64>::from_iter(cells.flatten()).len() as u64,
            Statistic::First => cells.next()??,
            _ => cells.next_back()??,
        };
        Some([word, 0])
    }
}

/// In order of first appearance.
fn groups<'a>(rows: &'a [Row], keys: &[&str]) -> Vec<Vec<&'a Row>> {
    let key_of = |row: &Row| {
        Vec::from_iter((0..STORED.len()).filter(|&place| keys.contains(&STORED[place])).map(|place| row[place].clone()))
    };
    let mut groups = Vec::<(Vec<Value>, Vec<&Row>)>::new();
    for row in rows {
        match groups.iter_mut().find(|(key, _)| *key == key_of(row)) {
            Some((_, members)) => members.push(row),
            None => groups.push((key_of(row), vec![row])),
        }
    }
    groups.into_iter().map(|(_, members)| members).collect()
}

#[test]
fn each_field_has_the_bits_of_the_single_command_held_streamed_and_merged() {
    let (mut random, folder, reference) = (Random(27), TempDir::new().unwrap(), &devices()[0]);
    for round in 0..150 {
        let (count, merges, has_device) = (1 + random.index(90), round % 3 == 0, round % 2 == 0);
        let (rows, keys) =
            (rows(&mut random, count), random.pick(&[&[][..], &["key"], &["key", "int"], &["key", "sorted", "int"]]));
        let fields = Vec::from_iter((0..1 + random.index(9)).map(|_| Field::draw(&mut random, merges, has_device)));
        let named = || fields.iter().enumerate().map(|(place, field)| (format!("f{place}"), field.expr()));
        let expected = Vec::from_iter(fields.iter().map(|field| field.by_itself(reference, &rows, keys).unwrap()));
        for _ in 0..3 {
            let (gpu, table, way) = some_way(&mut random, &folder, &rows, has_device);
            let found = if merges {
                let cut = random.index(rows.len()) as i64;
                let shards = [Expr::column("sorted").lt(cut), Expr::column("sorted").ge(cut)];
                Table::merge(
                    &gpu,
                    shards.map(|shard| table.filter(shard).unwrap().aggregate_partial(&gpu, keys, named()).unwrap()),
                )
            } else {
                table.aggregate(&gpu, keys, named())
            };
            let found = found.unwrap_or_else(|error| panic!("round {round}: {error}: {fields:?} by {keys:?}, {way}"));
            assert_eq!(found.names()[..keys.len()], *keys);
            for (place, (field, expected)) in fields.iter().zip(&expected).enumerate() {
                let cells = cells_of(&gpu, &found.column(&gpu, &format!("f{place}")).unwrap());
                assert_eq!(cells, *expected, "round {round}: {field:?} of {fields:?} by {keys:?}, {way}");
            }
        }
    }
}

/// The rows are sorted, so each displaces an earlier one, and there are enough of them for those to be dropped on the way.
#[test]
fn the_top_rows_and_the_last_cells_outlast_those_that_they_displace() {
    let (mut random, folder, reference) = (Random(28), TempDir::new().unwrap(), &devices()[0]);
    let mut rows = rows(&mut random, 12_000);
    // The one row of the last group now has to outlast all that come after it.
    rows[1000..].rotate_right(1);
    let top =
        Vec::from_iter(groups(&rows, &["key"]).iter().flat_map(|group| group.iter().rev().take(3).copied().cloned()));
    let expected = internals::piped_table(&STORED, &top).unwrap();
    let last = Field { statistic: Statistic::Last, column: Some(3), is_narrowed: false };
    for _ in 0..8 {
        let (gpu, table, way) = some_way(&mut random, &folder, &rows, false);
        let found = table.top(&gpu, "sorted", Ranking::Largest(3), &Scope::new().by(["key"])).unwrap();
        let compared = found.compare(reference, &expected, Tolerance::default()).unwrap();
        assert!(compared.iter().all(|(_, column)| column.is_ok()), "{compared:?}, {way}");
        let ends = table.aggregate(&gpu, &["key"], [("last", last.expr())]).unwrap().column(&gpu, "last").unwrap();
        assert_eq!(cells_of(&gpu, &ends), last.by_itself(reference, &rows, &["key"]).unwrap(), "{way}");
    }
}

/// A column of each type, with numbers of every kind and some missing cells, and a column of groups.
fn hard_table(random: &mut Random, gpu: &Gpu) -> Table {
    let mut words = |dtype: DType| {
        let mut cells = Vec::from_iter(KINDS.into_iter().flat_map(|kind| random.cells(dtype, kind, 24)));
        random.punch(&mut cells, 9);
        cells.into_iter().map(|cell| cell.map(|[word, _]| word))
    };
    let decimals = Decimal128Array::from_iter(words(Int64).map(|word| Some(i128::from(word? as i64 >> 12))));
    let zeros = words(Int64).map(|word| Some([0.0, -0.0, 1.0][(word? >> 7) as usize % 3]));
    let columns: [(&str, ArrayRef); 8] = [
        (
            "group",
            Arc::new(Int64Array::from_iter_values((0..240).map(|row| if row % 5 == 0 { row % 7 } else { row / 12 }))),
        ),
        ("float", Arc::new(Float64Array::from_iter(words(Float64).map(|word| word.map(f64::from_bits))))),
        ("zeros", Arc::new(Float64Array::from_iter(zeros))),
        ("int", Arc::new(Int64Array::from_iter(words(Int64).map(|word| word.map(u64::cast_signed))))),
        ("unsigned", Arc::new(UInt64Array::from_iter(words(Uint64)))),
        ("bool", Arc::new(BooleanArray::from_iter(words(Int64).map(|word| Some(word? % 3 == 0))))),
        ("duration", Arc::new(DurationNanosecondArray::from_iter(words(Int64).map(|word| Some(word? as i64 >> 8))))),
        ("decimal", Arc::new(decimals.with_precision_and_scale(18, 3).unwrap())),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let table = Table::from_batches(gpu, &batch.schema(), [batch]).unwrap();
    table.insert("narrow", Expr::column("float").cast(Float32)).unwrap()
}

#[test]
fn the_hosts_quantiles_spreads_and_rankings_have_the_bits_of_the_kernels() {
    let (mut random, host, gpu) = (Random(9), &internals::without_device(), &devices()[0]);
    let table = hard_table(&mut random, gpu);
    let typed = |gpu: &Gpu, result: Result<Table>, name: &str| {
        let column =
            result.and_then(|result| result.column(gpu, name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        (column.dtype(), cells_of(gpu, &column))
    };
    for name in ["float", "zeros", "int", "unsigned", "bool", "duration", "decimal", "narrow"] {
        for options in [Options::new(), Options::new().nan(Nan::Skip)] {
            let scope = &Scope::new().options(options.clone()).by(["group"]).columns([name]);
            for (method, fraction) in
                METHODS.into_iter().flat_map(|method| [0.0, 0.5, 0.29, 1.0].map(|fraction| (method, fraction)))
            {
                let on_host = table.aggregate(
                    host,
                    &["group"],
                    [(name, Expr::column(name).quantile(fraction, method, &options))],
                );
                let by_kernels = table.quantiles(gpu, &[fraction], method, scope);
                assert_eq!(
                    typed(host, on_host, name),
                    typed(gpu, by_kernels, name),
                    "{method:?} {fraction} of {name}, {options:?}"
                );
            }
            let spreads = [Mean, Variance { sample: true }, Stddev { sample: false }];
            for (route, reduction) in
                [host, gpu].into_iter().flat_map(|route| spreads.map(|reduction| (route, reduction)))
            {
                let fields = spreads.map(|own| (format!("{own:?}"), Expr::column(name).reduce(own, &options)));
                let shared = typed(route, table.aggregate(route, &["group"], fields), &format!("{reduction:?}"));
                assert_eq!(
                    shared,
                    typed(gpu, table.reduce(gpu, reduction, scope), name),
                    "{reduction:?} of {name}, {options:?}"
                );
            }
        }
        for ranking in [Ranking::Largest(1), Ranking::Largest(3), Ranking::Smallest(40)] {
            let [on_host, by_kernels] = [host, gpu].map(|route| {
                table.top(route, name, ranking, &Scope::new().by(["group"])).unwrap().to_batch(route).unwrap()
            });
            assert_eq!(
                format!("{:?}", on_host.columns()),
                format!("{:?}", by_kernels.columns()),
                "{ranking:?} of {name}"
            );
            assert_eq!(on_host, by_kernels, "{ranking:?} of {name}");
        }
    }
}

#[test]
fn a_distinct_count_beyond_its_memory_takes_more_passes_and_at_last_is_refused() {
    let row = |row: usize| vec![json!(row % 3), json!(row * row % 20_011), json!(format!("user {}", row * 7 % 5003))];
    let table = internals::piped_table(&["key", "number", "name"], &Vec::from_iter((0..30_000).map(row))).unwrap();
    let within = |distinct_bytes: usize| {
        let host = internals::without_device();
        let gpu = &internals::with_tuning(&host, internals::Tuning { distinct_bytes, ..internals::tuning(&host) });
        let counts = table.count_distinct(gpu, &Scope::new().by(["key"]))?;
        Ok(["number", "name"].map(|name| cells_of(gpu, &counts.column(gpu, name).unwrap())))
    };
    let expected = [1, 2].map(|place| {
        let count =
            |key| HashSet::<String>::from_iter((key..30_000).step_by(3).map(|at| row(at)[place].to_string())).len();
        Vec::from_iter((0..3).map(|key| Some([count(key) as u64, 0])))
    });
    assert_eq!(within(usize::MAX).unwrap(), expected);
    assert_eq!(within(60_000).unwrap(), expected);
    let refused: Result<_> = within(0);
    assert!(refused.unwrap_err().to_string().contains("fit the host's memory"));
}
