//! A streamed table whose filter drops rows from only some of its portions. Every column must keep its own results.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, Random};
use crate::oracle;
use crate::order::quantile_of;
use crate::pairs::relation_of;
use crate::table_files::{self, EXTENSIONS, Row};
use crate::tables::{streaming, write};
use nu_plugin_gpu::DType::Int64;
use nu_plugin_gpu::Result;
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use nu_plugin_gpu::order::Method;
use nu_plugin_gpu::reduction::{Options, Reduction};
use nu_plugin_gpu::table::{Expr, Scope, Table};
use serde_json::json;
use std::path::Path;
use tempfile::TempDir;

/// The last is inserted, as twice one of the others.
const NAMES: [&str; 5] = ["a", "b", "c", "d", "twice"];
const STORED: usize = 4;
const ROWS: usize = 300;

struct Query {
    /// The columns that must be above zero, each in a filter of its own.
    tested: Vec<usize>,
    doubled: usize,
}

impl Query {
    fn table(&self, gpu: &Gpu, path: &Path) -> Result<Table> {
        let mut table = formats::open_table(gpu, path, &TableOptions::new())?;
        for &column in &self.tested {
            table = table.filter(Expr::column(NAMES[column]).gt(0))?;
        }
        table.insert(NAMES[STORED], Expr::column(NAMES[self.doubled]) * 2)
    }

    fn columns(&self, rows: &[[i64; STORED]]) -> Vec<Vec<Cell>> {
        let left = || rows.iter().filter(|row| self.tested.iter().all(|&column| row[column] > 0));
        let cell = |row: &[i64; STORED], column: usize| row.get(column).copied().unwrap_or(2 * row[self.doubled]);
        (0..NAMES.len()).map(|column| left().map(|row| Some([cell(row, column) as u64, 0])).collect()).collect()
    }
}

#[test]
fn columns_keep_their_places_from_one_portion_to_the_next() {
    let (mut random, folder) = (Random(24), TempDir::new().unwrap());
    for _ in 0..12 {
        // Each column has a magnitude of its own, and a few cells in one stretch of rows fail a filter.
        let mut numbers: Vec<[i64; STORED]> =
            (0..ROWS).map(|_| [1, 100, 10_000, 1_000_000].map(|unit| unit * (1 + random.below(9) as i64))).collect();
        let tested = Vec::from_iter((0..1 + random.index(2)).map(|_| random.index(STORED)));
        let stretch = random.pick(&[0, ROWS / 2, ROWS - 5]);
        tested.iter().for_each(|&column| numbers[stretch + random.index(5)][column] = -1);
        let query = Query { tested, doubled: random.index(STORED) };

        let rows: Vec<Row> = numbers.iter().map(|row| row.iter().map(|&cell| json!(cell)).collect()).collect();
        let extension = random.pick(&EXTENSIONS);
        let path = write(&folder, &format!("t.{extension}"), table_files::file(extension, &NAMES[..STORED], &rows, 7));
        let gpu = streaming(&random.pick(&devices()), 24);
        let gpu = &if random.below(2) == 0 { internals::folding(&gpu) } else { gpu };
        let (table, columns, all) = (query.table(gpu, &path).unwrap(), query.columns(&numbers), Scope::new());

        let check = |what: &str, found: Result<Table>, expected: &dyn Fn(&[Cell]) -> Vec<Cell>| {
            let found = found.unwrap_or_else(|error| panic!("{what}: {error}"));
            for (name, cells) in NAMES.iter().zip(&columns) {
                assert_eq!(cells_of(gpu, &found.column(gpu, name).unwrap()), expected(cells), "{what} of `{name}`");
            }
        };
        let reduced = |reduction, cells: &[Cell]| oracle::reduce(reduction, Int64, Int64, None, cells).unwrap();
        check("sum", table.reduce(gpu, Reduction::Sum, &all), &|cells| vec![reduced(Reduction::Sum, cells)]);
        check(
            "chunks",
            table.reduce(gpu, Reduction::Max, &Scope::new().options(Options::new().chunks(10))),
            &|cells| cells.chunks(10).map(|chunk| reduced(Reduction::Max, chunk)).collect(),
        );
        check("covariance", table.covariance(gpu, true, &all), &|cells| {
            columns.iter().map(|other| relation_of(Int64, 0, [other, cells], Some(true), None)).collect()
        });
        check("median", table.quantiles(gpu, &[0.5], Method::Linear, &all), &|cells| {
            vec![quantile_of(Int64, 0, cells, [1, 2], Method::Linear, false)]
        });
    }
}

#[test]
fn a_column_under_two_names_is_grouped_under_each() {
    let gpu = &devices()[0];
    let table = internals::piped_table(&["word", "n"], &[vec![json!("a"), json!(1)]]).unwrap();
    let table = table.insert("again", Expr::column("word")).unwrap();
    for key in ["word", "again"] {
        let sums = table.reduce(gpu, Reduction::Sum, &Scope::new().by([key]).numeric_only(true)).unwrap();
        assert_eq!(sums.names(), [key, "n"]);
    }
}
