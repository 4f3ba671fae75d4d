//! Defines the commands for order statistics, histograms and paired statistics.

use super::flags::{
    axis_flag, column_flags, column_names, every_flags, groups_flags, handle_flag, nan_flag, out_dtype_flag,
    whole_flags,
};
use super::lanes::{self, labels_flag, take_statistic};
use super::series;
use crate::columnar::{Cell, exact_float};
use crate::order::{Bins, Giving, Ranking};
use crate::plugin::call::{Call, Command};
use crate::plugin::choices;
use crate::plugin::command::one_or_list;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading, with_cell};
use crate::plugin::output::check_size;
use crate::reduction::Relation;
use crate::shape::{Unit, mixed_units};
use crate::table::aggregate::{self, Quantiles, Scope};
use nu_protocol::{PipelineData, Signature, Spanned, SyntaxShape, Value};

const DEFAULT_BINS: usize = 10;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu median",
        help: "The middle value, or the exact mean of the middle two.\nIt is `gpu quantile 0.5`.",
        flags: quantile_flags,
        examples: &[
            ("Four values", "[5 1 4 2] | gpu median", "3.0"),
            ("A rolling median", "[1 5 2 8] | gpu median --window 3 --pad", "[null, null, 2.0, 5.0]"),
            (
                "For each group",
                "[[site v]; [a 1] [b 5] [a 2]] | gpu median --by site",
                r#"[{"site": "a", "v": 1.5}, {"site": "b", "v": 5.0}]"#,
            ),
        ],
        run: |call, input| quantiles(call, input, 0, &[0.5], false),
    },
    Command {
        name: "gpu quantile",
        help: "The value below which a fraction of the values lie.\n\
               A number from 0 to 1 stands for the simplest fraction that rounds to it, so 0.29 is 29/100 and (1 / 3) \
               a third. Among n values it lies at rank q × (n - 1), counted from 0. A list of fractions adds a first \
               axis, or for a table a row for each, with `quantile` after any keys.\n\n\
               The linear method is exact, rounded once, and typed as a mean; the others give an element. NaN \
               propagates unless it is skipped. Between a number and an infinity lies that infinity, and between the \
               two infinities NaN. An empty axis is an error.",
        flags: |signature| {
            quantile_flags(signature).required(
                "q",
                one_or_list(SyntaxShape::Number),
                "A number from 0 to 1, or a list of them",
            )
        },
        examples: &[
            ("Two percentiles", "0..10 | each { $in * 10 } | gpu quantile [0.29 0.95]", "[29.0, 95.0]"),
            ("An element", "[10 20 30 40] | gpu quantile 0.5 --method higher", "30"),
        ],
        run: |call, input| {
            let given: Value = call.arguments.req(0)?;
            let fraction = |value: &Value| match *value {
                Value::Float { val, .. } => Ok(val),
                Value::Int { val, .. } => Ok(val as f64),
                _ => Err(Failure::at(
                    value.span(),
                    format!("a quantile is a number from 0 to 1, not a {}", value.get_type()),
                )),
            };
            let list = given.as_list().ok();
            let fractions: Vec<f64> =
                list.unwrap_or(std::slice::from_ref(&given)).iter().map(fraction).collect::<Outcome<_>>()?;
            quantiles(call, input, 1, &fractions, list.is_some())
        },
    },
    Command {
        name: "gpu top",
        help: "The largest values, largest first, or a table's rows that are largest in a column.\n\
               Without a column's name, each column of a table is ranked by itself. With one, which may hold dates, \
               it gives whole rows, and with --by those of each group, group after group. Ties go by index, and -0.0 \
               lies below 0.0. NaN and missing cells never rank: a list comes out shorter, and other lanes end in \
               nulls. No more are given than the axis has.",
        flags: ranking_flags,
        examples: &[
            ("The three largest", "[4 9 1 9] | gpu top 3", "[9, 9, 4]"),
            (
                "The best row of each group",
                "[[k name v]; [a p 1] [b q 5] [a r 7]] | gpu top 1 v --by k",
                r#"[{"k": "a", "name": "r", "v": 7}, {"k": "b", "name": "q", "v": 5}]"#,
            ),
        ],
        run: |call, input| top(call, input, Giving::Values),
    },
    Command {
        name: "gpu arg-top",
        help: "The indices of what `gpu top` gives.\n\
               With a column's name they are row numbers: a list, or with --by a table.",
        flags: ranking_flags,
        examples: &[("The two largest of each row", "[[1 7 3] [9 2 8]] | gpu arg-top 2", "[[1, 2], [0, 2]]")],
        run: |call, input| top(call, input, Giving::Positions),
    },
    Command {
        name: "gpu histogram",
        help: "Counts the values of an array, or of a table's one column, in bins.\n\
               The result is a plain table, in which each group of --by has the same bins. Only the last bin includes \
               its upper edge. NaN and values outside are left out. The default range runs between the finite \
               extremes; equal ends move 0.5 apart each, and without values it is 0 to 1.\n\n\
               Ends and edges are the decimals that they are written as, so 0.3 of any type lies on the edge 0.3. \
               Ints and decimals are compared with them exactly. Floats are compared with the nearest float of their \
               own type, unless that type cannot tell the edge from the next, from zero or from an infinity. Edges \
               are float64, so an int that would be rounded is an error, though beside ints a whole edge keeps all \
               its digits. An edge with a unit is shown as the whole number at which the same values cross it.",
        flags: |signature| {
            let list = || SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(SyntaxShape::Any)), SyntaxShape::Nothing]);
            every_flags(column_names(column_flags(signature)))
                .named("bins", SyntaxShape::Int, "The number of bins; 10 by default", None)
                .named("range", list(), "[LOW HIGH]; by default the least and the greatest finite value", None)
                .named("edges", list(), "The edges of the bins, instead of --bins and --range", None)
                .named("by", SyntaxShape::Any, "The same bins for each group, by a table's key columns", Some('b'))
        },
        examples: &[(
            "Two bins",
            "[0.0 0.5 1.0 2.0] | gpu histogram --bins 2",
            r#"[{"from": 0.0, "to": 1.0, "count": 2}, {"from": 1.0, "to": 2.0, "count": 2}]"#,
        )],
        run: histogram,
    },
    Command {
        name: "gpu covariance",
        help: "The exact covariance of each pair of columns, rounded once.\n\
               It is typed as a variance, and a table's columns need no common type. A table gives a plain table, \
               with the names in `column` after any keys. Each pair covers the rows where neither is missing, and is \
               null if there are none. It is NaN if one of those rows is not finite, or if --nan skip leaves none.",
        flags: |signature| pair_flags(signature).switch("sample", "Divide by n - 1 instead of n", Some('s')),
        examples: &[(
            "Large values close together",
            "[[a b]; [4000000001 1.0] [4000000003 5.0]] | gpu covariance",
            r#"[{"column": "a", "a": 1.0, "b": 2.0}, {"column": "b", "a": 2.0, "b": 4.0}]"#,
        )],
        run: |call, input| relate(call, input, Relation::Covariance { sample: call.switch("sample")? }),
    },
    Command {
        name: "gpu correlation",
        help: "The exact Pearson correlation of each pair of columns, rounded once.\n\
            It covers the same rows as `gpu covariance`. That of a constant column is NaN.",
        flags: pair_flags,
        examples: &[(
            "Columns that move apart",
            "[[1 -2] [2 -4] [4 -8]] | gpu correlation",
            "[[1.0, -1.0], [-1.0, 1.0]]",
        )],
        run: |call, input| relate(call, input, Relation::Correlation),
    },
];

fn quantile_flags(signature: Signature) -> Signature {
    let methods = "Between two ranks: linear (the default), lower, higher or nearest (ties to the even rank)";
    series::window_flags(out_dtype_flag(whole_flags(signature))).named(
        "method",
        SyntaxShape::String,
        methods,
        Some('m'),
    )
}

fn ranking_flags(signature: Signature) -> Signature {
    groups_flags(column_flags(axis_flag(
        handle_flag(signature),
        "The axis to rank along; by default the last, or a table's rows",
    )))
    .required("n", SyntaxShape::Int, "How many")
    .optional("column", SyntaxShape::String, "The column that ranks a table's rows")
    .switch("reverse", "The smallest instead, smallest first", Some('r'))
}

fn pair_flags(signature: Signature) -> Signature {
    let axis = "The axis that the observations lie along; 0 by default, and 1 relates the rows";
    out_dtype_flag(nan_flag(groups_flags(column_flags(column_names(axis_flag(signature, axis))))))
}

fn is_grouped(call: &Call) -> Outcome<bool> {
    Ok(call.flag::<Value>("by")?.is_some())
}

fn quantiles(
    call: &Call,
    input: PipelineData,
    own_positionals: usize,
    fractions: &[f64],
    is_list: bool,
) -> Outcome<Value> {
    let asked = Quantiles { fractions, is_list, method: call.choice("method", choices::METHODS)?.unwrap_or_default() };
    if call.flag::<Value>("window")?.is_some() {
        return series::rolling_quantiles(call, input, own_positionals, asked);
    }
    series::check_no_window(call)?;
    take_statistic(
        call,
        call.input_as(input, Reading::WITH_DATES)?,
        own_positionals,
        None,
        !is_grouped(call)?,
        &|gpu, data, scope| aggregate::quantiles(gpu, data, scope, asked),
    )
}

fn top(call: &Call, input: PipelineData, giving: Giving) -> Outcome<Value> {
    let count: Spanned<i64> = call.arguments.req(0)?;
    let count = usize::try_from(count.item).map_err(|_| {
        Failure::at(count.span, "the number of values cannot be negative; --reverse gives the smallest")
    })?;
    let ranking = if call.switch("reverse")? { Ranking::Smallest(count) } else { Ranking::Largest(count) };
    let Some(column) = call.arguments.opt::<Value>(1)?.filter(|column| !column.is_nothing()) else {
        return take_statistic(call, call.input_as(input, Reading::WITH_DATES)?, 2, None, true, &|gpu, data, scope| {
            aggregate::top(gpu, data, scope, ranking, giving)
        });
    };
    // Whole rows are returned, so their other cells may be of any sort and must stay as they came.
    let mut input = call.input_as(input, Reading::ANYTHING)?;
    lanes::put_in_buckets(call, &mut input)?;
    if lanes::may_be_emptied_table(&input)? {
        return Ok(Value::list(Vec::new(), call.span));
    }
    let (Input { gpu, data, is_handle }, scope) = (&input, lanes::scope(call, 2, true)?);
    let rows = aggregate::top_rows(gpu, data.require_table()?, &scope, &column.coerce_string()?, ranking, giving)?;
    call.output(gpu, rows, *is_handle && scope.by.is_none() || call.switch("handle")?)
}

/// Reads a flag that takes a list of numbers, filesizes or durations. Returns them as floats, with the unit that they
/// must share.
fn edges_flag(call: &Call, flag: &str) -> Outcome<Option<(Vec<f64>, Option<Unit>)>> {
    let measure = |value: &Value| {
        let found = with_cell(value, |cell| match cell {
            Cell::Float(number) => Some((Some(number), None)),
            Cell::Int(number) => Some((exact_float(number), None)),
            Cell::Measure(number, unit) => Some((exact_float(number), Some(unit))),
            _ => None,
        })?;
        let unfit = format!("--{flag} takes numbers, filesizes or durations, not a {}", value.get_type());
        let (number, unit) = found.ok_or_else(|| Failure::at(value.span(), unfit))?;
        let inexact = "an edge is a float64, and this would move if it were rounded to one; give a rounder number";
        Ok(Spanned { item: (number.ok_or_else(|| Failure::at(value.span(), inexact))?, unit), span: value.span() })
    };
    let Some(all) = call.list_flag(flag, measure)? else { return Ok(None) };
    let unit = all.first().and_then(|first| first.item.1);
    if let Some(other) = all.iter().find(|other| other.item.1 != unit) {
        return Err(Failure::at(other.span, mixed_units(unit, other.item.1)));
    }
    Ok(Some((all.iter().map(|measure| measure.item.0).collect(), unit)))
}

fn histogram(call: &Call, input: PipelineData) -> Outcome<Value> {
    let count = call.flag::<i64>("bins")?.map(|count| count.max(0) as usize);
    let (bins, unit) = match (edges_flag(call, "edges")?, edges_flag(call, "range")?) {
        (None, None) => (Bins::Count(count.unwrap_or(DEFAULT_BINS)), None),
        (Some((edges, unit)), None) if count.is_none() => (Bins::Edges(edges), unit),
        (Some(_), _) => return Err(Failure::at(call.span, "give --edges, or else --bins and --range")),
        (None, Some((ends, unit))) => {
            let ends =
                ends.try_into().map_err(|_| Failure::at(call.span, "--range takes two numbers, as in [0 100]"))?;
            (Bins::Within(count.unwrap_or(DEFAULT_BINS), ends), unit)
        }
    };
    let mut input = call.input_as(input, Reading::default())?;
    let columns = lanes::named_columns(call, &mut input, 0, None)?;
    lanes::put_in_buckets(call, &mut input)?;
    let is_labelled = labels_flag(call, &input.data)?.is_some();
    let mut scope = Scope { columns, ..lanes::scope(call, 1, !is_labelled)? };
    if scope.by.is_some() && lanes::may_be_emptied_table(&input)? {
        return Ok(Value::list(Vec::new(), call.span));
    }
    scope.by = scope.by.or(is_labelled.then(Vec::new));
    call.output(&input.gpu, aggregate::histogram(&input.gpu, &input.data, &scope, &bins, unit)?, false)
}

fn relate(call: &Call, input: PipelineData, relation: Relation) -> Outcome<Value> {
    let input = call.input_as(input, Reading::default())?;
    let (is_table, scope) = (input.data.is_table(), lanes::scope(call, 2, input.data.is_table())?);
    let is_across = matches!(scope.options.axes.as_deref(), Some([1 | -1]));
    let is_plain = !input.is_handle || is_table && !is_across;
    // With --numeric-only, the number of columns is not known yet.
    let takes_all = !scope.numeric_only && call.arguments.positional.is_empty();
    if let ([rows, columns], true) = (&input.data.known_shape()[..], is_plain && (is_across || takes_all)) {
        check_size(
            &[if is_across { *rows } else { columns.saturating_sub(scope.by.map_or(0, |keys| keys.len())) }; 2],
            false,
        )?;
    }
    take_statistic(call, input, 0, None, false, &|gpu, data, scope| aggregate::relate(gpu, data, scope, relation))
}
