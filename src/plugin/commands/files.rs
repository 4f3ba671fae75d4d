use crate::error::{Error, Result};
use crate::formats::{self, CsvOptions, Entry, Format, Found, Holds, OpenOptions, Opened, can_separate, npy, parquet};
use crate::gpu::{Array, Gpu};
use crate::plugin::call::{Call, Command, Context};
use crate::plugin::choices;
use crate::plugin::command::{device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::Reading;
use crate::plugin::output::shape_value;
use crate::plugin::store::{Held, Unusable};
use crate::table::Dataset;
use nu_protocol::{PipelineData, Spanned, SyntaxShape, Value, record};
use std::path::Path;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu open",
        help: "Opens files of arrays or tables, without the cost of Nushell's pipe.\n\
               .npy and raw bytes give a gpu_array that is read at its first use, and streamed if it does not fit the \
               device. .safetensors and .npz give a table of them. .csv, .tsv, .ndjson, .parquet and .arrow give a table as a \
               gpu_array, which above 64 MiB is streamed at each use. A glob, a folder or a list stacks tables by column name, and \
               joins arrays along axis 0.",
        flags: |signature| {
            device_flag(signature)
                .required("path", one_or_list(SyntaxShape::Filepath), "A file, a glob or a folder, or a list of them")
                .named(
                    "format",
                    SyntaxShape::String,
                    "npy, npz, safetensors, csv, tsv, ndjson, parquet, arrow or raw; by default the extension",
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
                "Several files as one table",
                "[[n]; [1]] | save day-1.csv; [[n]; [2]] | save day-2.csv; gpu open day-*.csv | gpu sum",
                r#"{"n": 3}"#,
            ),
        ],
        run: open,
    },
    Command {
        name: "gpu save",
        help: "Writes an array as .npy, a record of arrays as .safetensors, or a table as .parquet.\n\
               A failed write leaves any old file whole. Only .parquet has column names, units, text and missing cells.",
        flags: |signature| {
            device_flag(signature).required("path", SyntaxShape::Filepath, "The file").switch(
                "force",
                "Replace the file if it exists",
                Some('f'),
            )
        },
        examples: &[
            ("An array", "[[1 2] [3 4]] | gpu save grid.npy; gpu open grid.npy | gpu sum", "10"),
            (
                "A table",
                "[[k v]; [a 1] [b null]] | gpu save t.parquet; gpu open t.parquet | gpu download",
                r#"[{"k": "a", "v": 1}, {"k": "b", "v": null}]"#,
            ),
            (
                "Named arrays",
                "{w: [1.0 2.0], b: [0.5]} | gpu save model.safetensors; gpu open model.safetensors | get name",
                r#"["w", "b"]"#,
            ),
        ],
        run: save,
    },
    Command {
        name: "from npy",
        help: "Reads the bytes of a .npy file as a gpu_array.\nThis is what `open x.npy` uses. `gpu open` is much faster.",
        flags: device_flag,
        examples: &[("There and back", "[1.5 2.5] | to npy | from npy | gpu download", "[1.5, 2.5]")],
        run: |call, input| {
            let bytes = match input {
                PipelineData::ByteStream(stream, _) => stream.into_bytes()?,
                input => input.into_value(call.span)?.coerce_into_binary()?,
            };
            call.check_interrupt()?;
            let gpu = call.gpu(None)?;
            call.hold(&gpu, Array::lazy(&gpu, npy::from_bytes(bytes)?))
        },
    },
    Command {
        name: "to npy",
        help: "The bytes of an array as a .npy file.\nThis is what `save x.npy` uses. `gpu save` is much faster.",
        flags: device_flag,
        examples: &[("A header and three ints", "[1 2 3] | to npy | bytes length", "152")],
        run: |call, input| {
            let input = call.input(input)?;
            Ok(Value::binary(
                formats::npy_bytes(&input.gpu, &input.data.matrix(&input.gpu)?.values(&input.gpu)?)?,
                call.span,
            ))
        },
    },
];

fn open(call: &Call, _: PipelineData) -> Outcome<Value> {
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
            skip: call.flag("skip")?.map(count).transpose()?,
            footer: call.flag("footer")?.map(count).transpose()?,
            no_header: call.switch("no-header")?,
        },
    };
    let (gpu, found) = (call.gpu(None)?, call.files(&options)?);
    refuse_stray_flags(&found, &options)?;
    match formats::open(&gpu, found, &options)? {
        Opened::Array(array) => call.hold(&gpu, array),
        Opened::Table(table) => call.hold(&gpu, Dataset::Table(table)),
        Opened::Archive(listing) => {
            let rows = listing.into_iter().map(|(path, entry)| entry_row(call, &gpu, &path, entry));
            Ok(Value::list(rows.collect::<Outcome<_>>()?, call.span))
        }
    }
}

fn refuse_stray_flags(found: &[Found], options: &OpenOptions) -> Result<()> {
    let (holds, any) = (found[0].format.holds(), |format| found.iter().any(|file| file.format == format));
    let flags = [
        ("--name", "an archive", options.name.is_some(), holds == Holds::Archive),
        ("--columns", "a table", options.columns.is_some(), holds == Holds::Table),
        ("--dtype or --shape", "raw bytes", options.dtype.is_some() || options.shape.is_some(), any(Format::Raw)),
        (
            "--separator, --decimal, --skip, --footer or --no-header",
            "CSV and TSV",
            options.csv != CsvOptions::default(),
            any(Format::Csv) || any(Format::Tsv),
        ),
    ];
    let stray = flags.into_iter().find(|&(_, _, given, applies)| given && !applies);
    stray.map_or(Ok(()), |(flag, kind, ..)| Err(Error::file(&found[0].path, format!("{flag} applies only to {kind}"))))
}

fn entry_row(
    call: &Call,
    gpu: &Gpu,
    path: &Path,
    Entry { name, dtype, shape, bytes, stored }: Entry,
) -> Outcome<Value> {
    let span = call.span;
    let mut row = record! {
        "name" => Value::string(name, span),
        "dtype" => Value::string(&dtype, span),
        "shape" => shape_value(&shape, span),
        "size" => Value::filesize(bytes as i64, span),
    };
    let unusable = |problem| Unusable { dtype, shape, bytes, problem: Error::file(path, problem).into() };
    let data = stored.map(|stored| Array::lazy(gpu, stored).into()).map_err(unusable);
    row.push("array", call.store.insert(call.engine, Held { gpu: gpu.clone(), data, is_listed: true }, span)?);
    Ok(Value::record(row, span))
}

fn save(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (path, overwrite) = (call.path()?, call.switch("force")?);
    let array = |input: PipelineData| {
        let input = call.input(input)?;
        Ok((input.gpu.clone(), input.data.matrix(&input.gpu)?.values(&input.gpu)?))
    };
    match (Format::of_path(&path), input) {
        (Some(Format::Npy), input) => {
            let input = call.input_as(input, Reading::default())?;
            formats::write_npy(&input.gpu, &input.data, &path, overwrite)?;
        }
        (Some(Format::Safetensors), PipelineData::Value(Value::Record { val, .. }, _)) => {
            let arrays = val
                .values()
                .map(|value| array(PipelineData::value(value.clone(), None)))
                .collect::<Outcome<Vec<_>>>()?;
            let tensors = val.columns().zip(&arrays).map(|(name, (gpu, array))| (name.as_str(), gpu, array));
            formats::write_safetensors(tensors.collect(), &path, overwrite)?;
        }
        (Some(Format::Safetensors), _) => {
            return Err(Error::file(path, ".safetensors takes a record of arrays, such as {weights: $x}").into());
        }
        (Some(Format::Parquet), input) => {
            let input = call.input_as(input, Reading::default())?;
            write_parquet(&input.gpu, &input.data, &path, overwrite)?;
        }
        _ => return Err(Error::file(path, "the name must end in .parquet, .npy or .safetensors").into()),
    }
    Ok(Value::nothing(call.span))
}

fn write_parquet(gpu: &Gpu, dataset: &Dataset, path: &Path, overwrite: bool) -> Result<()> {
    let unnamed = |_| Error::file(path, "Parquet needs a table with at least one column");
    parquet::write(gpu, dataset.as_table().map_err(unnamed)?, path, overwrite)
}

/// Nushell's own `save` of a handle. It does not say whether `--force` was given.
pub fn save_handle(context: &Context, handle: &Handle, path: &Path) -> Outcome<()> {
    let (gpu, dataset) = context.dataset(handle, context.span)?;
    match Format::of_path(path) {
        Some(Format::Npy) => Ok(formats::write_npy(&gpu, &dataset, path, false)?),
        Some(Format::Parquet) => Ok(write_parquet(&gpu, &dataset, path, false)?),
        _ => Err(Error::file(
            path,
            "a gpu_array is saved as .npy or .parquet; use `gpu download` first for other formats",
        )
        .into()),
    }
}
