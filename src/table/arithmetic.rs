//! Applies expressions to whole arrays and tables. Kernels evaluate them for an array, and the threads of a scan for a
//! table.

use super::batch::Batch;
use super::bind::bind_to_array;
use super::dataset::Dataset;
use super::description::{Applies, Resolved, Table};
use super::evaluate::on_device;
use super::expr::{Expr, ITEM};
use super::literal::Literal;
use super::operation::Binary;
use super::program::{Program, Step};
use super::quantity::Quantity;
use super::scheduler::part_starts;
use crate::columnar::{Column, Field, no_such_column};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{Layout, broadcast_shapes};
use std::collections::HashMap;
use std::sync::Arc;

#[cfg(feature = "plugin")]
use {
    super::operation::Function,
    crate::gpu::{self, Array},
    crate::shape::DType,
};

/// The right side of an operation.
pub enum Operand {
    Value(Arc<Literal>),
    /// A table. `adapts` is set if it came from a record of plain values.
    Table {
        table: Table,
        adapts: bool,
    },
}

impl Operand {
    pub fn new(gpu: &Gpu, dataset: &Dataset, adapts: bool) -> Result<Self> {
        Ok(match dataset {
            Dataset::Array(numbers) => Self::Value(Literal::of_array(gpu, numbers.clone(), adapts)?.into()),
            Dataset::Column(table) => {
                let batch = table.collect(gpu)?;
                Self::Value(Literal::of_column(&batch.columns[0], vec![batch.rows], false).into())
            }
            Dataset::Table(table) => Self::Table { table: table.clone(), adapts },
        })
    }
}

/// Fails if a table of one column would be repeated across the last axis of an array. Combined with a list that has a
/// value for each row, such a table would give a square where a column was meant.
pub(super) fn check_not_widened(table: &Table, array: &[usize]) -> Result<()> {
    match (&table.operated_names()[..], array.last()) {
        ([name], Some(&len)) if len != 1 => Err(Error::Shape(Remedy::TakeColumn.after(format!(
            "a table of the one column `{name}` cannot gain columns to fit an array of shape {array:?}"
        )))),
        _ => Ok(()),
    }
}

fn item() -> Expr {
    Expr::column(ITEM)
}

/// Binds an expression for kernels. Returns `None` where the host must take over: for text, decimals and calendars, and
/// if there is no device.
fn for_kernels(gpu: &Gpu, items: &Quantity, expr: &Expr, gives_bools: bool) -> Result<Option<Program>> {
    if items.digits.is_some() || !expr.suits_kernels() || gpu.device.connection.is_absent {
        return Ok(None);
    }
    let program = bind_to_array(items.number_type(), expr, gives_bools)?;
    Ok(Some(program).filter(|program| !program.steps.iter().any(Step::needs_calendar)))
}

/// Evaluates an expression whose one column is the items of an array. The expression's own arrays are broadcast with
/// that array.
fn of_items(gpu: &Gpu, items: &Quantity, expr: &Expr) -> Result<Dataset> {
    if let Some(program) = for_kernels(gpu, items, expr, false)? {
        return on_device(gpu, &program, &items.array).map(Dataset::Array);
    }
    let shape = expr.shapes().try_fold(items.shape().to_vec(), |shape, other| broadcast_shapes(&shape, other))?;
    let flat = |numbers: &Quantity| numbers.with(layout::broadcast(&numbers.array, &shape)?).to_column(gpu, "");
    let (cells, len) = (Column { name: ITEM.into(), ..flat(items)? }, shape.iter().product());
    let expr = expr.with_arrays(&|array| match array.cells() {
        Some(_) if array.shape == shape && shape.len() == 1 => Ok(array.clone()),
        _ => Ok(Literal::of_column(&flat(&array.numbers(gpu)?)?, vec![len], false).into()),
    })?;
    let table = Table::from(Batch::new(len, vec![cells]));
    let starts = table.part_starts_for(gpu, &expr)?;
    let result = table.mapped(|_| Ok(Some((expr.clone(), Applies::Always))), starts)?.collect(gpu)?;
    match shape[..] {
        [_] => Dataset::of_column(gpu, result.into()),
        _ => Ok(result.quantity(gpu, 0)?.viewed(Layout::packed(&shape)).into()),
    }
}

impl Table {
    /// Returns the names of the columns that take part in arithmetic, which are all but the index.
    fn operated_names(&self) -> Vec<&str> {
        self.fields().filter(|field| !field.is_index).map(|field| field.name.as_str()).collect()
    }

    /// Replaces each column but the index by an expression of its items, if `expr_for` gives one for the column's name.
    fn mapped(
        &self,
        expr_for: impl Fn(&str) -> Result<Option<(Expr, Applies)>>,
        starts: Option<Arc<[usize]>>,
    ) -> Result<Self> {
        let mut mapped = self.clone();
        for (place, (field, id)) in self.columns.iter().enumerate().filter(|(_, (field, _))| !field.is_index) {
            let Some((expr, applies)) = expr_for(&field.name)? else { continue };
            if applies.may_leave_as_it_is() && !field.outline.is_empty() {
                // A computed column has no members, so the records of this column would lose theirs.
                continue;
            }
            expr.check_depth()?;
            let id = mapped.define(&field.name, Resolved::new(expr, vec![*id], starts.clone()), applies);
            mapped.columns[place] = (Field::untyped(field.name.clone()), id);
        }
        Ok(mapped)
    }

    /// Combines each column with the column of the same name in `other`, which has a cell for each row or one cell for
    /// all.
    fn combined_by_name(&self, gpu: &Gpu, operation: Binary, other: &Batch, adapts: bool) -> Result<Self> {
        let (is_single, fills) = (other.rows == 1, matches!(operation, Binary::Fill { .. }));
        let rows = if is_single { 1 } else { self.rows(gpu)? };
        let is_repeated = !is_single && broadcast_shapes(&[rows], &[other.rows])? != [rows];
        // A single row is repeated without its index, which labels only the original row.
        let repeated =
            || self.columns_at(self.places_where(|field| !field.is_index)).rows_at(gpu, &vec![0; other.rows]);
        let table = if is_repeated { &repeated()?.into() } else { self };
        let shape = if is_single { Vec::new() } else { vec![other.rows] };
        let literal = |column| Arc::new(Literal::of_column(column, shape.clone(), adapts && is_single));
        let by_name: HashMap<&str, _> =
            other.columns.iter().map(|column| (column.name.as_str(), (literal(column), column.is_index))).collect();
        let applies =
            applies_with(operation, by_name.values().all(|(literal, is_index)| *is_index || literal.is_number()));
        let expr_for = |name: &str| match by_name.get(name) {
            Some((literal, _)) => Ok(Some((item().binary(operation, &Expr::literal(literal.clone())), applies))),
            None if fills && !is_repeated => Ok(None),
            None => Err(no_such_column(name, other.columns.iter().map(|column| column.name.as_str()))),
        };
        table.mapped(expr_for, (!is_single).then(|| part_starts(gpu, table)).transpose()?)
    }
}

/// Returns the columns that an operation applies to. Most operations with a number can only be meant for columns of
/// numbers.
fn applies_with(operation: Binary, is_number: bool) -> Applies {
    if is_number && !matches!(operation, Binary::Fill { .. } | Binary::Mask) {
        Applies::ToNumbers
    } else {
        Applies::Always
    }
}

impl Dataset {
    /// Evaluates an expression of the dataset's items. In a table, the items are the cells of each column that the
    /// expression `applies` to.
    fn map(&self, gpu: &Gpu, expr: &Expr, applies: Applies) -> Result<Self> {
        let has_rows = |table: &Table| Ok::<_, Error>(!self.is_table() && expr.check_rows(table.rows(gpu)?).is_ok());
        match self.table() {
            Some(table) if expr.shapes().next().is_none() || has_rows(table)? => {
                let applies = if self.is_table() { applies } else { Applies::Always };
                let starts = table.part_starts_for(gpu, expr)?;
                self.with_table(gpu, table.mapped(|_| Ok(Some((expr.clone(), applies))), starts)?)
            }
            _ => {
                self.require_table()
                    .into_iter()
                    .try_for_each(|table| expr.shapes().try_for_each(|shape| check_not_widened(table, shape)))?;
                of_items(gpu, &self.matrix(gpu)?, expr)
            }
        }
    }

    pub fn binary(&self, gpu: &Gpu, operation: Binary, right: Operand) -> Result<Self> {
        let right = match (self, right) {
            (Self::Table(table), Operand::Table { table: other, adapts }) => {
                table.places_of(other.operated_names())?;
                return self.with_table(gpu, table.combined_by_name(gpu, operation, &other.collect(gpu)?, adapts)?);
            }
            (_, Operand::Table { table, adapts }) => {
                check_not_widened(&table, &self.known_shape())?;
                Literal::of_array(gpu, Self::Table(table).matrix(gpu)?, adapts)?.into()
            }
            (_, Operand::Value(literal)) => literal,
        };
        if let (Self::Table(table), Some(&len)) = (self, right.shape.last()) {
            check_not_widened(table, &right.shape)?;
            let (names, rows) = (table.operated_names(), if let [rows, _] = right.shape[..] { rows } else { 1 });
            if right.shape.len() <= 2 && [1, names.len()].contains(&len) && (rows == 1 || rows == table.rows(gpu)?) {
                let numbers = right.numbers(gpu)?;
                let columns = numbers.with(layout::broadcast(&numbers.array, &[rows, len])?).to_columns(gpu)?;
                let named = names
                    .iter()
                    .zip(columns.iter().cycle())
                    .map(|(&name, column)| Column { name: name.into(), ..column.clone() });
                return self.with_table(
                    gpu,
                    table.combined_by_name(gpu, operation, &Batch::new(rows, named.collect()), false)?,
                );
            }
        }
        let applies = if let Binary::Fill { .. } = operation {
            Applies::ToItsSort
        } else {
            applies_with(operation, right.is_number())
        };
        self.map(gpu, &item().binary(operation, &Expr::literal(right)), applies)
    }
}

#[cfg(feature = "plugin")]
impl Dataset {
    pub fn function(&self, gpu: &Gpu, function: Function) -> Result<Self> {
        let applies = match function {
            Function::Cast(_) | Function::CastToDecimal => Applies::WhereNumbers,
            _ if function.reads_text() => Applies::Always,
            _ => Applies::ToNumbers,
        };
        self.map(gpu, &item().function(function), applies)
    }

    /// Makes each item missing for which a condition on the items is not true.
    pub fn mask(&self, gpu: &Gpu, condition: &Expr) -> Result<Self> {
        self.map(gpu, &item().binary(Binary::Mask, condition), Applies::Always)
    }

    /// Keeps the rows, or the items of an array of rank 1, for which a condition is true. For an array of a higher
    /// rank, the condition must have one bool for each row.
    pub fn filter(&self, gpu: &Gpu, condition: &Expr) -> Result<Self> {
        let is_about_rows = condition.columns().next().is_none() && condition.shapes().all(|shape| shape.len() == 1);
        let table = match self {
            Self::Array(items) if let ([rows, _, ..], true) = (items.shape(), is_about_rows) => {
                condition.check_rows(*rows)?;
                let stand_ins = layout::broadcast(&Array::scalar(gpu, false), &[*rows])?;
                let keeps = on_device(gpu, &bind_to_array(DType::Bool.into(), condition, true)?, &stand_ins)?;
                let keeps = layout::broadcast(&keeps.array, &[*rows])?;
                return Ok(items.with(gpu::compress(gpu, &items.array, &keeps)?).into());
            }
            Self::Array(items) if items.shape().len() != 1 => {
                let problem = format!("an array of shape {:?} cannot lose single items", items.shape());
                return Err(Error::Shape(Remedy::MaskInstead.after(problem)));
            }
            Self::Array(items) if let Some(program) = for_kernels(gpu, items, condition, true)? => {
                condition.check_rows(items.array.len())?;
                let keeps = on_device(gpu, &program, &items.array)?;
                let keeps = layout::broadcast(&keeps.array, items.shape())?;
                return Ok(items.with(gpu::compress(gpu, &items.array, &keeps)?).into());
            }
            _ => self.to_table(gpu)?,
        };
        self.with_table(gpu, table.filtered(condition, table.part_starts_for(gpu, condition)?)?)
    }

    /// Returns the table with one more column, at the end.
    pub fn insert(&self, gpu: &Gpu, name: &str, value: Expr) -> Result<Self> {
        let table = self.require_table()?;
        let starts = table.part_starts_for(gpu, &value)?;
        self.with_table(gpu, table.inserted(name, value, starts)?)
    }

    /// Returns the table with a column replaced.
    pub fn update(&self, gpu: &Gpu, name: &str, value: Expr) -> Result<Self> {
        let table = self.require_table()?;
        let starts = table.part_starts_for(gpu, &value)?;
        self.with_table(gpu, table.updated(name, value, starts)?)
    }
}
