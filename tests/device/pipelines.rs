//! Random pipelines of filters, new columns and views, which end in each aggregate. However the table is read, cut, shared among
//! threads and reduced, they give the oracle's bits, its order of groups, and its first error.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, Random};
use crate::oracle;
use crate::order::{quantile_of, ranked};
use crate::pairs::relation_of;
use crate::table_files::{self, EXTENSIONS, Row};
use crate::tables::{streaming, write};
use arrow_array::cast::AsArray;
use nu_plugin_gpu::DType::{self, Float64, Int64};
use nu_plugin_gpu::Result;
use nu_plugin_gpu::comparison::Tolerance;
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::order::{Bins, Method, Ranking};
use nu_plugin_gpu::reduction::{Reduction, Reduction::*};
use nu_plugin_gpu::table::{Expr, Scope, Table};
use serde_json::{Value, json};
use std::collections::HashMap;
use tempfile::TempDir;

pub const STORED: [&str; 4] = ["key", "sorted", "int", "float"];
const KEYS: [&str; 4] = ["a", "b", "c", "longer than twelve bytes"];
const HUGE: i64 = i64::MAX / 8;

/// A row by the names of its columns.
type Record = HashMap<&'static str, Value>;

#[derive(Clone, Debug)]
enum Step {
    /// It keeps some morsels whole, and empties others.
    Between(i64, i64),
    Above(i64),
    Key(&'static str),
    NegativeOrMissing,
    Product,
    Shifted,
    /// These two fail for some rows.
    Huge,
    Quotient,
    Reversed,
    Rotated,
}

impl Step {
    fn new_column(&self) -> Option<(&'static str, DType)> {
        match self {
            Self::Product => Some(("product", Int64)),
            Self::Shifted => Some(("shifted", Float64)),
            Self::Huge => Some(("huge", Int64)),
            Self::Quotient => Some(("quotient", Int64)),
            _ => None,
        }
    }

    fn may_fail(&self) -> bool {
        matches!(self, Self::Huge | Self::Quotient)
    }

    fn of_table(&self, gpu: &Gpu, table: &Table) -> Result<Table> {
        let [key, sorted, int, float] = STORED.map(Expr::column);
        let insert = |value| table.insert(self.new_column().unwrap().0, value);
        match *self {
            Self::Between(low, high) => table.filter(sorted.clone().ge(low).and(sorted.lt(high))),
            Self::Above(least) => table.filter(int.gt(least)),
            Self::Key(word) => table.filter(key.ne(word)),
            Self::NegativeOrMissing => table.filter(float.lt(0).or(int.eq(Expr::null()))),
            Self::Product => insert(int * sorted),
            Self::Shifted => insert(float + int),
            Self::Huge => insert((int * HUGE).modulo(1000)),
            Self::Quotient => insert(sorted.floor_div(int - 9)),
            Self::Reversed => internals::take_rows(gpu, table, &Vec::from_iter((0..table.rows(gpu)? as i64).rev())),
            Self::Rotated => table.select(table.names().iter().cycle().skip(2).take(table.names().len())),
        }
    }

    /// Whether the row stays, or else the column that fails.
    fn of_record(&self, record: &mut Record) -> Result<bool, &'static str> {
        let (sorted, int, float) =
            (record["sorted"].as_i64().unwrap(), record["int"].as_i64(), record["float"].as_f64());
        let name = self.new_column().map_or("", |(name, _)| name);
        let value = match *self {
            Self::Between(low, high) => return Ok((low..high).contains(&sorted)),
            Self::Above(least) => return Ok(int.is_some_and(|int| int > least)),
            Self::Key(word) => return Ok(record["key"].as_str().is_some_and(|key| key != word)),
            Self::NegativeOrMissing => return Ok(float.is_some_and(|float| float < 0.0) || int.is_none()),
            Self::Reversed | Self::Rotated => return Ok(true),
            Self::Product => json!(int.map(|int| int * sorted)),
            Self::Shifted => json!(float.zip(int).map(|(float, int)| float + int as f64)),
            Self::Huge => {
                json!(int.map(|int| int.checked_mul(HUGE).ok_or(name)).transpose()?.map(|huge| huge.rem_euclid(1000)))
            }
            Self::Quotient if int == Some(9) => return Err(name),
            Self::Quotient => json!(int.map(|int| (-sorted).div_euclid(9 - int))),
        };
        record.insert(name, value);
        Ok(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Aggregate {
    Reduce(Reduction),
    Merged(Reduction),
    Median,
    Top,
    Histogram,
    Cumsum,
    Window,
    Covariance,
    Compare,
}

const AGGREGATES: [Aggregate; 14] = {
    use Aggregate::*;
    let spread = Stddev { sample: false };
    [
        Reduce(Sum),
        Reduce(Mean),
        Reduce(Min),
        Reduce(spread),
        Reduce(Count),
        Reduce(ArgMax),
        Merged(Sum),
        Median,
        Top,
        Histogram,
        Cumsum,
        Window,
        Covariance,
        Compare,
    ]
};

#[derive(Debug)]
struct Pipeline {
    steps: Vec<Step>,
    aggregate: Aggregate,
    is_grouped: bool,
}

/// The key of each row of a result if it has keys, and the cells of its other columns by name.
type Outcome = (Vec<Option<String>>, HashMap<String, Vec<Cell>>);

fn bits(cell: &Value, dtype: DType) -> Cell {
    Some([if dtype == Float64 { cell.as_f64()?.to_bits() } else { cell.as_i64()? as u64 }, 0])
}

impl Pipeline {
    fn draw(random: &mut Random, aggregate: Aggregate, rows: usize) -> Self {
        let low = random.index(rows / 2 + 1) as i64;
        let filters = [
            Step::Between(low, low + rows as i64 / 2 + 1),
            Step::Above(random.index(12) as i64 - 9),
            Step::Key(random.pick(&KEYS)),
        ];
        let others = [
            Step::NegativeOrMissing,
            Step::Product,
            Step::Shifted,
            Step::Reversed,
            Step::Rotated,
            Step::Huge,
            Step::Quotient,
        ];
        let mut pool = [&filters[..], &others].concat();
        let mut steps = Vec::from_iter((0..random.index(6)).map(|_| pool.swap_remove(random.index(pool.len()))));
        // Only a column that is used is computed, and so can fail.
        let last_view = steps.iter().position(|step| matches!(step, Step::Reversed)).unwrap_or(0);
        let (uses_all, mut place) = (!matches!(aggregate, Aggregate::Top | Aggregate::Histogram), 0..);
        steps.retain(|step| place.next() >= Some(last_view) && uses_all || !step.may_fail());
        Self { steps, aggregate, is_grouped: aggregate != Aggregate::Compare && random.below(3) > 0 }
    }

    fn numbers(&self) -> Vec<(&'static str, DType)> {
        let stored = [("sorted", Int64), ("int", Int64), ("float", Float64)];
        stored.into_iter().chain(self.steps.iter().filter_map(Step::new_column)).collect()
    }

    /// The rows that come out of its steps, or else the column that fails for the first row.
    fn records(&self, rows: &[Row]) -> Result<Vec<Record>, &'static str> {
        let mut records: Vec<Record> = rows.iter().map(|row| STORED.into_iter().zip(row.clone()).collect()).collect();
        for steps in self.steps.split_inclusive(|step| matches!(step, Step::Reversed)) {
            let mut kept = Vec::new();
            for mut record in records {
                let stays =
                    steps.iter().try_fold(true, |stays, step| Ok::<_, &str>(stays && step.of_record(&mut record)?))?;
                kept.extend(stays.then_some(record));
            }
            if matches!(steps.last(), Some(Step::Reversed)) {
                kept.reverse();
            }
            records = kept;
        }
        Ok(records)
    }

    fn expected(&self, records: &[Record]) -> Outcome {
        let key_of = |row: usize| records[row]["key"].as_str().filter(|_| self.is_grouped).map(String::from);
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for row in 0..records.len() {
            match groups.iter_mut().find(|group| key_of(group[0]) == key_of(row)) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        let cells = |name: &str, dtype, rows: &[usize]| {
            Vec::from_iter(rows.iter().map(|&row| bits(&records[row][name], dtype)))
        };
        let reduce = |reduction, dtype, lane: &[Cell]| {
            oracle::reduce(reduction, dtype, oracle::result_type(reduction, dtype), None, lane).unwrap()
        };
        let best = |rows: &[usize]| {
            let lane = Vec::from_iter(rows.iter().copied().zip(cells("float", Float64, rows)));
            Vec::from_iter(ranked(Float64, &lane, Ranking::Largest(2)).into_iter().map(|(row, _)| row))
        };
        let of_group = |name: &str, dtype: DType, rows: &[usize]| match self.aggregate {
            // A position is a row of the table.
            Aggregate::Reduce(ArgMax) => {
                vec![reduce(ArgMax, dtype, &cells(name, dtype, rows)).map(|[at, _]| [rows[at as usize] as u64, 0])]
            }
            Aggregate::Reduce(Sum) | Aggregate::Merged(_) => vec![reduce(Sum, dtype, &cells(name, dtype, rows))],
            Aggregate::Reduce(reduction) => vec![reduce(reduction, dtype, &cells(name, dtype, rows))],
            Aggregate::Median => vec![quantile_of(dtype, 0, &cells(name, dtype, rows), [1, 2], Method::Linear, false)],
            Aggregate::Top => cells(name, dtype, &best(rows)),
            Aggregate::Window => {
                cells(name, dtype, rows).windows(3).map(|window| reduce(Mean, dtype, window)).collect()
            }
            Aggregate::Cumsum => {
                let lane = cells(name, dtype, rows);
                (0..lane.len()).map(|last| lane[last].and_then(|_| reduce(Sum, dtype, &lane[..=last]))).collect()
            }
            Aggregate::Covariance => {
                let floats = |name| cells(name, Float64, rows);
                self.names_in_order()
                    .into_iter()
                    .map(|other| relation_of(Float64, 0, [&floats(other), &floats(name)], Some(false), None))
                    .collect()
            }
            Aggregate::Histogram => {
                let count = |low, high| {
                    rows.iter()
                        .filter(|&&row| records[row]["int"].as_i64().is_some_and(|int| (low..high).contains(&int)))
                        .count()
                };
                [count(-5, 0), count(0, 6)].map(|count| Some([count as u64, 0])).into()
            }
            Aggregate::Compare => vec![Some([0, 0])],
        };
        let numbers = if self.aggregate == Aggregate::Histogram { vec![("count", Int64)] } else { self.numbers() };
        let (mut keys, mut columns) = (Vec::new(), HashMap::new());
        for (name, dtype) in numbers {
            let results = groups.iter().flat_map(|rows| {
                of_group(name, dtype, rows).into_iter().enumerate().map(move |(at, cell)| (rows, at, cell))
            });
            let mut results = Vec::from_iter(results);
            if self.aggregate == Aggregate::Cumsum {
                results.sort_by_key(|&(rows, at, _)| rows[at]);
            }
            keys = results.iter().filter(|_| self.is_grouped).map(|(rows, ..)| key_of(rows[0])).collect();
            columns.insert(name.into(), results.into_iter().map(|(.., cell)| cell).collect());
        }
        (keys, columns)
    }

    /// Those of the columns of numbers, once the steps have been taken.
    fn names_in_order(&self) -> Vec<&'static str> {
        let mut names = Vec::from(STORED);
        for step in &self.steps {
            names.extend(step.new_column().map(|(name, _)| name));
            names.rotate_left(if let Step::Rotated = step { 2 } else { 0 });
        }
        names.into_iter().filter(|&name| name != "key").collect()
    }

    /// With `settles`, each step is done at once if the table is in memory, as it is in the shell.
    fn found(&self, gpu: &Gpu, mut table: Table, settles: bool, records: &[Record]) -> Result<Outcome> {
        for step in &self.steps {
            table = step.of_table(gpu, &table)?;
            table = if settles { internals::settled(gpu, table)? } else { table };
        }
        let scope = &if self.is_grouped { Scope::new().by(["key"]) } else { Scope::new().numeric_only(true) };
        let result = match self.aggregate {
            Aggregate::Reduce(reduction) => table.reduce(gpu, reduction, scope),
            Aggregate::Merged(reduction) => Table::merge(gpu, [table.partial(gpu, reduction, scope)?]),
            Aggregate::Median => table.quantiles(gpu, &[0.5], Method::Linear, scope)?.reject(["quantile"]),
            Aggregate::Top => table.top(gpu, "float", Ranking::Largest(2), scope),
            Aggregate::Histogram => {
                table.histogram(gpu, "int", &Bins::Edges(vec![-5.0, 0.0, 5.0]), scope)?.reject(["from", "to"])
            }
            Aggregate::Cumsum => table.cumsum(gpu, scope),
            Aggregate::Window => table.window(gpu, Mean, 3, scope),
            Aggregate::Covariance => table.covariance(gpu, false, scope)?.reject(["column"]),
            Aggregate::Compare => {
                let names = self.names_in_order();
                let rows = Vec::from_iter(
                    records.iter().map(|record| names.iter().map(|name| record[name].clone()).collect()),
                );
                let compared =
                    table.select(&names)?.compare(gpu, &internals::piped_table(&names, &rows)?, Tolerance::new())?;
                let mismatches =
                    compared.into_iter().map(|(name, own)| (name, vec![Some([u64::from(!own.is_ok()), 0])]));
                return Ok((Vec::new(), mismatches.collect()));
            }
        }?;
        let keys = self.is_grouped.then(|| result.select(["key"])?.to_batch(gpu)).transpose()?;
        // Keys that are all missing have no type.
        let keys = keys.iter().flat_map(|keys| {
            (0..keys.num_rows())
                .map(|row| keys["key"].is_valid(row).then(|| keys["key"].as_string::<i64>().value(row).into()))
        });
        let column = |name: &str| Ok((name.to_owned(), cells_of(gpu, &result.column(gpu, name)?)));
        Ok((
            keys.collect(),
            result.names().into_iter().filter(|&name| name != "key").map(column).collect::<Result<_>>()?,
        ))
    }
}

/// Only the last row shows for certain that `float` is no column of ints, so a streamed table may have to start again.
pub fn rows(random: &mut Random, count: usize) -> Vec<Row> {
    let has_fractions = random.below(2) == 0;
    let mut row = |sorted: usize| {
        let float = if has_fractions {
            json!(random.unit() * 2f64.powi(random.below(90) as i32 - 45))
        } else {
            json!(random.below(50) as i64 - 25)
        };
        let int = if random.below(40) == 0 { 9 } else { random.below(17) as i64 - 8 };
        let [key, int, float] = [json!(random.pick(&KEYS)), json!(int), float]
            .map(|cell| if random.below(6) == 0 { Value::Null } else { cell });
        vec![key, json!(sorted), int, float]
    };
    (0..count).map(&mut row).chain([vec![json!("last"), json!(count), json!(3), json!(-0.1)]]).collect()
}

/// One of the ways to come by a table, and to work on it.
pub fn some_way(random: &mut Random, folder: &TempDir, rows: &[Row], needs_device: bool) -> (Gpu, Table, String) {
    let (route, source, extension) =
        (random.index(if needs_device { 2 } else { 3 }), random.index(4), random.pick(&EXTENSIONS));
    let gpu = [random.pick(&devices()), internals::folding(&random.pick(&devices())), internals::without_device()]
        [route]
        .clone();
    let gpu = if source >= 2 { streaming(&gpu, 1 + random.index(40)) } else { gpu };
    let (morsel_rows, threads, local_group_bytes) =
        (random.pick(&[1, 3, 16, 8192]), random.pick(&[1, 2, 5]), random.pick(&[0, 400, 1 << 20]));
    let (trial_groups, distinct_bytes) = (random.pick(&[2, 1 << 17]), random.pick(&[9000, usize::MAX]));
    let gpu = internals::with_tuning(
        &gpu,
        Tuning {
            morsel_rows,
            scan_threads: Some(threads),
            local_group_bytes,
            trial_groups,
            distinct_bytes,
            ..internals::tuning(&gpu)
        },
    );
    // Parquet has the statistics by which rows are left unread.
    let extension = if source == 3 { "parquet" } else { extension };
    let path =
        write(folder, &format!("table.{extension}"), table_files::file(extension, &STORED, rows, 1 + random.index(12)));
    let table = if source == 0 {
        internals::piped_table(&STORED, rows)
    } else {
        formats::open_table(&gpu, path, &TableOptions::new())
    };
    let described = format!(
        "route {route}, source {source}, {extension}, {morsel_rows} rows, {threads} threads, {local_group_bytes} bytes"
    );
    (gpu, table.unwrap(), described)
}

#[test]
fn every_way_through_a_pipeline_gives_the_oracles_bits() {
    let (mut random, folder, mut failures, mut answers) = (Random(26), TempDir::new().unwrap(), 0, 0);
    for round in 0..20 * AGGREGATES.len() {
        let count = random.index(70);
        let (rows, pipeline) =
            (rows(&mut random, count), Pipeline::draw(&mut random, AGGREGATES[round % AGGREGATES.len()], count));
        let records = pipeline.records(&rows);
        if records.as_ref().is_ok_and(Vec::is_empty) {
            continue;
        }
        let is_folded =
            matches!(pipeline.aggregate, Aggregate::Reduce(_) | Aggregate::Merged(_) | Aggregate::Covariance);
        let mut messages = Vec::new();
        for _ in 0..4 {
            let (gpu, table, way) =
                some_way(&mut random, &folder, &rows, !is_folded || pipeline.aggregate == Aggregate::Reduce(ArgMax));
            // A step that is done at once fails for all its rows before the next sees any.
            let settles = random.below(2) == 0 && pipeline.steps.iter().filter(|step| step.may_fail()).count() < 2;
            let found = pipeline.found(&gpu, table, settles, records.as_deref().unwrap_or_default());
            match &records {
                Ok(records) => assert_eq!(
                    found.map_err(|error| error.to_string()),
                    Ok(pipeline.expected(records)),
                    "round {round}: {pipeline:?}, {way}"
                ),
                // Tables whose rows differ in number are not read to their end.
                Err(_) if pipeline.aggregate == Aggregate::Compare => {}
                Err(column) => {
                    messages.push(found.expect_err(&way).to_string());
                    assert!(messages[0].contains(&format!("column `{column}`")), "round {round}: {messages:?}");
                    assert_eq!(messages.first(), messages.last(), "round {round}: {pipeline:?}, {way}");
                }
            }
        }
        (failures, answers) = (failures + usize::from(!messages.is_empty()), answers + usize::from(records.is_ok()));
    }
    assert!(failures >= 15 && answers >= 200, "{failures} pipelines failed, and {answers} had answers");
}
