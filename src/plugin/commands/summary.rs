//! Lays the results of `gpu summary` out as rows.

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::output::{column_values, flat};
use crate::table::{Quantity, Reduced, Statistic};
use nu_protocol::{Record, Span, Value};

/// The part of a result that belongs to a column, or all of it.
fn part<'a>(result: &'a Reduced, name: Option<&str>) -> Option<&'a Quantity> {
    match result {
        Reduced::Array(numbers) => Some(numbers),
        Reduced::Record(fields) => fields.iter().find(|field| Some(field.0.as_str()) == name).map(|field| &field.1),
        Reduced::Table(table) => table.column(name?).ok()?.numbers.as_ref().ok(),
    }
}

/// A record for one lane, and otherwise a row for each: its keys, its column, and its statistics.
pub fn rows(gpu: &Gpu, results: &[Option<Reduced>], span: Span) -> Result<Value> {
    let counts = results[0].as_ref().expect("every summary has counts");
    let (lanes, keys, names): (usize, Vec<_>, Vec<Option<&str>>) = match counts {
        Reduced::Array(numbers) => (numbers.array.len(), Vec::new(), vec![None]),
        Reduced::Record(fields) => (1, Vec::new(), fields.iter().map(|field| Some(field.0.as_str())).collect()),
        Reduced::Table(table) => {
            let (keys, columns): (Vec<_>, Vec<_>) = table.columns.iter().partition(|column| column.numbers.is_err());
            (table.rows, keys, columns.iter().map(|column| Some(column.name.as_str())).collect())
        }
    };
    let mut labels = vec![Record::new(); lanes];
    for key in keys {
        if key.name == "column" || Statistic::SUMMARY.contains(&key.name.as_str()) {
            return Err(Error::Value(format!(
                "the key `{}` has the name of a field of the summary; rename it",
                key.name
            )));
        }
        labels.iter_mut().zip(column_values(gpu, key, span)?).for_each(|(row, value)| row.push(&key.name, value));
    }
    let mut rows: Vec<Record> =
        labels.iter().flat_map(|label| std::iter::repeat_n(label, names.len())).cloned().collect();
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
        for (field, result) in Statistic::SUMMARY.into_iter().zip(results) {
            let numbers = result.as_ref().and_then(|result| part(result, name));
            add(
                field,
                numbers.map_or_else(|| Ok(vec![Value::nothing(span); lanes]), |numbers| flat(gpu, numbers, span))?,
            );
        }
    }
    let mut rows: Vec<Value> = rows.into_iter().map(|row| Value::record(row, span)).collect();
    let single = matches!(counts, Reduced::Array(numbers) if numbers.array.shape().is_empty());
    Ok(if single { rows.remove(0) } else { Value::list(rows, span) })
}
