//! Runs one step of a program on the host.

use super::numbers::{bools, gaps, is_true};
use super::text::presence;
use super::{cells, dates, decimals, device, numbers, text, totals};
use crate::columnar::{self, Cell, Chunk, NumberType};
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::{DType, Unit};
use crate::table::members::Members;
use crate::table::operation::{Binary, Function};
use crate::table::program::{DateOp, Op, Step};
use arrow_buffer::BooleanBuffer;

/// Applies [`Op::Presence`] or a conversion of numbers to a chunk. Outputs are converted by this too, without a step.
pub fn converted(op: &Op, chunk: &Chunk, to: NumberType) -> Result<Chunk> {
    if let Op::Presence = op { presence(chunk) } else { Ok(columnar::numbers(chunk, to)) }
}

/// Runs a step on its inputs. The first input has a cell for each row, and the second may be a single value.
pub fn run(gpu: &Gpu, step: &Step, inputs: &[Chunk]) -> Result<Chunk> {
    let (own, other) = (&inputs[0], &inputs[inputs.len() - 1]);
    let (from, to) = (step.inputs[0].number_type, step.output.number_type);
    let has_complex = step.inputs.iter().any(|input| input.number_type.dtype.is_complex());
    let date_type = || Unit::dates(to.unit).expect("it gives dates");
    match &step.op {
        Op::Convert if own.has_lost_offsets() && Unit::dates(to.unit).is_some_and(|to| to.kind.is_zoneless()) => {
            Err(columnar::lost_offsets())
        }
        Op::Numbers | Op::Presence | Op::Convert => converted(&step.op, own, to),
        Op::Checked | Op::Keep => Ok(own.clone()),
        Op::Refuse(message) if is_true(own).count_set_bits() > 0 => Err(Error::Value(message.clone())),
        Op::Refuse(_) => Ok(own.clone()),
        &Op::Total(divisor) => Ok(totals::of_rows(inputs, divisor)),
        Op::Pick(cells) => Ok(cells.take(&own.array)),
        Op::OfCells(function, readings) => cells::apply(function, inputs, readings),
        Op::Guard | Op::Binary(Binary::Mask) => Ok(own.masked(&is_true(&other.broadcast(own.len())))),
        Op::IsMissing(wants_missing) => {
            let missing = gaps(own, false);
            Ok(bools(if *wants_missing { missing } else { !&missing }, None))
        }
        Op::Text(op, how) => text::apply(op, [own, other], *how, to),
        _ if has_complex => device::of_chunks(gpu, step, inputs),
        Op::Cast => numbers::cast(own, to, &step.column),
        Op::IsIn(members) => is_in(gpu, own, from, members),
        &Op::Date(DateOp::Floor(period)) => dates::floor(own, period, date_type()),
        Op::Date(DateOp::InOneOrder(clocks)) => clocks.note(own).map(|()| own.clone()),
        Op::Date(DateOp::OnClockOf) => dates::on_clock_of(own, other, date_type()),
        &Op::Binary(operation) if step.needs_calendar() => {
            numbers::binary(own, operation, other, to).map(|ticks| dates::with_offsets(ticks, own, operation, other))
        }
        Op::Function(function) if from.decimals.is_some() && !matches!(function, Function::IsNan) => {
            decimals::function(own, function)
        }
        Op::Function(function) => numbers::function(own, function, to),
        Op::Binary(operation) if from.decimals.is_some() => decimals::binary(own, *operation, other, to),
        Op::Binary(operation) => numbers::binary(own, *operation, other, to),
        Op::Filter | Op::Constant(_) | Op::Given(..) | Op::Bools(_) => unreachable!("it takes no chunk"),
    }
}

fn is_in(gpu: &Gpu, chunk: &Chunk, from: NumberType, members: &Members) -> Result<Chunk> {
    let lists = members.lists_for(from, &|| gpu.report_progress(0, 0))?;
    let among_elements = |dtype: DType| -> BooleanBuffer {
        let elements =
            columnar::elements(&columnar::numbers(chunk, NumberType { dtype, decimals: None, ..from }), dtype);
        elements
            .chunks_exact(dtype.bytes())
            .map(|element| elementwise::is_in_on_host(element, &lists.elements))
            .collect()
    };
    let found = match from.decimals {
        None => among_elements(from.dtype),
        Some(_) => {
            let is_among_digits =
                |cell| matches!(cell, Cell::Decimal(digits, _) if lists.digits.binary_search(&digits).is_ok());
            &among_elements(DType::Float64) | &chunk.iter().map(is_among_digits).collect()
        }
    };
    Ok(bools(found, chunk.array.nulls().cloned()))
}
