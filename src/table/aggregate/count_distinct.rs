//! Counts the distinct values of an array, or of each column of a table.

use super::fields::aggregate;
use super::results::Reduced;
use super::scope::{Direction, Scope};
use crate::columnar::no_column_of_numbers;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::Layout;
use crate::table::batch::Batch;
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::expr::Expr;
use crate::table::measure::{Kind, Measure};

pub(super) fn of_columns(gpu: &Gpu, table: &Table, names: &[&str], scope: &Scope) -> Result<Batch> {
    let field = |&name: &&str| {
        (name.into(), Expr::aggregate(Measure::with(Kind::Distinct, &scope.options), vec![Expr::column(name)]))
    };
    aggregate(gpu, table, scope.by.as_deref(), &Vec::from_iter(names.iter().map(field)))
}

/// Counts the distinct values of a whole array, or of each column of a table.
pub fn count_distinct(gpu: &Gpu, dataset: &Dataset, scope: &Scope) -> Result<Reduced> {
    let is_of_all = match dataset {
        Dataset::Table(table) => scope.direction(table)? == Direction::Down,
        _ => scope.options.axes.is_none() || scope.options.axes_or(0, &dataset.known_shape())?.len() == dataset.rank(),
    };
    if !is_of_all || scope.options.chunks.is_some() {
        return Err(Error::Axis("a distinct count is of a whole array, or of each column of a table".into()));
    }
    let Dataset::Table(table) = dataset else {
        scope.check_names_nothing()?;
        let count = of_columns(gpu, &dataset.to_table(gpu)?, &[dataset.item_name()], scope)?.quantity(gpu, 0)?;
        let rank = if scope.options.keep_dims { dataset.rank() } else { 0 };
        return Ok(Reduced::Array(count.viewed(Layout::packed(&vec![1; rank]))));
    };
    let taken = table.columns_at(scope.request(table, OutputForm::Cells)?.columns.into_iter().map(|(place, _)| place));
    let mut names = taken.names();
    if scope.leaves_columns_out() {
        let mut types = taken.column_types(gpu)?.into_iter();
        names.retain(|_| types.next().is_some_and(|own| !own.is_non_numeric));
        if names.is_empty() {
            return Err(no_column_of_numbers());
        }
    }
    let reduced = if scope.by.is_some() || scope.options.keep_dims { Reduced::Table } else { Reduced::Record };
    of_columns(gpu, table, &names, scope).map(reduced)
}
