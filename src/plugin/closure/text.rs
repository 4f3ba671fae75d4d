//! Compiles the commands on text, and string interpolation.

use super::arguments::{Arguments, Rules};
use super::compiler::Compiler;
use super::known::has_handle;
use super::slot::{Run, Slot, Stop, refuse};
use crate::columnar::Cell;
use crate::error::{Error, Result};
use crate::plugin::operators::{regex, regex_failure};
use crate::plugin::output::cell as cell_value;
use crate::table::{Answer, Binary, CellFunction, Expr, Gives, Takes};
use fancy_regex::{NoExpand, Regex};
use nu_protocol::{Range, Span, Value};
use std::ops::Bound;
use unicase::UniCase;
use unicode_segmentation::UnicodeSegmentation;

pub const RULES: Rules = &[
    ("str lowercase", |compiler, input, arguments| map_text(compiler, input, arguments.span, str::to_lowercase)),
    ("str downcase", |compiler, input, arguments| map_text(compiler, input, arguments.span, str::to_lowercase)),
    ("str uppercase", |compiler, input, arguments| map_text(compiler, input, arguments.span, str::to_uppercase)),
    ("str upcase", |compiler, input, arguments| map_text(compiler, input, arguments.span, str::to_uppercase)),
    ("str trim", trim),
    ("str length", length),
    ("str substring", substring),
    ("str replace", replace),
    ("str contains", |compiler, input, arguments| {
        Ok(contains(with_next(compiler, input, arguments)?, arguments.switch("ignore-case")?).into())
    }),
    ("str starts-with", |compiler, input, arguments| test_affix(compiler, input, arguments, Binary::StartsWith)),
    ("str ends-with", |compiler, input, arguments| test_affix(compiler, input, arguments, Binary::EndsWith)),
    ("into string", into_string),
];

fn map_text(
    compiler: &Compiler,
    input: &Slot,
    span: Span,
    map: impl Fn(&str) -> String + Send + Sync + 'static,
) -> Run<Slot> {
    let function = CellFunction::of_texts(Gives::Text, move |texts| Answer::Text(map(texts[0])));
    Ok(Expr::of_cells(function, [compiler.cell(input, span)?]).into())
}

/// Returns the input and the next positional argument, both as cells.
fn with_next(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<[Expr; 2]> {
    Ok([compiler.cell(input, arguments.span)?, compiler.cell(&arguments.next()?, arguments.span)?])
}

fn test_affix(compiler: &Compiler, input: &Slot, arguments: &mut Arguments, test: Binary) -> Run<Slot> {
    with_next(compiler, input, arguments).map(|[text, end]| text.binary(test, &end).into())
}

/// Returns a test of whether the first text contains the second.
pub fn contains(texts: [Expr; 2], ignores_case: bool) -> Expr {
    let folded = |text: &str| UniCase::new(text).to_folded_case();
    let test = move |texts: &[&str]| {
        Answer::Bool(if ignores_case {
            folded(texts[0]).contains(&folded(texts[1]))
        } else {
            texts[0].contains(texts[1])
        })
    };
    Expr::of_cells(CellFunction::of_texts(Gives::Bool, test), texts)
}

/// Returns a test of whether the first text matches the second, which is a regular expression that may differ for each
/// row.
pub fn matches_pattern(texts: [Expr; 2]) -> Expr {
    let test = |texts: &[&str]| regex(texts[1])?.is_match(texts[0]).map(Answer::Bool).map_err(regex_failure);
    Expr::of_cells(CellFunction::trying_texts(Gives::Bool, test).into(), texts)
}

fn trim(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (left, right) = (arguments.switch("left")?, arguments.switch("right")?);
    let letter = match arguments.flag::<String>("char")?.map(|text| text.parse::<char>()) {
        Some(Err(_)) => return refuse(arguments.span, "--char takes a single character"),
        letter => letter.and_then(Result::ok),
    };
    let is_trimmed = move |own: char| letter.map_or(own.is_whitespace(), |letter| letter == own);
    map_text(compiler, input, arguments.span, move |text| match (left, right) {
        (true, false) => text.trim_start_matches(is_trimmed).into(),
        (false, true) => text.trim_end_matches(is_trimmed).into(),
        _ => text.trim_matches(is_trimmed).into(),
    })
}

/// Returns whether the flags ask for graphemes. By default the shell counts bytes.
fn counts_graphemes(arguments: &mut Arguments) -> Run<bool> {
    Ok(arguments.switch("grapheme-clusters")? & !arguments.switch("utf-8-bytes")?)
}

fn length(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let count: fn(&str) -> usize = match (arguments.switch("chars")?, counts_graphemes(arguments)?) {
        (_, true) => |text| text.graphemes(true).count(),
        (true, _) => |text| text.chars().count(),
        _ => str::len,
    };
    let function = CellFunction::of_texts(Gives::Int, move |texts| Answer::Int(count(texts[0]) as i64));
    Ok(Expr::of_cells(function, [compiler.cell(input, arguments.span)?]).into())
}

fn part_of(text: &str, range: &Range, by_graphemes: bool) -> Result<Answer> {
    let Range::IntRange(range) = range else { return Err(Error::Type("a substring takes a range of ints".into())) };
    let bounds = |len: usize| {
        let (start, end) = range.absolute_bounds(len);
        (Bound::Included(start), end)
    };
    Ok(Answer::Text(if by_graphemes {
        let graphemes = Vec::from_iter(text.graphemes(true));
        graphemes.get(bounds(graphemes.len())).unwrap_or_default().concat()
    } else {
        String::from_utf8_lossy(text.as_bytes().get(bounds(text.len())).unwrap_or_default()).into_owned()
    }))
}

fn substring(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, range, by_graphemes) = (arguments.span, arguments.next()?, counts_graphemes(arguments)?);
    let text = compiler.cell(input, span)?;
    let (ends, inclusion) = match &range {
        Slot::Range(ends, inclusion) => (ends, *inclusion),
        Slot::Known(value) => {
            let range = value.as_range()?;
            let function =
                CellFunction::trying_texts(Gives::Text, move |texts| part_of(texts[0], &range, by_graphemes));
            return Ok(Expr::of_cells(function.into(), [text]).into());
        }
        _ => return refuse(span, "a substring takes a range"),
    };
    let apply = move |cells: &[Cell]| {
        let Cell::Text(text) = cells[0] else { unreachable!("it takes text") };
        let range =
            Range::new(cell_value(cells[1], span)?, Value::nothing(span), cell_value(cells[2], span)?, inclusion, span);
        part_of(text, &range.map_err(|_| Error::Type("a substring takes a range of ints".into()))?, by_graphemes)
    };
    let function = CellFunction {
        takes: &[Takes::Text, Takes::Shown],
        gives: Gives::Text,
        may_fail: true,
        apply: Box::new(apply),
    };
    Ok(Expr::of_cells(function.into(), [text, compiler.cell(&ends[0], span)?, compiler.cell(&ends[1], span)?]).into())
}

fn replace(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, [find, with]) = (arguments.span, [arguments.next()?, arguments.next()?]);
    let (is_for_all, is_literal, is_multiline) =
        (arguments.switch("all")?, arguments.switch("no-expand")?, arguments.switch("multiline")?);
    let texts = [compiler.cell(input, span)?, compiler.cell(&find, span)?, compiler.cell(&with, span)?];
    if !(arguments.switch("regex")? | is_multiline) {
        let replaced = move |texts: &[&str]| {
            Answer::Text(texts[0].replacen(texts[1], texts[2], if is_for_all { usize::MAX } else { 1 }))
        };
        return Ok(Expr::of_cells(CellFunction::of_texts(Gives::Text, replaced), texts).into());
    }
    let pattern = move |text: &str| regex(&if is_multiline { format!("(?m){text}") } else { text.into() });
    let known = find.as_value().map(|find| Ok::<_, Stop>(pattern(find.as_str()?)?)).transpose()?;
    let replaced = move |texts: &[&str]| {
        // To `fancy_regex`, a limit of 0 means no limit.
        let (own, limit): (Regex, _) = (known.clone().map_or_else(|| pattern(texts[1]), Ok)?, usize::from(!is_for_all));
        let text = if is_literal {
            own.try_replacen(texts[0], limit, NoExpand(texts[2]))
        } else {
            own.try_replacen(texts[0], limit, texts[2])
        };
        Ok(Answer::Text(text.map_err(regex_failure)?.into_owned()))
    };
    Ok(Expr::of_cells(CellFunction::trying_texts(Gives::Text, replaced).into(), texts).into())
}

fn into_string(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, config) = (arguments.span, compiler.config()?);
    let places = arguments.flag::<u16>("decimals")?.map(usize::from);
    let apply = move |cells: &[Cell]| {
        Ok(Answer::Text(match (cells[0], places) {
            (Cell::Null, _) => return Ok(Answer::Missing),
            (Cell::Float(float), Some(places)) => format!("{float:.places$}"),
            (Cell::Int(int), Some(places @ 1..)) => format!("{int}.{}", "0".repeat(places)),
            (Cell::Float(float), None) => float.to_string(),
            (Cell::Date(date), _) => date.instant().format("%c").to_string(),
            (cell @ (Cell::Binary(_) | Cell::Complex(..) | Cell::Foreign(_)), _) => {
                return Err(Error::Type(message!("{cell} cannot be made text")));
            }
            (cell, _) => cell_value(cell, span)?.to_expanded_string(", ", &config),
        }))
    };
    let function = CellFunction { takes: &[Takes::Shown], gives: Gives::Text, may_fail: true, apply: Box::new(apply) };
    Ok(Expr::of_cells(function.into(), [compiler.cell(input, span)?]).into())
}

impl Compiler<'_> {
    /// Appends a value to some text, as in `$"a($b)"`. Null adds nothing.
    pub fn interpolate(&self, text: &Slot, value: &Slot, span: Span) -> Run<Slot> {
        let config = self.config()?;
        let written = match value.known().filter(|value| !has_handle(value)) {
            Some(value) => Value::string(value.to_expanded_string(", ", &config), span).into(),
            None => value.clone(),
        };
        if let Some((Value::String { val: start, .. }, Value::String { val: end, .. })) =
            text.as_value().zip(written.as_value())
        {
            return Ok(Value::string(format!("{start}{end}"), span).into());
        }
        let apply = move |cells: &[Cell]| {
            let written = |&cell: &Cell| Ok(cell_value(cell, span)?.to_expanded_string(", ", &config));
            cells.iter().map(written).collect::<Result<_>>().map(Answer::Text)
        };
        let function =
            CellFunction { takes: &[Takes::Shown], gives: Gives::Text, may_fail: false, apply: Box::new(apply) };
        Ok(Expr::of_cells(function.into(), [self.cell(text, span)?, self.cell(&written, span)?]).into())
    }
}
