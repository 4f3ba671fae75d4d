//! Defines `gpu open`, which reads arrays and tables from files or from the pipe.

use crate::columnar::Nulls;
use crate::error::Error;
use crate::formats::{
    self, CsvOptions, Format, Holds, OpenOptions, Opened, Stated, Types, can_separate, encoding_named,
};
use crate::gpu::Gpu;
use crate::plugin::call::{Call, Command};
use crate::plugin::command::{any_value, device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::{choices, environment};
use crate::remedy::Remedy;
use crate::table::Dataset;
use nu_protocol::{PipelineData, Spanned, SyntaxShape, Value};
use std::io::{Cursor, Read};
use std::path::PathBuf;

pub const COMMAND: Command = Command {
    name: "gpu open",
    help: "Opens files of arrays or tables, without the cost of Nushell's pipe.\n\
               .npy and raw bytes give a gpu_array that is read at its first use, and streamed if it does not fit the \
               device. .safetensors, .npz, GGUF and PyTorch files give a table of them, and no code in a file is run. .csv, .tsv, .ndjson, .json, .parquet and .arrow give a table as a \
               gpu_array, which above 64 MiB is streamed at each use. A glob, a folder or a list stacks tables by column name, and \
               joins arrays along axis 0. Without a path it reads the pipe, in the format that --format names.",
    flags: |signature| {
        device_flag(signature)
                .optional("path", one_or_list(SyntaxShape::Filepath), "A file, a glob or a folder, or a list of them")
                .named(
                    "format",
                    SyntaxShape::String,
                    "npy, npz, safetensors, pt, gguf, csv, tsv, ndjson, json, parquet, arrow or raw; by default the extension",
                    None,
                )
                .named("name", SyntaxShape::String, "One array of an archive", None)
                .named("columns", SyntaxShape::Any, "The column or columns of a table to read", None)
                .named("dtype", SyntaxShape::String, "The element type of raw bytes", None)
                .named(
                    "shape",
                    one_or_list(SyntaxShape::Int),
                    "The shape of raw bytes, in which one length may be -1",
                    None,
                )
                .named("separator", SyntaxShape::String, "The character between the fields of a CSV", None)
                .named("decimal", SyntaxShape::String, "The decimal mark of a CSV: '.' or ','", None)
                .named("thousands", SyntaxShape::String, "The separator between the thousands of a CSV's numbers", None)
                .named(
                    "types",
                    SyntaxShape::OneOf(vec![SyntaxShape::Record(Default::default()), SyntaxShape::String, SyntaxShape::Nothing]),
                    "A record of columns' types, or one for all numbers: text, decimal, float64, int64, bool, date or a date's format",
                    None,
                )
                .named("null", any_value(), "More spellings of a missing cell", None)
                .named("encoding", SyntaxShape::String, "The encoding of text, such as windows-1252; by default UTF-8", None)
                .named("skip", SyntaxShape::Int, "The number of lines above the header of a CSV", None)
                .named(
                    "footer",
                    SyntaxShape::Int,
                    "The number of rows at the end of a CSV to leave out, such as totals",
                    None,
                )
                .switch("no-header", "The CSV has no header; name its columns column0, column1 and so on", None)
    },
    examples: &[
        (
            "A CSV with semicolons and decimal commas",
            r#""a;b\n1,5;2\n2,5;4\n" | save --raw prices.csv; gpu open prices.csv | gpu sum"#,
            r#"{"a": 4.0, "b": 6}"#,
        ),
        (
            "Amounts are added as decimals",
            r#""zip,paid\n10001,$19.99\n94110,($20.00)\n" | gpu open --format csv --types {zip: text} | gpu sum --numeric-only"#,
            r#"{"paid": -0.01}"#,
        ),
        (
            "Several files as one table",
            "[[n]; [1]] | save day-1.csv; [[n]; [2]] | save day-2.csv; gpu open day-*.csv | gpu sum",
            r#"{"n": 3}"#,
        ),
    ],
    run: open,
};

fn types(given: Value) -> Outcome<Types> {
    let stated = |value: &Value| {
        let name = value
            .as_str()
            .map_err(|_| Failure::at(value.span(), "a type is a word, as in {zip: text, http.ms: int64}"))?;
        name.parse().map_err(|error: Error| Failure::at(value.span(), error))
    };
    let Ok(record) = given.as_record() else { return stated(&given).map(Types::OfNumbers) };
    record.iter().map(|(name, value)| Ok((name.clone(), stated(value)?))).collect::<Outcome<_>>().map(Types::Named)
}

fn options(call: &Call) -> Outcome<OpenOptions> {
    let thousands = |text: Spanned<String>| {
        text.item.parse::<char>().map_err(|_| Failure::at(text.span, "--thousands takes one character"))
    };
    let encoding = |name: Spanned<String>| encoding_named(&name.item).map_err(|error| Failure::at(name.span, error));
    let separator = |text: Spanned<String>| match text.item.as_bytes() {
        b"\\t" => Ok(b'\t'),
        &[byte] if can_separate(byte) => Ok(byte),
        _ => Err(Failure::at(text.span, "--separator takes one ASCII character, other than a quote or a line break")),
    };
    let count = |lines: Spanned<i64>| {
        usize::try_from(lines.item).map_err(|_| Failure::at(lines.span, "a number of lines cannot be negative"))
    };
    let options = OpenOptions {
        format: call.flag::<String>("format")?.map(|name| Format::named(&name)).transpose()?,
        name: call.flag("name")?,
        columns: call.names_flag("columns")?,
        dtype: call.dtype_flag("dtype")?,
        shape: call.ints_flag("shape")?,
        csv: CsvOptions {
            separator: call.flag("separator")?.map(separator).transpose()?,
            decimal_comma: call.choice("decimal", choices::DECIMAL_MARKS)?,
            thousands: call.flag("thousands")?.map(thousands).transpose()?,
            skip: call.flag("skip")?.map(count).transpose()?,
            footer: call.flag("footer")?.map(count).transpose()?,
            no_header: call.switch("no-header")?,
        },
        encoding: call.flag("encoding")?.map_or(Ok(None), encoding)?,
        stated: Stated {
            nulls: Nulls::new(call.names_flag("null")?.unwrap_or_default()),
            types: call.flag("types")?.map_or(Ok(Types::default()), types)?,
        },
    };
    options.csv.check()?;
    Ok(options)
}

fn piped(call: &Call, gpu: &Gpu, input: PipelineData, options: &OpenOptions) -> Outcome<Opened> {
    let mut reader: Box<dyn Read> = match input {
        PipelineData::ByteStream(stream, _) => stream.reader().map_or(Box::new(std::io::empty()), |own| Box::new(own)),
        PipelineData::Value(value @ (Value::String { .. } | Value::Binary { .. }), _) => {
            Box::new(Cursor::new(value.coerce_into_binary()?))
        }
        PipelineData::Empty | PipelineData::Value(Value::Nothing { .. }, _) => {
            return Err(Failure::at(call.span, "give a path, or pipe in the text or the bytes of a file"));
        }
        _ => {
            let advice = "`to text` joins lines, and `gpu upload` takes values that have been parsed";
            return Err(Failure::at(
                call.span,
                format!("expected a path, or the text or the bytes of a file; {advice}"),
            ));
        }
    };
    let Some(format) = options.format.or(options.dtype.map(|_| Format::Raw)) else {
        return Err(Error::Options(Remedy::NameFormat.after("a pipe has no extension")).into());
    };
    if let Some(stray) = stray_flag(call, &[format]) {
        return Err(Failure::at(call.span, stray));
    }
    let named = environment::variable(call.engine, "TMPDIR")?.map(Value::coerce_into_string).transpose()?;
    let folder = match named {
        Some(folder) => PathBuf::from(call.engine.get_current_dir()?).join(folder),
        None => std::env::temp_dir(),
    };
    Ok(formats::open_piped(gpu, &mut reader, format, &folder, options)?)
}

fn open(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (options, gpu) = (options(call)?, call.gpu(None)?);
    let opened = if call.arguments.positional.is_empty() {
        piped(call, &gpu, input, &options)?
    } else {
        let found = call.files(&options)?;
        if let Some(stray) = stray_flag(call, &Vec::from_iter(found.iter().map(|file| file.format))) {
            return Err(Error::file(&found[0].path, stray).into());
        }
        formats::open(&gpu, found, &options)?
    };
    match opened {
        Opened::Array(array) => call.hold(&gpu, array),
        Opened::Table(table) => call.hold(&gpu, Dataset::Table(table)),
        Opened::Archive(listing) => call.listing_of_files(&gpu, listing),
    }
}

/// Returns an error message if a flag has been given that applies to none of the formats.
fn stray_flag(call: &Call, formats: &[Format]) -> Option<String> {
    type Applies = fn(Format) -> bool;
    let kinds: [(&[&str], &str, Applies); 5] = [
        (&["name"], "an archive", |format| format.holds() == Holds::Archive),
        (&["columns", "types", "null"], "a table", |format| format.holds() == Holds::Table),
        (&["dtype", "shape"], "raw bytes", |format| format == Format::Raw),
        (&["encoding"], "text", Format::is_text),
        (&["separator", "decimal", "thousands", "skip", "footer", "no-header"], "CSV and TSV", |format| {
            matches!(format, Format::Csv | Format::Tsv)
        }),
    ];
    // A switch has no value, and a null is the same as no flag.
    let is_given = |(_, value): &&(Spanned<String>, Option<Value>)| {
        !matches!(value, Some(Value::Nothing { .. } | Value::Bool { val: false, .. }))
    };
    let given = Vec::from_iter(call.arguments.named.iter().filter(is_given).map(|(name, _)| name.item.as_str()));
    kinds.into_iter().filter(|&(.., applies)| !formats.iter().copied().any(applies)).find_map(|(flags, kind, _)| {
        given.iter().find(|flag| flags.contains(flag)).map(|flag| format!("--{flag} applies only to {kind}"))
    })
}
