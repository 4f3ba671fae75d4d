//! A table of plain values, written in each format.

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::Value;
use std::io::Write;
use std::sync::Arc;

/// A cell for each name. Each is null, text, an int or a float.
pub type Row = Vec<Value>;

pub const EXTENSIONS: [&str; 8] = ["csv", "csv.gz", "tsv", "ndjson", "jsonl.zst", "parquet", "arrow", "arrows"];

/// Each column has the type that these rows need, and no wider one.
pub fn batch(names: &[&str], rows: &[Row]) -> RecordBatch {
    let column = |index: usize| -> ArrayRef {
        let cells = || rows.iter().map(move |row| &row[index]);
        if cells().any(Value::is_string) {
            Arc::new(cells().map(Value::as_str).collect::<StringArray>())
        } else if cells().any(Value::is_f64) {
            Arc::new(cells().map(Value::as_f64).collect::<Float64Array>())
        } else if cells().any(Value::is_i64) {
            Arc::new(cells().map(Value::as_i64).collect::<Int64Array>())
        } else {
            arrow_array::new_null_array(&arrow_schema::DataType::Null, rows.len())
        }
    };
    RecordBatch::try_from_iter_with_nullable(names.iter().enumerate().map(|(index, name)| (name, column(index), true)))
        .unwrap()
}

pub fn pieces(batch: &RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows()).step_by(rows).map(move |first| batch.slice(first, rows.min(batch.num_rows() - first)))
}

fn separated(names: &[&str], rows: &[Row], separator: u8) -> Vec<u8> {
    let field = |cell: &Value| match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(names).unwrap();
    rows.iter().for_each(|row| writer.write_record(row.iter().map(field)).unwrap());
    writer.into_inner().unwrap()
}

fn ndjson(names: &[&str], rows: &[Row]) -> Vec<u8> {
    let line = |row: &Row| {
        let members: Vec<String> = names.iter().zip(row).map(|(name, cell)| format!("\"{name}\": {cell}")).collect();
        format!("{{{}}}\n", members.join(", "))
    };
    rows.iter().map(line).collect::<String>().into()
}

pub fn parquet(batch: &RecordBatch, group_rows: usize) -> Vec<u8> {
    // Some row groups then outgrow their dictionary, and some do not.
    let properties =
        WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)).set_dictionary_page_size_limit(40);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.set_write_batch_size(4).build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn file(extension: &str, names: &[&str], rows: &[Row], batch_rows: usize) -> Vec<u8> {
    let batch = batch(names, rows);
    match extension {
        "csv" => separated(names, rows, b','),
        "tsv" => separated(names, rows, b'\t'),
        "csv.gz" => {
            let mut packed = GzEncoder::new(Vec::new(), Default::default());
            packed.write_all(&separated(names, rows, b';')).unwrap();
            packed.finish().unwrap()
        }
        "ndjson" => ndjson(names, rows),
        "jsonl.zst" => zstd::encode_all(&ndjson(names, rows)[..], 0).unwrap(),
        "parquet" => parquet(&batch, batch_rows),
        "arrow" => {
            let mut writer = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
            pieces(&batch, batch_rows).for_each(|piece| writer.write(&piece).unwrap());
            writer.into_inner().unwrap()
        }
        "arrows" => {
            let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
            pieces(&batch, batch_rows).for_each(|piece| writer.write(&piece).unwrap());
            writer.into_inner().unwrap()
        }
        other => panic!("the tests do not write {other}"),
    }
}
