//! Lays the results of `gpu summary` out as rows.

use super::lanes;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::archive::Archive;
use crate::plugin::call::Call;
use crate::plugin::failure::Outcome;
use crate::plugin::output::{column_values, flat};
use crate::reduction::{Options, Statistic};
use crate::table::aggregate::{self, Aggregate, Reduced, SUMMARY, Scope};
use nu_protocol::{Record, Span, Value, record};
use std::collections::HashMap;

/// The order of the fields in a table. The shell leaves out the last columns of a table that is too wide, so the statistics
/// come before the counts. A lone record is printed downwards, and keeps the order of [`SUMMARY`].
const IN_A_TABLE: [&str; 9] = ["min", "max", "mean", "stddev", "nan", "inf", "missing", "count", "norm"];

/// The values of each result, by its field and its column. An array is one column, without a name.
type Fields<'a> = HashMap<(&'static str, Option<&'a str>), Vec<Value>>;

fn fields<'a>(gpu: &Gpu, results: &'a [Option<Reduced>], span: Span) -> Result<Fields<'a>> {
    let mut fields = Fields::new();
    for (field, result) in SUMMARY.into_iter().zip(results) {
        match result {
            None => {}
            Some(Reduced::Array(numbers)) => _ = fields.insert((field, None), flat(gpu, numbers, span)?),
            Some(Reduced::Column(one)) => {
                _ = fields.insert((field, None), column_values(&one.columns[0], false, span)?)
            }
            Some(Reduced::Record(table) | Reduced::Table(table)) => {
                for column in table.columns.iter().filter(|column| !column.is_index) {
                    fields.insert((field, Some(&column.name)), column_values(column, false, span)?);
                }
            }
        }
    }
    Ok(fields)
}

/// Returns a row for each lane and column: its keys, the name of its column, and its fields in some order.
fn records(gpu: &Gpu, results: &[Option<Reduced>], order: [&'static str; 9], span: Span) -> Result<Vec<Record>> {
    let (lanes, keys, names): (usize, Vec<_>, Vec<Option<&str>>) =
        match results[0].as_ref().expect("every summary has counts") {
            Reduced::Array(numbers) => (numbers.shape().iter().product(), Vec::new(), vec![None]),
            Reduced::Column(table) | Reduced::Record(table) | Reduced::Table(table) => {
                let (keys, columns): (Vec<_>, Vec<_>) = table.columns.iter().partition(|column| column.is_index);
                (table.rows, keys, columns.iter().map(|column| Some(column.name.as_str())).collect())
            }
        };
    let mut fields = fields(gpu, results, span)?;
    let mut labels = vec![Record::new(); lanes];
    for key in keys {
        if key.name == "column" || SUMMARY.contains(&key.name.as_str()) {
            return Err(Error::Value(message!(
                "the key `{}` has the name of a field of the summary; rename it",
                key.name
            )));
        }
        labels.iter_mut().zip(column_values(key, false, span)?).for_each(|(row, value)| row.push(&key.name, value));
    }
    let with_room = |label: &Record| {
        let mut row = Record::with_capacity(label.len() + 1 + SUMMARY.len());
        row.extend(label.clone());
        row
    };
    let mut rows: Vec<Record> =
        labels.iter().flat_map(|label| std::iter::repeat_n(label, names.len())).map(with_room).collect();
    for (place, &name) in names.iter().enumerate() {
        let mut add = |field: &str, values: Vec<Value>| {
            let own_rows = rows.iter_mut().skip(place).step_by(names.len());
            own_rows.zip(values).for_each(|(row, value)| row.push(field, value));
        };
        if let Some(name) = name {
            add("column", vec![Value::string(name, span); lanes]);
        }
        for field in order {
            add(field, fields.remove(&(field, name)).unwrap_or_else(|| vec![Value::nothing(span); lanes]));
        }
    }
    Ok(rows)
}

/// Returns a record for the summary of a whole array, and otherwise a table.
pub fn rows(gpu: &Gpu, results: &[Option<Reduced>], span: Span) -> Result<Value> {
    if matches!(&results[0], Some(Reduced::Array(counts)) if counts.shape().is_empty()) {
        return Ok(Value::record(records(gpu, results, SUMMARY, span)?.remove(0), span));
    }
    Ok(Value::list(
        records(gpu, results, IN_A_TABLE, span)?.into_iter().map(|row| Value::record(row, span)).collect(),
        span,
    ))
}

/// Returns a row for each array, with nulls if it cannot be read.
pub fn of_archive(call: &Call, Archive { gpu, arrays }: Archive) -> Outcome<Value> {
    let (scope, span) = (&lanes::scope(call, 0, false)?, call.span);
    let Options { axes, chunks, keep_dims, .. } = &scope.options;
    let has_axes = axes.is_some() && !call.switch("all")?;
    if has_axes || chunks.is_some() || *keep_dims || call.switch("partial")? {
        let message = "each array of an archive is summarized as a whole, without --axis, --chunks, --keep-dims or \
                       --partial; `gpu open --name` gives one";
        return Err(Error::Options(message.into()).into());
    }
    let scope = &Scope::new().options(Options { axes: None, ..scope.options.clone() });
    let aggregate = Aggregate { statistic: Statistic::Summary, other: None, scope };
    let summarize = |array| records(&gpu, &aggregate::reduce(&gpu, &array, aggregate, &|_| Ok(()))?, IN_A_TABLE, span);
    let mut all = Vec::new();
    for (name, array) in arrays {
        let mut row = record! { "name" => Value::string(&name, span) };
        match array.map(summarize) {
            Ok(Ok(mut summary)) => row.extend(summary.remove(0)),
            Err(_) | Ok(Err(Error::File { .. })) => {
                row.extend(IN_A_TABLE.map(|field| (field.into(), Value::nothing(span))))
            }
            Ok(Err(Error::Value(problem) | Error::Options(problem))) => {
                return Err(Error::Value(problem.prefixed(format!("array `{name}`: "))).into());
            }
            Ok(Err(error)) => return Err(error.into()),
        }
        all.push(Value::record(row, span));
    }
    Ok(Value::list(all, span))
}
