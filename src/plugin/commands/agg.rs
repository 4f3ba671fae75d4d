//! Defines `gpu agg`, which takes several statistics of a table in one pass.

use super::flags::{every_flags, handle_flag};
use super::lanes::{blank_table, may_be_emptied_table, put_in_buckets};
use crate::plugin::call::{Call, Command};
use crate::plugin::command::device_flag;
use crate::plugin::failure::Outcome;
use crate::plugin::input::{Input, Reading};
use crate::table::aggregate::{self, Reduced};
use nu_protocol::{PipelineData, SyntaxShape, Value};

pub const COMMAND: Command = Command {
    name: "gpu agg",
    help: "Several statistics of a table, or of each group of its rows, from one pass.\n\
        The closure gives a record. Each field is a reduction or a quantile of an expression over the group's columns, or an \
        expression over those. `length`, `first`, `last` and `where` work as in the shell, and the `math` statistics stand for the \
        exact ones. The result is a plain table with the keys first, or without --by a record.",
    flags: |signature| {
        every_flags(handle_flag(device_flag(signature)))
            .required(
                "fields",
                SyntaxShape::Closure(Some(vec![SyntaxShape::Any])),
                "A closure that takes a group's rows, and gives a record",
            )
            .named("by", SyntaxShape::Any, "The key columns", Some('b'))
            .switch("partial", "Give the unrounded state, for `gpu merge`", None)
    },
    examples: &[
        (
            "A report by group",
            "[[k ms]; [a 10] [b 5] [a 30]] | gpu agg --by k {|g| {n: ($g | length), mean: ($g.ms | gpu mean), slow: ($g.ms > 20 | gpu sum)} }",
            r#"[{"k": "a", "n": 2, "mean": 20.0, "slow": 1}, {"k": "b", "n": 1, "mean": 5.0, "slow": 0}]"#,
        ),
        (
            "Some of the rows, and an expression over statistics",
            "[[code ms]; [200 10] [500 90] [200 30]] | gpu agg {|g| {ok: ($g | where code == 200 | get ms | gpu median), range: (($g.ms | gpu max) - ($g.ms | gpu min))} }",
            r#"{"ok": 20.0, "range": 80}"#,
        ),
    ],
    run,
};

fn run(call: &Call, input: PipelineData) -> Outcome<Value> {
    let mut input = call.input_as(input, Reading::ANYTHING)?;
    put_in_buckets(call, &mut input)?;
    let (is_emptied, Input { gpu, data, .. }) = (may_be_emptied_table(&input)?, input);
    let (keys, given) = (call.names_flag("by")?, (!is_emptied).then(|| data.require_table()).transpose()?);
    let fields = call.compile_fields(&gpu, call.arguments.req(0)?, given)?;
    let used = || keys.iter().flatten().cloned().chain(fields.iter().flat_map(|(_, field)| field.columns_of_rows()));
    let table = if is_emptied { &blank_table(used()) } else { data.require_table()? };
    if call.switch("partial")? {
        return call.stored(aggregate::partial_fields(&gpu, table, keys.as_deref(), &fields)?);
    }
    let (rows, as_handle) = (aggregate::aggregate(&gpu, table, keys.as_deref(), &fields)?, call.switch("handle")?);
    call.reduced(
        &gpu,
        if keys.is_some() || as_handle { Reduced::Table(rows) } else { Reduced::Record(rows) },
        as_handle,
    )
}
