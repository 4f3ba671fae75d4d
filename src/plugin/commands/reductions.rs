//! Defines the help, the flags and the examples of each reduction's command.

use super::flags::{out_dtype_flag, whole_flags};
use super::reducing::{count_distinct, picks_columns, reduce, refuse_listing, run};
use super::series::window_flags;
use super::summary;
use crate::plugin::archive::Piped;
use crate::plugin::call::Command;
use crate::plugin::choices;
use crate::plugin::command::any_value;
use crate::plugin::input::Reading;
use crate::reduction::{Order, Reduction, Statistic};
use nu_protocol::{Signature, SyntaxShape, Value};

/// Returns the command for a reduction. The forms of a reduction, such as the sample and the population variance, share
/// a command, and a flag chooses among them.
fn command(reduction: Reduction) -> Command {
    match reduction {
        Reduction::Sum => Command {
            name: "gpu sum",
            help: "The exact sum, rounded once.\n\
               A table is summed column by column, and anything else as a whole. Missing cells are skipped. Floats keep \
               their type, except that 8- and 16-bit floats give float32. An int total that does not fit is an error.",
            flags: |signature| partial_flag(window_flags(rounding_flags(signature))),
            examples: &[
                ("Nothing is lost to cancellation", "[1e16 1.0 -1e16 1.0] | gpu sum", "2.0"),
                ("Each column of a table", "[[a b]; [1 2] [3 4]] | gpu sum", r#"{"a": 4, "b": 6}"#),
                (
                    "Each row, without the text",
                    "[[id a b]; [x 1 2] [y 3 null]] | gpu sum --numeric-only --axis 1",
                    "[3, 3]",
                ),
                (
                    "For each hour, with the empty ones",
                    "[[t n]; [2025-01-01T00:59:00Z 1] [2025-01-01T02:10:00Z 20]] | gpu sum n --by t --every 1hr | get n",
                    "[1, 0, 20]",
                ),
                (
                    "Of the last five minutes",
                    "[[t n]; [0min 1] [4min 20] [5min 300]] | gpu sum --window 5min --on t | get n",
                    "[1, 21, 320]",
                ),
                ("Runs of three", "1..7 | gpu sum --chunks 3", "[6, 15, 7]"),
            ],
            run: |call, input| reduce(call, input, Reduction::Sum),
        },
        Reduction::Mean => Command {
            name: "gpu mean",
            help: "The exact mean, rounded once.\n\
                   Ints give float64. The mean of filesizes or durations is cut toward zero.\n\n\
                   With --weights it is Σwx / Σw over the cells where neither is missing. If those weights add up to \
                   zero it is NaN, or null with a unit. Weights may be negative, and may have a unit. Beside floats, \
                   an int or a decimal's digits must have an exact float64. There is no partial state.\n\n\
                   Weights with the shape of the reduced axes lie along those, as in NumPy's average, so a list \
                   weighs a table's rows, or with --axis 1 its columns. For the mean of a whole matrix or table, a \
                   list weighs whichever of the two it fits, and is an error if it fits both. Any other array is \
                   broadcast, and is an error if it then lies along no reduced axis.",
            flags: |signature| {
                let weights =
                    "The name of a table's column, which is then left out, or an array along the reduced axes";
                partial_flag(window_flags(rounding_flags(signature))).named("weights", SyntaxShape::Any, weights, None)
            },
            examples: &[
                ("No overflow on the way", "[1.5e308 1.5e308] | gpu mean", "1.5e308"),
                ("A rolling mean", "[1e20 1.0 2.0 4.0] | gpu mean --window 2", "[5e19, 1.5, 3.0]"),
                ("Some columns", "[[note a b]; [x 1 10] [y 3 30]] | gpu mean b a", r#"{"b": 20.0, "a": 2.0}"#),
                (
                    "Weighted by a column",
                    "[[price units]; [1.0 1] [4.0 2]] | gpu mean --weights units",
                    r#"{"price": 3.0}"#,
                ),
                (
                    "The mean of each group",
                    "[[site v]; [a 1] [b 5] [a 2]] | gpu mean --by site",
                    r#"[{"site": "a", "v": 1.5}, {"site": "b", "v": 5.0}]"#,
                ),
            ],
            run: |call, input| reduce(call, input, Reduction::Mean),
        },
        Reduction::Min => Command {
            name: "gpu min",
            help: "The least value, or the earliest date.\n-0.0 is below 0.0. NaN is skipped by default; if that leaves nothing, the result is NaN.",
            flags: |signature| partial_flag(window_flags(rounding_flags(signature))),
            examples: &[("Each row", "[[3 1 2] [9 8 7]] | gpu min --axis 1", "[1, 7]")],
            run: |call, input| reduce(call, input, Reduction::Min),
        },
        Reduction::Max => Command {
            name: "gpu max",
            help: "The greatest value, or the latest date.\nNaN is skipped by default; if that leaves nothing, the result is NaN.",
            flags: |signature| partial_flag(window_flags(rounding_flags(signature))),
            examples: &[("NaN is skipped", "[6.0 NaN 9.0] | gpu max", "9.0")],
            run: |call, input| reduce(call, input, Reduction::Max),
        },
        Reduction::Variance { .. } => Command {
            name: "gpu variance",
            help: "The exact variance, rounded once.\nAny infinity gives NaN. The variance of filesizes or durations is a float, in bytes or nanoseconds squared.",
            flags: spread_flags,
            examples: &[(
                "Large values close together",
                "[4000000001 4000000002 4000000003] | gpu variance --sample",
                "1.0",
            )],
            run: |call, input| reduce(call, input, Reduction::Variance { sample: call.switch("sample")? }),
        },
        Reduction::Stddev { .. } => Command {
            name: "gpu stddev",
            help: "The square root of the exact variance, rounded once.",
            flags: spread_flags,
            examples: &[("Equal values have no spread", "[0.1 0.1 0.1] | gpu stddev", "0.0")],
            run: |call, input| reduce(call, input, Reduction::Stddev { sample: call.switch("sample")? }),
        },
        Reduction::Norm(_) => Command {
            name: "gpu norm",
            help: "The exact norm, rounded once.\nSquares never overflow or vanish. Complex numbers have only the 2-norm.",
            flags: |signature| {
                partial_flag(rounding_flags(signature)).named(
                    "ord",
                    SyntaxShape::Any,
                    "1, 2 (the default) or inf",
                    None,
                )
            },
            examples: &[
                ("The length of a vector", "[3 -4] | gpu norm", "5.0"),
                ("The largest magnitude", "[3 -4] | gpu norm --ord inf", "4.0"),
            ],
            run: |call, input| {
                reduce(call, input, Reduction::Norm(call.choice("ord", choices::ORDERS)?.unwrap_or(Order::Two)))
            },
        },
        Reduction::Product => Command {
            name: "gpu product",
            help: "The product.\nExact for ints. For floats it is within 1 ulp, with no overflow on the way, but its last bit may depend on the layout and the device.",
            flags: rounding_flags,
            examples: &[("A factorial", "1..20 | gpu product", "2432902008176640000")],
            run: |call, input| reduce(call, input, Reduction::Product),
        },
        Reduction::ArgMin => Command {
            name: "gpu arg-min",
            help: "The index of the first minimum.\nOver several axes it counts in row-major order. With --by it is a row of the table; with --chunks, an index within the run.",
            flags: lane_flags,
            examples: &[("The first of two", "[4 1 9 1] | gpu arg-min", "1")],
            run: |call, input| reduce(call, input, Reduction::ArgMin),
        },
        Reduction::ArgMax => Command {
            name: "gpu arg-max",
            help: "The index of the first maximum.\nIt counts as `gpu arg-min` does, and is null if skipping leaves nothing.",
            flags: lane_flags,
            examples: &[("In each row", "[[2 11] [5 3]] | gpu arg-max --axis 1", "[1, 0]")],
            run: |call, input| reduce(call, input, Reduction::ArgMax),
        },
        Reduction::Count => Command {
            name: "gpu count",
            help: "The number of cells that are not missing.\n\
                   It counts text and dates too. With --distinct it is the exact number of different values in a \
                   whole array, or in each column. Numbers are distinct by value, so a CSV's 1.5 and 1.50 are one, \
                   but a code such as 007 is not 7. Other cells differ as keys do. NaN is one value unless it is \
                   skipped.",
            flags: |signature| {
                partial_flag(window_flags(lane_flags(signature))).switch(
                    "distinct",
                    "Count the different values, exactly",
                    None,
                )
            },
            examples: &[
                ("Without NaN either", "[1.0 null NaN] | gpu count --nan skip", "1"),
                (
                    "Different values",
                    "[[k user]; [a x] [a y] [a x]] | gpu count user --distinct --by k",
                    r#"[{"k": "a", "user": 2}]"#,
                ),
            ],
            run: |call, input| {
                if call.switch("distinct")? {
                    count_distinct(call, input)
                } else {
                    reduce(call, input, Reduction::Count)
                }
            },
        },
        Reduction::Any => Command {
            name: "gpu any",
            help: "Whether any value is not zero.",
            flags: lane_flags,
            examples: &[("In each row", "[[0 2] [0 0]] | gpu any --axis 1", "[true, false]")],
            run: |call, input| reduce(call, input, Reduction::Any),
        },
        Reduction::All => Command {
            name: "gpu all",
            help: "Whether no value is zero.",
            flags: lane_flags,
            examples: &[("Whether all pass a threshold", "([3 5 8] | gpu upload) > 2 | gpu all", "true")],
            run: |call, input| reduce(call, input, Reduction::All),
        },
        Reduction::Skewness { .. } => Command {
            name: "gpu skewness",
            help: "The exact skewness, rounded once.\n\
                   It is positive where the long tail lies above the mean, and has no unit. Constant data gives NaN, \
                   and so do any infinity and, with --sample, fewer than three values.",
            flags: moment_flags,
            examples: &[("One value far above the rest", "[1 2 4 8 100] | gpu skewness", "1.4857050843955175")],
            run: |call, input| reduce(call, input, Reduction::Skewness { sample: call.switch("sample")? }),
        },
        Reduction::Kurtosis { .. } => Command {
            name: "gpu kurtosis",
            help: "The exact excess kurtosis, rounded once.\n\
                   It is 0 for a normal distribution, is large where there are outliers, and has no unit. Constant \
                   data gives NaN, and so do any infinity and, with --sample, fewer than four values.",
            flags: moment_flags,
            examples: &[("No overflow on the way", "[1e300 -1e300] | gpu kurtosis", "-2.0")],
            run: |call, input| reduce(call, input, Reduction::Kurtosis { sample: call.switch("sample")? }),
        },
        Reduction::Slope => Command {
            name: "gpu slope",
            help: "The slope of the least-squares line, exact and rounded once.\n\
                   It covers the cells where neither side is missing, and is NaN if x is constant there. It is \
                   float64 if the two types differ, and neither side is rounded to meet the other. Filesizes count in \
                   bytes, and durations in nanoseconds. For a slope over dates, insert a column such as `{|row| \
                   ($row.at - 2025-01-01) / 1day }`.\n\n\
                   x is a column, which is left out of the result, or values that lie along the reduced axes as the \
                   weights of `gpu mean` do. Without x, or with null before the names of columns, it is each cell's \
                   position in its lane or group, missing cells included. That has no partial state, since each shard \
                   would count from 0.",
            flags: |signature| {
                let x = "A table's column, which is then left out, or values along the reduced axes; by default the positions";
                partial_flag(rounding_flags(signature)).optional("x", SyntaxShape::Any, x)
            },
            examples: &[
                ("Against a column", "[[x y]; [1 1.0] [3 5.0]] | gpu slope x", r#"{"y": 2.0}"#),
                ("The trend of each column", "[[0 5] [3 5] [6 5]] | gpu slope --axis 0", "[3.0, 0.0]"),
            ],
            run: |call, input| reduce(call, input, Reduction::Slope),
        },
    }
}

pub fn commands() -> Vec<Command> {
    let mut commands: Vec<Command> = Reduction::all().into_iter().map(command).collect();
    commands.dedup_by_key(|command| command.name);
    commands.push(Command {
        name: "gpu avg",
        help: "Another name for `gpu mean`.",
        examples: &[("The mean", "1..4 | gpu avg", "2.5")],
        ..command(Reduction::Mean)
    });
    commands.extend(OTHERS);
    commands
}

const OTHERS: &[Command] = &[
    Command {
        name: "gpu summary",
        help: "Counts and statistics from one read of the data.\n\
               min, max, mean, stddev and norm cover the finite values, and without any are NaN, or the norm 0. A \
               field is null if every cell is missing, or if it does not apply: text has only count and missing, \
               dates have min and max too, complex numbers have no min or max, and units no norm. The result is \
               always a plain record or table. A listing gives a row for each whole array, with nulls for one that \
               cannot be read. `gpu plot` fits long names better.",
        flags: |signature| {
            let mut signature = partial_flag(rounding_flags(signature));
            signature.named.retain(|flag| flag.long != "handle");
            signature
        },
        examples: &[(
            "A list with a gap, a NaN and an infinity",
            "[3.0 NaN -4.0 inf null] | gpu summary",
            r#"{"count": 4, "missing": 1, "nan": 1, "inf": 1, "min": -4.0, "max": 3.0, "mean": -0.5, "stddev": 3.5, "norm": 5.0}"#,
        )],
        run: |call, input| {
            let is_table = picks_columns(call)? || call.flag::<Value>("by")?.is_some();
            match if is_table { Piped::Other(input) } else { call.piped_unless_table(input)? } {
                Piped::Archive(archive) => summary::of_archive(call, *archive),
                Piped::Other(input) => run(call, call.input_as(input, Reading::ANYTHING)?, Statistic::Summary, None),
            }
        },
    },
    Command {
        name: "gpu logsumexp",
        help: "The logarithm of the sum of the exponentials, with the same bits on every device.\n\
               It never overflows, and is typed as the mean. A lane of only -inf gives -inf. There is no partial \
               state.",
        flags: rounding_flags,
        examples: &[(
            "Logits that `gpu exp` could not take",
            "[[1000.0 -inf] [0.0 0.0]] | gpu logsumexp --axis 1",
            "[1000.0, 0.6931471805599453]",
        )],
        run: |call, input| run(call, call.input(refuse_listing(call, input)?)?, Statistic::LogSumExp, None),
    },
    Command {
        name: "gpu dot",
        help: "The exact sum of products, rounded once.\nThe two sides broadcast together, and nothing is conjugated. Tables match by column name.",
        flags: |signature| rounding_flags(signature).required("other", any_value(), "A gpu_array or a plain value"),
        examples: &[("Weighted row totals", "[[1 2] [3 4]] | gpu dot [10 1] --axis 1", "[12, 34]")],
        run: |call, input| {
            let input = call.input_as(input, Reading::default())?;
            let is_complex = input.data.is_complex_array();
            let other = call.dataset_of(&input.gpu, &call.arguments.req(0)?, Reading::complex(is_complex))?;
            run(call, input, Statistic::Dot, Some(&other))
        },
    },
];

fn lane_flags(signature: Signature) -> Signature {
    let chunks = "Reduce each run of this length along one axis, by default the first";
    whole_flags(signature).named("chunks", SyntaxShape::Int, chunks, None)
}

fn rounding_flags(signature: Signature) -> Signature {
    out_dtype_flag(lane_flags(signature))
}

fn partial_flag(signature: Signature) -> Signature {
    signature.switch("partial", "Give the unrounded state, for `gpu merge`", None)
}

fn spread_flags(signature: Signature) -> Signature {
    partial_flag(window_flags(rounding_flags(signature))).switch("sample", "Divide by n - 1 instead of n", Some('s'))
}

fn moment_flags(signature: Signature) -> Signature {
    partial_flag(rounding_flags(signature)).switch("sample", "Correct the bias, as pandas does", Some('s'))
}
