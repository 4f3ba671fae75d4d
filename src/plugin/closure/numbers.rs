//! Compiles the shell's and the plugin's commands on numbers.

use super::arguments::{Arguments, Rules};
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use crate::elementwise::Places;
use crate::plugin::call::Call;
use crate::plugin::cellwise;
use crate::plugin::failure::Outcome;
use crate::shape::DType;
use crate::table::{Binary, Compound, Expr, Function};
use nu_protocol::Span;

macro_rules! of_cell {
    (|$cell:ident| $result:expr) => {
        |compiler, input, arguments| compiler.cell(input, arguments.span).map(|$cell| Slot::Cell($result))
    };
}

pub const RULES: Rules = &[
    ("math abs", of_cell!(|x| x.abs())),
    ("math exp", of_cell!(|x| x.exp())),
    ("math sqrt", of_cell!(|x| failing_where(x.clone().lt(0), "a negative number has no square root", x.sqrt()))),
    ("math ln", of_cell!(|x| failing_where(x.clone().le(0), "a number at or below zero has no logarithm", x.ln()))),
    ("math floor", of_cell!(|x| x.floor().cast(DType::Int64))),
    ("math ceil", of_cell!(|x| x.ceil().cast(DType::Int64))),
    ("math round", round),
    ("math max", |compiler, input, arguments| fold_list(compiler, input, arguments.span, greater)),
    ("math min", |compiler, input, arguments| fold_list(compiler, input, arguments.span, less)),
    ("math sum", |compiler, input, arguments| total(compiler, input, arguments.span, false)),
    ("math avg", |compiler, input, arguments| total(compiler, input, arguments.span, true)),
    ("into int", of_cell!(|x| x.function(Function::Truncate))),
    ("into float", of_cell!(|x| x.cast(DType::Float64))),
    ("gpu abs", of_cell!(|x| x.abs())),
    ("gpu sqrt", of_cell!(|x| x.sqrt())),
    ("gpu exp", of_cell!(|x| x.exp())),
    ("gpu ln", of_cell!(|x| x.ln())),
    ("gpu ceil", of_cell!(|x| x.ceil())),
    ("gpu real", of_cell!(|x| x.function(Function::Real))),
    ("gpu imag", of_cell!(|x| x.function(Function::Imag))),
    ("gpu not", of_cell!(|x| !x)),
    ("gpu is-nan", of_cell!(|x| x.is_nan())),
    ("gpu round", |compiler, input, arguments| own_function(compiler, input, arguments, cellwise::rounding)),
    ("gpu floor", |compiler, input, arguments| own_function(compiler, input, arguments, cellwise::flooring)),
    ("gpu is-in", |compiler, input, arguments| own_function(compiler, input, arguments, cellwise::membership)),
    ("gpu cast", |compiler, input, arguments| own_function(compiler, input, arguments, cellwise::casting)),
    ("gpu fill", fill),
    ("gpu clip", clip),
];

/// Returns `result`, but fails the rows that lie outside a function's domain. The shell fails there, whereas the
/// plugin's own functions give NaN or an infinity.
fn failing_where(is_outside: Expr, problem: &str, result: Expr) -> Expr {
    result.after(vec![Expr::failure(
        is_outside,
        format!("{problem}; leave such rows out, or use the gpu command of that name"),
    )])
}

fn round(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let number = compiler.cell(input, arguments.span)?;
    Ok(Slot::Cell(match arguments.flag("precision")? {
        Some(places) => number.function(Function::RoundTo(Places::new(places)?)).function(Function::IntsAsFloats),
        None => number.round().cast(DType::Int64),
    }))
}

fn written_list(compiler: &Compiler, input: &Slot, span: Span) -> Run<Vec<Expr>> {
    let Slot::List(items) = input else {
        return refuse(
            span,
            "this takes a written list, as in [$row.a $row.b]; for a statistic of the rows, use `gpu agg`",
        );
    };
    items.iter().map(|item| compiler.cell_or_missing(item, span)).collect()
}

/// Returns the greater of two cells. The shell orders null above every value, so null is the maximum of any list that
/// has it.
fn greater(best: Expr, next: Expr) -> Expr {
    Expr::when(next.clone().gt(best.clone()), next, best)
}

fn less(best: Expr, next: Expr) -> Expr {
    let is_first = best.clone().eq(Expr::null());
    Expr::when(next.clone().lt(best.clone()).function(Function::IsTrue).or(is_first), next, best)
}

fn fold_list(compiler: &Compiler, input: &Slot, span: Span, better: fn(Expr, Expr) -> Expr) -> Run<Slot> {
    Ok(written_list(compiler, input, span)?.into_iter().reduce(better).unwrap_or_else(Expr::missing).into())
}

fn total(compiler: &Compiler, input: &Slot, span: Span, is_mean: bool) -> Run<Slot> {
    Ok(Expr::compound(Compound::Total { is_mean }, written_list(compiler, input, span)?).into())
}

/// Compiles one of the plugin's commands. `function` reads its arguments, just as it does outside a closure.
fn own_function(
    compiler: &Compiler,
    input: &Slot,
    arguments: &mut Arguments,
    function: fn(&Call) -> Outcome<Function>,
) -> Run<Slot> {
    let known = arguments.take_known(1, &["precision", "timezone"])?;
    Ok(compiler.cell(input, arguments.span)?.function(function(&compiler.call.with(&known)?)?).into())
}

fn fill(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (filler, nan_too) = (compiler.operand(&arguments.next()?, arguments.span)?, arguments.switch("nan")?);
    Ok(compiler.cell(input, arguments.span)?.binary(Binary::Fill { nan_too }, &filler).into())
}

fn clip(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, [low, high]) = (arguments.span, [arguments.next()?, arguments.next()?]);
    if let Some((low, high)) = low.as_value().zip(high.as_value()) {
        cellwise::check_bounds(low, high)?;
    }
    let mut bounds = [(Binary::AtLeast, low), (Binary::AtMost, high)].into_iter().filter(|(_, bound)| !bound.is_null());
    bounds
        .try_fold(compiler.cell(input, span)?, |cell, (side, bound)| {
            Ok(cell.binary(side, &compiler.operand(&bound, span)?))
        })
        .map(Slot::Cell)
}
