//! Defines the commands that run along an axis, and the flags of rolling windows.

use super::flags::{axis_flag, by_flag, column_flags, column_names, nan_flag, out_dtype_flag};
use super::lanes::take_statistic;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::plugin::call::{Call, Command};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::running::{Rolling, Window};
use crate::shape::Unit;
use crate::table::aggregate::{self, Move, Quantiles, RunningStatistic, Times, WindowExtent};
use nu_protocol::{PipelineData, Signature, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu cumsum",
        help: "The sum of each value and all before it, each exact and rounded once.\n\
               It is typed as a sum, and any that overflows an int is an error. A missing cell stays missing, and a \
               NaN that is skipped adds nothing. With --by it runs within each group, and the rows stay in order, \
               with the keys first.",
        flags: |signature| out_dtype_flag(nan_flag(flags(signature))),
        examples: &[
            ("No error builds up", "[1e16 1.0 1.0 -1e16] | gpu cumsum", "[1e16, 1e16, 10000000000000002.0, 2.0]"),
            (
                "Within each group",
                "[[k v]; [a 1] [b 20] [a 300]] | gpu cumsum --by k",
                r#"[{"k": "a", "v": 1}, {"k": "b", "v": 20}, {"k": "a", "v": 301}]"#,
            ),
        ],
        run: |call, input| along(call, input, Reading::default(), 0, RunningStatistic::Cumsum),
    },
    Command {
        name: "gpu cummin",
        help: "The least of each value and all before it, or the earliest date.\n\
            A missing cell stays missing, and NaN is skipped by default. It is laid out as `gpu cumsum` is.",
        flags: |signature| nan_flag(flags(signature)),
        examples: &[("The lowest so far", "[5 7 2 4] | gpu cummin", "[5, 5, 2, 2]")],
        run: |call, input| along(call, input, Reading::WITH_DATES, 0, RunningStatistic::Cummin),
    },
    Command {
        name: "gpu cummax",
        help: "The greatest of each value and all before it, or the latest date.\n\
            A missing cell stays missing, and NaN is skipped by default. It is laid out as `gpu cumsum` is.",
        flags: |signature| nan_flag(flags(signature)),
        examples: &[("The highest so far", "[3 null 9 4] | gpu cummax", "[3, null, 9, 9]")],
        run: |call, input| along(call, input, Reading::WITH_DATES, 0, RunningStatistic::Cummax),
    },
    Command {
        name: "gpu shift",
        help: "Moves the cells so many places on, or back if that is negative.\n\
            The places that they leave are missing. It takes cells of any sort, and is laid out as `gpu cumsum` is.",
        flags: |signature| flags(signature.required("n", SyntaxShape::Int, "How many places")),
        examples: &[
            ("The value before each", "[3 9 4] | gpu shift 1", "[null, 3, 9]"),
            (
                "The next of each group",
                "[[k v]; [a x] [b y] [a z]] | gpu shift -1 --by k | get v",
                r#"["z", null, null]"#,
            ),
        ],
        run: |call, input| {
            along(call, input, Reading::ANYTHING, 1, RunningStatistic::Move(Move::Shift(call.arguments.req(0)?)))
        },
    },
    Command {
        name: "gpu diff",
        help: "Each value less the one before it.\n\
               The first is missing, and so is one beside a missing cell. Ints give int64, and dates durations. It is \
               laid out as `gpu cumsum` is.",
        flags,
        examples: &[
            ("The steps of a counter", "[3 9 4] | gpu diff", "[null, 6, -5]"),
            (
                "Within each group",
                "[[k v]; [a 1] [b 10] [a 3] [b 30]] | gpu diff --by k | get v",
                "[null, null, 2, 20]",
            ),
        ],
        run: |call, input| along(call, input, Reading::WITH_DATES, 0, RunningStatistic::Diff),
    },
];

/// Adds the arguments of a command that runs along an axis. They must come after any positional of the command's own.
pub fn flags(signature: Signature) -> Signature {
    by_flag(column_flags(column_names(axis_flag(signature, "The axis to run along; 0 by default"))))
}

pub fn window_flags(signature: Signature) -> Signature {
    let window = "Take each run of this many neighbours along one axis, by default the first, or with --on all that are less than this far back";
    let lengths = SyntaxShape::OneOf(vec![SyntaxShape::Int, SyntaxShape::Duration, SyntaxShape::Nothing]);
    signature
        .named("window", lengths, window, Some('w'))
        .switch("pad", "Give a result for each row, which is missing until the window is full", None)
        .named("on", SyntaxShape::Any, "The times that --window reaches back in: a table's column, or a list", None)
}

/// Fails if there is a flag that only goes with `--window`.
pub fn check_no_window(call: &Call) -> Outcome<()> {
    if call.switch("pad")? || call.flag::<Value>("on")?.is_some() {
        return Err(Error::Options("--pad and --on go with --window".into()).into());
    }
    Ok(())
}

/// Reads how far each window reaches from `--window`, `--pad` and `--on`.
fn extent(call: &Call, gpu: &Gpu) -> Outcome<WindowExtent> {
    if call.flag::<Value>("every")?.is_some() {
        let problem = "give --window or --every, not both; take the buckets first, and pipe them into the window";
        return Err(Error::Options(problem.into()).into());
    }
    let window: Value = call.flag("window")?.expect("it has been given");
    let (span, unit) = match window {
        Value::Duration { val, .. } => (val, Some(Unit::Duration)),
        _ => (window.as_int()?, None),
    };
    let times = match call.flag::<Value>("on")? {
        Some(_) if call.switch("pad")? => {
            return Err(Error::Options(
                "give --on or --pad, not both; with --on, each row has its result already".into(),
            )
            .into());
        }
        Some(Value::String { val: name, .. }) => Times::Column(name),
        Some(times) => Times::Given(call.dataset_of(gpu, &times, Reading::WITH_DATES)?),
        None if unit.is_some() => {
            return Err(Failure::at(window.span(), "a window of a duration needs --on, for the times"));
        }
        None if call.switch("pad")? => return Ok(WindowExtent::Known(Window::padded(span.max(0) as usize))),
        None => return Ok(WindowExtent::Known((span.max(0) as usize).into())),
    };
    Ok(WindowExtent::Back { span, unit, times })
}

/// Reads the input of a running statistic. The result has about as many rows, so too large a plain input is refused at
/// once.
fn read_input(call: &Call, input: PipelineData, reading: Reading) -> Outcome<Input> {
    call.input_as(input, Reading { comes_back: true, ..reading })
}

/// Takes a running statistic. The result has about as many rows as the input, so a handle stays a handle.
fn take_running(call: &Call, input: Input, own_positionals: usize, running: &RunningStatistic) -> Outcome<Value> {
    take_statistic(call, input, own_positionals, Some(running), true, &|gpu, data, scope| {
        aggregate::run_along(gpu, data, scope, running)
    })
}

/// Runs a command along an axis. The command has `own_positionals` of its own, and any after those name columns.
pub fn along(
    call: &Call,
    input: PipelineData,
    reading: Reading,
    own_positionals: usize,
    running: RunningStatistic,
) -> Outcome<Value> {
    take_running(call, read_input(call, input, reading)?, own_positionals, &running)
}

pub fn rolling(call: &Call, input: PipelineData, reading: Reading, statistic: Rolling) -> Outcome<Value> {
    let input = read_input(call, input, reading)?;
    let running = RunningStatistic::Window(statistic, extent(call, &input.gpu)?);
    take_running(call, input, 0, &running)
}

pub fn rolling_quantiles(call: &Call, input: PipelineData, own_positionals: usize, asked: Quantiles) -> Outcome<Value> {
    let input = read_input(call, input, Reading::WITH_DATES)?;
    let extent = extent(call, &input.gpu)?;
    // The result has the same rows for any quantile, so the median can stand in to tell their keys.
    let median = RunningStatistic::Window(Rolling::Quantile(0.5, asked.method), extent.clone());
    take_statistic(call, input, own_positionals, Some(&median), true, &|gpu, data, scope| {
        aggregate::rolling_quantiles(gpu, data, scope, asked, &extent)
    })
}
