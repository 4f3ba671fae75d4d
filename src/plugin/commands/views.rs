//! Defines the commands that change the layout or the element type of an array.

use crate::error::{Error, Result};
use crate::gpu::{Gpu, Timing};
use crate::plugin::archive::{Archive, Piped};
use crate::plugin::call::{Call, Command, lengths};
use crate::plugin::cellwise;
use crate::plugin::command::{device_flag, one_or_list};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::shape::Span;
use crate::table::{Dataset, Function, Selector};
use crate::{elementwise, layout};
use nu_protocol::{PipelineData, Range, Signature, SyntaxShape, Value};
use std::ops::Bound;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu reshape",
        help: "The same values in row-major order, under another shape.\nIt is a view where strides allow, and otherwise a copy.",
        flags: |signature| ints_argument(signature, "dims", "The lengths of the axes, of which one may be -1"),
        examples: &[(
            "Element i goes to total i mod 4",
            "0..11 | gpu reshape -1 4 | gpu sum --axis 0",
            "[12, 15, 18, 21]",
        )],
        run: |call, input| {
            let dims = call.ints(0)?;
            transform(call, input, |gpu, data| data.view(gpu, |array| layout::reshape(gpu, array, &dims)))
        },
    },
    Command {
        name: "gpu transpose",
        help: "A view with its axes in another order.",
        flags: |signature| ints_argument(signature, "axes", "The new order; reversed if none is given"),
        examples: &[("A matrix", "[[1 2 3] [4 5 6]] | gpu transpose", "[[1, 4], [2, 5], [3, 6]]")],
        run: |call, input| {
            let axes = call.ints(0)?;
            transform(call, input, |gpu, data| {
                data.view(gpu, |array| {
                    if axes.is_empty() { Ok(layout::transpose(array)) } else { layout::permute(array, &axes) }
                })
            })
        },
    },
    Command {
        name: "gpu slice",
        help: "A view of part of each leading axis.\nRanges include their end and may have a step. A negative index counts from the end, and an int drops its axis. \
               A range that starts with a minus sign needs brackets: (-3..).",
        flags: |signature| {
            device_flag(signature).rest(
                "ranges",
                SyntaxShape::OneOf(vec![SyntaxShape::Int, SyntaxShape::Range]),
                "A range or an int for each leading axis",
            )
        },
        examples: &[
            ("Every other value of the last row", "[[0 1 2] [3 4 5]] | gpu slice -1 0..2..", "[3, 5]"),
            ("All but the first", "[1 2 3 4] | gpu slice 1..-1", "[2, 3, 4]"),
        ],
        run: |call, input| {
            let input = call.input_as(input, Reading::default())?;
            let (shape, given) = (input.data.shape(&input.gpu)?, &call.arguments.positional);
            if given.len() > shape.len() {
                return Err(Error::Axis(message!(
                    "{} ranges are too many for the axes of shape {shape:?}",
                    given.len()
                ))
                .into());
            }
            let selectors =
                given.iter().zip(shape).map(|(value, len)| selector(value, len)).collect::<Outcome<Vec<_>>>()?;
            call.output(&input.gpu, input.data.slice(&input.gpu, &selectors)?, input.is_handle)
        },
    },
    Command {
        name: "gpu flip",
        help: "A view with the order of values reversed.",
        flags: |signature| {
            device_flag(signature).named(
                "axis",
                one_or_list(SyntaxShape::Int),
                "The axis or axes to reverse; all by default",
                Some('a'),
            )
        },
        examples: &[("Each row", "[[1 2] [3 4]] | gpu flip --axis 1", "[[2, 1], [4, 3]]")],
        run: |call, input| {
            let axes = call.ints_flag("axis")?;
            transform(call, input, |gpu, data| data.flip(gpu, axes.as_deref()))
        },
    },
    Command {
        name: "gpu broadcast",
        help: "A view that repeats the values to a shape, by NumPy's rules, and takes no memory.",
        flags: |signature| ints_argument(signature, "dims", "The lengths of the axes"),
        examples: &[(
            "A million float32 tenths",
            "[0.1] | gpu upload --dtype float32 | gpu broadcast 1000000 | gpu sum",
            "100000.0",
        )],
        run: |call, input| {
            let shape = lengths(&call.ints(0)?)?;
            transform(call, input, |gpu, data| data.view(gpu, |array| layout::broadcast(array, &shape)))
        },
    },
    Command {
        name: "gpu contiguous",
        help: "A copy in row-major order, without gaps.",
        flags: device_flag,
        examples: &[(
            "A transposed copy",
            "[[1 2] [3 4]] | gpu upload | gpu transpose | gpu contiguous | gpu download",
            "[[1, 3], [2, 4]]",
        )],
        run: |call, input| transform(call, input, |gpu, data| data.contiguous(gpu)),
    },
    Command {
        name: "gpu cast",
        help: "A copy in another element type.\nFloats round to nearest, and a value that an int type cannot hold is an error. Only int64 keeps a unit. \
               `decimal` takes each float's shortest decimal, or text as it is written, and is exact from then on. Of an archive's listing, it \
               casts each array but those of ints and bools.",
        flags: |signature| {
            device_flag(signature).required(
                "dtype",
                SyntaxShape::String,
                "The element type, as for `gpu upload`, or decimal",
            )
        },
        examples: &[
            ("The float32 nearest to a tenth", "[0.1] | gpu cast float32", "[0.10000000149011612]"),
            ("Amounts that add up to nothing", "[19.99 5.01 -25.0] | gpu upload | gpu cast decimal | gpu sum", "0.0"),
        ],
        run: cast,
    },
];

pub fn ints_argument(signature: Signature, name: &str, help: &str) -> Signature {
    device_flag(signature).rest(
        name,
        SyntaxShape::OneOf(vec![SyntaxShape::Int, SyntaxShape::List(Box::new(SyntaxShape::Int))]),
        help,
    )
}

fn cast(call: &Call, input: PipelineData) -> Outcome<Value> {
    let function = cellwise::casting(call)?;
    let input = match call.piped_unless_table(input)? {
        Piped::Archive(archive) => return cast_archive(call, *archive, &function),
        Piped::Other(input) => input,
    };
    let reading = match function {
        Function::Cast(dtype) => {
            Reading { complex: dtype.is_complex(), comes_back: !dtype.is_complex(), ..Reading::default() }
        }
        _ => Reading { text: true, comes_back: true, ..Reading::default() },
    };
    let Input { gpu, data, is_handle } = call.input_as(input, reading)?;
    call.output(&gpu, data.function(&gpu.timed(Timing::NowOrStreamed), function)?, is_handle)
}

/// Casts the arrays of an archive. A checkpoint's ints and bools are counters and masks, so they stay as they are.
fn cast_archive(call: &Call, Archive { gpu, mut arrays }: Archive, function: &Function) -> Outcome<Value> {
    let &Function::Cast(dtype) = function else {
        return Err(Error::Type("the arrays of an archive cannot hold decimals".into()).into());
    };
    for (name, data) in &mut arrays {
        let Ok(data) = data else { continue };
        *data = data.with_array_on(&gpu)?;
        let numbers = data.matrix(&gpu)?;
        if !numbers.number_type().dtype.is_integer() {
            *data = match elementwise::cast_on_demand(&gpu, &numbers.values(&gpu)?, dtype) {
                Err(Error::Value(problem)) => Err(Error::Value(problem.prefixed(format!("array `{name}`: ")))),
                cast => cast,
            }?
            .into();
        }
    }
    call.listing_of(Archive { gpu, arrays })
}

/// Runs a command whose result has at least as many values as its input. The result is plain if the input is.
fn transform(
    call: &Call,
    input: PipelineData,
    operation: impl FnOnce(&Gpu, &Dataset) -> Result<Dataset>,
) -> Outcome<Value> {
    let input = call.input_as(input, Reading { comes_back: true, ..Reading::default() })?;
    call.output(&input.gpu, operation(&input.gpu, &input.data)?, input.is_handle)
}

/// Converts an int or a range to a selector on an axis of length `len`. The ends of a range are clamped to the axis.
fn selector(value: &Value, len: usize) -> Outcome<Selector> {
    let range = match (value, value.as_range()) {
        (Value::Int { val, .. }, _) => return Ok(Selector::Index(*val)),
        (_, Ok(Range::IntRange(range))) => range,
        _ => {
            return Err(Failure::at(
                value.span(),
                format!("a slice takes an int or a range of ints, not a {}", value.get_type()),
            ));
        }
    };
    let len = len as i128;
    let resolve = |index: i64| i128::from(index) + if index < 0 { len } else { 0 };
    // The shell infers a step of -1 for `1..-1`, which here runs forward to the end.
    let inferred =
        range.step() == -1 && range.start() >= 0 && matches!(range.end(), Bound::Included(..0) | Bound::Excluded(..0));
    let step = if inferred { 1 } else { i128::from(range.step()) };
    let last = match range.end() {
        Bound::Included(end) => resolve(end),
        Bound::Excluded(end) => resolve(end) - step.signum(),
        Bound::Unbounded => len * step.signum(),
    };
    let first = resolve(range.start());
    let (first, last) = if step > 0 { (first.max(0), last.min(len - 1)) } else { (first.min(len - 1), last.max(0)) };
    let distance = (last - first) * step.signum();
    let count = if distance < 0 { 0 } else { distance / step.abs() + 1 };
    Ok(Selector::Span(Span {
        start: if count == 0 { 0 } else { first as usize },
        len: count as usize,
        step: step as i64,
    }))
}
