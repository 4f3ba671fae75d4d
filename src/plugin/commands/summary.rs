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

/// The values of a result by the names of their columns. An array is one column, without a name.
fn parts<'a>(gpu: &Gpu, result: &'a Option<Reduced>, span: Span) -> Result<HashMap<Option<&'a str>, Vec<Value>>> {
    match result {
        None => Ok(HashMap::new()),
        Some(Reduced::Array(numbers)) => Ok(HashMap::from([(None, flat(gpu, numbers, span)?)])),
        Some(Reduced::Column(table) | Reduced::Record(table) | Reduced::Table(table)) => {
            let columns = table.columns.iter().filter(|column| !column.is_index);
            columns.map(|column| Ok((Some(column.name.as_str()), column_values(column, false, span)?))).collect()
        }
    }
}

/// A record for one lane, and otherwise a row for each: its keys, its column, and its statistics.
pub fn rows(gpu: &Gpu, results: &[Option<Reduced>], span: Span) -> Result<Value> {
    let counts = results[0].as_ref().expect("every summary has counts");
    let (lanes, keys, names): (usize, Vec<_>, Vec<Option<&str>>) = match counts {
        Reduced::Array(numbers) => (numbers.shape().iter().product(), Vec::new(), vec![None]),
        Reduced::Column(table) | Reduced::Record(table) | Reduced::Table(table) => {
            let (keys, columns): (Vec<_>, Vec<_>) = table.columns.iter().partition(|column| column.is_index);
            (table.rows, keys, columns.iter().map(|column| Some(column.name.as_str())).collect())
        }
    };
    let mut results = results.iter().map(|result| parts(gpu, result, span)).collect::<Result<Vec<_>>>()?;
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
            rows.iter_mut()
                .skip(place)
                .step_by(names.len())
                .zip(values)
                .for_each(|(row, value)| row.push(field, value));
        };
        if let Some(name) = name {
            add("column", vec![Value::string(name, span); lanes]);
        }
        for (field, result) in SUMMARY.into_iter().zip(&mut results) {
            add(field, result.remove(&name).unwrap_or_else(|| vec![Value::nothing(span); lanes]));
        }
    }
    let mut rows: Vec<Value> = rows.into_iter().map(|row| Value::record(row, span)).collect();
    let single = matches!(counts, Reduced::Array(numbers) if numbers.shape().is_empty());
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
    let aggregate = Aggregate { statistic: Statistic::Summary, other: None, scope };
    let mut all = Vec::new();
    for (name, array) in arrays {
        let summary = array.map(|array| rows(&gpu, &aggregate::reduce(&gpu, &array, aggregate, &|_| Ok(()))?, span));
        let mut row = record! { "name" => Value::string(&name, span) };
        match summary {
            Ok(Ok(summary)) => row.extend(summary.into_record()?),
            Err(_) | Ok(Err(Error::File { .. })) => {
                row.extend(SUMMARY.map(|field| (field.into(), Value::nothing(span))))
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
