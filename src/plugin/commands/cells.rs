//! The commands that work cell by cell. They take arrays, tables, plain values and the columns of an expression.

use crate::elementwise::{Period, Places, check_member_count};
use crate::gpu::Timing;
use crate::plugin::call::Call;
use crate::plugin::command::{Command, any_value, device_flag};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::{Input, Reading};
use crate::plugin::operators::Operation;
use crate::plugin::output::check_size;
use crate::plugin::symbol::Symbol;
use crate::shape::Unit;
use crate::table::{Binary, Function, Members};
use nu_protocol::{PipelineData, SyntaxShape, Value};
use std::sync::Arc;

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
        help: "The square root of each value, correctly rounded.",
        flags: device_flag,
        examples: &[("A list", "[2 9] | gpu sqrt", "[1.4142135623730951, 3.0]")],
        run: |call, input| apply(call, input, Function::Sqrt),
    },
    Command {
        name: "gpu exp",
        help: "e to the power of each value.\n\
               It is within 1 ulp, and has the same bits on every device. Ints give float64.",
        flags: device_flag,
        examples: &[("A list", "[0 1] | gpu exp", "[1.0, 2.718281828459045]")],
        run: |call, input| apply(call, input, Function::Exp),
    },
    Command {
        name: "gpu ln",
        help: "The natural logarithm of each value.\n\
               It is within 1 ulp, and has the same bits on every device. Ints give float64, 0 gives -inf, and a negative \
               number NaN.",
        flags: device_flag,
        examples: &[("A list", "[1 2] | gpu ln", "[0.0, 0.6931471805599453]")],
        run: |call, input| apply(call, input, Function::Ln),
    },
    Command {
        name: "gpu round",
        help: "The nearest whole number to each value, or the nearest with so many decimal places, in the same type.\n\
               Halves go away from zero. With --precision, the float nearest to a half counts as that half.",
        flags: |signature| {
            let help = "The decimal places to keep; a negative number rounds to tens, hundreds and so on";
            device_flag(signature).named("precision", SyntaxShape::Int, help, Some('p'))
        },
        examples: &[
            ("A list", "[0.5 1.4 -2.5] | gpu round", "[1.0, 1.0, -3.0]"),
            ("To cents", "[0.145 2.675 0.1449] | gpu round --precision 2", "[0.15, 2.68, 0.14]"),
        ],
        run: |call, input| {
            let places = call.flag("precision")?.map(Places::new).transpose()?;
            apply(call, input, places.map_or(Function::Round, Function::RoundTo))
        },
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
               Dates take a duration, which counts from the start of 1970, a Thursday, or else `month` or `year`. All are in \
               UTC.",
        flags: |signature| {
            device_flag(signature).optional("step", any_value(), "An int, a duration or a filesize; or month or year")
        },
        examples: &[
            ("A list", "[0.2 -1.5] | gpu floor", "[0.0, -2.0]"),
            ("Buckets of five", "[-7 7] | gpu floor 5", "[-10, 5]"),
            ("The month of a date", "[2025-03-14T15:09:00Z] | gpu floor month | format date '%F'", r#"["2025-03-01"]"#),
        ],
        run: floor,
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
               Use it in a condition, where Nushell's own `in` and `not-in` cannot work.",
        flags: |signature| {
            device_flag(signature).required(
                "list",
                SyntaxShape::Any,
                "Numbers, text or dates, as a list, a range or a gpu_array",
            )
        },
        examples: &[(
            "In a condition",
            "[[k n]; [a 1] [b 2] [c 3]] | gpu where ($it.k | gpu is-in [a c]) | get n",
            "[1, 3]",
        )],
        run: is_in,
    },
    Command {
        name: "gpu fill",
        help: "Replaces missing cells.\n\
               In a table, one value fills only the columns of its own sort: numbers, bools, text, dates or a unit. A record \
               fills the columns that it names.",
        flags: |signature| {
            device_flag(signature).required("value", any_value(), "What takes their place").switch(
                "nan",
                "Replace NaN too",
                None,
            )
        },
        examples: &[
            ("NaN too", "[1.0 null NaN] | gpu fill 0 --nan", "[1.0, 0.0, 0.0]"),
            (
                "Each column with its mean",
                "let t = [[a b]; [1.0 null] [3.0 4.0]]; $t | gpu fill ($t | gpu mean) | get b",
                "[4.0, 4.0]",
            ),
        ],
        run: |call, input| {
            let fill = Binary::Fill { nan_too: call.switch("nan")? };
            apply_all(call, input, Reading::ANYTHING, vec![Operation::Binary(fill, call.arguments.req(0)?)])
        },
    },
    Command {
        name: "gpu clip",
        help: "Moves each value that lies beyond a bound to that bound.\n\
               NaN stays.",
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

/// The symbol that was piped in, inside a condition or a closure.
pub fn piped_symbol(input: &PipelineData) -> Option<(Symbol, &Value)> {
    let PipelineData::Value(value, _) = input else { return None };
    Some((Symbol::of(value)?, value))
}

fn apply_all(call: &Call, input: PipelineData, reading: Reading, operations: Vec<Operation>) -> Outcome<Value> {
    if let Some((symbol, value)) = piped_symbol(&input) {
        return call.extend(symbol, value, operations);
    }
    let Input { gpu, data, is_handle } = call.input_as(input, Reading { comes_back: true, ..reading })?;
    call.output(&gpu, call.apply(&gpu.timed(Timing::NowOrStreamed), data, operations)?, is_handle)
}

pub fn apply(call: &Call, input: PipelineData, function: Function) -> Outcome<Value> {
    let reading = if function.reads_text() { Reading::ANYTHING } else { Reading::default() };
    apply_all(call, input, reading, vec![Operation::Function(function)])
}

fn floor(call: &Call, input: PipelineData) -> Outcome<Value> {
    let function = match call.arguments.opt::<Value>(0)? {
        None | Some(Value::Nothing { .. }) => Function::Floor,
        Some(Value::Int { val: step @ 1.., .. }) => Function::Multiple(step, None),
        Some(Value::Duration { val: step @ 1.., .. }) => Function::Multiple(step, Some(Unit::Duration)),
        Some(Value::Filesize { val, .. }) if val.is_positive() => Function::Multiple(val.get(), Some(Unit::Filesize)),
        Some(Value::String { val, .. }) if val == "month" => Function::StartOf(Period::Month),
        Some(Value::String { val, .. }) if val == "year" => Function::StartOf(Period::Year),
        Some(other) => {
            return Err(Failure::at(
                other.span(),
                "a step is an int, a duration or a filesize above zero, or else month or year",
            ));
        }
    };
    apply(call, input, function)
}

fn is_in(call: &Call, input: PipelineData) -> Outcome<Value> {
    let list: Value = call.arguments.req(0)?;
    let gpu = match &list {
        Value::Custom { val, .. } => call.dataset(Handle::of(val.as_ref(), list.span())?, list.span())?.0,
        Value::List { .. } | Value::Range { .. } => call.gpu(None)?,
        other => {
            return Err(Failure::at(other.span(), format!("expected a list to look in, not a {}", other.get_type())));
        }
    };
    let members = call.labels(&gpu, &list)?;
    if members.is_table() {
        return Err(Failure::at(
            list.span(),
            "expected a list to look in, not a table; `gpu get` gives one of its columns",
        ));
    }
    let shape = members.shape(&gpu)?;
    if !members.dtypes(&gpu)?.is_empty() {
        check_member_count(shape[0])?;
    }
    check_size(&shape, false)?;
    let members = members.to_table(&gpu)?.collect(&gpu)?;
    let members = Members::new(&members.columns[0].cells, &|| gpu.report_progress(0, 0))?;
    apply(call, input, Function::IsIn(Arc::new(members)))
}

fn clip(call: &Call, input: PipelineData) -> Outcome<Value> {
    let [low, high] = [call.arguments.req::<Value>(0)?, call.arguments.req(1)?];
    let is_reversed = match (&low, &high) {
        // The shell takes floats that are close for equal.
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
    let bounds = [(Binary::AtLeast, low), (Binary::AtMost, high)].into_iter().filter(|(_, bound)| !bound.is_nothing());
    let reading = Reading { dates: true, ..Reading::default() };
    apply_all(call, input, reading, bounds.map(|(side, bound)| Operation::Binary(side, bound)).collect())
}
