//! Element-wise operations on whole arrays and tables. On a streamed table they become steps.

use super::column::Column;
use super::contents::Contents;
use super::data::Data;
use super::expression::{Binary, Expression, Function, Term, binary, function};
use super::frame::Frame;
use super::rows::of_items;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, broadcast_shapes};
use std::collections::HashMap;
use std::sync::Arc;

/// The right side of an operation.
#[derive(Clone)]
pub enum Operand {
    Term(Term),
    /// It `adapts` if it is a record of plain values.
    Table {
        table: Arc<Frame>,
        adapts: bool,
    },
}

impl Operand {
    pub fn new(gpu: &Gpu, contents: &Contents, adapts: bool) -> Result<Self> {
        Ok(match contents {
            Contents::AtHand(Data::Array(numbers)) => Self::Term(Term { adapts, ..numbers.clone().into() }),
            Contents::Column(_) => {
                Self::Term(contents.frame(gpu).map(|frame| Term::of_column(&frame.columns[0], frame.rows))?)
            }
            Contents::AtHand(Data::Table(_)) | Contents::Streamed(_) => {
                Self::Table { table: contents.frame(gpu)?, adapts }
            }
        })
    }

    /// Without any names.
    fn term(&self, gpu: &Gpu) -> Result<Term> {
        match self {
            Self::Term(term) => Ok(term.clone()),
            Self::Table { table, adapts } => Ok(Term { adapts: *adapts, ..table.numbers(gpu)?.into() }),
        }
    }

    /// Whether it can only be meant for columns of numbers.
    fn is_number(&self) -> bool {
        match self {
            Self::Term(term) => term.is_number(),
            Self::Table { table, .. } => {
                table.columns.iter().all(|column| column.is_index || Term::of_column(column, table.rows).is_number())
            }
        }
    }
}

/// Fails if a table of one column would be repeated across the last axis of an array. Beside a list with a value for each
/// of its rows, that gives a square where a column was meant.
fn check_not_widened(columns: &[&str], array: &[usize]) -> Result<()> {
    match (columns, array.last()) {
        ([name], Some(&len)) if len != 1 => Err(Error::Shape(Remedy::TakeColumn.after(format!(
            "a table of the one column `{name}` cannot gain columns to fit an array of shape {array:?}"
        )))),
        _ => Ok(()),
    }
}

/// The same for two sides, if either is a table and the other is not.
pub(super) fn check_gains_no_columns(sides: [&Contents; 2]) -> Result<()> {
    match sides {
        [table, array] | [array, table] if table.is_table() && !array.is_table() => {
            check_not_widened(&table.operated_names(), &array.known_shape())
        }
        _ => Ok(()),
    }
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

/// Applies an operation to each chosen column but the index. Those of plain numbers go together where they can.
fn map_columns(
    gpu: &Gpu,
    table: &Frame,
    is_chosen: impl Fn(&Term) -> bool,
    operation: impl Fn(&Term) -> Result<Term>,
) -> Result<Frame> {
    let term = |column: &Column| Term::of_column(column, table.rows);
    let is_plain = |column: &Column| !column.kind.is_label && column.plain_numbers().is_some();
    let together = |column: &Column| is_plain(column) && is_chosen(&term(column));
    let mut result = table.map_numbers(together, |block| operation(&block.clone().into())?.numbers().cloned())?;
    for (new, old) in result.columns.iter_mut().zip(&table.columns) {
        if !old.is_index && !is_plain(old) && is_chosen(&term(old)) {
            let computed = operation(&term(old)).map_err(|error| old.blame(error))?;
            *new = computed.into_column(gpu, &old.name, table.rows, table.origin)?;
        }
    }
    Ok(result)
}

/// Whether a value is of a column's sort. Filling a whole table leaves the other columns as they are.
fn suits(column: &Term, filler: &Term) -> bool {
    let sort = |term: &Term| match term.unit() {
        _ if term.has_text() && (term.column.kind.is_label || term.adapts) => "text",
        None if term.dtype() == Some(DType::Bool) => "bool",
        unit => Unit::describe(unit),
    };
    let takes_anything = column.is_untyped() || filler.is_null() && column.dtype().is_some();
    takes_anything || sort(column) == sort(filler) || column.has_text() && filler.dtype().is_none()
}

/// A table with each of its columns beside one value, beside its namesake, or beside its share of an array.
fn apply_to_table(gpu: &Gpu, whole: &Frame, operation: Binary, right: &Operand) -> Result<Frame> {
    let fills = matches!(operation, Binary::Fill { .. });
    if right.is_number() && !fills && operation != Binary::Mask {
        whole.check_numeric(false)?;
    }
    let (others, adapts) = match right {
        Operand::Term(single) if single.shape.is_empty() => {
            let is_chosen = |column: &Term| !fills || suits(column, single);
            return map_columns(gpu, whole, is_chosen, |left| binary(gpu, left, operation, single));
        }
        Operand::Term(array) => {
            (&matching_columns(gpu, &whole.without_index(), &Data::Array(array.numbers()?.clone()))?, false)
        }
        Operand::Table { table, adapts } => (&**table, *adapts),
    };
    let rows = broadcast_shapes(&[whole.rows], &[others.rows])?[0];
    let by_name = others.by_name();
    let column = |column: &Column| {
        let other = match by_name.get(column.name.as_str()) {
            _ if column.is_index => return Ok(column.clone()),
            None if fills && rows == whole.rows => return Ok(column.clone()),
            None => others.column(&column.name)?,
            Some(other) => other,
        };
        let other = if others.rows == 1 { Term::of_single(other, adapts) } else { Term::of_column(other, others.rows) };
        let result = binary(gpu, &Term::of_column(column, whole.rows), operation, &other);
        result.map_err(|error| column.blame(error))?.into_column(gpu, &column.name, rows, whole.origin)
    };
    // The label of one row does not label its repetitions.
    let kept = whole.columns.iter().filter(|column| !column.is_index || rows == whole.rows);
    Ok(whole.with(rows, kept.map(column).collect::<Result<_>>()?))
}

impl Contents {
    /// Applies an operation that takes each column of a table by itself, and each row.
    fn map_table(
        &self,
        gpu: &Gpu,
        reads_text: bool,
        operation: impl Fn(&Gpu, &Frame) -> Result<Frame> + Send + Sync + 'static,
    ) -> Result<Self> {
        match self {
            Self::Streamed(stream) => Ok(Self::Streamed(stream.mapped(reads_text, Arc::new(operation)))),
            Self::Column(table) => Ok(table.map_table(gpu, reads_text, operation)?.into_column()),
            Self::AtHand(_) => Ok(operation(gpu, &*self.frame(gpu)?)?.into()),
        }
    }

    /// Applies an operation on cells to an array, or to each column.
    fn map(
        &self,
        gpu: &Gpu,
        takes_labels: bool,
        operation: impl Fn(&Gpu, &Term) -> Result<Term> + Send + Sync + 'static,
    ) -> Result<Self> {
        if let Self::AtHand(Data::Array(numbers)) = self {
            return Self::of_term(operation(gpu, &numbers.clone().into())?);
        }
        let must_be_numeric = self.is_table() && !takes_labels;
        self.map_table(gpu, takes_labels, move |gpu, table| {
            if must_be_numeric {
                table.check_numeric(false)?;
            }
            map_columns(gpu, table, |_| true, |term| operation(gpu, term))
        })
    }

    fn of_term(Term { column, shape, .. }: Term) -> Result<Self> {
        match (&shape[..], &column.cells) {
            (&[rows], Some(_)) => Ok(Self::from(Frame::new(rows, vec![column])).into_column()),
            _ => Ok(Self::AtHand(Data::Array(column.quantity()?.clone()))),
        }
    }

    pub fn function(&self, gpu: &Gpu, applied: Function) -> Result<Self> {
        self.map(gpu, applied.takes_labels(), move |gpu, term| function(gpu, term, &applied))
    }

    /// Missing wherever a condition on its items is not true. In a table, those are the cells of each column.
    pub fn mask(&self, gpu: &Gpu, condition: Expression) -> Result<Self> {
        let mask = move |gpu: &Gpu, items: &Term, condition: &Expression| {
            binary(gpu, items, Binary::Mask, &of_items(gpu, items, condition)?)
        };
        if condition.shapes().next().is_none() {
            return self.map(gpu, true, move |gpu, items| mask(gpu, items, &condition));
        }
        // An array in the condition is broadcast to the whole.
        condition.shapes().try_for_each(|shape| check_not_widened(&self.operated_names(), shape))?;
        Self::of_term(mask(gpu, &Operand::new(gpu, self, false)?.term(gpu)?, &condition)?)
    }

    /// The names of the columns that take part in arithmetic.
    fn operated_names(&self) -> Vec<&str> {
        match self {
            Self::Streamed(stream) => {
                stream.fields().filter(|field| !field.is_index).map(|field| field.name.as_str()).collect()
            }
            Self::AtHand(Data::Table(table)) => {
                table.columns.iter().filter(|column| !column.is_index).map(|column| column.name.as_str()).collect()
            }
            Self::AtHand(Data::Array(_)) | Self::Column(_) => Vec::new(),
        }
    }

    /// Fails if the other table has a column that this one lacks.
    fn check_no_strangers(&self, other: &Frame) -> Result<()> {
        let named = other.columns.iter().filter(|column| !column.is_index).map(|column| column.name.clone());
        self.select(&Vec::from_iter(named)).map(drop)
    }

    pub fn binary(&self, gpu: &Gpu, operation: Binary, right: Operand) -> Result<Self> {
        let names = self.operated_names();
        match &right {
            Operand::Term(array) => check_not_widened(&names, &array.shape)?,
            Operand::Table { table, .. } => check_gains_no_columns([self, &Data::Table(table.clone()).into()])?,
        }
        let right = match right {
            // One value for each column is a record.
            Operand::Term(row)
                if self.is_table() && matches!(row.shape[..], [len] | [1, len] if len == names.len() || len == 1) =>
            {
                let row = row.numbers()?;
                let values = row.with(layout::broadcast(&row.array, &[1, names.len()])?);
                let columns =
                    names.iter().enumerate().map(|(place, name)| Column::computed(name, values.of_column(place)));
                Operand::Table { table: Frame::new(1, columns.collect()).into(), adapts: false }
            }
            other => other,
        };
        let is_same_for_every_row = match &right {
            Operand::Term(term) => term.shape.is_empty(),
            Operand::Table { table, .. } if self.is_table() => {
                self.check_no_strangers(table).map(|()| table.rows == 1)?
            }
            Operand::Table { .. } => false,
        };
        if is_same_for_every_row && self.is_table() {
            return self
                .map_table(gpu, !right.is_number(), move |gpu, table| apply_to_table(gpu, table, operation, &right));
        }
        if is_same_for_every_row {
            let (reads_text, single) = (!right.is_number(), right.term(gpu)?);
            return self.map(gpu, reads_text, move |gpu, left| binary(gpu, left, operation, &single));
        }
        let left = Operand::new(gpu, self, false)?;
        if let Operand::Table { table, .. } = &left {
            let shape = [table.rows, names.len()];
            let keeps_columns = match &right {
                Operand::Term(array) => broadcast_shapes(&shape, &array.shape)? == shape,
                Operand::Table { .. } => true,
            };
            if keeps_columns {
                return apply_to_table(gpu, table, operation, &right).map(Self::from);
            }
        }
        Self::of_term(binary(gpu, &left.term(gpu)?, operation, &right.term(gpu)?)?)
    }
}
