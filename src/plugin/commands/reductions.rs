use super::lanes::{self, labels_flag, out_dtype_flag, whole_flags};
use super::series::{self, window_flags};
use super::summary;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::archive::Piped;
use crate::plugin::call::{Call, Command};
use crate::plugin::choices;
use crate::plugin::command::any_value;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::check_size;
use crate::reduction::{Order, Reduction, Statistic};
use crate::shape::DType;
use crate::table::Dataset;
use crate::table::aggregate::{self, Aggregate, Planned, Reduced, SUMMARY, Scope};
use nu_protocol::{PipelineData, Signature, SyntaxShape, Value};

/// Every reduction of the library has a command. The forms of one share it, and a flag chooses among them.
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
            run: |call, input| one(call, input, Reduction::Sum),
        },
        Reduction::Mean => Command {
            name: "gpu mean",
            help: "The exact mean, rounded once.\nInts give float64. The mean of filesizes or durations is cut toward zero. With --weights it covers the cells where neither is missing, and is NaN if their weights add up to zero.",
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
            run: |call, input| one(call, input, Reduction::Mean),
        },
        Reduction::Min => Command {
            name: "gpu min",
            help: "The least value, or the earliest date.\n-0.0 is below 0.0. NaN is skipped by default; if that leaves nothing, the result is NaN.",
            flags: |signature| partial_flag(window_flags(rounding_flags(signature))),
            examples: &[("Each row", "[[3 1 2] [9 8 7]] | gpu min --axis 1", "[1, 7]")],
            run: |call, input| one(call, input, Reduction::Min),
        },
        Reduction::Max => Command {
            name: "gpu max",
            help: "The greatest value, or the latest date.\nNaN is skipped by default; if that leaves nothing, the result is NaN.",
            flags: |signature| partial_flag(window_flags(rounding_flags(signature))),
            examples: &[("NaN is skipped", "[6.0 NaN 9.0] | gpu max", "9.0")],
            run: |call, input| one(call, input, Reduction::Max),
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
            run: |call, input| one(call, input, Reduction::Variance { sample: call.switch("sample")? }),
        },
        Reduction::Stddev { .. } => Command {
            name: "gpu stddev",
            help: "The square root of the exact variance, rounded once.",
            flags: spread_flags,
            examples: &[("Equal values have no spread", "[0.1 0.1 0.1] | gpu stddev", "0.0")],
            run: |call, input| one(call, input, Reduction::Stddev { sample: call.switch("sample")? }),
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
                one(call, input, Reduction::Norm(call.choice("ord", choices::ORDERS)?.unwrap_or(Order::Two)))
            },
        },
        Reduction::Product => Command {
            name: "gpu product",
            help: "The product.\nExact for ints. For floats it is within 1 ulp, with no overflow on the way, but its last bit may depend on the layout and the device.",
            flags: rounding_flags,
            examples: &[("A factorial", "1..20 | gpu product", "2432902008176640000")],
            run: |call, input| one(call, input, Reduction::Product),
        },
        Reduction::ArgMin => Command {
            name: "gpu arg-min",
            help: "The index of the first minimum.\nOver several axes it counts in row-major order. With --by it is a row of the table; with --chunks, an index within the run.",
            flags: lane_flags,
            examples: &[("The first of two", "[4 1 9 1] | gpu arg-min", "1")],
            run: |call, input| one(call, input, Reduction::ArgMin),
        },
        Reduction::ArgMax => Command {
            name: "gpu arg-max",
            help: "The index of the first maximum.\nIt counts as `gpu arg-min` does, and is null if skipping leaves nothing.",
            flags: lane_flags,
            examples: &[("In each row", "[[2 11] [5 3]] | gpu arg-max --axis 1", "[1, 0]")],
            run: |call, input| one(call, input, Reduction::ArgMax),
        },
        Reduction::Count => Command {
            name: "gpu count",
            help: "The number of cells that are not missing.\nIt counts text and dates too. With --distinct, numbers are distinct by value, and other cells as keys are.",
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
                if call.switch("distinct")? { distinct(call, input) } else { one(call, input, Reduction::Count) }
            },
        },
        Reduction::Any => Command {
            name: "gpu any",
            help: "Whether any value is not zero.",
            flags: lane_flags,
            examples: &[("In each row", "[[0 2] [0 0]] | gpu any --axis 1", "[true, false]")],
            run: |call, input| one(call, input, Reduction::Any),
        },
        Reduction::All => Command {
            name: "gpu all",
            help: "Whether no value is zero.",
            flags: lane_flags,
            examples: &[("Whether all pass a threshold", "([3 5 8] | gpu upload) > 2 | gpu all", "true")],
            run: |call, input| one(call, input, Reduction::All),
        },
        Reduction::Skewness { .. } => Command {
            name: "gpu skewness",
            help: "The exact skewness, rounded once.\nIt is positive where the long tail lies above the mean. Constant data gives NaN, and so does any infinity.",
            flags: moment_flags,
            examples: &[("One value far above the rest", "[1 2 4 8 100] | gpu skewness", "1.4857050843955175")],
            run: |call, input| one(call, input, Reduction::Skewness { sample: call.switch("sample")? }),
        },
        Reduction::Kurtosis { .. } => Command {
            name: "gpu kurtosis",
            help: "The exact excess kurtosis, rounded once.\nIt is 0 for a normal distribution, and large where there are outliers. Constant data gives NaN, and so does any infinity.",
            flags: moment_flags,
            examples: &[("No overflow on the way", "[1e300 -1e300] | gpu kurtosis", "-2.0")],
            run: |call, input| one(call, input, Reduction::Kurtosis { sample: call.switch("sample")? }),
        },
        Reduction::Slope => Command {
            name: "gpu slope",
            help: "The slope of the least-squares line, exact and rounded once.\n\
               It covers the cells where neither side is missing, and is NaN if x is constant. Filesizes count in bytes, and \
               durations in nanoseconds.",
            flags: |signature| {
                let x = "A table's column, which is then left out, or values along the reduced axes; by default the positions";
                partial_flag(rounding_flags(signature)).optional("x", SyntaxShape::Any, x)
            },
            examples: &[
                ("Against a column", "[[x y]; [1 1.0] [3 5.0]] | gpu slope x", r#"{"y": 2.0}"#),
                ("The trend of each column", "[[0 5] [3 5] [6 5]] | gpu slope --axis 0", "[3.0, 0.0]"),
            ],
            run: |call, input| one(call, input, Reduction::Slope),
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
               The last five fields cover finite values, and without any are NaN, or the norm 0. They are null if every cell \
               is missing, or if they do not apply: complex numbers have no min or max, and units no norm. The result is \
               always a plain record or table. The listing of an archive gives a row for each array, with nulls for one that \
               cannot be read.",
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
            // With these arguments, an archive's listing is a table like any other.
            let is_table = call.switch("numeric-only")?
                || call.flag::<Value>("by")?.is_some()
                || !call.arguments.positional.is_empty();
            match if is_table { Piped::Other(input) } else { call.piped_unless_table(input)? } {
                Piped::Archive(archive) => summary::of_archive(call, *archive),
                Piped::Other(input) => run(call, call.input_as(input, Reading::default())?, Statistic::Summary, None),
            }
        },
    },
    Command {
        name: "gpu logsumexp",
        help: "The logarithm of the sum of the exponentials, with the same bits on every device.\n\
               It never overflows, and is typed as the mean. A lane of only -inf gives -inf.",
        flags: rounding_flags,
        examples: &[(
            "Logits that `gpu exp` could not take",
            "[[1000.0 -inf] [0.0 0.0]] | gpu logsumexp --axis 1",
            "[1000.0, 0.6931471805599453]",
        )],
        run: |call, input| run(call, call.input(unless_listing(call, input)?)?, Statistic::LogSumExp, None),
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

/// The weights of a mean, or what a slope is taken against: the name of a column, or values.
fn second_input(call: &Call, statistic: Statistic) -> Outcome<Option<Value>> {
    let x = call.arguments.positional.first().filter(|x| !x.is_nothing());
    if statistic.takes_pairs() { Ok(x.cloned()) } else { call.flag("weights") }
}

/// A listing is a table of names and sizes, so the usual advice to leave text out would give a statistic of the sizes.
fn unless_listing(call: &Call, input: PipelineData) -> Outcome<PipelineData> {
    let picks_columns = !call.arguments.positional.is_empty() || call.switch("numeric-only")?;
    if picks_columns || matches!(input, PipelineData::Value(Value::Record { .. }, _)) {
        return Ok(input);
    }
    let Piped::Other(input) = call.piped(input)? else {
        let problem = "this is a listing of arrays; `gpu open --name` picks one, and `insert result { $in.array | gpu … }` takes each";
        return Err(Failure::at(call.span, problem));
    };
    Ok(input)
}

fn one(call: &Call, input: PipelineData, reduction: Reduction) -> Outcome<Value> {
    // Its sum would pass for the number of cells that the test holds for.
    if let PipelineData::Value(answer @ Value::Bool { .. }, _) = &input {
        let problem = "this is one plain bool, as `== null` and `in` give for a whole gpu_array; to test its cells, use \
                       `gpu where $it == null` or `gpu is-in`";
        return Err(Failure::at(answer.span(), problem));
    }
    let statistic = Statistic::One(reduction);
    let reading =
        Reading { dates: aggregate::takes_dates(statistic), text: reduction == Reduction::Count, ..Reading::default() };
    let (window, weights) = (call.flag::<Value>("window")?, call.flag::<Value>("weights")?);
    let given = [
        ("--window", window.is_some()),
        ("--weights", weights.is_some()),
        ("--partial", call.switch("partial")?),
        ("--chunks", window.is_some() && call.flag::<i64>("chunks")?.is_some()),
    ];
    if let [first, second, ..] =
        Vec::from_iter(given.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)))[..]
    {
        return Err(Error::Options(message!("give {first} or {second}, not both")).into());
    }
    if window.is_some() {
        return series::rolling(call, input, reading, reduction.into());
    }
    series::check_no_window(call)?;
    let input = if reduction == Reduction::Count { input } else { unless_listing(call, input)? };
    let input = call.input_as(input, reading)?;
    let statistic = if weights.is_some() { Statistic::WeightedMean } else { statistic };
    let values = second_input(call, statistic)?.filter(|second| second.as_str().is_err());
    let values = values.map(|values| call.dataset_of(&input.gpu, &values, Reading::default())).transpose()?;
    run(call, input, statistic, values.as_ref())
}

fn distinct(call: &Call, input: PipelineData) -> Outcome<Value> {
    if call.switch("partial")? || call.flag::<Value>("window")?.is_some() {
        return Err(Error::Options("--distinct takes no --partial or --window".into()).into());
    }
    series::check_no_window(call)?;
    let mut input = call.input_as(input, Reading::ANYTHING)?;
    let columns = lanes::named_columns(call, &mut input, 0, None)?;
    lanes::put_in_buckets(call, &mut input)?;
    let (is_emptied, Input { gpu, data, is_handle }) = (lanes::may_be_emptied_table(&input)?, input);
    let labels = labels_flag(call, &data)?.filter(|_| !is_emptied);
    let scope = &Scope { columns, ..lanes::scope(call, data.rank(), labels.is_none())? };
    if let Some(labels) = labels {
        let labels = call.labels(&gpu, &labels)?;
        let (keys, counts) = aggregate::count_distinct_by_labels(&gpu, &data, &labels, scope)?;
        return lanes::keys_and_values(
            call,
            &gpu,
            keys,
            labels.is_table(),
            call.output(&gpu, counts, is_handle || call.switch("handle")?)?,
        );
    }
    if is_emptied && scope.by.is_some() {
        return Ok(Value::list(Vec::new(), call.span));
    }
    call.reduced(
        &gpu,
        aggregate::count_distinct(&gpu, &data, scope)?,
        is_handle && scope.by.is_none() || call.switch("handle")?,
    )
}

pub fn run(call: &Call, mut input: Input, statistic: Statistic, other: Option<&Dataset>) -> Outcome<Value> {
    let second = second_input(call, statistic)?.and_then(|second| second.into_string().ok());
    let own_positionals = usize::from(statistic == Statistic::Dot || statistic.takes_pairs());
    let columns = lanes::named_columns(call, &mut input, own_positionals, second.as_ref())?;
    lanes::put_in_buckets(call, &mut input)?;
    let is_empty_list = lanes::may_be_emptied_table(&input)?;
    let Input { gpu, data, is_handle } = input;
    let rank = other.filter(|_| !data.is_table()).map_or(0, Dataset::rank).max(data.rank());
    let labels = labels_flag(call, &data)?.filter(|_| !is_empty_list);
    let (weights, against) = if statistic.takes_pairs() { (None, second) } else { (second, None) };
    let scope = &Scope { weights, against, columns, ..lanes::scope(call, rank, labels.is_none())? };
    let aggregate = Aggregate { statistic, other, scope };
    if let Some(labels) = labels {
        return by_labels(
            call,
            Input { gpu, data, is_handle: is_handle || call.switch("handle")? },
            &labels,
            aggregate,
        );
    }
    if call.switch("partial")? {
        return call.stored(aggregate::partial(&gpu, &data, aggregate)?);
    }
    if is_empty_list && lanes::is_about_table(scope) {
        return Ok(Value::list(Vec::new(), call.span));
    }
    let as_handle = is_handle && scope.by.is_none() || call.switch("handle")?;
    let results = aggregate::reduce(&gpu, &data, aggregate, &|planned| admit(planned, aggregate, as_handle))?;
    shown(call, &gpu, statistic, results, as_handle)
}

fn shown(
    call: &Call,
    gpu: &Gpu,
    statistic: Statistic,
    mut results: Vec<Option<Reduced>>,
    as_handle: bool,
) -> Outcome<Value> {
    if statistic == Statistic::Summary {
        return Ok(summary::rows(gpu, &results, call.span)?);
    }
    call.reduced(gpu, results.remove(0).expect("a reduction has its result"), as_handle)
}

/// The plain keys, and an array with a row for each.
fn by_labels(
    call: &Call,
    Input { gpu, data, is_handle }: Input,
    labels: &Value,
    aggregate: Aggregate,
) -> Outcome<Value> {
    if call.switch("partial")? {
        return Err(Error::Options("--partial takes --by only for a table".into()).into());
    }
    if aggregate.scope.weights.is_some() {
        data.as_table()?;
    }
    let labels = call.labels(&gpu, labels)?;
    let (keys, results) =
        aggregate::reduce_by_labels(&gpu, &data, &labels, aggregate, &|planned| admit(planned, aggregate, is_handle))?;
    lanes::keys_and_values(
        call,
        &gpu,
        keys,
        labels.is_table(),
        shown(call, &gpu, aggregate.statistic, results, is_handle)?,
    )
}

/// Refuses a result that would be too large a plain value.
fn admit(planned: Planned, Aggregate { statistic, other, scope }: Aggregate, as_handle: bool) -> Result<()> {
    let fields = SUMMARY.len();
    let has_complex_factor = other.is_some_and(Dataset::is_complex_array);
    let is_complex = has_complex_factor || scope.options.out_dtype.is_some_and(DType::is_complex);
    match (planned, statistic) {
        (Planned::Array(shape), Statistic::Summary) => check_size(&[shape.iter().product(), fields], false),
        (Planned::Table { rows, columns, .. }, Statistic::Summary) => check_size(&[rows, columns, fields], false),
        _ if as_handle => Ok(()),
        // A complex array is always a handle.
        (Planned::Array(_), _) if is_complex => Ok(()),
        (Planned::Array(shape), _) => check_size(&shape, false),
        (Planned::Table { rows, columns, keys }, _) => check_size(&[rows, keys + columns], false),
    }
}
