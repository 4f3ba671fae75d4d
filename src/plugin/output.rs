//! Converts arrays and tables to Nushell values.

use super::call::Context;
use super::failure::{Failure, Outcome};
use super::json;
use crate::columnar::{Cell, Chunk, Column, Lists, Meaning, Shown};
use crate::error::{Error, Result};
use crate::exact::stored::Document;
use crate::gpu::{self, Gpu};
use crate::host::{Scalar, memory_to_spare};
use crate::remedy::Remedy;
use crate::shape::Unit;
use crate::table::aggregate::Reduced;
use crate::table::{Batch, Dataset, Quantity};
use nu_protocol::{Record, Span, Value, record};
use std::any::Any;

/// A plain result has at most this many values. More are slow to pipe, and rarely meant.
pub const MAX_PLAIN_VALUES: usize = 10_000_000;

pub fn scalar(value: Scalar, unit: Option<Unit>, span: Span) -> Result<Value> {
    Ok(match value {
        Scalar::Missing => Value::nothing(span),
        Scalar::Bool(value) => Value::bool(value, span),
        Scalar::Float(value) => Value::float(value, span),
        Scalar::Complex(re, im) => cell(Cell::Complex(re, im), span)?,
        Scalar::Int(value) => {
            let too_large = |_| {
                Error::Value(Remedy::WidenForShell.after(format!("the uint64 {value} is above Nushell's largest int")))
            };
            cell(Cell::of_int(i64::try_from(value).map_err(too_large)?, unit), span)?
        }
    })
}

pub fn cell(cell: Cell, span: Span) -> Result<Value> {
    Ok(match cell {
        Cell::Null => Value::nothing(span),
        Cell::Bool(value) => Value::bool(value, span),
        Cell::Int(value) => Value::int(value, span),
        Cell::Float(value) => Value::float(value, span),
        Cell::Complex(re, im) => {
            Value::record(record! { "re" => Value::float(re, span), "im" => Value::float(im, span) }, span)
        }
        Cell::Measure(bytes, Unit::Filesize) => Value::filesize(bytes, span),
        Cell::Measure(nanoseconds, _) => Value::duration(nanoseconds, span),
        Cell::Date(date) => Value::date(date.writable(), span),
        Cell::Text(text) | Cell::Spelled(text, _) => Value::string(text, span),
        // Nushell has no number that holds such a cell.
        Cell::Large(_) | Cell::Decimal(..) => Value::string(cell.to_string(), span),
        Cell::Binary(bytes) => Value::binary(bytes.to_vec(), span),
        Cell::Foreign(foreign) => match &foreign.value {
            Some(kept) if let Some(value) = (&**kept as &dyn Any).downcast_ref::<Value>() => value.clone(),
            Some(kept) if kept.is_json() => {
                json::parse(&foreign.identity, span).unwrap_or_else(|_| Value::string(&foreign.identity, span))
            }
            _ => return Err(Error::Type(Remedy::LeaveOutColumn.after(format!("{} was not kept", foreign.shown)))),
        },
    })
}

/// Returns the elements of an array in row-major order.
pub fn flat(gpu: &Gpu, numbers: &Quantity, span: Span) -> Result<Vec<Value>> {
    if numbers.number_type().decimals.is_some() {
        return column_values(&numbers.to_column(gpu, "")?, true, span);
    }
    gpu::download_values(gpu, &numbers.values(gpu)?)?.iter().map(|value| scalar(value, numbers.unit, span)).collect()
}

/// Converts the cells of a chunk, whose own values decide their type. They may be Arrow's lists or records.
fn chunk_values(name: &str, chunk: &Chunk, forced: bool, span: Span) -> Result<Vec<Value>> {
    if let Meaning::Records(members) = &chunk.meaning {
        let mut records = vec![Record::with_capacity(members.len()); chunk.len()];
        for (own_name, member) in members.iter() {
            let values = chunk_values(&format!("{name}.{own_name}"), member, forced, span)?;
            records.iter_mut().zip(values).for_each(|(record, value)| record.push(own_name, value));
        }
        let value = |(record, cell): (Record, Cell)| {
            cell.present().map_or(Value::nothing(span), |_| Value::record(record, span))
        };
        return Ok(records.into_iter().zip(chunk.iter()).map(value).collect());
    }
    let Some(Lists { items, rows }) = Lists::of(chunk) else {
        return column_values(&Column::inferred(name, chunk.clone().into()), forced, span);
    };
    let items = if items.len() == 0 { Vec::new() } else { chunk_values(name, &items, forced, span)? };
    Ok(rows
        .into_iter()
        .map(|row| row.map_or(Value::nothing(span), |row| Value::list(items[row].to_vec(), span)))
        .collect())
}

/// Counts the values within the lists and the records of a chunk.
fn values_within(chunk: &Chunk) -> usize {
    match (&chunk.meaning, Lists::of(chunk)) {
        (Meaning::Records(members), _) => members.iter().map(|(_, member)| member.len() + values_within(member)).sum(),
        (Meaning::Lists(_), Some(lists)) => lists.items.len() + values_within(&lists.items),
        _ => 0,
    }
}

/// Converts the cells of a column. Unless the download is `forced`, the items of its lists count towards the limit.
pub fn column_values(column: &Column, forced: bool, span: Span) -> Result<Vec<Value>> {
    let chunks = column.cells.chunks();
    if chunks.iter().any(|chunk| matches!(chunk.meaning, Meaning::Lists(_) | Meaning::Records(_))) {
        check_size(&[chunks.iter().map(values_within).sum()], forced)?;
        let values = chunks.iter().map(|chunk| chunk_values(&column.name, chunk, forced, span));
        return Ok(values.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
    }
    let mut values = Vec::with_capacity(column.cells.len());
    let shown = column.for_each_shown(|shown| {
        values.push(match shown {
            // A large int that was computed never was text, so it is an error rather than a string.
            Cell::Large(int) if column.column_type.shown == Shown::Numbers => {
                scalar(Scalar::Int(int.into()), None, span)
            }
            _ => cell(shown, span),
        }?);
        Ok(())
    });
    shown.map(|()| values).map_err(|error| error.in_column(&column.name))
}

fn nested(values: &mut impl Iterator<Item = Value>, shape: &[usize], span: Span) -> Value {
    match shape.split_first() {
        None => values.next().expect("there is a value for each index"),
        Some((&len, rest)) => Value::list((0..len).map(|_| nested(values, rest, span)).collect(), span),
    }
}

/// Refuses a shape that has too many values, or too many empty lists.
pub fn check_size(shape: &[usize], forced: bool) -> Result<()> {
    let count = shape.iter().take_while(|&&len| len > 0).fold(1usize, |count, &len| count.saturating_mul(len));
    if count <= MAX_PLAIN_VALUES {
        Ok(())
    } else if !forced {
        Err(Error::TooLarge(message!(
            "{count} values, and a plain value may have 10 million; use `gpu save`, or `gpu download --force` on a handle"
        )))
    // Each value is held three times: here, in the pipe and in the shell.
    } else if count.saturating_mul(3 * size_of::<Value>()) > memory_to_spare() {
        Err(Error::TooLarge(message!("{count} values do not fit the host's memory; use `gpu save`")))
    } else {
        Ok(())
    }
}

fn table_rows(table: &Batch, forced: bool, span: Span) -> Result<Vec<Value>> {
    let mut rows = Vec::from_iter((0..table.rows).map(|_| Record::with_capacity(table.columns.len())));
    for column in &table.columns {
        rows.iter_mut()
            .zip(column_values(column, forced, span)?)
            .for_each(|(row, value)| row.push(&column.name, value));
    }
    Ok(rows.into_iter().map(|row| Value::record(row, span)).collect())
}

/// Converts anything that a handle can stand for to a plain value.
pub fn downloaded(gpu: &Gpu, dataset: &Dataset, forced: bool, span: Span) -> Result<Value> {
    check_size(&dataset.shape(gpu)?, forced)?;
    Ok(match dataset {
        Dataset::Array(numbers) => nested(&mut flat(gpu, numbers, span)?.into_iter(), numbers.shape(), span),
        Dataset::Column(table) => Value::list(column_values(&table.collect(gpu)?.columns[0], forced, span)?, span),
        Dataset::Table(table) => Value::list(table_rows(&table.collect(gpu)?, forced, span)?, span),
    })
}

impl Context<'_> {
    /// Returns a result as a handle if the input was one, and otherwise as a plain value. A scalar is always plain. A complex
    /// array is always a handle, because as a plain value it would read as a table.
    pub fn output(&self, gpu: &Gpu, dataset: impl Into<Dataset>, as_handle: bool) -> Outcome<Value> {
        let dataset = dataset.into();
        if (as_handle || dataset.is_complex_array()) && dataset.rank() > 0 {
            self.hold(gpu, dataset)
        } else {
            Ok(downloaded(gpu, &dataset, false, self.span)?)
        }
    }

    /// Converts a partial state to a plain record.
    pub fn stored(&self, state: Document) -> Outcome<Value> {
        json::parse(&state.into_json(), self.span).map_err(|error| Failure::at(self.span, error.to_string()))
    }

    pub fn reduced(&self, gpu: &Gpu, reduced: Reduced, as_handle: bool) -> Outcome<Value> {
        match reduced {
            Reduced::Array(numbers) => self.output(gpu, numbers, as_handle),
            Reduced::Column(column) => self.output(gpu, Dataset::Column(column.into()), as_handle),
            Reduced::Table(table) => self.output(gpu, table, as_handle),
            Reduced::Record(row) => Ok(table_rows(&row, false, self.span)?.remove(0)),
        }
    }
}

pub fn shape_value(shape: &[usize], span: Span) -> Value {
    Value::list(shape.iter().map(|&len| Value::int(len as i64, span)).collect(), span)
}
