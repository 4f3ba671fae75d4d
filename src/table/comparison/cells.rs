//! Compares two cells on the host, for the cells that a device cannot tell apart.

use crate::columnar::{Cell, ColumnType, Identity, exact_float, nearest_float, read_date};
use crate::shape::DType;
use arrow_buffer::i256;

/// Returns whether two cells agree. Each comes with the type of its column. Text agrees with the value that it spells,
/// because a CSV has no other way to hold a value, and a column that has any text is saved as text.
pub fn agree(sides: [(Cell, &ColumnType); 2]) -> bool {
    // The cells are compared as a download would give them, except that a decimal stays exact.
    let shown = sides.map(|(cell, own)| if let Cell::Decimal(..) = cell { cell } else { own.show(cell) });
    let is_written = |text: &str, side: usize| match shown[1 - side] {
        Cell::Null => matches!((sides[side].0, sides[side].0.resolved()), (Cell::Spelled(..), Cell::Null)),
        Cell::Date(date) => {
            read_date(Cell::Text(text), sides[side].1.date_order()).is_ok_and(|own| own.is_same_time(date))
        }
        _ => sides[1 - side].0.text().is_some_and(|written| written == text),
    };
    match shown {
        [Cell::Text(a), Cell::Text(b)] => a == b,
        [Cell::Text(text), _] => is_written(text, 0),
        [_, Cell::Text(text)] => is_written(text, 1),
        [a, b] => are_equal(a, b),
    }
}

/// Returns a cell as the device has it, in a column of numbers of the type `dtype`.
pub fn as_number(cell: Cell, dtype: DType) -> Cell {
    match cell.resolved() {
        Cell::Decimal(digits, scale) if dtype == DType::Float64 => Cell::Float(nearest_float(digits, scale)),
        number => number,
    }
}

/// Returns the `float64` that equals a bool, an int or a decimal, if any does. A decimal counts as equal to its nearest
/// `float64`.
fn as_float(cell: Cell) -> Option<f64> {
    match cell {
        Cell::Bool(value) => Some(value.into()),
        Cell::Int(value) => exact_float(value),
        Cell::Large(value) => exact_float(value),
        Cell::Decimal(digits, scale) => Some(nearest_float(digits, scale)),
        _ => None,
    }
}

/// Returns whether two cells are equal. Numbers are compared by value, whatever their types. Two NaN are equal, and so
/// are two missing cells.
pub fn are_equal(a: Cell, b: Cell) -> bool {
    match (a, b) {
        (Cell::Float(float), other) | (other, Cell::Float(float)) if let Some(number) = as_float(other) => {
            float == number
        }
        (Cell::Bool(value), other) | (other, Cell::Bool(value)) => are_equal(Cell::Int(value.into()), other),
        (Cell::Large(value), other) | (other, Cell::Large(value)) => {
            are_equal(Cell::Decimal(i256::from_i128(value.into()), 0), other)
        }
        (Cell::Date(a), Cell::Date(b)) => a.is_same_time(b),
        _ => Identity::of(a) == Identity::of(b),
    }
}
