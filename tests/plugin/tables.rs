//! Table files: Parquet, Arrow, and CSV as people save it.

use crate::shell::Shell;
use arrow_array::types::Int8Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use std::sync::Arc;

fn batch() -> RecordBatch {
    let columns: [(&str, ArrayRef); 7] = [
        ("site", Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("a"), None, Some("a")]))),
        ("note", Arc::new(StringViewArray::from(vec!["x", "y", "z"]))),
        ("day", Arc::new(Date32Array::from(vec![0, 1, 0]))),
        ("n", Arc::new(Int16Array::from(vec![Some(1), None, Some(-4)]))),
        ("x", Arc::new(Float32Array::from(vec![Some(0.5), Some(2.0), None]))),
        ("price", Arc::new(Decimal128Array::from(vec![10, 20, 199]).with_precision_and_scale(5, 2).unwrap())),
        ("took", Arc::new(DurationMillisecondArray::from(vec![1000, 2000, 500]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn check_table(shell: &Shell, name: &str, bytes: &[u8]) {
    shell.write(name, bytes);
    shell.write(&format!("cut-{name}"), &bytes[..bytes.len() / 2]);
    shell.check(&format!(
        "gpu open {name} | gpu download
         => [[site note day n x price took]; [a x 1970-01-01 1 0.5 0.1 1sec] [null y 1970-01-02 null 2.0 0.2 2sec] [a z 1970-01-01 -4 null 1.99 500ms]]
         gpu open {name} --columns [x site n] | gpu sum --by site
         => [[site x n]; [a 0.5 -3] [null 2.0 0]]
         gpu open {name} --columns nope
         fails nope; site, note
         gpu open cut-{name}
         fails cut-{name}"
    ));
}

#[test]
fn parquet_in_each_compression_and_several_row_groups() {
    use Compression::*;
    for compression in
        [SNAPPY, LZ4, LZ4_RAW, ZSTD(Default::default()), GZIP(Default::default()), BROTLI(Default::default())]
    {
        let properties =
            WriterProperties::builder().set_compression(compression).set_max_row_group_row_count(Some(2)).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch().schema(), Some(properties)).unwrap();
        writer.write(&batch()).unwrap();
        check_table(&Shell::new(), "t.parquet", &writer.into_inner().unwrap());
    }
}

#[test]
fn arrow_in_several_batches() {
    let mut writer = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch().schema()).unwrap();
    [batch().slice(0, 2), batch().slice(2, 1)].iter().for_each(|part| writer.write(part).unwrap());
    check_table(&Shell::new(), "t.arrow", &writer.into_inner().unwrap());

    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch().schema()).unwrap();
    [batch().slice(0, 2), batch().slice(2, 1)].iter().for_each(|part| writer.write(part).unwrap());
    check_table(&Shell::new(), "t.arrows", &writer.into_inner().unwrap());
}

#[test]
fn csv_as_people_save_it_reads_as_a_clean_one() {
    let forms = [
        ("id,x\n007,1.5\n7,2\n", ""),
        ("\u{feff}id,x\r\n007,1.5\r\n7,2", ""),
        ("id,x\r007,1.5\r7,2\r", ""),
        ("\n\"id\",\"x\"\n\n\"007\",\"1.5\"\n  \n\"7\",\"2\"\n\u{1a}", ""),
        (" id , x \n \"007\" , 1.5\u{a0}\n 7 , +2 \n", ""),
        ("id,x,\n007,1.5,\n7,2,\n,,\n,,\n", ""),
        ("id;x\n007;1,5\n7;2\n", "--separator ';' --decimal ','"),
        ("id;x\n007;1,5\n7;2\n", ""),
        ("id;x\n007;1,500\n7;2\n", "--decimal ','"),
        ("id\tx\n007\t1,5\n7\t2\n", ""),
        ("id|x\n007|1.5\n7|2\n", ""),
        ("sep=:\r\nid:x\r\n007:1.5\r\n7:2\r\n", ""),
        ("Readings, for \"May\n\nDraft;\nid;x\n007;1,5\n7;2\n", ""),
        ("Station;North\nHeight;120\nBy;me\n\nid;x;note\n007;1,5;\n7;2;\n", "--columns [id x]"),
        ("title\r\rid,x\r007,1.5\r7,2\rTotal,3.5\r,\r\r", "--skip 2 --footer 1"),
        ("id\tx\n007\t1.5\n7\t2\n", "--format tsv"),
        ("May, \"draft\n\nid,x\n007,1.5\n7,2\nTotal,3.5\n", "--skip 2 --footer 1"),
    ];
    let (shell, mut cases) = (Shell::new(), String::new());
    for (index, (text, flags)) in forms.into_iter().enumerate() {
        shell.write(&format!("{index}.CSV"), text);
        cases += &format!("gpu open {index}.CSV {flags} | gpu sum --by id\n=> [[id x]; ['007' 1.5] [7 2.0]]\n");
    }
    shell.write("wide.csv", Vec::from_iter("\u{feff}é\tx\n1\t2\n".encode_utf16().flat_map(u16::to_le_bytes)));
    cases += "gpu open wide.csv | gpu sum\n=> {é: 1, x: 2}\n";
    shell.write("bare.csv", "1,2\n3,4\n");
    shell.check(&(cases + "gpu open bare.csv --no-header | gpu sum\n=> {column0: 4, column1: 6}"));
}

#[test]
fn an_ambiguous_csv_names_the_cause_and_the_flag() {
    let forms: [(&[u8], &str, &str); _] = [
        (b"a;b, c\n1,5;2\n", "", "commas; semicolons; --separator ';'"),
        (b"x\n1,5\n2,5\n", "", "--separator"),
        (b"Readings\na,b\n1,2\n", "--skip 0", "Readings; --skip"),
        (b"Readings;;\nk;2023;2024\n1;2;3\n", "", "Readings; --skip"),
        (b"step,loss\n1,100\n2,200\nstep,loss,acc\n3,1,0.5\n", "", "line 4; 3 fields"),
        (b"2025-03-01,1\n2025-03-02,20\n", "", "dates; --no-header"),
        (b",sold,lost\n,2023,2024\na,1,2\n", "", "two header lines; --skip"),
        (b"k,a\nx,1\nAll,1\n", "", "line 3; --footer"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03K\xd4", "", "cut short"),
        (b"1,2\n3,4\n", "", "--no-header"),
        (b"k,a\nx,1\nTotal,1\n", "", "line 3; --footer"),
        (b"a,b\n1,2\n3\n", "", "line 3; 1 fields"),
        (b"a,b\n1,\"x\n2,y\n", "", "line 2; quote"),
        (b"a,a\n1,2\n", "", "`a`; repeated"),
        (b"a,b\n1,caf\xe9\n", "", "UTF-8"),
        (b"a\0,\0b\0\n\0", "", "UTF-8"),
        (b"", "", "empty"),
    ];
    let (shell, mut cases) = (Shell::new(), String::new());
    for (index, (bytes, flags, words)) in forms.into_iter().enumerate() {
        shell.write(&format!("{index}.csv"), bytes);
        cases += &format!("gpu open {index}.csv {flags}\nfails {index}.csv; {words}\n");
    }
    shell.check(&cases);
}
