//! Defines the commands that compute whole new arrays: constant ones, matrix products and Fourier transforms.

use super::views::ints_argument;
use crate::plugin::call::{Call, Command, lengths};
use crate::plugin::command::{any_value, device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::check_size;
use crate::shape::DType;
use crate::table::Function;
use crate::{elementwise, fft, layout, reduction};
use nu_protocol::{PipelineData, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu full",
        help: "A new gpu_array with one value everywhere.",
        flags: |signature| {
            let signature = signature.required("value", any_value(), "The value");
            ints_argument(signature, "dims", "The lengths of the axes").named(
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
            let (gpu, left) = (&input.gpu, input.data.matrix(&input.gpu)?);
            let reading = Reading::complex(input.data.is_complex_array());
            let right = call.dataset_of(gpu, &call.arguments.req(0)?, reading)?.matrix(gpu)?;
            if !input.is_handle && !right.number_type().dtype.is_complex() {
                check_size(&reduction::matmul_shape(left.shape(), right.shape())?, false)?;
            }
            let [left, right] = [left, right].map(|side| side.without_unit(gpu, "matrix product"));
            let product = reduction::matmul(gpu, &left?, &right?)?;
            call.output(gpu, product, input.is_handle)
        },
    },
    Command {
        name: "gpu fft",
        help: "The discrete Fourier transform, of any length, as a complex gpu_array.\n\
               It uses the device's own floats, so its last bits may differ between devices. 8- and 16-bit floats, float32 and \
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
                "The axis or axes to transform; by default the last, or the rows of a table with one column",
                Some('a'),
            )
        },
        examples: &[(
            "The spectrum of a wave",
            "[1 0 -1 0] | gpu cast complex64 | gpu fft | gpu abs | gpu download",
            "[0.0, 2.0, 0.0, 2.0]",
        )],
        run: |call, input| {
            let direction = if call.switch("inverse")? { fft::inverse } else { fft::forward };
            let Input { gpu, data, is_handle } = call.input(input)?;
            let numbers = data.matrix(&gpu)?;
            let is_one_column = data.is_table() && numbers.shape()[1] == 1;
            let axes = call.ints_flag("axis")?.unwrap_or(vec![if is_one_column { 0 } else { -1 }]);
            let spectrum = direction(&gpu, &numbers.without_unit(&gpu, "Fourier transform")?, &axes)?;
            call.output(&gpu, spectrum, is_handle)
        },
    },
];

fn full(call: &Call, _: PipelineData) -> Outcome<Value> {
    let (gpu, dtype, value) = (call.gpu(None)?, call.dtype_flag("dtype")?, call.arguments.req::<Value>(0)?);
    let mut data = call.dataset_of(&gpu, &value, Reading::complex(dtype.is_some_and(DType::is_complex)))?;
    if data.rank() > 0 {
        return Err(Failure::at(value.span(), "expected a single number; use `gpu broadcast` to repeat several"));
    }
    if let Some(dtype) = dtype {
        data = data.function(&gpu, Function::Cast(dtype))?;
    }
    let shape = lengths(&call.ints(1)?)?;
    call.hold(&gpu, data.view(&gpu, |array| layout::broadcast(array, &shape))?.contiguous(&gpu)?)
}
