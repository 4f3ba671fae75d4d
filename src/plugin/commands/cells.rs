//! Defines the commands that work cell by cell. They take arrays, tables and plain values.

use super::series;
use crate::gpu::Timing;
use crate::plugin::call::{Call, Command};
use crate::plugin::cellwise;
use crate::plugin::command::{any_value, device_flag, timezone_flag};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::operators::Operation;
use crate::table::aggregate::{Move, RunningStatistic};
use crate::table::{Binary, Function};
use nu_protocol::{PipelineData, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu abs",
        help: "The magnitude of each value.",
        flags: device_flag,
        examples: &[("A list", "[-2 3] | gpu abs", "[2, 3]")],
        run: |call, input| apply(call, input, Function::Abs),
    },
    Command {
        name: "gpu sqrt",
        help: "The square root of each value, correctly rounded.\n\
               Ints give float64.",
        flags: device_flag,
        examples: &[("A list", "[2 9] | gpu sqrt", "[1.4142135623730951, 3.0]")],
        run: |call, input| apply(call, input, Function::Sqrt),
    },
    Command {
        name: "gpu exp",
        help: "e to the power of each value.\n\
               It is within 1 ulp, and has the same bits on every device. Ints give float64, and complex numbers are \
               an error.",
        flags: device_flag,
        examples: &[("A list", "[0 1] | gpu exp", "[1.0, 2.718281828459045]")],
        run: |call, input| apply(call, input, Function::Exp),
    },
    Command {
        name: "gpu ln",
        help: "The natural logarithm of each value.\n\
               It is within 1 ulp, and has the same bits on every device. Ints give float64, 0 gives -inf, and a \
               negative number NaN. Complex numbers are an error.",
        flags: device_flag,
        examples: &[("A list", "[1 2] | gpu ln", "[0.0, 0.6931471805599453]")],
        run: |call, input| apply(call, input, Function::Ln),
    },
    Command {
        name: "gpu round",
        help: "The nearest whole number to each value, or the nearest with so many decimal places, in the same type.\n\
               Halves go away from zero. With --precision, the float nearest to a half counts as that half, so 0.145 \
               gives 0.15.",
        flags: |signature| {
            let help = "The decimal places to keep; a negative number rounds to tens, hundreds and so on";
            device_flag(signature).named("precision", SyntaxShape::Int, help, Some('p'))
        },
        examples: &[
            ("A list", "[0.5 1.4 -2.5] | gpu round", "[1.0, 1.0, -3.0]"),
            ("To cents", "[0.145 2.675 0.1449] | gpu round --precision 2", "[0.15, 2.68, 0.14]"),
        ],
        run: |call, input| apply(call, input, cellwise::rounding(call)?),
    },
    Command {
        name: "gpu ceil",
        help: "The whole number at or above each value, in the same type.",
        flags: device_flag,
        examples: &[("A list", "[0.2 -1.5] | gpu ceil", "[1.0, -1.0]")],
        run: |call, input| apply(call, input, Function::Ceil),
    },
    Command {
        name: "gpu floor",
        help: "The whole number, or the multiple of a step, at or below each value, in the same type.\n\
               Dates take a duration, or else day, week, month, quarter or year, and follow the wall clock: that of --timezone, or \
               else their own.",
        flags: |signature| {
            let help = "An int, a duration or a filesize; or day, week, month, quarter or year";
            timezone_flag(device_flag(signature)).optional("step", any_value(), help)
        },
        examples: &[
            ("A list", "[0.2 -1.5] | gpu floor", "[0.0, -2.0]"),
            ("Buckets of five", "[-7 7] | gpu floor 5", "[-10, 5]"),
            ("The month of a date", "[2025-03-14T15:09:00Z] | gpu floor month | format date '%F'", r#"["2025-03-01"]"#),
            (
                "The day that it was in New York",
                "[2025-03-09T04:30:00Z] | gpu floor 1day --timezone America/New_York | format date '%F'",
                r#"["2025-03-08"]"#,
            ),
        ],
        run: |call, input| apply(call, input, cellwise::flooring(call)?),
    },
    Command {
        name: "gpu real",
        help: "The real part of each value.",
        flags: device_flag,
        examples: &[(
            "A complex number",
            "[{re: 1, im: 2}] | gpu upload --dtype complex128 | gpu real | gpu download",
            "[1.0]",
        )],
        run: |call, input| apply(call, input, Function::Real),
    },
    Command {
        name: "gpu imag",
        help: "The imaginary part of each value.",
        flags: device_flag,
        examples: &[(
            "A complex number",
            "[{re: 1, im: 2}] | gpu upload --dtype complex128 | gpu imag | gpu download",
            "[2.0]",
        )],
        run: |call, input| apply(call, input, Function::Imag),
    },
    Command {
        name: "gpu not",
        help: "The opposite of each bool.",
        flags: device_flag,
        examples: &[("A missing cell stays missing", "[true null false] | gpu not", "[false, null, true]")],
        run: |call, input| apply(call, input, Function::Not),
    },
    Command {
        name: "gpu is-nan",
        help: "Whether each value is NaN.",
        flags: device_flag,
        examples: &[("A list", "[1.0 NaN] | gpu is-nan", "[false, true]")],
        run: |call, input| apply(call, input, Function::IsNan),
    },
    Command {
        name: "gpu is-in",
        help: "Whether each value is in a list.\n\
               Unlike `in`, it leaves a missing cell missing, and takes a whole gpu_array. NaN is in no list.",
        flags: |signature| {
            device_flag(signature).required(
                "list",
                SyntaxShape::Any,
                "Numbers, text or dates, as a list, a range or a gpu_array",
            )
        },
        examples: &[("A list", "[a b null] | gpu is-in [a c]", "[true, false, null]")],
        run: |call, input| apply(call, input, cellwise::membership(call)?),
    },
    Command {
        name: "gpu fill",
        help: "Replaces missing cells.\n\
               In a table, one value fills only the columns of its own sort: numbers, bools, text, dates or a unit. A \
               record fills the columns that it names. An int type that holds the value is kept, and so are codes \
               such as 007 beside an int. With --forward, each gap takes the last value before it, a table keeps its \
               columns in place, and any arguments name those to fill.",
        flags: |signature| {
            let signature = series::flags(signature.optional("value", any_value(), "What takes their place"));
            signature.switch("nan", "Replace NaN too", None).switch(
                "forward",
                "Use the last value before each gap",
                Some('f'),
            )
        },
        examples: &[
            ("NaN too", "[1.0 null NaN] | gpu fill 0 --nan", "[1.0, 0.0, 0.0]"),
            (
                "Each column with its mean",
                "let t = [[a b]; [1.0 null] [3.0 4.0]]; $t | gpu fill ($t | gpu mean) | get b",
                "[4.0, 4.0]",
            ),
            ("With the last value", "[null 3 null 9] | gpu fill --forward", "[null, 3, 3, 9]"),
        ],
        run: fill,
    },
    Command {
        name: "gpu clip",
        help: "Moves each value that lies beyond a bound to that bound.\n\
               Either bound may be null. NaN stays, and an int type that holds the bounds is kept.",
        flags: |signature| {
            let signature = device_flag(signature).required("low", any_value(), "The least value, or null");
            signature.required("high", any_value(), "The greatest value, or null")
        },
        examples: &[
            ("Both bounds", "[-5.0 0.5 9.0] | gpu clip 0 1", "[0.0, 0.5, 1.0]"),
            ("Only one", "[-5 9] | gpu clip 0 null", "[0, 9]"),
        ],
        run: clip,
    },
];

fn apply_all(call: &Call, input: PipelineData, reading: Reading, operations: Vec<Operation>) -> Outcome<Value> {
    let Input { gpu, data, is_handle } = call.input_as(input, Reading { comes_back: true, ..reading })?;
    call.output(&gpu, call.apply(&gpu.timed(Timing::NowOrStreamed), data, operations)?, is_handle)
}

fn apply(call: &Call, input: PipelineData, function: Function) -> Outcome<Value> {
    let reading = if function.reads_text() { Reading::ANYTHING } else { Reading::default() };
    apply_all(call, input, reading, vec![Operation::Function(function)])
}

fn fill(call: &Call, input: PipelineData) -> Outcome<Value> {
    let nan_too = call.switch("nan")?;
    if call.switch("forward")? {
        return series::along(call, input, Reading::ANYTHING, 0, RunningStatistic::Move(Move::FillForward { nan_too }));
    }
    let runs = call.flag::<Value>("by")?.or(call.flag("axis")?).is_some() || call.switch("numeric-only")?;
    match &call.arguments.positional[..] {
        _ if runs => Err(Failure::at(call.span, "--by, --axis and --numeric-only go with --forward")),
        [value] => {
            apply_all(call, input, Reading::ANYTHING, vec![Operation::Binary(Binary::Fill { nan_too }, value.clone())])
        }
        [] => Err(Failure::at(call.span, "give one value to fill with, or --forward")),
        _ => Err(Failure::at(
            call.span,
            "columns are named only with --forward; a record, such as {price: 0}, fills those that it names",
        )),
    }
}

fn clip(call: &Call, input: PipelineData) -> Outcome<Value> {
    let [low, high] = [call.arguments.req::<Value>(0)?, call.arguments.req(1)?];
    cellwise::check_bounds(&low, &high)?;
    let bounds = [(Binary::AtLeast, low), (Binary::AtMost, high)].into_iter().filter(|(_, bound)| !bound.is_nothing());
    let reading = Reading { dates: true, ..Reading::default() };
    apply_all(call, input, reading, bounds.map(|(side, bound)| Operation::Binary(side, bound)).collect())
}
