//! Runs a program on arrays, with a kernel for each step.

use crate::columnar::{Cells, Chunk, NumberType};
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::Scalar;
use crate::layout;
use crate::reduction::{self, Options, Reduction};
use crate::shape::{Layout, broadcast_shapes};
use crate::table::operation::{Binary, Function};
use crate::table::program::{Op, Program, Step};
use crate::table::quantity::Quantity;
use std::collections::HashMap;

/// Runs a program whose one input is the items of an array, and returns its one output.
pub fn on_device(gpu: &Gpu, program: &Program, items: &Array) -> Result<Quantity> {
    let (mut values, output) = (HashMap::from([(0, items.clone())]), &program.outputs[0]);
    for step in &program.steps {
        let inputs = Vec::from_iter(step.inputs.iter().map(|input| values[&input.value].clone()));
        values.insert(step.output.value, run(gpu, step, &inputs).map_err(|error| step.explained(error))?);
        step.frees.iter().for_each(|value| drop(values.remove(value)));
    }
    Ok(Quantity::new(values[&output.value].clone(), output.column_type.number_type("")?.unit))
}

/// Runs one step for a morsel by kernels, since the host has no arithmetic of its own for complex numbers.
pub fn of_chunks(gpu: &Gpu, step: &Step, inputs: &[Chunk]) -> Result<Chunk> {
    let arrays =
        inputs.iter().zip(&step.inputs).map(|(chunk, input)| array_of(gpu, chunk, input.number_type, &[chunk.len()]));
    let result = run(gpu, step, &arrays.collect::<Result<Vec<_>>>()?)?;
    Ok(Chunk::of_values(&gpu::download_values(gpu, &result)?, step.output.number_type.unit))
}

fn array_of(gpu: &Gpu, chunk: &Chunk, number_type: NumberType, shape: &[usize]) -> Result<Array> {
    let row = Quantity::of_columns(gpu, &[&Cells::from(chunk.clone())], number_type, false)?.values(gpu)?;
    // A plain number has the type that was chosen for it, but a missing cell has no type.
    Ok(if chunk.array.logical_null_count() == 0 { row.declared() } else { row }.viewed(Layout::packed(shape)))
}

fn run(gpu: &Gpu, step: &Step, inputs: &[Array]) -> Result<Array> {
    let to = step.output.number_type;
    match (&step.op, inputs) {
        (Op::Constant(chunk), _) => array_of(gpu, chunk, to, &[]),
        (Op::Given(literal, _), _) => literal.numbers(gpu)?.values(gpu),
        (Op::Numbers | Op::Keep, [array]) => Ok(array.clone()),
        (Op::Refuse(message), [bools]) => {
            let any = reduction::reduce(gpu, bools, Reduction::Any, &Options::new())?;
            if gpu::value_at(gpu, &any, 0)? == Scalar::Bool(true) {
                Err(Error::Value(message.clone()))
            } else {
                Ok(any)
            }
        }
        (Op::Convert | Op::Cast, [array]) if array.dtype() == to.dtype => Ok(array.clone().declared()),
        (Op::Convert | Op::Cast, [array]) => elementwise::cast(gpu, array, to.dtype),
        (Op::Bools(taker), [array]) => elementwise::bools(gpu, array, taker),
        (Op::Guard, [array, matters]) => {
            let whole = layout::broadcast(array, &broadcast_shapes(array.shape(), matters.shape())?)?;
            elementwise::mask(gpu, &whole, matters)
        }
        (Op::IsMissing(wants_missing), [array]) => elementwise::is_missing(gpu, array, *wants_missing),
        (Op::IsIn(members), [array]) => {
            let lists = members.lists_for(step.inputs[0].number_type, &|| gpu.report_progress(0, 0))?;
            elementwise::is_in(gpu, array, lists.elements.clone())
        }
        (Op::Function(function), [array]) => match *function {
            Function::Abs => elementwise::abs(gpu, array),
            Function::Sqrt => elementwise::sqrt(gpu, array),
            Function::Exp => elementwise::exp(gpu, array),
            Function::Ln => elementwise::ln(gpu, array),
            Function::Real => elementwise::real(gpu, array),
            Function::Imag => elementwise::imag(gpu, array),
            Function::Round => elementwise::round(gpu, array),
            Function::RoundTo(places) => elementwise::round_to_places(gpu, array, places),
            Function::Ceil => elementwise::ceil(gpu, array),
            Function::Floor => elementwise::floor(gpu, array),
            Function::Not => elementwise::not(gpu, array),
            Function::IsTrue => elementwise::fill(gpu, array, &Array::scalar(gpu, false)),
            Function::IsNan => elementwise::is_nan(gpu, array),
            Function::Multiple(step) => elementwise::multiple_below(gpu, array, step),
            _ => unreachable!("`bind` makes other steps of it"),
        },
        (Op::Binary(operation), [a, b]) => match *operation {
            Binary::Operator(operator) => elementwise::apply(gpu, a, operator, b),
            Binary::Fill { nan_too: false } => elementwise::fill(gpu, a, b),
            Binary::Fill { nan_too: true } => elementwise::fill_nan(gpu, a, b),
            Binary::AtLeast => elementwise::at_least(gpu, a, b),
            Binary::AtMost => elementwise::at_most(gpu, a, b),
            Binary::Mask => elementwise::mask(gpu, a, b),
            Binary::StartsWith | Binary::EndsWith | Binary::Shell(_) => unreachable!("`bind` makes other steps of it"),
        },
        _ => Err(Error::Type("the items of an array are numbers, and this needs text".into())),
    }
}
