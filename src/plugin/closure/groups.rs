//! Compiles the commands that take the rows of a group, or one of its columns.

use super::arguments::{Arguments, Rule, Rules};
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use crate::plugin::choices;
use crate::reduction::{Order, Reduction, Relation, Statistic};
use crate::table::{Expr, Measure, MeasureKind as Kind};
use nu_protocol::Span;
use std::sync::LazyLock;

macro_rules! reduction {
    ($reduction:ident $({ $switch:ident })?) => {
        |compiler, input, arguments| {
            let reduction = Reduction::$reduction $({ $switch: arguments.switch(stringify!($switch))? })?;
            aggregate(compiler, input, arguments, Kind::Reduce(Statistic::One(reduction)), None)
        }
    };
}

/// Returns the rules for groups. A reduction that has no rule of its own is compiled by [`any_reduction`].
pub fn rules() -> Rules {
    static ALL: LazyLock<Vec<(&str, Rule)>> = LazyLock::new(|| {
        let name = |reduction: Reduction| &*command_of(reduction).leak();
        let reductions = Reduction::all().into_iter().map(|reduction| (name(reduction), any_reduction as Rule));
        OWN_RULES.iter().copied().chain(reductions).collect()
    });
    &ALL
}

const OWN_RULES: Rules = &[
    ("where", filter),
    ("gpu where", filter),
    ("length", length),
    ("gpu length", length),
    ("first", |compiler, input, arguments| first_or_last(compiler, input, arguments, Kind::First)),
    ("last", |compiler, input, arguments| first_or_last(compiler, input, arguments, Kind::Last)),
    ("gpu first", |compiler, input, arguments| first_or_last(compiler, input, arguments, Kind::First)),
    ("gpu last", |compiler, input, arguments| first_or_last(compiler, input, arguments, Kind::Last)),
    ("math sum", reduction!(Sum)),
    ("gpu mean", mean),
    ("gpu avg", mean),
    ("math avg", mean),
    ("math min", reduction!(Min)),
    ("math max", reduction!(Max)),
    ("math variance", reduction!(Variance { sample })),
    ("math stddev", reduction!(Stddev { sample })),
    ("gpu count", count),
    ("gpu norm", norm),
    ("gpu logsumexp", |compiler, input, arguments| {
        aggregate(compiler, input, arguments, Kind::Reduce(Statistic::LogSumExp), None)
    }),
    ("gpu median", |compiler, input, arguments| quantile(compiler, input, arguments, 0.5)),
    ("math median", |compiler, input, arguments| quantile(compiler, input, arguments, 0.5)),
    ("gpu quantile", |compiler, input, arguments| {
        match arguments.next()?.known().and_then(|fraction| fraction.coerce_float().ok()) {
            Some(fraction) => quantile(compiler, input, arguments, fraction),
            None => refuse(arguments.span, "a field is one quantile, so give one number from 0 to 1"),
        }
    }),
    ("gpu dot", |compiler, input, arguments| aggregate_pairs(compiler, input, arguments, Kind::Reduce(Statistic::Dot))),
    ("gpu correlation", |compiler, input, arguments| {
        aggregate_pairs(compiler, input, arguments, Kind::Relate(Relation::Correlation))
    }),
    ("gpu covariance", |compiler, input, arguments| {
        let sample = arguments.switch("sample")?;
        aggregate_pairs(compiler, input, arguments, Kind::Relate(Relation::Covariance { sample }))
    }),
];

/// Returns an expression for the number of rows in the group that a slot holds.
pub fn rows_of(group: &Slot) -> Expr {
    if let Slot::Group(Some(condition)) = group { Expr::from(0).filter(condition.clone()).len() } else { Expr::rows() }
}

fn length(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    if let Slot::Group(_) = input {
        Ok(rows_of(input).into())
    } else {
        aggregate(compiler, input, arguments, Kind::Rows, None)
    }
}

/// Compiles `first` or `last`, of a column or of a group's rows. A row becomes a record of aggregates, of which only
/// those that are used are computed.
fn first_or_last(compiler: &Compiler, input: &Slot, arguments: &mut Arguments, kind: Kind) -> Run<Slot> {
    let (Slot::Group(condition), Some(table)) = (input, compiler.table) else {
        return aggregate(compiler, input, arguments, kind, None);
    };
    let field = |&name: &&str| {
        let cells = condition.iter().cloned().fold(Expr::column(name), Expr::filter);
        Ok((name.into(), aggregate(compiler, &cells.into(), arguments, kind, None)?))
    };
    Ok(Slot::Record(table.names().iter().map(field).collect::<Run<Vec<_>>>()?.into()))
}

fn filter(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let span = arguments.span;
    let Some(closure) = Compiler::as_closure(&arguments.next()?) else {
        return refuse(span, "expected a condition on the rows of the group");
    };
    let test = |subject: Slot| compiler.cell(&compiler.apply_condition(&closure, subject.clone(), subject)?, span);
    Ok(match input {
        Slot::Group(None) => Slot::Group(Some(test(Slot::Row)?)),
        Slot::Group(Some(earlier)) => Slot::Group(Some(earlier.clone().and(test(Slot::Row)?))),
        _ => column(compiler, input, span)?.filter(test(input.clone())?).into(),
    })
}

fn column(compiler: &Compiler, input: &Slot, span: Span) -> Run<Expr> {
    let cells = compiler.cell(input, span)?;
    if cells.has_aggregate() {
        return refuse(
            span,
            "each row would need a statistic of the group, which is known only once all its rows have been read",
        );
    }
    Ok(cells)
}

/// Compiles an aggregate of one column, or of two. It takes the flags `--nan` and `--out-dtype`.
fn aggregate(
    compiler: &Compiler,
    input: &Slot,
    arguments: &mut Arguments,
    kind: Kind,
    second: Option<Slot>,
) -> Run<Slot> {
    let (span, flags) = (arguments.span, arguments.take_known(0, &["nan", "out-dtype"])?);
    let call = compiler.call.with(&flags)?;
    let measure = Measure { kind, nan: call.choice("nan", choices::NAN)?, out_dtype: call.dtype_flag("out-dtype")? };
    let inputs = [input].into_iter().chain(&second).map(|slot| column(compiler, slot, span));
    Ok(Expr::aggregate(measure, inputs.collect::<Run<_>>()?).into())
}

fn command_of(reduction: Reduction) -> String {
    format!("gpu {}", reduction.name())
}

/// Compiles the reduction that the command is named for. `--sample` chooses between a reduction's two forms, and a
/// reduction that reads pairs may be given a second column.
fn any_reduction(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let forms = Vec::from_iter(Reduction::all().into_iter().filter(|&form| command_of(form) == arguments.command));
    let statistic = Statistic::One(forms[usize::from(forms.len() == 2 && arguments.switch("sample")?)]);
    if statistic.takes_pairs() && !arguments.positional.is_empty() {
        return aggregate_pairs(compiler, input, arguments, Kind::Reduce(statistic));
    }
    aggregate(compiler, input, arguments, Kind::Reduce(statistic), None)
}

fn aggregate_pairs(compiler: &Compiler, input: &Slot, arguments: &mut Arguments, kind: Kind) -> Run<Slot> {
    let second @ Slot::Cell(_) = arguments.next()? else {
        return refuse(arguments.span, "give another column of the group, as in `$g.b`");
    };
    aggregate(compiler, input, arguments, kind, Some(second))
}

fn mean(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let weights = arguments.take_flag("weights");
    if weights.as_ref().is_some_and(|weights| !matches!(weights, Slot::Cell(_))) {
        return refuse(arguments.span, "give the weights as a column of the group, as in `--weights $g.units`");
    }
    let statistic = if weights.is_some() { Statistic::WeightedMean } else { Statistic::One(Reduction::Mean) };
    aggregate(compiler, input, arguments, Kind::Reduce(statistic), weights)
}

fn count(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let kind =
        if arguments.switch("distinct")? { Kind::Distinct } else { Kind::Reduce(Statistic::One(Reduction::Count)) };
    aggregate(compiler, input, arguments, kind, None)
}

fn norm(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let order = compiler.call.with(&arguments.take_known(0, &["ord"])?)?.choice("ord", choices::ORDERS)?;
    aggregate(
        compiler,
        input,
        arguments,
        Kind::Reduce(Statistic::One(Reduction::Norm(order.unwrap_or(Order::Two)))),
        None,
    )
}

fn quantile(compiler: &Compiler, input: &Slot, arguments: &mut Arguments, fraction: f64) -> Run<Slot> {
    let method = compiler.call.with(&arguments.take_known(0, &["method"])?)?.choice("method", choices::METHODS)?;
    aggregate(compiler, input, arguments, Kind::Quantile(fraction, method.unwrap_or_default()), None)
}
