//! Operators on handles, and the commands that compute new arrays.

use super::views::{ints, transform};
use crate::elementwise;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::plugin::call::{Call, Context, lengths};
use crate::plugin::command::{Command, any_value, device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::check_size;
use crate::shape::DType;
use crate::table::{self, Data, Operand, Quantity};
use crate::{fft, layout, reduction};
use nu_protocol::ast::{Comparison, Math, Operator};
use nu_protocol::{PipelineData, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu abs",
        help: "The magnitude of each value.",
        flags: device_flag,
        examples: &[("A list", "[-2 3] | gpu abs", "[2, 3]")],
        run: |call, input| {
            transform(call, input, |gpu, data| {
                data.map(|numbers| Ok(numbers.with(elementwise::abs(gpu, &numbers.array)?)))
            })
        },
    },
    Command {
        name: "gpu sqrt",
        help: "The square root of each value, correctly rounded.",
        flags: device_flag,
        examples: &[("A list", "[2 9] | gpu sqrt", "[1.4142135623730951, 3.0]")],
        run: |call, input| {
            transform(call, input, |gpu, data| {
                data.map(|numbers| elementwise::sqrt(gpu, numbers.without_unit("square root")?).map(Quantity::plain))
            })
        },
    },
    Command {
        name: "gpu full",
        help: "A new gpu_array with one value everywhere.",
        flags: |signature| {
            let signature = signature.required("value", any_value(), "The value");
            ints(signature, "dims", "The lengths of the axes").named(
                "dtype",
                SyntaxShape::String,
                "The element type; the value's by default",
                None,
            )
        },
        examples: &[("Three rows of four", "gpu full 2.5 3 4 | gpu sum", "30.0")],
        run: full,
    },
    Command {
        name: "gpu identity",
        help: "A new identity matrix, as a gpu_array.",
        flags: |signature| {
            let signature = device_flag(signature).required("size", SyntaxShape::Int, "The number of rows");
            signature.named("dtype", SyntaxShape::String, "The element type; float64 by default", None)
        },
        examples: &[("Two rows", "gpu identity 2 | gpu download", "[[1.0, 0.0], [0.0, 1.0]]")],
        run: |call, _| {
            let (gpu, size) = (call.gpu(None)?, lengths(&[call.arguments.req(0)?])?[0]);
            call.hold(&gpu, elementwise::identity(&gpu, size, call.dtype_flag("dtype")?.unwrap_or(DType::Float64))?)
        },
    },
    Command {
        name: "gpu matmul",
        help: "The matrix product, each element an exact dot product rounded once.\nLeading axes are batches, and broadcast.",
        flags: |signature| device_flag(signature).required("other", SyntaxShape::Any, "The matrix on the right"),
        examples: &[(
            "A product that floats get wrong",
            "[[1e16 1.0 -1e16]] | gpu matmul [[1.0] [1.0] [1.0]]",
            "[[1.0]]",
        )],
        run: |call, input| {
            let input = call.input(input)?;
            let (gpu, other) = (&input.gpu, call.operand(&input.gpu, &input.data, &call.arguments.req(0)?)?);
            let (left, right) = (input.data.matrix(gpu)?, other.matrix(gpu)?);
            if !input.is_handle && !right.array.dtype().is_complex() {
                check_size(&reduction::matmul_shape(left.array.shape(), right.array.shape())?, false)?;
            }
            let product =
                reduction::matmul(gpu, left.without_unit("matrix product")?, right.without_unit("matrix product")?)?;
            call.output(gpu, product.into(), input.is_handle)
        },
    },
    Command {
        name: "gpu fft",
        help: "The discrete Fourier transform, of any length, as a complex gpu_array.\n\
               It uses the device's own floats, so its last bits may differ between devices. 16-bit floats, float32 and \
               complex64 give complex64. Other types give complex128, for which the device needs float64.",
        flags: |signature| {
            let signature = device_flag(signature).switch(
                "inverse",
                "The inverse transform, which divides by the length",
                Some('i'),
            );
            signature.named(
                "axis",
                one_or_list(SyntaxShape::Int),
                "The axis or axes to transform; the last by default",
                Some('a'),
            )
        },
        examples: &[(
            "The spectrum of a wave",
            "[1 0 -1 0] | gpu cast complex64 | gpu fft | gpu abs | gpu download",
            "[0.0, 2.0, 0.0, 2.0]",
        )],
        run: |call, input| {
            let axes = call.ints_flag("axis")?.unwrap_or(vec![-1]);
            let direction = if call.switch("inverse")? { fft::inverse } else { fft::forward };
            let Input { gpu, data, is_handle } = call.input(input)?;
            let spectrum = direction(&gpu, data.matrix(&gpu)?.without_unit("Fourier transform")?, &axes)?;
            call.output(&gpu, spectrum.into(), is_handle)
        },
    },
];

fn full(call: &Call, _: PipelineData) -> Outcome<Value> {
    let (gpu, dtype, value) = (call.gpu(None)?, call.dtype_flag("dtype")?, call.arguments.req::<Value>(0)?);
    let mut data = call.data(&gpu, &value, Reading::complex(dtype.is_some_and(DType::is_complex)))?;
    if !data.shape().is_empty() {
        return Err(Failure::at(value.span(), "expected a single number; use `gpu broadcast` to repeat several"));
    }
    if let Some(dtype) = dtype {
        data = data.cast(&gpu, dtype)?;
    }
    let shape = lengths(&call.ints(1)?)?;
    call.hold(&gpu, data.view(&gpu, |array| layout::broadcast(array, &shape))?.contiguous(&gpu)?)
}

impl Context<'_> {
    /// The second input of an operation. Beside a complex array, `{re, im}` is a number.
    pub fn operand(&self, gpu: &Gpu, first: &Data, value: &Value) -> Outcome<Data> {
        self.data(gpu, value, Reading::complex(first.is_complex_array()))
    }
}

pub fn operate(context: &Context, left: &Handle, operator: Operator, right: Value) -> Outcome<Value> {
    let operator = match operator {
        Operator::Math(Math::Add) => elementwise::Operator::Add,
        Operator::Math(Math::Subtract) => elementwise::Operator::Subtract,
        Operator::Math(Math::Multiply) => elementwise::Operator::Multiply,
        Operator::Math(Math::Divide) => elementwise::Operator::Divide,
        Operator::Comparison(Comparison::LessThan) => elementwise::Operator::Less,
        Operator::Comparison(Comparison::LessThanOrEqual) => elementwise::Operator::LessOrEqual,
        Operator::Comparison(Comparison::GreaterThan) => elementwise::Operator::Greater,
        Operator::Comparison(Comparison::GreaterThanOrEqual) => elementwise::Operator::GreaterOrEqual,
        other => return Err(Error::Options(format!("a gpu_array takes + - * / < <= > >=, but not {other}")).into()),
    };
    let (gpu, left) = context.resolve(left, context.span)?;
    let single = |value: &Value| !matches!(value, Value::Custom { .. } | Value::List { .. } | Value::Range { .. });
    let adapts = right.as_record().map_or(single(&right), |record| record.values().all(single));
    let right = Operand { data: context.operand(&gpu, &left, &right)?, adapts };
    context.output(&gpu, table::apply(&gpu, &left, operator, &right)?, true)
}
