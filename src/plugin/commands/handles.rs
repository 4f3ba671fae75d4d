//! Defines the commands that make handles, describe them, and read them back.

use crate::formats::raw_array;
use crate::gpu::Array;
use crate::layout;
use crate::plugin::call::{Call, Command};
use crate::plugin::command::{device_flag, one_or_list};
use crate::plugin::facts::{self, listed};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::downloaded;
use crate::plugin::store::Held;
use crate::shape::infer_shape;
use crate::table::Function;
use nu_protocol::{PipelineData, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu upload",
        help: "Puts a value on a device, and gives a gpu_array.\n\
               Ints become int64 and floats float64 unless --dtype says otherwise. Floats round to nearest; a value that an \
               int type cannot hold is an error. Bytes are little-endian. With a complex type, {re: 1, im: 2} is one number. \
               With --device, a gpu_array is copied to that device. A gpu_array has a field for each of its columns, and those that `gpu info` gives.",
        flags: |signature| {
            device_flag(signature)
                .named("dtype", SyntaxShape::String, "bool, int8 to int64, uint8 to uint64, float8_e4m3fn, float8_e5m2, float16, bfloat16, float32, float64, complex64 or complex128", None)
                .named("shape", one_or_list(SyntaxShape::Int), "The lengths of the axes, of which one may be -1", None)
                .switch("numeric-only", "Leave out the columns that hold no numbers", Some('n'))
        },
        examples: &[
            ("A range as a matrix", "0..5 | gpu upload --shape [2 -1] --dtype float32 | get shape", "[2, 3]"),
            ("Bytes", "0x[c8 64 01] | gpu upload --dtype uint8 | gpu sum", "301"),
        ],
        run: upload,
    },
    Command {
        name: "gpu download",
        help: "Turns a gpu_array into a plain value.\nA plain value passes through, with any gpu_array inside it downloaded.",
        flags: |signature| signature.switch("force", "Allow more than 10 million values", Some('f')),
        examples: &[(
            "Column totals of a matrix",
            "[[1 2] [3 4]] | gpu upload | gpu sum --axis 0 | gpu download",
            "[4, 6]",
        )],
        run: |call, input| {
            let mut value = input.into_value(call.span)?;
            call.check_interrupt()?;
            download(call, &mut value, call.switch("force")?).map(|()| value)
        },
    },
    Command {
        name: "gpu info",
        help: "The shape, dtype, size, device, columns and preview of a gpu_array.\n\
               They are its fields too, as in `$x.shape`, unless it is a table that has a column of that name.",
        flags: device_flag,
        examples: &[(
            "A table with a column named shape",
            "[[shape n]; [round 1]] | gpu upload | gpu info | select shape dtype columns",
            r#"{"shape": [1, 2], "dtype": "int64", "columns": ["shape", "n"]}"#,
        )],
        run: info,
    },
    Command {
        name: "gpu arrays",
        help: "Lists the live arrays.\n`memory` is what each holds on its device. Views share it, and a file that has not been read holds none.",
        flags: |signature| signature,
        examples: &[(
            "One array",
            "let x = [1 2] | gpu upload; gpu arrays | last | select shape dtype",
            r#"{"shape": [2], "dtype": "int64"}"#,
        )],
        run: |call, _| {
            Ok(Value::list(call.store.list().iter().map(|(id, held)| listed(call, *id, held)).collect(), call.span))
        },
    },
    Command {
        name: "gpu free",
        help: "Frees a gpu_array now, rather than when its last copy is dropped.\nViews of it keep its memory until they are freed too.",
        flags: |signature| signature,
        examples: &[(
            "A freed array cannot be used",
            "let x = [1 2] | gpu upload; $x | gpu free; try { $x | gpu sum } catch { 'freed' }",
            r#""freed""#,
        )],
        run: |call, input| match input.into_value(call.span)? {
            Value::Custom { val, internal_span, .. } => call
                .store
                .remove(call.engine, Handle::of(val.as_ref(), internal_span)?)
                .map(|()| Value::nothing(call.span)),
            other => Err(Failure::at(other.span(), format!("expected a gpu_array, not a {}", other.get_type()))),
        },
    },
];

fn upload(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (dtype, dims) = (call.dtype_flag("dtype")?, call.ints_flag("shape")?);
    let input = if let PipelineData::ByteStream(stream, _) = input {
        PipelineData::value(Value::binary(stream.into_bytes()?, call.span), None)
    } else {
        input
    };
    call.check_interrupt()?;
    let Input { gpu, data: mut dataset, .. } = match input {
        PipelineData::Value(bytes @ Value::Binary { .. }, _) => {
            let dtype =
                dtype.ok_or_else(|| Failure::at(bytes.span(), "bytes need --dtype, such as uint8 or float32"))?;
            let (gpu, bytes) = (call.gpu(None)?, bytes.into_binary()?);
            let len = bytes.len();
            Input { data: Array::lazy(&gpu, raw_array((bytes, 0), len, dtype, None)?).into(), gpu, is_handle: false }
        }
        PipelineData::Value(Value::Custom { val, internal_span, .. }, _) if call.flag::<Value>("device")?.is_some() => {
            let (own, data) = call.dataset(Handle::of(val.as_ref(), internal_span)?, internal_span)?;
            let gpu = call.gpu(None)?;
            Input { data: data.moved(&own, &gpu)?, gpu, is_handle: true }
        }
        input if let Some(dtype) = dtype => call.input_as(input, Reading::complex(dtype.is_complex()))?,
        input => call.input_as(input, Reading::WITH_DATES)?,
    };
    if call.switch("numeric-only")? {
        dataset = dataset.numeric_only(&gpu)?;
    }
    // A shape that does not fit is refused before the cast, which may take long.
    if let Some(dims) = &dims {
        infer_shape(dims, dataset.matrix(&gpu)?.shape().iter().product())?;
    }
    if let Some(dtype) = dtype {
        dataset = dataset.function(&gpu, Function::Cast(dtype))?;
    }
    if let Some(dims) = dims {
        dataset = dataset.view(&gpu, |array| layout::reshape(&gpu, array, &dims))?;
    }
    call.hold(&gpu, dataset.uploaded(&gpu)?)
}

fn info(call: &Call, input: PipelineData) -> Outcome<Value> {
    let held = match input {
        // An archive's array of a type that cannot be reduced has fields too.
        PipelineData::Value(Value::Custom { val, internal_span, .. }, _) => {
            call.store.get(Handle::of(val.as_ref(), internal_span)?, internal_span)?
        }
        plain => {
            let Input { gpu, data, .. } = call.input_as(plain, Reading::ANYTHING)?;
            Held { gpu, data: Ok(data), is_listed: false }
        }
    };
    facts::info(call, &held)
}

fn download(call: &Call, value: &mut Value, forced: bool) -> Outcome<()> {
    let span = value.span();
    match value {
        Value::Custom { val, .. } => {
            let (gpu, dataset) = call.dataset(Handle::of(val.as_ref(), span)?, span)?;
            *value = downloaded(&call.gpu(Some(gpu))?, &dataset, forced, call.span)?;
        }
        Value::List { vals, .. } => vals.to_mut().iter_mut().try_for_each(|item| download(call, item, forced))?,
        Value::Record { val, .. } => val.to_mut().iter_mut().try_for_each(|(_, item)| download(call, item, forced))?,
        Value::Error { error, .. } => return Err((**error).clone().into()),
        _ => {}
    }
    Ok(())
}
