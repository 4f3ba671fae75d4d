//! The types that a schema can declare, in Arrow and in Parquet.

use crate::shell::Shell;
use arrow_array::types::{Float32Type, Int8Type, Int32Type, IntervalMonthDayNano};
use arrow_array::*;
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::data_type::{FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::collections::HashMap;
use std::sync::Arc;

fn pairs(pairs: &[(&str, &str)]) -> HashMap<String, String> {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

/// A column `n` of 1, 20 and 300 follows the others.
fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    let n: ArrayRef = Arc::new(Int64Array::from(vec![1, 20, 300]));
    let (names, arrays): (Vec<_>, Vec<_>) = columns.into_iter().chain([("n", n)]).unzip();
    let field = |(name, array): (&&str, &ArrayRef)| {
        let metadata = match *name {
            "uuid" => pairs(&[("ARROW:extension:name", "arrow.uuid")]),
            "flag8" => pairs(&[("ARROW:extension:name", "arrow.bool8")]),
            "month" => {
                pairs(&[("ARROW:extension:name", "pandas.period"), ("ARROW:extension:metadata", r#"{"freq": "M"}"#)])
            }
            _ => HashMap::new(),
        };
        Field::new(*name, array.data_type().clone(), true)
            .with_metadata(metadata)
            .with_dict_is_ordered(*name == "grade")
    };
    let schema = Schema::new(Vec::from_iter(names.iter().zip(&arrays).map(field)));
    RecordBatch::try_new(
        Arc::new(schema.with_metadata(pairs(&[("pandas", r#"{"index_columns": ["index"]}"#)]))),
        arrays,
    )
    .unwrap()
}

fn write_arrow(shell: &Shell, batch: &RecordBatch) {
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    shell.write("t.ipc", writer.into_inner().unwrap());
}

fn write_parquet(shell: &Shell, batch: &RecordBatch) {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    shell.write("t.parquet", writer.into_inner().unwrap());
}

#[test]
fn labels_are_keys_and_never_numbers() {
    let same_first_and_last =
        |first: [u8; 16]| FixedSizeBinaryArray::try_from_iter([first, [0xab; 16], first].iter()).unwrap();
    let prices =
        Decimal128Array::from(vec![1234567890123456701, 1234567890123456702, 50]).with_precision_and_scale(20, 2);
    let batch = batch(vec![
        ("index", Arc::new(Int64Array::from(vec![4000, 5000, 6000]))),
        ("zip", Arc::new(StringArray::from(vec!["00420", "10001", "00420"]))),
        ("uuid", Arc::new(same_first_and_last([1; 16]))),
        ("month", Arc::new(Int64Array::from(vec![662, -1, 662]))),
        ("time", Arc::new(Time32SecondArray::from(vec![32_400, 61, 32_400]))),
        ("raw", Arc::new(BinaryArray::from(vec![&b"\0"[..], b"", b"\0"]))),
        ("day", Arc::new(Date32Array::from(vec![2_932_896, 0, 2_932_896]))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None, None]))),
        ("price", Arc::new(prices.unwrap())),
    ]);
    let shell = Shell::new();
    write_arrow(&shell, &batch);
    let properties = parquet::file::properties::WriterProperties::builder();
    let pandas = parquet::file::metadata::KeyValue::new("pandas".into(), batch.schema().metadata()["pandas"].clone());
    let mut writer = ArrowWriter::try_new(
        Vec::new(),
        batch.schema(),
        Some(properties.set_key_value_metadata(Some(vec![pandas])).build()),
    )
    .unwrap();
    writer.write(&batch).unwrap();
    shell.write("t.pq", writer.into_inner().unwrap());
    let cases = |name: &str| {
        format!(
            "gpu open {name} | gpu sum -n | columns
             => [price n]
             gpu open {name} | gpu sum -n --by [zip uuid month time raw day] | reject price
             => [[zip uuid month time raw day n]; ['00420' '01010101-0101-0101-0101-010101010101' '2025-03' '09:00:00' 0x[00] 9999-12-31 301] ['10001' 'abababab-abab-abab-abab-abababababab' '1969-12' '00:01:01' 0x[] 1970-01-01 20]]
             gpu open {name} | gpu sum -n --by price | get price
             => ['12345678901234567.01' '12345678901234567.02' 0.5]
             gpu open {name} --columns [index zip] | gpu sum
             => {{index: 15000, zip: 10841}}
             gpu open {name} --columns [zip n] | gpu cast f32 | [($in | gpu download).0 ($in | gpu sum) ($in | gpu sum -n)]
             => [{{zip: '00420', n: 1.0}} {{zip: 10841.0, n: 321.0}} {{n: 321.0}}]
             gpu open {name} --columns day | gpu max
             => {{day: 9999-12-31}}
             gpu open {name} | gpu sum
             fails `uuid`, `month`, `time`, `raw`, `day`, `list`; --numeric-only
             gpu open {name} | gpu sum -n --by list
             fails `list`; cannot be a key\n"
        )
    };
    shell.check(&["t.ipc", "t.pq"].map(cases).concat());
}

#[test]
fn runs_intervals_and_categories_are_their_values() {
    let interval = |months, days| IntervalMonthDayNano::new(months, days, 5);
    let shell = Shell::new();
    write_arrow(
        &shell,
        &batch(vec![
            ("runs", Arc::new(RunArray::try_new(&Int32Array::from(vec![2, 3]), &Int8Array::from(vec![5, 7])).unwrap())),
            ("took", Arc::new(IntervalMonthDayNanoArray::from(vec![interval(0, 1); 3]))),
            ("term", Arc::new(IntervalMonthDayNanoArray::from(vec![interval(1, 0); 3]))),
            ("ages", Arc::new(DurationSecondArray::from(vec![i64::MAX; 3]))),
            (
                "flag",
                Arc::new(DictionaryArray::<Int8Type>::new(
                    vec![1, 0, 1].into(),
                    Arc::new(BooleanArray::from(vec![false, true])),
                )),
            ),
            ("none", Arc::new(Float64Array::new_null(3))),
        ]),
    );
    shell.check(
        "gpu open t.ipc | gpu sum -n
         => {runs: 17, took: (3day + 15ns), flag: 2, none: 0.0, n: 321}
         gpu open t.ipc --columns [runs none n] | gpu sum --axis 1 | gpu download
         => [6 25 307]
         gpu open t.ipc --columns term | gpu download
         fails `term`; months",
    );
}

#[test]
fn bytes_can_be_bools_and_ordered_categories_are_not_put_in_the_order_of_text() {
    let grades = || Arc::new(DictionaryArray::<Int8Type>::from_iter(["low", "mid", "high"]));
    let batch =
        batch(vec![("flag8", Arc::new(Int8Array::from(vec![0, 1, -7]))), ("grade", grades()), ("word", grades())]);
    let shell = Shell::new();
    write_arrow(&shell, &batch);
    write_parquet(&shell, &batch);
    let cases = |name: &str| {
        format!(
            "gpu open {name} | [($in.flag8 | gpu download) ($in | gpu sum -n)]
             => [[false true true] {{flag8: 2, n: 321}}]
             gpu open {name} | gpu where grade > low | gpu sum -n
             fails `grade`; order of their own; gpu is-in
             gpu open {name} | [($in | gpu where grade != low | gpu sum -n).n ($in | gpu where word > low | gpu sum -n).n]
             => [320 20]\n"
        )
    };
    shell.run("gpu open t.ipc | gpu save again.parquet");
    shell.check(&["t.ipc", "t.parquet", "again.parquet"].map(cases).concat());
}

#[test]
fn decimals_of_up_to_38_digits_are_saved_in_128_bits() {
    let widest = 10i128.pow(38) - 1;
    let decimals = Decimal128Array::from(vec![widest, -widest, 1]).with_precision_and_scale(38, 18).unwrap();
    let shell = Shell::new();
    write_parquet(&shell, &batch(vec![("amount", Arc::new(decimals.clone()))]));
    shell.run("gpu open t.parquet | gpu save again.parquet");
    let saved = ParquetRecordBatchReader::try_new(std::fs::File::open(shell.path("again.parquet")).unwrap(), 3);
    assert_eq!(saved.unwrap().next().unwrap().unwrap().column(0).as_any().downcast_ref(), Some(&decimals));
}

#[test]
fn a_dataset_has_the_files_that_its_state_names() {
    let shell = Shell::new();
    write_arrow(&shell, &batch(Vec::new()));
    shell.check(
        "for split in [test train] {
             mkdir $'set/($split)'; for name in [data-0 cache-5c1e] { cp t.ipc $'set/($split)/($name).arrow' }
             {_data_files: [{filename: data-0.arrow}]} | save $'set/($split)/state.json'
         }
         [set/train set/train/*.arrow set/train/state.json set] | each { (gpu open $in | gpu sum).n }
         => [321 321 321 642]
         {step: 7} | save --force set/train/state.json; gpu open set/train | gpu sum
         => {n: 642}",
    );
}

#[test]
fn an_index_that_pandas_only_describes_is_a_column() {
    let range = r#"{"index_columns": [{"kind": "range", "name": "year", "start": 2024, "stop": 2019, "step": -2}]}"#;
    let batch = batch(Vec::new());
    let schema = Arc::new(batch.schema().as_ref().clone().with_metadata(pairs(&[("pandas", range)])));
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &schema).unwrap();
    [batch.slice(0, 1), batch.slice(1, 2)].iter().for_each(|part| writer.write(part).unwrap());
    let shell = Shell::new();
    shell.write("t.feather", writer.into_inner().unwrap());
    shell.check("gpu open t.feather | [($in | gpu sum) ($in | gpu sum --by year)]\n=> [{n: 321} [[year n]; [2024 1] [2022 20] [2020 300]]]");
}

#[test]
fn parquets_own_timestamps_and_intervals() {
    let schema =
        "message m { required int96 near; required int96 far; required fixed_len_byte_array(12) took (INTERVAL); }";
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(schema).unwrap()), Default::default())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    // Nanoseconds into a Julian day: 1970-01-01, and 9999-12-31.
    for (nanoseconds, day) in [(7, 2_440_588), (0, 5_373_484)] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int96Type>().write_batch(&[Int96::from(vec![nanoseconds, 0, day]); 2], None, None).unwrap();
        column.close().unwrap();
    }
    let mut column = group.next_column().unwrap().unwrap();
    let intervals = [[0u32, 1, 500], [2, 0, 0]].map(|words| bytemuck::bytes_of(&words).to_vec().into());
    column.typed::<FixedLenByteArrayType>().write_batch(&intervals, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let shell = Shell::new();
    shell.write("t.parquet", writer.into_inner().unwrap());
    shell.check(
        "gpu open t.parquet | gpu slice 0..0 | gpu max
         => {near: 1970-01-01T00:00:00.000000007Z, far: 9999-12-31, took: (1day + 500ms)}
         gpu open t.parquet | gpu sum -n
         fails `took`; row 1; months",
    );
}

#[test]
fn a_wrong_page_checksum_is_an_error() {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch(Vec::new()).schema(), None).unwrap();
    writer.write(&batch(Vec::new())).unwrap();
    let sound = writer.into_inner().unwrap();
    // This writer has no checksums, so one is put into the header of the first page. In Thrift's compact form, field 4 is an
    // int that comes after three others, and the header of the dictionary, field 7, is then three fields on and not four.
    assert_eq!(sound[4..11], [0x15, 4, 0x15, 48, 0x15, 48, 0x4c]);
    let with_checksum = [&sound[..10], &[0x15, 2, 0x3c], &sound[11..]].concat();
    let shell = Shell::new();
    shell.write("t.parquet", with_checksum);
    shell.check("gpu open t.parquet | gpu sum\nfails t.parquet; damaged; checksum");
}

#[test]
fn a_column_of_lists_is_a_matrix() {
    let lists =
        |rows: [Option<Vec<Option<f32>>>; 3]| Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(rows));
    let pairs = [Some([Some(1), Some(2)]), Some([Some(3), Some(6)]), Some([Some(5), Some(7)])];
    let batch = batch(vec![
        ("fixed", Arc::new(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(pairs, 2))),
        ("gappy", lists([Some(vec![Some(0.5), None]), None, Some(vec![Some(1.5), Some(2.0)])])),
        ("ragged", lists([Some(vec![Some(0.5)]), Some(vec![]), None])),
        ("index", Arc::new(StringArray::from(vec!["a", "b", "a"]))),
    ]);
    let shell = Shell::new();
    write_arrow(&shell, &batch);
    write_parquet(&shell, &batch);
    for name in ["t.ipc", "t.parquet"] {
        shell.check(&format!(
            "let t = gpu open {name}; [$t.fixed $t.gappy ($t | gpu where n > 1).fixed ($t | gpu take [2 0]).gappy] | gpu download
             => [[[1 2] [3 6] [5 7]] [[0.5 null] [null null] [1.5 2.0]] [[3 6] [5 7]] [[1.5 2.0] [0.5 null]]]
             let t = gpu open {name}; $t.fixed | gpu sum --by $t.index | gpu download
             => {{keys: [a b], values: [[6 9] [3 6]]}}
             gpu open {name} | gpu where n < 300 | gpu select fixed ragged | gpu save -f some.parquet; gpu open some.parquet | gpu download
             => [[fixed ragged]; [[1 2] [0.5]] [[3 6] []]]
             gpu open {name} | gpu get ragged
             fails column `ragged`; equally long; row 1
             gpu open {name} | gpu sum -n
             => {{n: 321}}"
        ));
    }
}

#[test]
fn decimals_stay_exact_through_rows_and_columns() {
    let cents = Decimal128Array::from(vec![Some(20), None, Some(70)]).with_precision_and_scale(10, 2).unwrap();
    let (shell, batch) = (Shell::new(), batch(vec![("amount", Arc::new(cents))]));
    write_parquet(&shell, &batch);
    shell.check(
        "let t = gpu open t.parquet; [$t ($t | gpu where amount >= 0.2) ($t | gpu fill 0) ($t | gpu take [2 0])] | each { $in.amount | gpu sum }
         => [0.9 0.9 0.9 0.9]
         let t = gpu open t.parquet; [($t.amount * 1 | gpu sum) (($t.amount | gpu sum --by [a b a]).values | gpu download)]
         => [0.9 [0.9 0.0]]",
    );
}

#[test]
fn long_decimals_that_share_a_float_still_differ() {
    let with_cents = |cents: [i128; 3]| {
        let shell = Shell::new();
        let price = Decimal128Array::from(cents.to_vec()).with_precision_and_scale(20, 2).unwrap();
        let mut vectors = builder::ListBuilder::new(builder::Float32Builder::new());
        (0..3).for_each(|_| vectors.append_value([Some(1.0)]));
        write_arrow(&shell, &batch(vec![("price", Arc::new(price)), ("vector", Arc::new(vectors.finish()))]));
        shell
    };
    let (shell, other) = (with_cents([1234567890123456701, 10, 50]), with_cents([1234567890123456702, 10, 50]));
    std::fs::copy(other.path("t.ipc"), shell.path("other.arrow")).unwrap();
    shell.check(
        "gpu open t.ipc | gpu compare other.arrow | first | select mismatches actual expected
         => {mismatches: 1, actual: '12345678901234567.01', expected: '12345678901234567.02'}
         gpu open t.ipc | gpu compare other.arrow --atol 0.1 | get ok
         => [true false true]
         gpu open t.ipc | gpu compare t.ipc | get 1.problem | str contains 'cannot be compared'
         => true
         gpu open t.ipc | gpu select price | gpu take [1 2] | gpu compare {price: [0.1 0.5]} --check
         => null",
    );
}
