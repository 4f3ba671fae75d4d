//! Arrays and tables to Nushell values.

use super::call::Context;
use super::failure::Outcome;
use super::json;
use crate::error::{Error, Result};
use crate::gpu::{Downloads, Gpu};
use crate::host::{Scalar, memory_to_spare};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use crate::table::cells::{Cell, Chunk, Json, Kind};
use crate::table::{Column, Contents, Data, Frame, Quantity, Reduced, list_items};
use nu_protocol::{Record, Span, Value, record};

/// More values than this are slow to pipe, and rarely meant.
const MAX_PLAIN_VALUES: usize = 10_000_000;

pub fn scalar(value: Scalar, unit: Option<Unit>, span: Span) -> Result<Value> {
    Ok(match value {
        Scalar::Missing => Value::nothing(span),
        Scalar::Bool(value) => Value::bool(value, span),
        Scalar::Float(value) => Value::float(value, span),
        Scalar::Complex(re, im) => {
            Value::record(record! { "re" => Value::float(re, span), "im" => Value::float(im, span) }, span)
        }
        Scalar::Int(value) => {
            let too_large = |_| {
                Error::Value(Remedy::WidenForShell.after(format!("the uint64 {value} is above Nushell's largest int")))
            };
            cell(Cell::of_int(i64::try_from(value).map_err(too_large)?, unit), span)?
        }
    })
}

fn cell(cell: Cell, span: Span) -> Result<Value> {
    Ok(match cell {
        Cell::Null => Value::nothing(span),
        Cell::Bool(value) => Value::bool(value, span),
        Cell::Int(value) => Value::int(value, span),
        Cell::Float(value) => Value::float(value, span),
        Cell::Measure(bytes, Unit::Filesize) => Value::filesize(bytes, span),
        Cell::Measure(nanoseconds, _) => Value::duration(nanoseconds, span),
        Cell::Date(date) => Value::date(date, span),
        Cell::Text(text) | Cell::Spelled(text, _) => Value::string(text, span),
        // Nushell has no number that holds such a cell.
        Cell::Large(_) | Cell::Decimal(..) => Value::string(cell.to_string(), span),
        Cell::Binary(bytes) => Value::binary(bytes.to_vec(), span),
        Cell::Foreign(foreign) => match &foreign.value {
            Some(kept) if let Some(value) = kept.downcast_ref::<Value>() => value.clone(),
            Some(kept) if kept.is::<Json>() => {
                json::parse(&foreign.identity, span).unwrap_or_else(|_| Value::string(&foreign.identity, span))
            }
            _ => return Err(Error::Type(Remedy::LeaveOutColumn.after(format!("{} was not kept", foreign.shown)))),
        },
    })
}

/// The elements in row-major order.
pub fn flat(downloads: &Downloads, numbers: &Quantity, span: Span) -> Result<Vec<Value>> {
    downloads.values(&numbers.array)?.iter().map(|value| scalar(value, numbers.unit, span)).collect()
}

pub fn column_values(downloads: &Downloads, column: &Column, forced: bool, span: Span) -> Result<Vec<Value>> {
    if let Some(rows) = list_items(column) {
        check_size(&[rows.iter().flatten().map(Chunk::len).sum()], forced)?;
        let numbers = Kind::computed(DType::Int64, None);
        let list = |items: Chunk| {
            Ok(Value::list(items.iter().map(|item| cell(numbers.show(item), span)).collect::<Result<_>>()?, span))
        };
        return rows.into_iter().map(|row| row.map_or(Ok(Value::nothing(span)), list)).collect();
    }
    let values = match column.shown_cells() {
        Some(cells) => cells.map(|shown| cell(shown, span)).collect(),
        None => flat(downloads, column.quantity()?, span),
    };
    values.map_err(|error| column.blame(error))
}

fn nested(values: &mut impl Iterator<Item = Value>, shape: &[usize], span: Span) -> Value {
    match shape.split_first() {
        None => values.next().expect("there is a value for each index"),
        Some((&len, rest)) => Value::list((0..len).map(|_| nested(values, rest, span)).collect(), span),
    }
}

fn nested_lists(downloads: &Downloads, numbers: &Quantity, span: Span) -> Result<Value> {
    Ok(nested(&mut flat(downloads, numbers, span)?.into_iter(), numbers.array.shape(), span))
}

/// Refuses a shape that has too many values, or too many empty lists.
pub fn check_size(shape: &[usize], forced: bool) -> Result<()> {
    let count = shape.iter().take_while(|&&len| len > 0).fold(1usize, |count, &len| count.saturating_mul(len));
    if count <= MAX_PLAIN_VALUES {
        Ok(())
    } else if !forced {
        Err(Error::TooLarge(format!(
            "{count} values, and a plain value may have 10 million; use `gpu save`, or `gpu download --force` on a handle"
        )))
    // Here, in the pipe and in the shell.
    } else if count.saturating_mul(3 * size_of::<Value>()) > memory_to_spare() {
        Err(Error::TooLarge(format!("{count} values do not fit the host's memory; use `gpu save`")))
    } else {
        Ok(())
    }
}

fn table_rows(downloads: &Downloads, table: &Frame, forced: bool, span: Span) -> Result<Value> {
    let mut rows = Vec::from_iter((0..table.rows).map(|_| Record::with_capacity(table.columns.len())));
    for column in &table.columns {
        rows.iter_mut()
            .zip(column_values(downloads, column, forced, span)?)
            .for_each(|(row, value)| row.push(&column.name, value));
    }
    Ok(Value::list(rows.into_iter().map(|row| Value::record(row, span)).collect(), span))
}

pub fn plain(gpu: &Gpu, data: &Data, forced: bool, span: Span) -> Result<Value> {
    check_size(&data.shape(), forced)?;
    let downloads = Downloads::new(gpu, data.arrays())?;
    match data {
        Data::Array(numbers) => nested_lists(&downloads, numbers, span),
        Data::Table(table) => table_rows(&downloads, table, forced, span),
    }
}

/// The same for anything that a handle can stand for.
pub fn downloaded(gpu: &Gpu, contents: Contents, forced: bool, span: Span) -> Result<Value> {
    check_size(&contents.shape(gpu)?, forced)?;
    if let Contents::Column(_) = contents {
        return Ok(Value::list(
            column_values(&Downloads::new(gpu, [])?, &contents.frame(gpu)?.columns[0], forced, span)?,
            span,
        ));
    }
    plain(gpu, &contents.load(gpu)?, forced, span)
}

impl Context<'_> {
    /// A handle if the input was one, except for a scalar. A complex array would read as a table if it were plain.
    pub fn output(&self, gpu: &Gpu, contents: impl Into<Contents>, as_handle: bool) -> Outcome<Value> {
        let contents = contents.into();
        if (as_handle || contents.is_complex_array()) && contents.rank() > 0 {
            self.hold(gpu, contents)
        } else {
            Ok(downloaded(gpu, contents, false, self.span)?)
        }
    }

    pub fn reduced(&self, gpu: &Gpu, reduced: Reduced, as_handle: bool) -> Outcome<Value> {
        match reduced {
            Reduced::Array(numbers) => self.output(gpu, Data::Array(numbers), as_handle),
            Reduced::Table(table) => self.output(gpu, table, as_handle),
            Reduced::Record(fields) => {
                let downloads = Downloads::new(gpu, fields.iter().map(|(_, numbers)| &numbers.array))?;
                let field = |(name, numbers)| Ok((name, nested_lists(&downloads, &numbers, self.span)?));
                Ok(Value::record(fields.into_iter().map(field).collect::<Result<_>>()?, self.span))
            }
        }
    }
}

pub fn shape_value(shape: &[usize], span: Span) -> Value {
    Value::list(shape.iter().map(|&len| Value::int(len as i64, span)).collect(), span)
}
