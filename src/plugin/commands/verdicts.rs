//! Lays the results of `gpu compare` out as rows, or as an error.

use crate::columnar::{Cell, Column};
use crate::comparison::Comparison;
use crate::error::Result;
use crate::host::Scalar;
use crate::plugin::advice::for_the_shell;
use crate::plugin::call::{Call, items};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::output::{column_values, scalar, shape_value};
use crate::shape::Unit;
use crate::table::Compared;
use nu_protocol::{Record, Span, Value, record};

/// An error tells of at most this many names that differ.
const MOST_NAMED: usize = 10;

/// The result of comparing two arrays, or that of each name of two tables or archives.
pub enum Verdicts {
    One(Box<Compared>),
    ByName(Vec<(String, Compared)>),
}

/// Returns an int, or the nearest float if Nushell has no such int.
fn whole(number: u128, unit: Option<Unit>, span: Span) -> Value {
    scalar(Scalar::Int(number as i128), unit, span).unwrap_or(Value::float(number as f64, span))
}

fn cell(column: &Column, span: Span) -> Result<Value> {
    // Nushell has no number for the largest `uint64`, and that is no reason to fail.
    if let Cell::Large(int) = column.cells.get(0) {
        return Ok(Value::string(int.to_string(), span));
    }
    // A float would not tell two long decimals apart.
    if let decimal @ Cell::Decimal(..) = column.cells.get(0)
        && decimal.to_string().trim_matches(['0', '.', '-']).len() > f64::DIGITS as usize
    {
        return Ok(Value::string(decimal.to_string(), span));
    }
    Ok(column_values(column, false, span)?.remove(0))
}

fn fields(Compared { comparison, unit, worst, keys }: &Compared, span: Span) -> Result<Record> {
    let or_null = |value: Option<Value>| value.unwrap_or(Value::nothing(span));
    let float = |number: Option<f64>| or_null(number.map(|number| Value::float(number, span)));
    let count = |cells: usize| or_null(comparison.problem.is_none().then_some(Value::int(cells as i64, span)));
    let at_worst = |side: usize| worst.as_ref().map(|cells| cell(&cells[side], span)).transpose().map(or_null);
    let problem = comparison.message.as_ref().map(|problem| Value::string(for_the_shell(problem, None), span));
    let place = match keys {
        Some(keys) => Some(Value::list(keys.columns.iter().map(|key| cell(key, span)).collect::<Result<_>>()?, span)),
        None => comparison.worst.as_ref().map(|index| shape_value(index, span)),
    };
    let mut fields = record! {
        "ok" => Value::bool(comparison.is_ok(), span),
        "detail" => Value::nothing(span),
        "count" => count(comparison.count),
        "mismatches" => count(comparison.mismatches),
        "max_abs" => comparison.max_abs_of_ints.map_or(float(comparison.max_abs), |int| whole(int, *unit, span)),
        "max_rel" => float(comparison.max_rel),
        "max_ulps" => or_null(comparison.max_ulps.map(|ulps| whole(ulps.into(), None, span))),
        "cosine" => float(comparison.cosine),
        "worst" => or_null(place),
        "actual" => at_worst(0)?,
        "expected" => at_worst(1)?,
        "problem" => or_null(problem),
    };
    let detail = detail(&fields, comparison).map(|detail| Value::string(detail, span));
    fields.insert("detail", or_null(detail));
    Ok(fields)
}

/// Writes a field, unless it is null.
fn field(fields: &Record, name: &str) -> Option<String> {
    fields.get(name).filter(|value| !value.is_nothing()).map(written)
}

/// Writes the place of the cell that is furthest off, and its actual and its expected value.
fn worst_cell(fields: &Record) -> [String; 3] {
    let place = fields.get("worst").filter(|place| !place.is_nothing()).into_iter().flat_map(items).map(written);
    let [actual, expected] = ["actual", "expected"].map(|side| field(fields, side).unwrap_or("null".into()));
    [Vec::from_iter(place).join(", "), actual, expected]
}

/// Says the gist of the other fields in a few words, unless the sides are equal. The shell rounds floats to two places, and
/// leaves the last columns of a wide table out, so those fields may show no difference at all.
fn detail(fields: &Record, comparison: &Comparison) -> Option<String> {
    if let Some(Value::String { val: problem, .. }) = fields.get("problem") {
        return Some(problem.clone());
    }
    if comparison.is_ok() {
        let differs = comparison.max_abs.is_some_and(|largest| largest > 0.0);
        return field(fields, "max_abs").filter(|_| differs).map(|largest| format!("within {largest}"));
    }
    let ([place, actual, expected], Comparison { count, mismatches, .. }) = (worst_cell(fields), comparison);
    Some(format!("{mismatches} of {count} differ: {actual}, not {expected}, at [{place}]"))
}

/// Writes a value with every digit. The shell would round a filesize, and say how long ago a date was.
fn written(value: &Value) -> String {
    match value {
        Value::Nothing { .. } => "null".into(),
        Value::Float { val, .. } => format!("{val:?}"),
        Value::String { val, .. } => format!("\"{val:.80}\""),
        Value::Filesize { val, .. } => format!("{}b", val.get()),
        Value::Date { val, .. } => val.to_rfc3339(),
        Value::Record { val, .. } => {
            let fields = Vec::from_iter(val.iter().map(|(name, field)| format!("{name}: {}", written(field))));
            format!("{{{:.200}}}", fields.join(", "))
        }
        other => format!("{:.200}", other.to_expanded_string(", ", &Default::default())),
    }
}

/// Says where and by how much two sides differ.
fn complaint(compared: &Compared, span: Span) -> Result<String> {
    let (fields, Comparison { count, mismatches, .. }) = (fields(compared, span)?, &compared.comparison);
    if let Some(Value::String { val: problem, .. }) = fields.get("problem") {
        return Ok(problem.clone());
    }
    let [place, actual, expected] = worst_cell(&fields);
    let measures = ["max_abs", "max_rel", "max_ulps"].map(|name| Some(format!(", {name} {}", field(&fields, name)?)));
    Ok(format!(
        "{mismatches} of {count} cells disagree{}; the furthest off, at [{place}], is {actual} where {expected} is expected",
        String::from_iter(measures.into_iter().flatten()),
    ))
}

impl Verdicts {
    pub fn shown(&self, span: Span) -> Result<Value> {
        let row = |(name, compared): &(String, Compared)| {
            let mut row = record! { "name" => Value::string(name, span) };
            row.extend(fields(compared, span)?);
            Ok(Value::record(row, span))
        };
        Ok(match self {
            Self::One(compared) => Value::record(fields(compared, span)?, span),
            Self::ByName(all) => Value::list(all.iter().map(row).collect::<Result<_>>()?, span),
        })
    }

    /// Returns null if all is ok, and otherwise an error that tells what differs.
    pub fn check(&self, call: &Call) -> Outcome<Value> {
        let message = match self {
            Self::One(compared) if !compared.comparison.is_ok() => complaint(compared, call.span)?,
            Self::ByName(all) if all.iter().any(|(_, compared)| !compared.comparison.is_ok()) => {
                let failed = Vec::from_iter(all.iter().filter(|(_, compared)| !compared.comparison.is_ok()));
                let mut lines = vec![format!("{} of {} names differ", failed.len(), all.len())];
                for (name, compared) in failed.iter().take(MOST_NAMED) {
                    lines.push(format!("`{name}`: {}", complaint(compared, call.span)?));
                }
                lines
                    .extend((failed.len() > MOST_NAMED).then(|| "and others, which are listed without --check".into()));
                lines.join("\n")
            }
            _ => return Ok(Value::nothing(call.span)),
        };
        Err(Failure::at(call.span, message))
    }
}
