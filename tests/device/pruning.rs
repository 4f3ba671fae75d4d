//! Row groups and files that a filter rules out are left unread, and no others are.

use crate::arrays::cells_of;
use crate::tables::{streaming, write};
use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, TimestampSecondArray};
use nu_plugin_gpu::Result;
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::internals;
use nu_plugin_gpu::table::{Expr, Table};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use std::path::Path;
use std::sync::Arc;
use tempfile::TempDir;

const ROWS: usize = 40;
const GROUP_ROWS: usize = 4;

fn batch() -> RecordBatch {
    let rows = || 0..ROWS as i64;
    let float = |row: i64| match row {
        8..12 | 17 => Some(f64::NAN),
        12..17 | 21 => None,
        24..28 => Some(if row % 2 == 0 { 0.0 } else { -0.0 }),
        _ => Some(row as f64 / 10.0),
    };
    let columns: [(&str, ArrayRef); 6] = [
        ("row", Arc::new(Int64Array::from_iter_values(rows()))),
        ("float", Arc::new(Float64Array::from_iter(rows().map(float)))),
        ("word", Arc::new(StringArray::from_iter_values(rows().map(|row| format!("NAé{:02}", row / 3))))),
        ("spelled", Arc::new(StringArray::from_iter_values(rows().map(|row| (row * 3).to_string())))),
        ("day", Arc::new(TimestampSecondArray::from_iter_values(rows().map(|row| row * 86_400)))),
        ("narrow", Arc::new(arrow_array::Float32Array::from_iter_values(rows().map(|row| (row / 4) as f32 / 10.0)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet(properties: WriterPropertiesBuilder) -> (Vec<u8>, ParquetMetaData) {
    let (batch, mut bytes) = (batch(), Vec::new());
    let properties = properties.set_max_row_group_row_count(Some(GROUP_ROWS)).build();
    let mut writer = ArrowWriter::try_new(&mut bytes, batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    let metadata = writer.close().unwrap();
    (bytes, metadata)
}

/// The column `row` of the rows that pass, without a device.
fn passing(table: &Table, condition: &Expr) -> Result<Vec<u64>> {
    let gpu = &streaming(&internals::without_device(), 24);
    let rows = table.filter(condition.clone())?.column(gpu, "row")?;
    Ok(cells_of(gpu, &rows).into_iter().map(|cell| cell.unwrap()[0]).collect())
}

fn streamed(path: &Path) -> Table {
    formats::open_table(&streaming(&internals::without_device(), 24), path, &TableOptions::new()).unwrap()
}

#[test]
fn statistics_never_lose_a_row() {
    let (folder, batch, column) = (TempDir::new().unwrap(), batch(), Expr::column);
    let in_memory = Table::from_batches(&internals::without_device(), &batch.schema(), [batch]).unwrap();
    let values: [(&str, Vec<Expr>); 5] = [
        ("row", vec![0.into(), 7.into(), 8.into(), 7.5.into(), 39.into(), f64::NAN.into()]),
        ("float", vec![0.into(), (-0.0).into(), 1.8.into(), 3.into(), f64::NAN.into(), f64::INFINITY.into()]),
        ("word", ["NA", "NAé", "NAé04", "NAé99", "NB", ""].map(Expr::from).into()),
        ("spelled", vec![9.into(), 100.into(), "9".into(), "100".into()]),
        ("narrow", vec![0.7.into(), 0.3.into()]),
    ];
    let comparisons: [fn(Expr, Expr) -> Expr; 6] = [Expr::lt, Expr::le, Expr::gt, Expr::ge, Expr::eq, Expr::ne];
    let of_column = |(name, values): &(&str, Vec<Expr>)| {
        Vec::from_iter(values.iter().flat_map(|value| comparisons.map(|compare| compare(column(name), value.clone()))))
    };
    let mut conditions = Vec::from_iter(values.iter().flat_map(of_column));
    conditions.extend([
        column("float").eq(Expr::null()),
        !column("float").gt(1),
        column("float").is_nan().or(column("row").lt(2)),
        column("row").is_in([3, 30]).unwrap(),
        column("word").is_in(["NAé04", "x"]).unwrap(),
        column("day").ge("1970-01-30"),
        Expr::from(30).lt(column("row")).and(column("float").lt(3.5)),
    ]);
    let builder = WriterProperties::builder;
    let cut_short = |bytes| builder().set_statistics_truncate_length(Some(bytes));
    for properties in [builder(), builder().set_statistics_enabled(EnabledStatistics::None), cut_short(2), cut_short(3)]
    {
        let path = write(&folder, "t.parquet", parquet(properties).0);
        for (number, condition) in conditions.iter().enumerate() {
            assert_eq!(
                passing(&streamed(&path), condition).unwrap(),
                passing(&in_memory, condition).unwrap(),
                "condition {number}"
            );
        }
    }
}

#[test]
fn a_row_group_that_is_ruled_out_is_not_read() {
    let (folder, (mut bytes, metadata), column) =
        (TempDir::new().unwrap(), parquet(WriterProperties::builder()), Expr::column);
    for (start, len) in metadata.row_group(4).columns().iter().map(|chunk| chunk.byte_range()) {
        bytes[start as usize..][..len as usize].fill(0xff);
    }
    let table = streamed(&write(&folder, "t.parquet", bytes));
    let conditions =
        [column("row").gt(36), column("word").ge("NAé12").and(column("float").gt(3.6)), column("day").gt("1970-02-06")];
    for condition in conditions.into_iter().chain([column("row").is_in([37, 38, 39]).unwrap()]) {
        assert_eq!(passing(&table, &condition).unwrap(), [37, 38, 39]);
    }
    assert!(passing(&table, &column("row").gt(18)).is_err());
    // Leaving rows unread would hide the error of an earlier step.
    let guarded = table.filter((column("row").floor_div(column("row") - 5)).lt(99)).unwrap();
    assert!(passing(&guarded, &column("row").gt(36)).unwrap_err().to_string().contains("division by zero"));
}

#[test]
fn a_partition_that_is_ruled_out_is_not_read() {
    let (folder, (bytes, metadata)) =
        (TempDir::new().unwrap(), parquet(WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None)));
    let mut damaged = bytes.clone();
    let (start, len) = metadata.row_group(0).column(0).byte_range();
    damaged[start as usize..][..len as usize].fill(0xff);
    for (year, bytes) in [(2023, &bytes), (2024, &damaged), (2025, &bytes)] {
        std::fs::create_dir(folder.path().join(format!("year={year}"))).unwrap();
        write(&folder, &format!("year={year}/part.parquet"), bytes);
    }
    let (table, year) = (streamed(folder.path()), Expr::column("year"));
    assert_eq!(passing(&table, &year.clone().eq(2025)).unwrap().len(), ROWS);
    assert_eq!(passing(&table, &year.clone().ne(2024)).unwrap().len(), 2 * ROWS);
    assert!(passing(&table, &year.ge(2024)).is_err());
}
