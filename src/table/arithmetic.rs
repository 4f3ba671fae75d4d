//! Operators on arrays and tables, with their units.

use super::column::Column;
use super::data::Data;
use super::frame::Frame;
use super::quantity::{Quantity, mixed_units};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, Kind, Unit, broadcast_shapes};
use std::collections::HashMap;

/// The right side of an operator.
pub struct Operand {
    pub data: Data,
    /// Whether it is a plain number, or a record of them, which takes the float type of the left side.
    pub adapts: bool,
}

/// `other` with the table's columns and rows: matched by name if it has names, and otherwise broadcast.
pub(super) fn matching_columns(gpu: &Gpu, table: &Frame, other: &Data) -> Result<Frame> {
    let shape = [table.rows, table.columns.len()];
    let by_name = if let Data::Table(other) = other { other.by_name() } else { HashMap::new() };
    let column = |(index, column): (usize, &Column)| {
        let numbers = match other {
            Data::Table(other) => by_name
                .get(column.name.as_str())
                .copied()
                .map_or_else(|| other.column(&column.name), Ok)?
                .quantity()?
                .clone(),
            Data::Array(other) => {
                other.with(layout::index(&layout::broadcast(&other.array, &shape)?, 1, index as i64)?)
            }
        };
        numbers.array.check_device(gpu)?;
        Ok(Column::computed(&column.name, numbers.with(layout::broadcast(&numbers.array, &shape[..1])?)))
    };
    Ok(Frame::new(table.rows, table.columns.iter().enumerate().map(column).collect::<Result<_>>()?))
}

fn result_unit(left: &Quantity, operator: Operator, right: &Quantity) -> Result<Option<Unit>> {
    let whole = left.array.dtype().common(right.array.dtype()) == DType::Int64;
    match (operator, left.unit, right.unit) {
        (_, None, None) => Ok(None),
        (_, Some(Unit::Date(_)), _) | (_, _, Some(Unit::Date(_))) => Err(Error::Type("dates take no operators".into())),
        (Operator::Add | Operator::Subtract, a, b) if a == b => Ok(a),
        (Operator::Multiply, unit, None) | (Operator::Multiply, None, unit) if whole => Ok(unit),
        (Operator::Multiply, a, b) | (Operator::Divide, a, b @ None) => {
            let unit = Unit::describe(a.or(b));
            Err(Error::Type(
                Remedy::DropUnit.after(format!("a {unit} can be multiplied by an int, or divided by a {unit}")),
            ))
        }
        (_, a, b) if a == b => Ok(None),
        (_, a, b) => Err(Error::Type(mixed_units(a, b))),
    }
}

fn apply_to_arrays(gpu: &Gpu, left: &Quantity, operator: Operator, right: &Quantity, adapts: bool) -> Result<Quantity> {
    let unit = result_unit(left, operator, right)?;
    let (dtype, mut other) = (left.array.dtype(), right.array.clone());
    if adapts && !dtype.is_integer() {
        other =
            elementwise::cast(gpu, &other, if other.dtype().is_complex() { dtype.complex() } else { dtype.part() })?;
    } else if adapts && dtype == DType::Uint64 && other.dtype().kind() == Kind::Signed {
        // Their common type would be a float, which rounds.
        other = match elementwise::cast(gpu, &other, dtype) {
            Err(Error::Value(_)) => other,
            unsigned => unsigned?,
        };
    }
    Ok(Quantity { array: elementwise::apply(gpu, &left.array, operator, &other)?, unit })
}

pub fn apply(gpu: &Gpu, left: &Data, operator: Operator, right: &Operand) -> Result<Data> {
    let keeps_shape = |table: &Frame, other: &Data| {
        let shape = [table.rows, table.without_index().columns.len()];
        broadcast_shapes(&shape, &other.shape()).map(|broadcast| broadcast == shape)
    };
    let whole = match (left, &right.data) {
        (Data::Table(table), Data::Table(_)) => table,
        (Data::Table(table), other) if keeps_shape(table, other)? => table,
        (_, other) => {
            return apply_to_arrays(gpu, &left.matrix(gpu)?, operator, &other.matrix(gpu)?, right.adapts)
                .map(Data::Array);
        }
    };
    whole.check_numeric(false)?;
    if let Data::Table(other) = &right.data {
        let own = whole.by_name();
        let mut strangers =
            other.columns.iter().filter(|column| !column.is_index && !own.contains_key(column.name.as_str()));
        strangers.try_for_each(|column| whole.column(&column.name).map(drop))?;
    } else if right.data.shape().is_empty() {
        let scalar = right.data.matrix(gpu)?;
        return left.map(|block| apply_to_arrays(gpu, block, operator, &scalar, right.adapts));
    }
    let rows = if whole.rows == 1 && matches!(right.data, Data::Table(_)) { right.data.shape()[0] } else { whole.rows };
    let others = matching_columns(gpu, &Frame::new(rows, whole.without_index().columns), &right.data)?;
    let mut others = others.columns.iter();
    let column = |column: &Column| {
        if column.is_index {
            return Ok(column.clone());
        }
        let other = others.next().expect("there is one for each column but the index");
        let result = apply_to_arrays(gpu, column.quantity()?, operator, other.quantity()?, right.adapts);
        Ok(Column::computed(&column.name, result.map_err(|error| column.blame(error))?))
    };
    // The label of one row does not label its repetitions.
    let kept = whole.columns.iter().filter(|column| !column.is_index || rows == whole.rows);
    Ok(Frame::new(rows, kept.map(column).collect::<Result<_>>()?).into())
}
