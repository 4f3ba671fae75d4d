//! Reads the arguments of the commands that work cell by cell, so that each means the same by itself and inside a
//! closure.

use super::call::{Call, Context, dtype};
use super::choices;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::output::check_size;
use crate::elementwise::{Places, check_member_count};
use crate::gpu::Gpu;
use crate::shape::Unit;
use crate::table::{Function, Interval, Members};
use nu_protocol::{Spanned, Value};
use std::sync::Arc;

pub fn rounding(call: &Call) -> Outcome<Function> {
    Ok(call.flag("precision")?.map(Places::new).transpose()?.map_or(Function::Round, Function::RoundTo))
}

pub fn casting(call: &Call) -> Outcome<Function> {
    let name: Spanned<String> = call.arguments.req(0)?;
    if name.item == "decimal" { Ok(Function::CastToDecimal) } else { dtype(name).map(Function::Cast) }
}

/// Reads the step of `gpu floor` or `--every`. It follows the wall clock of `--timezone`, if that is given.
pub fn interval(call: &Call, step: Option<Value>) -> Outcome<Option<Interval>> {
    let interval = match step {
        None | Some(Value::Nothing { .. }) => None,
        Some(Value::Int { val: step @ 1.., .. }) => Some(step.into()),
        Some(Value::Duration { val: step @ 1.., .. }) => Some(Interval::of(step, Some(Unit::Duration))),
        Some(Value::Filesize { val, .. }) if val.is_positive() => Some(Interval::of(val.get(), Some(Unit::Filesize))),
        Some(Value::String { val, .. }) if let Some(named) = choices::STEPS.iter().find(|step| step.0 == val) => {
            Some(named.1)
        }
        Some(other) => {
            let words = Vec::from_iter(choices::words(choices::STEPS)).join(", ");
            let problem = format!("a step is an int, a duration or a filesize above zero, or else one of {words}");
            return Err(Failure::at(other.span(), problem));
        }
    };
    let Some(Spanned::<String> { item: zone, span }) = call.flag("timezone")? else { return Ok(interval) };
    let interval = interval.ok_or_else(|| Failure::at(span, "--timezone needs a step, such as 1day or month"))?;
    interval.timezone(&zone).map(Some).map_err(|error| Failure::at(span, error))
}

pub fn flooring(call: &Call) -> Outcome<Function> {
    Ok(interval(call, call.arguments.opt(0)?)?.map_or(Function::Floor, Function::FloorTo))
}

pub fn membership(call: &Call) -> Outcome<Function> {
    let list: Value = call.arguments.req(0)?;
    let gpu = match &list {
        Value::Custom { val, .. } => call.dataset(Handle::of(val.as_ref(), list.span())?, list.span())?.0,
        Value::List { .. } | Value::Range { .. } => call.gpu(None)?,
        other => {
            return Err(Failure::at(other.span(), format!("expected a list to look in, not a {}", other.get_type())));
        }
    };
    members(call, &gpu, &list).map(Function::IsIn)
}

/// Collects the values of a list, a range or a handle into a set for tests of membership.
pub fn members(context: &Context, gpu: &Gpu, list: &Value) -> Outcome<Arc<Members>> {
    let members = context.labels(gpu, list)?;
    if members.is_table() {
        return Err(Failure::at(
            list.span(),
            "expected a list to look in, not a table; `gpu get` gives one of its columns",
        ));
    }
    let shape = members.shape(gpu)?;
    if !members.dtypes(gpu)?.is_empty() {
        check_member_count(shape[0])?;
    }
    check_size(&shape, false)?;
    let members = members.to_table(gpu)?.collect(gpu)?;
    Ok(Members::new(&members.columns[0].cells, &|| gpu.report_progress(0, 0))?.into())
}

/// Fails unless the bounds of `gpu clip` are in order.
pub fn check_bounds(low: &Value, high: &Value) -> Outcome<()> {
    let is_reversed = match (low, high) {
        // The shell's own comparison would treat close floats as equal.
        (Value::Float { .. }, Value::Float { .. } | Value::Int { .. }) | (Value::Int { .. }, Value::Float { .. }) => {
            low.coerce_float()? > high.coerce_float()?
        }
        (Value::Int { .. } | Value::Filesize { .. } | Value::Duration { .. } | Value::Date { .. }, _) => {
            low.get_type() == high.get_type() && low > high
        }
        _ => false,
    };
    if is_reversed {
        return Err(Failure::at(low.span(), "the low bound is above the high one"));
    }
    Ok(())
}
