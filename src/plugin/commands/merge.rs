//! Defines `gpu merge`, which merges and finishes the states that `--partial` gives.

use super::summary;
use crate::error::Error;
use crate::exact::stored::Document;
use crate::plugin::call::{Call, Command};
use crate::plugin::command::device_flag;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::json;
use crate::plugin::output::downloaded;
use crate::reduction::Statistic;
use crate::table::aggregate::{self, Reduced};
use nu_protocol::{PipelineData, Value};

pub const COMMAND: Command = Command {
    name: "gpu merge",
    help: "Finishes a list of states from --partial.\nThe result has the bits that one run over all the data would give, in whatever order the states come. Groups come in order of first appearance along the list.",
    flags: device_flag,
    examples: &[
        ("Three shards", "[[1e16 1.0] [-1e16] [1.0]] | each { gpu sum --partial } | gpu merge", "2.0"),
        (
            "Groups",
            "[[[k v]; [a 1] [b 2]] [[k v]; [a 4]]] | each { gpu mean --by k --partial } | gpu merge",
            r#"[{"k": "a", "v": 2.5}, {"k": "b", "v": 2.0}]"#,
        ),
    ],
    run: merge,
};

/// Describes the command and the flags that made a state. States can be merged only if they agree on these.
fn origin(state: &Document) -> String {
    let nan = if state.skips_nan { "skip" } else { "propagate" };
    let out = state.out_dtype.as_ref().map(|dtype| format!(" --out-dtype {dtype}")).unwrap_or_default();
    format!("`{} --nan {nan}{out}`", state.reduction)
}

fn merge(call: &Call, input: PipelineData) -> Outcome<Value> {
    let read =
        |value: Value| Document::from_json(json::from_value(&value)?).map_err(|error| Failure::at(value.span(), error));
    let states = input.into_iter().map(read).collect::<Outcome<Vec<_>>>()?;
    call.check_interrupt()?;
    let origins: Vec<String> = states.iter().map(origin).collect();
    if let Some(other) = origins.iter().find(|&other| *other != origins[0]) {
        return Err(Error::Value(message!("cannot merge a state of {} with one of {other}", origins[0])).into());
    }
    let gpu = call.gpu(None)?;
    if states.iter().any(Document::has_fields) {
        return call.reduced(&gpu, aggregate::merge_fields(&gpu, states)?, false);
    }
    let (statistic, mut results) = aggregate::merge(&gpu, states)?;
    if statistic == Statistic::Summary {
        return Ok(summary::rows(&gpu, &results, call.span)?);
    }
    match results.remove(0).expect("a reduction has its result") {
        Reduced::Array(numbers) => Ok(downloaded(&gpu, &numbers.into(), false, call.span)?),
        other => call.reduced(&gpu, other, false),
    }
}
