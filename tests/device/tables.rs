//! A table gives the same bits from every format, in any batches and any files, streamed or not, by either route.

use crate::arrays::{cells_of, devices};
use crate::data::{Cell, Random};
use crate::oracle;
use crate::table_files::{self, EXTENSIONS, Row};
use arrow_array::cast::AsArray;
use nu_plugin_gpu::DType::{self, Float64, Int64};
use nu_plugin_gpu::comparison::Tolerance;
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{Options, Reduction, Reduction::*};
use nu_plugin_gpu::table::{Scope, Table};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tempfile::TempDir;

const NAMES: [&str; 4] = ["key", "turning", "floats", "ints"];
/// The columns after the key, with the types that all their rows decide.
const NUMBERS: [(usize, DType); 3] = [(1, Float64), (2, Float64), (3, Int64)];
const KEYS: [&str; 5] = ["a", "b", "with, a comma", "a \"quote\"\nand a second line", "longer than twelve bytes"];

/// In the last row, a column of ints turns to floats, and a key first appears.
fn rows(seed: u64, count: usize) -> Vec<Row> {
    let mut random = Random(seed);
    let row = |_| {
        let key = json!(KEYS[random.below(KEYS.len() as u64) as usize]);
        let float = json!(random.unit() * 2f64.powi(random.below(120) as i32 - 60));
        let numbers = [json!(random.below(2000) as i64 - 1000), float, json!(random.next() as i64 >> 20)];
        [key].into_iter().chain(numbers.map(|cell| if random.below(5) == 0 { Value::Null } else { cell })).collect()
    };
    (0..count).map(row).chain([vec![json!("last"), json!(0.1), json!(1.5), json!(7)]]).collect()
}

fn bits(cell: &Value, dtype: DType) -> Cell {
    Some([if dtype == Float64 { cell.as_f64()?.to_bits() } else { cell.as_i64()? as u64 }, 0])
}

fn expected(reduction: Reduction, dtype: DType, lanes: impl Iterator<Item = Vec<Cell>>) -> Vec<Cell> {
    lanes
        .map(|lane| oracle::reduce(reduction, dtype, oracle::result_type(reduction, dtype), None, &lane).unwrap())
        .collect()
}

/// Each column of a result has a lane for each list of rows. Other rows count as missing, so that positions are the table's.
#[track_caller]
fn check_columns(
    gpu: &Gpu,
    found: &Table,
    reduction: Reduction,
    rows: &[Row],
    lanes: &[(Range<usize>, Option<&Value>)],
) {
    for (column, dtype) in NUMBERS {
        let lane = |(range, key): &(Range<usize>, Option<&Value>)| {
            let cell = |row: &Row| bits(&row[column], dtype).filter(|_| key.is_none_or(|key| *key == row[0]));
            rows[range.clone()].iter().map(cell).collect()
        };
        let found = cells_of(gpu, &found.column(gpu, NAMES[column]).unwrap());
        assert_eq!(found, expected(reduction, dtype, lanes.iter().map(lane)), "{reduction:?} of `{}`", NAMES[column]);
    }
}

#[track_caller]
fn check_groups(gpu: &Gpu, found: &Table, reduction: Reduction, rows: &[Row]) {
    let mut keys = Vec::new();
    rows.iter().for_each(|row| keys.extend(Some(&row[0]).filter(|key| !keys.contains(key))));
    let batch = found.to_batch(gpu).unwrap();
    assert!(batch.column(0).as_string::<i64>().iter().eq(keys.iter().map(|key| key.as_str())), "{batch:?}");
    check_columns(gpu, found, reduction, rows, &Vec::from_iter(keys.iter().map(|&key| (0..rows.len(), Some(key)))));
}

/// `open` gives the table afresh, so that each pass starts with nothing known of its types.
fn check(gpu: &Gpu, open: &dyn Fn() -> Table, reduction: Reduction, rows: &[Row], chunk: usize) {
    let numeric = || Scope::new().numeric_only(true);
    check_columns(gpu, &open().reduce(gpu, reduction, &numeric()).unwrap(), reduction, rows, &[(0..rows.len(), None)]);
    check_groups(gpu, &open().reduce(gpu, reduction, &Scope::new().by(["key"])).unwrap(), reduction, rows);

    let chunks: Vec<_> =
        (0..rows.len()).step_by(chunk).map(|first| (first..rows.len().min(first + chunk), None)).collect();
    let by_chunks = open().reduce(gpu, reduction, &numeric().options(Options::new().chunks(chunk))).unwrap();
    check_columns(gpu, &by_chunks, reduction, rows, &chunks);

    let across = || rows.iter().map(|row| Vec::from_iter(row[1..].iter().map(|cell| bits(cell, Float64))));
    let of_rows = open().reduce_across(gpu, reduction, &numeric()).unwrap();
    assert_eq!(cells_of(gpu, &of_rows), expected(reduction, Float64, across()), "{reduction:?} of each row");
    let of_all = open().reduce_across(gpu, reduction, &numeric().options(Options::new().axes([0, 1]))).unwrap();
    assert_eq!(cells_of(gpu, &of_all), expected(reduction, Float64, [across().flatten().collect()].into_iter()));
}

pub fn streaming(gpu: &Gpu, cells: usize) -> Gpu {
    let tuning = Tuning {
        held_table_bytes: 0,
        text_bytes: 8 * cells,
        batch_cells: cells,
        portion_cells: 2 * cells,
        ..internals::tuning(gpu)
    };
    internals::with_tuning(gpu, tuning)
}

pub fn write(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn any_format_in_any_batches_and_files_gives_the_same_bits() {
    let cases = (
        (any::<u64>(), 0..60usize, 1..70usize),
        select(&[Sum, Mean, Max, Variance { sample: true }, Count, ArgMin][..]),
        prop::collection::vec((select(&EXTENSIONS[..]), any::<Index>()), 1..4),
        (1..20usize, prop::option::of(1..40usize), any::<bool>(), any::<Index>()),
    );
    let config = Config { cases: 150, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome =
        runner.run(&cases, |((seed, count, chunk), reduction, files, (batch_rows, streamed, folds, device))| {
            let gpu = device.get(&devices()).clone();
            let gpu = if folds { internals::folding(&gpu) } else { gpu };
            let (gpu, rows) = (&streamed.map_or(gpu.clone(), |cells| streaming(&gpu, cells)), rows(seed, count));

            let mut starts: Vec<usize> =
                files.iter().skip(1).map(|(_, cut)| cut.index(rows.len())).chain([0, rows.len()]).collect();
            starts.sort_unstable();
            let folder = TempDir::new().unwrap();
            let file = |(number, (range, (extension, _))): (usize, (&[usize], &(&str, Index)))| {
                let bytes = table_files::file(extension, &NAMES, &rows[range[0]..range[1]], batch_rows);
                // An empty NDJSON has no columns at all.
                (range[0] < range[1]).then(|| write(&folder, &format!("{number}.{extension}"), bytes))
            };
            let paths: Vec<PathBuf> = starts.windows(2).zip(&files).enumerate().filter_map(file).collect();
            check(
                gpu,
                &|| formats::open_table(gpu, folder.path(), &TableOptions::new()).unwrap(),
                reduction,
                &rows,
                chunk,
            );

            let batch = table_files::batch(&NAMES, &rows);
            check(
                gpu,
                &|| Table::from_batches(gpu, &batch.schema(), table_files::pieces(&batch, batch_rows)).unwrap(),
                reduction,
                &rows,
                chunk,
            );
            check(gpu, &|| internals::piped_table(&NAMES, &rows).unwrap(), reduction, &rows, chunk);

            if reduction != ArgMin {
                let state = |path| {
                    formats::open_table(gpu, path, &TableOptions::new())?.partial(
                        gpu,
                        reduction,
                        &Scope::new().by(["key"]),
                    )
                };
                let states = paths.iter().map(state).collect::<Result<Vec<_>, _>>().unwrap();
                check_groups(gpu, &Table::merge(gpu, states).unwrap(), reduction, &rows);
            }
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn quick_a_saved_table_reads_back_whether_it_was_streamed_or_not() {
    let (folder, rows) = (TempDir::new().unwrap(), rows(1, 200));
    let path = write(&folder, "t.csv", table_files::file("csv", &NAMES, &rows, 1));
    for gpu in devices().iter().flat_map(|gpu| [gpu.clone(), streaming(gpu, 16)]) {
        let (table, saved) =
            (formats::open_table(&gpu, &path, &TableOptions::new()).unwrap(), folder.path().join("t.parquet"));
        formats::save_table(&gpu, &table, &saved, true).unwrap();
        let back = formats::open_table(&gpu, &saved, &TableOptions::new()).unwrap();
        assert_eq!((back.names(), back.rows(&gpu).unwrap()), (NAMES.into(), rows.len()));
        assert_eq!(back.to_batch(&gpu).unwrap(), table.to_batch(&gpu).unwrap());
        check_groups(&gpu, &back.reduce(&gpu, Sum, &Scope::new().by(["key"])).unwrap(), Sum, &rows);
    }
}

/// What summing a text gives, held and in blocks of several sizes. They must all agree.
fn sums_of(text: &str, options: TableOptions, scope: Scope) -> Result<Vec<(String, Vec<Cell>)>, String> {
    let (folder, whole) = (TempDir::new().unwrap(), devices().remove(0));
    let path = write(&folder, "t.csv", text);
    let sums = |gpu: &Gpu| -> nu_plugin_gpu::Result<Vec<_>> {
        let sums = formats::open_table(gpu, &path, &options)?.reduce(gpu, Sum, &scope)?;
        sums.names().into_iter().map(|name| Ok((name.to_owned(), cells_of(gpu, &sums.column(gpu, name)?)))).collect()
    };
    let outcome = |gpu: &Gpu| sums(gpu).map_err(|error| error.to_string());
    let held = outcome(&whole);
    [1, 2, 5].into_iter().for_each(|cells| assert_eq!(outcome(&streaming(&whole, cells)), held, "{text}"));
    held
}

#[test]
fn the_last_rows_of_a_stream_have_their_say() {
    let numeric = |text: &str| sums_of(text, TableOptions::new(), Scope::new().numeric_only(true));
    let column = |name: &str, bits: u64| (name.to_owned(), vec![Some([bits, 0])]);
    let fails = |text: &str, words: &[&str]| {
        let error = numeric(text).unwrap_err();
        assert!(words.iter().all(|words| error.contains(words)), "{error}");
    };
    let ones = "1,1\n".repeat(9);
    // A column that starts as numbers and turns out to be text, and the reverse.
    assert_eq!(numeric(&format!("a,b\n{ones}{}", "x,1\n".repeat(10))), Ok(vec![column("b", 19)]));
    fails(&format!("a,b\n{}{ones}", "x,1\n".repeat(9)), &["\"x\"", "`a`", "row 0"]);
    fails(&format!("a,b\n{ones}1,oops\n"), &["\"oops\"", "`b`", "row 9"]);
    assert_eq!(numeric(&format!("a,b\n{}3,1\n", ",1\n".repeat(9))), Ok(vec![column("a", 3), column("b", 10)]));
    fails(&format!("a,b\n9007199254740993,1\n{ones}0.5,1\n"), &["9007199254740993", "no exact float64"]);
    fails(&format!("a,b\n9223372036854775807,1\n{ones}"), &["column `a`", "overflow"]);

    // Commas are decimal marks because of the last row, and then a point is suspect however early it came.
    let threes = "1,500;1\n".repeat(9);
    assert_eq!(
        numeric(&format!("a;b\n{threes}1;0,5\n")),
        Ok(vec![column("a", 14.5f64.to_bits()), column("b", 9.5f64.to_bits())])
    );
    fails(&format!("a;b\n{threes}"), &["`a`, row 0", "1,500", "thousands"]);
    fails(&format!("a;b\n{threes}1;2;3\n1;0,5\n"), &["line 11", "3 fields"]);
    fails(&format!("a;b\n1.500;1\n{}1;0,5\n", "1;1\n".repeat(9)), &["`a`, row 0", "1.500", "point"]);

    fails(&format!("a,b\r\n{ones}1\r\n{ones}"), &["line 11", "1 fields"]);
    fails(&format!("a,b\n{ones}1,\"open\n{ones}"), &["line 11", "quote"]);
    fails(&format!("a,b\n{ones}Total,9\n{}", ",\n".repeat(30)), &["line 11", "totals"]);
    let long_footer = format!("a,b\n{ones}{}\n,\n\nEnd", "Total,9\n,\n".repeat(7));
    assert_eq!(
        sums_of(&long_footer, TableOptions::new().footer(8), Scope::new()),
        Ok(vec![column("a", 9), column("b", 9)])
    );
}

#[test]
fn rows_that_overflow_as_ints_are_floats_if_the_last_row_says_so() {
    let (folder, gpu) = (TempDir::new().unwrap(), streaming(&devices()[0], 1));
    let path =
        write(&folder, "t.csv", format!("a,b\n{}0.5,1\n", "4611686018427387904,4611686018427387904\n".repeat(5)));
    let totals = formats::open_table(&gpu, path, &TableOptions::new()).unwrap().reduce_across(&gpu, Sum, &Scope::new());
    let expected: Vec<Cell> =
        [[2f64.powi(63); 5].as_slice(), &[1.5]].concat().iter().map(|total| Some([total.to_bits(), 0])).collect();
    assert_eq!(cells_of(&gpu, &totals.unwrap()), expected);
}

/// It comes with the number of reports so far.
fn cancelling_after(gpu: &Gpu, allowed: usize) -> (Gpu, Arc<AtomicUsize>) {
    let reports = Arc::new(AtomicUsize::new(0));
    let counted = reports.clone();
    let is_allowed = move || counted.fetch_add(1, Ordering::Relaxed) < allowed;
    (gpu.with_watcher(move |_| if is_allowed() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }), reports)
}

#[test]
fn the_search_for_a_decimal_comma_can_be_cancelled_and_settles_nothing_then() {
    let (folder, gpu) = (TempDir::new().unwrap(), streaming(&devices()[0], 4));
    let cancelled = |last_row: &str| {
        let path = write(&folder, "t.csv", format!("a;b\n{}{last_row}", "1,500;1\n".repeat(5000)));
        let table = formats::open_table(&gpu, &path, &TableOptions::new()).unwrap();
        let outcome = table.reduce(&cancelling_after(&gpu, 20).0, Sum, &Scope::new());
        assert!(matches!(outcome, Err(nu_plugin_gpu::Error::Interrupted)));
        table.reduce(&gpu, Sum, &Scope::new())
    };
    assert!(cancelled("").unwrap_err().to_string().contains("thousands"));
    let total = cancelled("0,5;1\n").unwrap().column(&gpu, "a").unwrap();
    assert_eq!(cells_of(&gpu, &total), [Some([7500.5f64.to_bits(), 0])]);
}

#[test]
fn a_stream_can_be_cancelled_and_notices_a_change() {
    let (folder, gpu) = (TempDir::new().unwrap(), streaming(&devices()[0], 4));
    let path = write(&folder, "t.csv", format!("a,b\n{}", "1,2\n".repeat(5000)));
    let table = formats::open_table(&gpu, &path, &TableOptions::new()).unwrap();
    let (hurried, reports) = cancelling_after(&gpu, 20);
    assert!(matches!(table.reduce(&hurried, Sum, &Scope::new()), Err(nu_plugin_gpu::Error::Interrupted)));
    assert_eq!(reports.load(Ordering::Relaxed), 21);
    assert_eq!(table.rows(&gpu).unwrap(), 5000);

    std::fs::write(&path, "a,b\n1,2\n").unwrap();
    assert!(table.reduce(&gpu, Sum, &Scope::new()).unwrap_err().to_string().contains("changed"));
}

#[test]
fn a_stream_decodes_only_the_columns_in_use() {
    let rows: Vec<Row> = (0..3).map(|row| vec![json!("unreadable"), json!(row)]).collect();
    let mut bytes = table_files::parquet(&table_files::batch(&["note", "n"], &rows), 10);
    let at = bytes.windows(10).position(|bytes| bytes == b"unreadable").unwrap();
    bytes[at] = 0xff;
    let (folder, gpu) = (TempDir::new().unwrap(), streaming(&devices()[0], 4));
    let table = formats::open_table(&gpu, write(&folder, "t.parquet", bytes), &TableOptions::new()).unwrap();
    let sums = table.reduce(&gpu, Sum, &Scope::new().numeric_only(true)).unwrap();
    assert_eq!(cells_of(&gpu, &sums.column(&gpu, "n").unwrap()), [Some([3, 0])]);
    assert!(table.to_batch(&gpu).unwrap_err().to_string().contains("damaged"));
}

#[test]
fn two_streams_are_compared_abreast_though_their_last_rows_change_their_types() {
    let folder = TempDir::new().unwrap();
    let expected = rows(3, 300);
    let mut actual = expected.clone();
    (actual[17][0], actual[40][3], actual[211][3]) = (json!("other"), json!(1i64 << 50), json!(-1i64 << 51));
    let gpu = &devices()[0];
    let open = |name: &str, rows: &[Row], cells: usize| {
        let path = folder.path().join(name);
        std::fs::write(&path, table_files::file(name.split_once('.').unwrap().1, &NAMES, rows, 70)).unwrap();
        formats::open_table(&if cells == 0 { gpu.clone() } else { streaming(gpu, cells) }, path, &TableOptions::new())
            .unwrap()
    };
    let compare =
        |actual: Table, expected: Table| actual.compare(&streaming(gpu, 64), &expected, Tolerance::new()).unwrap();
    // A missing cell on one side would outrank both differences.
    let furthest = [40, 211].into_iter().find(|&row| expected[row][3].is_null()).unwrap_or(211);
    let held = compare(open("a.parquet", &actual, 0), open("e.parquet", &expected, 0));
    let outline = Vec::from_iter(held.iter().map(|(_, found)| (found.count, found.mismatches, found.worst.clone())));
    assert_eq!(outline, [(301, 1, Some(vec![17])), (301, 0, None), (301, 0, None), (301, 2, Some(vec![furthest]))]);
    for (left, right, cells) in [("a.csv", "e.ndjson", 64), ("a.arrow", "e.csv", 64), ("a.ndjson", "e.arrows", 0)] {
        assert_eq!(compare(open(left, &actual, 64), open(right, &expected, cells)), held, "{left} against {right}");
    }
    for (_, found) in compare(open("short.csv", &actual[100..], 64), open("long.csv", &expected, 64)) {
        assert_eq!(found.problem.as_deref(), Some("the shapes differ: [201] where [301] is expected"));
    }
}
