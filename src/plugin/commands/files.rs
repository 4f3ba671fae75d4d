//! Defines the commands that write files, and those that convert arrays to and from the bytes of a `.npy` file.

use crate::error::{Error, Result};
use crate::formats::{self, Format, npy, parquet};
use crate::gpu::{Array, Gpu};
use crate::plugin::archive::{Archive, Piped};
use crate::plugin::call::{Call, Command, Context};
use crate::plugin::command::device_flag;
use crate::plugin::failure::Outcome;
use crate::plugin::handle::Handle;
use crate::plugin::input::Reading;
use crate::table::Dataset;
use nu_protocol::{PipelineData, SyntaxShape, Value};
use std::path::Path;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu save",
        help: "Writes an array as .npy, a record of arrays or an archive's listing as .safetensors, or a table as .parquet.\n\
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

fn save(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (path, overwrite) = (call.path()?, call.switch("force")?);
    match (Format::of_path(&path), input) {
        (Some(Format::Npy), input) => {
            let input = call.input_as(input, Reading::default())?;
            formats::write_npy(&input.gpu, &input.data, &path, overwrite)?;
        }
        (Some(Format::Safetensors), input) => {
            let archive = match call.piped(input)? {
                Piped::Archive(archive) => *archive,
                Piped::Other(PipelineData::Value(Value::Record { val, .. }, _)) => call.named_arrays(&val)?,
                Piped::Other(_) => {
                    let problem =
                        ".safetensors takes a record of arrays, such as {weights: $x}, or an archive's listing";
                    return Err(Error::file(path, problem).into());
                }
            };
            write_safetensors(archive, &path, overwrite)?;
        }
        (Some(Format::Parquet), input) => {
            let input = call.input_as(input, Reading::default())?;
            write_parquet(&input.gpu, &input.data, &path, overwrite)?;
        }
        _ => return Err(Error::file(path, "the name must end in .parquet, .npy or .safetensors").into()),
    }
    Ok(Value::nothing(call.span))
}

fn write_safetensors(Archive { gpu, arrays }: Archive, path: &Path, overwrite: bool) -> Result<()> {
    let mut tensors = Vec::new();
    for (name, data) in &arrays {
        let data = data.as_ref().map_err(|unusable| Error::Type(unusable.problem.clone()))?;
        tensors.push((name.as_str(), data.with_array_on(&gpu)?.matrix(&gpu)?.values(&gpu)?));
    }
    formats::save_archive(&gpu, tensors, path, overwrite)
}

fn write_parquet(gpu: &Gpu, dataset: &Dataset, path: &Path, overwrite: bool) -> Result<()> {
    let unnamed = |_| Error::file(path, "Parquet needs a table with at least one column");
    parquet::write(gpu, dataset.require_table().map_err(unnamed)?, path, overwrite)
}

/// Saves a handle for Nushell's own `save`. It never overwrites a file, because the shell does not say whether
/// `--force` was given.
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
