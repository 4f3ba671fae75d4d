//! Lays the results of `gpu summary` out as rows.

use super::lanes;
use crate::error::{Error, Result};
use crate::gpu::{Downloads, Gpu};
use crate::plugin::archive::Archive;
use crate::plugin::call::Call;
use crate::plugin::failure::Outcome;
use crate::plugin::output::{column_values, flat};
use crate::reduction::{Options, Statistic};
use crate::table::{self, Quantity, Question, Reduced, SUMMARY, Scope};
use nu_protocol::{Record, Span, Value, record};
use std::collections::HashMap;

/// The parts of a result by the names of their columns. An array is one part, without a name.
fn parts(result: &Option<Reduced>) -> HashMap<Option<&str>, &Quantity> {
    match result {
        None => HashMap::new(),
        Some(Reduced::Array(numbers)) => HashMap::from([(None, numbers)]),
        Some(Reduced::Record(fields)) => fields.iter().map(|(name, numbers)| (Some(name.as_str()), numbers)).collect(),
        Some(Reduced::Table(table)) => {
            let columns = table.columns.iter().filter(|column| !column.is_index);
            columns.filter_map(|column| Some((Some(column.name.as_str()), column.numbers.as_ref()?))).collect()
        }
    }
}

/// A record for one lane, and otherwise a row for each: its keys, its column, and its statistics.
pub fn rows(gpu: &Gpu, results: &[Option<Reduced>], span: Span) -> Result<Value> {
    let counts = results[0].as_ref().expect("every summary has counts");
    let (lanes, keys, names): (usize, Vec<_>, Vec<Option<&str>>) = match counts {
        Reduced::Array(numbers) => (numbers.array.len(), Vec::new(), vec![None]),
        Reduced::Record(fields) => (1, Vec::new(), fields.iter().map(|field| Some(field.0.as_str())).collect()),
        Reduced::Table(table) => {
            let (keys, columns): (Vec<_>, Vec<_>) = table.columns.iter().partition(|column| column.is_index);
            (table.rows, keys, columns.iter().map(|column| Some(column.name.as_str())).collect())
        }
    };
    let results: Vec<_> = results.iter().map(parts).collect();
    let downloads = &Downloads::new(gpu, results.iter().flat_map(HashMap::values).map(|numbers| &numbers.array))?;
    let mut labels = vec![Record::new(); lanes];
    for key in keys {
        if key.name == "column" || SUMMARY.contains(&key.name.as_str()) {
            return Err(Error::Value(format!(
                "the key `{}` has the name of a field of the summary; rename it",
                key.name
            )));
        }
        labels
            .iter_mut()
            .zip(column_values(downloads, key, false, span)?)
            .for_each(|(row, value)| row.push(&key.name, value));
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
            rows.iter_mut()
                .skip(place)
                .step_by(names.len())
                .zip(values)
                .for_each(|(row, value)| row.push(field, value));
        };
        if let Some(name) = name {
            add("column", vec![Value::string(name, span); lanes]);
        }
        for (field, result) in SUMMARY.into_iter().zip(&results) {
            let numbers = result.get(&name);
            add(
                field,
                numbers
                    .map_or_else(|| Ok(vec![Value::nothing(span); lanes]), |numbers| flat(downloads, numbers, span))?,
            );
        }
    }
    let mut rows: Vec<Value> = rows.into_iter().map(|row| Value::record(row, span)).collect();
    let single = matches!(counts, Reduced::Array(numbers) if numbers.array.shape().is_empty());
    Ok(if single { rows.remove(0) } else { Value::list(rows, span) })
}

/// A row for each array, with nulls if it cannot be read.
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
    let question = Question { statistic: Statistic::Summary, other: None, scope };
    let mut all = Vec::new();
    for (name, array) in arrays {
        let summary = array.map(|array| rows(&gpu, &table::reduce(&gpu, &array, question, &|_| Ok(()))?, span));
        let mut row = record! { "name" => Value::string(&name, span) };
        match summary {
            Ok(Ok(summary)) => row.extend(summary.into_record()?),
            Err(_) | Ok(Err(Error::File { .. })) => {
                row.extend(SUMMARY.map(|field| (field.into(), Value::nothing(span))))
            }
            Ok(Err(error @ (Error::Value(_) | Error::Options(_)))) => {
                return Err(Error::Value(format!("array `{name}`: {error}")).into());
            }
            Ok(Err(error)) => return Err(error.into()),
        }
        all.push(Value::record(row, span));
    }
    Ok(Value::list(all, span))
}
