//! The rules of types, and the Rust interface of tables. None of it has a device.

use crate::tables::{streaming, write};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type};
use arrow_array::{Array, ArrayRef, Decimal128Array, DurationSecondArray, Float32Array, Float64Array, Int64Array};
use arrow_array::{RecordBatch, RecordBatchReader, StringArray};
use arrow_schema::{ArrowError, DataType};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::{Expr, Scope, Table};
use nu_plugin_gpu::{DType, Error, Remedy, Result, internals};
use std::sync::Arc;
use tempfile::TempDir;

fn table() -> Table {
    let cents = Decimal128Array::from(vec![1999, -5]).with_precision_and_scale(10, 2).unwrap();
    let columns: [(&str, ArrayRef); 6] = [
        ("int", Arc::new(Int64Array::from(vec![7, i64::MAX]))),
        ("float", Arc::new(Float64Array::from(vec![0.1, 2.0]))),
        ("narrow", Arc::new(Float32Array::from(vec![0.7, 0.6]))),
        ("cents", Arc::new(cents)),
        ("took", Arc::new(DurationSecondArray::from(vec![3, 6]))),
        ("word", Arc::new(StringArray::from(vec!["1.50", "x"]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    Table::from_batches(&internals::without_device(), &batch.schema(), [batch]).unwrap()
}

/// For the first row only.
fn first(value: Expr) -> Result<ArrayRef> {
    let table = table().filter(Expr::column("int").eq(7))?.insert("new", value)?;
    Ok(table.select(["new"])?.to_batch(&internals::without_device())?.column(0).clone())
}

#[test]
fn each_operation_has_its_type() {
    let [int, float, narrow, cents, took, word] =
        ["int", "float", "narrow", "cents", "took", "word"].map(|name| move || Expr::column(name));
    let decimals = |scale| DataType::Decimal128(38, scale);
    for (number, (value, expected)) in [
        (int() * 2, DataType::Int64),
        (int() / 2, DataType::Float64),
        (int().floor_div(2), DataType::Int64),
        (int().modulo(2), DataType::Int64),
        (int() * 0.5, DataType::Float64),
        (int().cast(DType::Int8), DataType::Int8),
        (narrow() * float(), DataType::Float64),
        (cents() + int(), decimals(2)),
        (cents() * 1.19, decimals(4)),
        (cents() * cents(), decimals(4)),
        (cents().floor_div(0.1), decimals(2)),
        (cents().round_to(1).unwrap(), decimals(2)),
        (cents() * 0.000_000_001 * 0.000_000_001, DataType::Float64),
        (cents() * (1.0 / 3.0), DataType::Float64),
        (cents() / 3, DataType::Float64),
        (cents() + float(), DataType::Float64),
        (cents().sqrt(), DataType::Float64),
        (float().to_decimal(), decimals(1)),
        (word().to_decimal(), decimals(2)),
        (took() * 2, DataType::Duration(arrow_schema::TimeUnit::Nanosecond)),
        (took() / took(), DataType::Float64),
        (word().starts_with("1"), DataType::Boolean),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(first(value).unwrap().data_type(), &expected, "case {number}");
    }
    assert_eq!(first(cents() * 1.19).unwrap().as_primitive::<Decimal128Type>().value(0), 237_881);
    assert_eq!(first(narrow() * 0.1).unwrap().as_primitive::<Float64Type>().value(0), f64::from(0.7f32 * 0.1));
    assert!(first(narrow().ge(0.7)).unwrap().as_boolean().value(0));
}

#[test]
fn errors_keep_their_kinds_and_their_advice() {
    let gpu = &internals::without_device();
    let overflows = table().insert("next", Expr::column("int") + 1).unwrap();
    assert!(matches!(overflows.to_batch(gpu), Err(Error::Overflow { column: Some(name), .. }) if name == "next"));
    let total = table().select(["int"]).unwrap().reduce(gpu, Reduction::Sum, &Scope::new());
    assert!(matches!(total, Err(Error::Overflow { column: Some(name), .. }) if name == "int"));

    let advice = |outcome: Result<ArrayRef>| outcome.unwrap_err().remedy();
    assert_eq!(advice(first(Expr::column("word") * 2)), Some(Remedy::ReadAsNumbers));
    assert_eq!(advice(first(Expr::column("took").sqrt())), Some(Remedy::DropUnit));
    let long = (0..3).fold(Expr::column("cents"), |product, _| product * 1_000_000_000_000_000_000i64);
    assert_eq!(advice(first(long)), Some(Remedy::DropDigits));
    assert_eq!(table().reduce(gpu, Reduction::Sum, &Scope::new()).unwrap_err().remedy(), Some(Remedy::LeaveOutColumns));
    assert!(matches!(first(Expr::column("absent")), Err(Error::Value(_))));
    assert!(matches!(table().reduce(gpu, Reduction::ArgMax, &Scope::new().numeric_only(true)), Err(Error::NoVulkan)));
}

#[test]
fn a_reader_gives_a_streamed_table_a_batch_at_a_time() {
    let (folder, gpu) = (TempDir::new().unwrap(), &streaming(&internals::without_device(), 10));
    let rows: String = (0..100).map(|row| format!("{row},word {row}\n")).collect();
    let table =
        formats::open_table(gpu, write(&folder, "t.csv", format!("n,w\n{rows}0.5,last\n")), &TableOptions::new())
            .unwrap();
    let reader = table.to_reader(gpu).unwrap();
    // The type is that of all the rows, though only the last has a fraction.
    assert_eq!(reader.schema().field(0).data_type(), &DataType::Float64);
    assert!(reader.map(|batch| batch.unwrap().num_rows()).filter(|&rows| rows > 0).count() > 5);
    assert_eq!(
        Table::from_reader(gpu, table.to_reader(gpu).unwrap()).unwrap().to_batch(gpu).unwrap(),
        table.to_batch(gpu).unwrap()
    );

    let fails_late = table.insert("huge", Expr::column("n").floor().cast(DType::Int64) * (i64::MAX / 90)).unwrap();
    let last = fails_late.to_reader(gpu).unwrap().last().unwrap();
    assert!(
        matches!(last, Err(ArrowError::ExternalError(error)) if matches!(error.downcast_ref(), Some(Error::Overflow { .. })))
    );
    assert!(matches!(Table::from_reader(gpu, fails_late.to_reader(gpu).unwrap()), Err(Error::Overflow { .. })));
}
