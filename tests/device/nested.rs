//! The members of records give the same results from every format, streamed or not, and after they have been saved.

use crate::arrays::devices;
use crate::data::Random;
use crate::table_files::{parquet, pieces};
use crate::tables::{streaming, write};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray, StructArray};
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::arrow_schema::Field;
use nu_plugin_gpu::table::{Expr, Scope, Table};
use parquet::file::metadata::ParquetMetaDataReader;
use serde_json::{Value, json};
use std::sync::Arc;
use tempfile::TempDir;

/// Any record or member may be null or absent, but for those of the last row.
fn rows(random: &mut Random, count: usize) -> Vec<Value> {
    let record = |members: Vec<(&str, Value)>, random: &mut Random| -> Value {
        let kept = members.into_iter().filter_map(|(name, value)| match random.below(8) {
            0 => None,
            1 => Some((name, Value::Null)),
            _ => Some((name, value)),
        });
        kept.collect()
    };
    let row = |_| {
        let time = record(vec![("ms", json!(random.below(1000))), ("note", json!("a \"}\" ]"))], random);
        let path = json!(["/", "/cart", "/a rather long path"][random.below(3) as usize]);
        let http = record(vec![("path", path), ("status", json!(200 + 150 * random.below(3))), ("time", time)], random);
        record(vec![("id", json!(random.below(10))), ("http", http)], random)
    };
    let mut rows = Vec::from_iter((0..count).map(row));
    rows.push(json!({"id": 1, "http": {"path": "/last", "status": 500, "time": {"ms": 7, "note": "x"}}}));
    rows
}

/// The last value shows its type. Under a null record, Arrow lets a member be anything.
fn array(values: &[&Value]) -> ArrayRef {
    match values[values.len() - 1] {
        Value::Object(last) => {
            let member = |(name, filler): (&String, &Value)| {
                let own =
                    array(&Vec::from_iter(values.iter().map(|&own| if own.is_null() { filler } else { &own[name] })));
                (Field::new(name, own.data_type().clone(), true), own)
            };
            let (fields, members): (Vec<_>, _) = last.iter().map(member).unzip();
            Arc::new(StructArray::new(fields.into(), members, Some(values.iter().map(|own| !own.is_null()).collect())))
        }
        Value::String(_) => Arc::new(StringArray::from_iter(values.iter().map(|own| own.as_str()))),
        _ => Arc::new(Int64Array::from_iter(values.iter().map(|own| own.as_i64()))),
    }
}

fn batch(rows: &[Value]) -> RecordBatch {
    array(&Vec::from_iter(rows)).as_struct().into()
}

fn files(rows: &[Value], batch_rows: usize) -> [(&'static str, Vec<u8>); 4] {
    let batch = batch(rows);
    let options = IpcWriteOptions::default().try_with_compression(Some(arrow_ipc::CompressionType::ZSTD)).unwrap();
    let mut arrow = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    pieces(&batch, batch_rows).for_each(|piece| arrow.write(&piece).unwrap());
    [
        ("t.ndjson", String::from_iter(rows.iter().map(|row| format!("{row}\n"))).into()),
        ("t.json", serde_json::to_vec_pretty(rows).unwrap()),
        ("t.parquet", parquet(&batch, batch_rows)),
        ("t.arrow", arrow.into_inner().unwrap()),
    ]
}

/// A cell of a batch, without the members that are null.
fn value_at(array: &dyn Array, row: usize) -> Value {
    match array.as_struct_opt() {
        _ if array.is_null(row) => Value::Null,
        Some(records) => {
            let members = records.column_names().into_iter().zip(records.columns());
            without_nulls(&members.map(|(name, member)| (name, value_at(member, row))).collect())
        }
        None if let Some(ints) = array.as_primitive_opt::<Int64Type>() => ints.value(row).into(),
        None => array.as_string::<i64>().value(row).into(),
    }
}

fn without_nulls(value: &Value) -> Value {
    let Value::Object(members) = value else { return value.clone() };
    members.iter().filter(|(_, own)| !own.is_null()).map(|(name, own)| (name, without_nulls(own))).collect()
}

fn values(gpu: &Gpu, table: &Table) -> Vec<Value> {
    let rows = StructArray::from(table.to_batch(gpu).unwrap());
    (0..rows.len()).map(|row| value_at(&rows, row)).collect()
}

fn check(gpu: &Gpu, table: &Table, rows: &[Value], what: &str) {
    assert_eq!(values(gpu, table), Vec::from_iter(rows.iter().map(without_nulls)), "{what}");
    let mut expected = Vec::<(&Value, i64)>::new();
    for http in rows.iter().map(|row| &row["http"]).filter(|http| http["status"].as_i64() >= Some(300)) {
        let place = expected.iter().position(|(path, _)| **path == http["path"]).unwrap_or(expected.len());
        expected.resize(expected.len().max(place + 1), (&http["path"], 0));
        expected[place].1 += http["time"]["ms"].as_i64().unwrap_or(0);
    }
    let expected = expected.iter().map(|(path, ms)| without_nulls(&json!({"web.path": path, "web.time.ms": ms})));
    let slow = table.filter(Expr::column("http.status").ge(300)).unwrap().rename([("http", "web")]).unwrap();
    let totals = slow.reduce(gpu, Reduction::Sum, &Scope::new().by(["web.path"]).columns(["web.time.ms"])).unwrap();
    assert_eq!(values(gpu, &totals), Vec::from_iter(expected), "{what}");
}

#[test]
fn members_of_records_are_the_same_in_every_format() {
    let (mut random, gpu) = (Random(28), &devices()[0]);
    for _ in 0..12 {
        let (count, folder) = (random.below(80) as usize, TempDir::new().unwrap());
        let rows = rows(&mut random, count);
        let paths = files(&rows, 1 + random.below(30) as usize).map(|(name, bytes)| write(&folder, name, bytes));
        for gpu in [gpu.clone(), streaming(gpu, 8 + random.below(60) as usize)] {
            for path in &paths {
                let (table, saved) = (
                    formats::open_table(&gpu, path, &TableOptions::new()).unwrap(),
                    folder.path().join("saved.parquet"),
                );
                check(&gpu, &table, &rows, &path.to_string_lossy());
                formats::save_table(&gpu, &table, &saved, true).unwrap();
                check(&gpu, &formats::open_table(&gpu, &saved, &TableOptions::new()).unwrap(), &rows, "saved");
            }
            let together = formats::open_tables(&gpu, &paths, &TableOptions::new()).unwrap();
            check(&gpu, &together, &[&rows[..]; 4].concat(), "together");
        }
        check(gpu, &Table::from_batches(gpu, &batch(&rows).schema(), [batch(&rows)]).unwrap(), &rows, "batches");
    }
}

#[test]
fn a_member_that_is_not_used_is_not_decoded() {
    let (folder, gpu, rows) = (TempDir::new().unwrap(), streaming(&devices()[0], 64), rows(&mut Random(1), 50));
    let [_, _, (_, mut parquet), (_, mut arrow)] = files(&rows, 100);
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(parquet.clone())).unwrap();
    let is_note =
        |leaf: &&parquet::file::metadata::ColumnChunkMetaData| leaf.column_path().string() == "http.time.note";
    let (start, len) = metadata.row_group(0).columns().iter().find(is_note).unwrap().byte_range();
    parquet[start as usize..][..len as usize].fill(0xff);
    let note = arrow.windows(5).position(|bytes| bytes == b"\"}\" ]").unwrap();
    arrow[note] = 0xff;
    let total: i64 = rows.iter().filter_map(|row| row["http"]["time"]["ms"].as_i64()).sum();
    for path in [write(&folder, "t.parquet", parquet), write(&folder, "t.arrow", arrow)] {
        let table = formats::open_table(&gpu, path, &TableOptions::new()).unwrap();
        let found = table.reduce(&gpu, Reduction::Sum, &Scope::new().columns(["http.time.ms"])).unwrap();
        assert_eq!(values(&gpu, &found), [json!({"http.time.ms": total})]);
        assert!(table.to_batch(&gpu).is_err());
    }
}

/// A Parquet file of no rows, whose one int lies within so many records. No writer goes this deep, so it is spelled out in Thrift.
fn deep_parquet(depth: usize) -> Vec<u8> {
    let mut footer = vec![0x15, 2, 0x19, 0xfc];
    let mut elements = depth + 2;
    while elements >= 0x80 {
        footer.push(elements as u8 | 0x80);
        elements >>= 7;
    }
    footer.extend([elements as u8, 0x48, 1, b'r', 0x15, 2, 0]);
    footer.extend([0x35, 2, 0x18, 1, b'a', 0x15, 2, 0].repeat(depth));
    footer.extend([0x15, 2, 0x25, 2, 0x18, 1, b'a', 0, 0x16, 0, 0x19, 0x0c, 0]);
    [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn nesting_beyond_the_limit_is_refused() {
    let (folder, gpu) = (TempDir::new().unwrap(), &devices()[0]);
    for depth in [63, 64, 200_000] {
        let [records, lists] = [("{\"a\":", "}"), ("[", "]")]
            .map(|(opening, closing)| format!("{{\"a\":{}1{}}}", opening.repeat(depth), closing.repeat(depth)));
        let files = [
            ("records.ndjson", records.clone().into_bytes()),
            ("lists.ndjson", lists.into()),
            ("array.json", format!("[{records}]").into()),
            ("t.parquet", deep_parquet(depth)),
        ];
        for (name, bytes) in files {
            match formats::open_table(gpu, write(&folder, name, bytes), &TableOptions::new()) {
                Ok(table) => assert_eq!((depth, table.names()), (63, vec!["a"]), "{name}"),
                Err(error) => assert!(depth > 63 && error.to_string().contains("more than 64 deep"), "{name}: {error}"),
            }
        }
    }
}
