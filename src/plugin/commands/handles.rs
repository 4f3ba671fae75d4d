//! Making handles, reading them back, and what they say about themselves.

use crate::error::{Error, Result};
use crate::formats::raw_array;
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::plugin::call::{Call, Context};
use crate::plugin::command::{Command, device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::{plain, shape_value};
use crate::plugin::store::Held;
use crate::shape::{DType, infer_shape};
use crate::table::{Column, Data};
use nu_protocol::{PipelineData, Record, Span, SyntaxShape, Value, record};
use std::collections::HashMap;

const PREVIEWED: usize = 8;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu upload",
        help: "Puts a value on a device, and gives a gpu_array.\n\
               Ints become int64 and floats float64 unless --dtype says otherwise. Floats round to nearest; a value that an \
               int type cannot hold is an error. Bytes are little-endian. With a complex type, {re: 1, im: 2} is one number. \
               A gpu_array has the fields shape, dtype, size, device and columns.",
        flags: |signature| {
            device_flag(signature)
                .named("dtype", SyntaxShape::String, "bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, float64, complex64 or complex128", None)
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
        name: "gpu arrays",
        help: "Lists the live arrays.\n`memory` is what each holds on its device. Views share it, and a file that has not been read holds none.",
        flags: |signature| signature,
        examples: &[(
            "One array",
            "let x = [1 2] | gpu upload; gpu arrays | last | select shape dtype",
            r#"{"shape": [2], "dtype": "int64"}"#,
        )],
        run: |call, _| {
            Ok(Value::list(
                call.store.list().iter().map(|(id, held)| listed(*id, held, call.span)).collect(),
                call.span,
            ))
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
    let Input { gpu, mut data, .. } = match input {
        PipelineData::Value(bytes @ Value::Binary { .. }, _) => {
            let dtype =
                dtype.ok_or_else(|| Failure::at(bytes.span(), "bytes need --dtype, such as uint8 or float32"))?;
            let (gpu, bytes) = (call.gpu(None)?, bytes.into_binary()?);
            let len = bytes.len();
            Input { data: Array::lazy(&gpu, raw_array((bytes, 0), len, dtype, None)?).into(), gpu, is_handle: false }
        }
        input => call.input_as(input, Reading::complex(dtype.is_some_and(DType::is_complex)))?,
    };
    if let (Data::Table(table), true) = (&data, call.switch("numeric-only")?) {
        data = table.filtered(|column| !column.holds_no_numbers()).into();
    }
    // A shape that does not fit is refused before the cast, which may take long.
    if let Some(dims) = &dims {
        infer_shape(dims, data.shape().iter().product())?;
    }
    if let Some(dtype) = dtype {
        data = data.cast(&gpu, dtype)?;
    }
    if let Some(dims) = dims {
        data = data.view(&gpu, |array| layout::reshape(&gpu, array, &dims))?;
    }
    data.arrays().into_iter().try_for_each(|array| array.load(&gpu))?;
    call.hold(&gpu, data)
}

fn download(call: &Call, value: &mut Value, forced: bool) -> Outcome<()> {
    let span = value.span();
    match value {
        Value::Custom { val, .. } => {
            let (gpu, data) = call.resolve(Handle::of(val.as_ref(), span)?, span)?;
            *value = plain(&call.gpu(Some(gpu))?, &data, forced, call.span)?;
        }
        Value::List { vals, .. } => vals.to_mut().iter_mut().try_for_each(|item| download(call, item, forced))?,
        Value::Record { val, .. } => val.to_mut().iter_mut().try_for_each(|(_, item)| download(call, item, forced))?,
        Value::Error { error, .. } => return Err((**error).clone().into()),
        _ => {}
    }
    Ok(())
}

/// The fields that are known without reading the array. A table's type is the common one of its columns.
fn metadata(held: &Held, span: Span) -> Record {
    let (shape, dtype, bytes) = match &held.data {
        Err(unusable) => (unusable.shape.clone(), unusable.dtype.clone(), unusable.bytes),
        Ok(data) => {
            let arrays = data.arrays();
            let dtype = DType::common_of(arrays.iter().map(|array| array.dtype())).unwrap_or(DType::Float64);
            (data.shape(), dtype.to_string(), arrays.iter().map(|array| array.len() * array.dtype().bytes()).sum())
        }
    };
    record! {
        "shape" => shape_value(&shape, span),
        "dtype" => Value::string(dtype, span),
        "size" => Value::filesize(bytes as i64, span),
        "device" => Value::string(&held.gpu.info().id, span),
    }
}

fn listed(id: u64, held: &Held, span: Span) -> Value {
    let storages: HashMap<_, _> =
        held.data.iter().flat_map(Data::arrays).map(|array| (array.storage_id(), array.resident_bytes())).collect();
    let mut row = record! { "id" => Value::int(id as i64, span) };
    row.extend(metadata(held, span));
    row.push("memory", Value::filesize(storages.values().sum::<usize>() as i64, span));
    Value::record(row, span)
}

fn preview(gpu: &Gpu, data: &Data) -> Result<String> {
    let total: usize = data.shape().iter().product();
    let value = |index: usize| match data {
        Data::Array(numbers) => Ok(gpu::value_at(gpu, &numbers.array, index)?.to_string()),
        Data::Table(table) => match (index / table.columns.len(), &table.columns[index % table.columns.len()]) {
            (row, Column { cells: Some(cells), .. }) => Ok(cells.get(row).to_string()),
            (row, column) => Ok(gpu::value_at(gpu, &column.quantity()?.array, row)?.to_string()),
        },
    };
    let values = (0..total.min(PREVIEWED)).map(value).collect::<Result<Vec<_>, Error>>()?;
    Ok(values.join(", ") + if total > PREVIEWED { ", ..." } else { "" })
}

/// The flat record that a handle prints as.
pub fn describe(context: &Context, handle: &Handle) -> Outcome<Value> {
    let (held, span) = (context.store.get(handle, context.span)?, context.span);
    let shape = held.data.as_ref().map_or_else(|unusable| unusable.shape.clone(), Data::shape);
    let shown =
        held.data.as_ref().map_or_else(|unusable| Ok(unusable.problem.clone()), |data| preview(&held.gpu, data));
    let mut record = metadata(&held, span);
    record.insert("shape", Value::string(format!("{shape:?}"), span));
    record.push("preview", Value::string(shown.unwrap_or_else(|error| error.to_string()), span));
    Ok(Value::record(record, span))
}

pub fn field(context: &Context, handle: &Handle, name: &str, optional: bool) -> Outcome<Value> {
    let (held, span) = (context.store.get(handle, context.span)?, context.span);
    let mut fields = if name == "preview" { describe(context, handle)?.into_record()? } else { metadata(&held, span) };
    let columns = if let Ok(Data::Table(table)) = &held.data { &table.columns[..] } else { &[] };
    fields.push("columns", Value::list(columns.iter().map(|column| Value::string(&column.name, span)).collect(), span));
    fields.remove(name).or(optional.then(|| Value::nothing(span))).ok_or_else(|| {
        Failure::at(span, format!("a gpu_array has shape, dtype, size, device and columns, but no `{name}`; use `gpu download` for its values"))
    })
}
