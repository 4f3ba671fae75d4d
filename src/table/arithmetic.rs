//! Operators on arrays and tables, with their units.

use super::{Column, Data, Quantity, Table, mixed_units};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, Kind, Unit, broadcast_shapes};

/// The right side of an operator.
pub struct Operand {
    pub data: Data,
    /// Whether it is a plain number, or a record of them, which takes the float type of the left side.
    pub adapts: bool,
}

/// `other` with the table's columns and rows: matched by name if it has names, and otherwise broadcast.
pub(super) fn matching_columns(gpu: &Gpu, table: &Table, other: &Data) -> Result<Table> {
    let shape = [table.rows, table.columns.len()];
    let column = |(index, column): (usize, &Column)| {
        let numbers = match other {
            Data::Table(other) => other.column(&column.name)?.quantity()?.clone(),
            Data::Array(other) => {
                other.with(layout::index(&layout::broadcast(&other.array, &shape)?, 1, index as i64)?)
            }
        };
        numbers.array.check_device(gpu)?;
        Ok(Column::computed(&column.name, numbers.with(layout::broadcast(&numbers.array, &shape[..1])?)))
    };
    Ok(Table::new(table.rows, table.columns.iter().enumerate().map(column).collect::<Result<_>>()?))
}

fn result_unit(left: &Quantity, operator: Operator, right: &Quantity) -> Result<Option<Unit>> {
    let whole = left.array.dtype().common(right.array.dtype()) == DType::Int64;
    match (operator, left.unit, right.unit) {
        (_, None, None) => Ok(None),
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
    let shape = left.shape();
    let table = match (left, &right.data) {
        (Data::Table(table), Data::Table(_)) => table,
        (Data::Table(table), other) if broadcast_shapes(&shape, &other.shape())? == shape => table,
        (_, other) => {
            return apply_to_arrays(gpu, &left.matrix(gpu)?, operator, &other.matrix(gpu)?, right.adapts)
                .map(Data::Array);
        }
    };
    table.check_numeric()?;
    if let Data::Table(other) = &right.data {
        other.columns.iter().try_for_each(|column| table.column(&column.name).map(drop))?;
    } else if right.data.shape().is_empty() {
        let scalar = right.data.matrix(gpu)?;
        return left.map(|block| apply_to_arrays(gpu, block, operator, &scalar, right.adapts));
    }
    let rows = if table.rows == 1 && matches!(right.data, Data::Table(_)) { right.data.shape()[0] } else { table.rows };
    let others = matching_columns(gpu, &Table::new(rows, table.columns.clone()), &right.data)?;
    let column = |(column, other): (&Column, &Column)| {
        let result = apply_to_arrays(gpu, column.quantity()?, operator, other.quantity()?, right.adapts);
        Ok(Column::computed(&column.name, result.map_err(|error| column.blame(error))?))
    };
    Ok(Table::new(rows, table.columns.iter().zip(&others.columns).map(column).collect::<Result<_>>()?).into())
}
