//! Reductions of arrays and tables, with their units.

use super::arithmetic::matching_columns;
use super::{Column, Data, Quantity, Table};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Problem;
use crate::reduction::{self, Options, Reduction, Units};
use crate::remedy::Remedy;
use crate::shape::{Unit, broadcast_shapes, resolve_axes};

pub enum Statistic {
    One(Reduction),
    /// Its results are those of [`Statistic::SUMMARY`].
    Summary,
    Dot(Data),
}

/// What to reduce, and how.
#[derive(Clone, Default)]
pub struct Scope {
    /// Without axes, an array reduces them all, and a table its rows.
    pub options: Options,
    pub numeric_only: bool,
    pub by: Option<Vec<String>>,
}

pub enum Reduced {
    Array(Quantity),
    /// A scalar for each column.
    Record(Vec<(String, Quantity)>),
    Table(Table),
}

/// What a result is going to be.
pub enum Planned {
    Array(Vec<usize>),
    Table { rows: usize, columns: usize, keys: usize },
}

/// The unit of a reduction's result, and the options that give it.
pub(super) fn with_unit(
    reduction: Reduction,
    unit: Option<Unit>,
    options: &Options,
) -> Result<(Option<Unit>, Options)> {
    let (facts, unit_name) = (reduction.descriptor().facts(), Unit::describe(unit));
    let of_result = match facts.units {
        Units::Refused if unit.is_some() => {
            return Err(Error::Type(Remedy::DropUnit.after(format!("a {unit_name} has no {}", facts.name))));
        }
        Units::Refused | Units::Dropped => None,
        Units::Preserved => unit,
    };
    if of_result.is_some() && options.out_dtype.is_some() {
        return Err(Error::Type(Remedy::KeepResultType.after(format!("a {unit_name} is a whole number"))));
    }
    Ok((of_result, Options { has_unit: unit.is_some(), ..options.clone() }))
}

impl Statistic {
    pub const SUMMARY: [&str; 9] = ["count", "missing", "nan", "inf", "min", "max", "mean", "stddev", "norm"];

    /// `other` is the second factor of a dot product. A result that does not apply is absent.
    fn of(
        &self,
        gpu: &Gpu,
        input: &Quantity,
        other: Option<&Quantity>,
        options: &Options,
    ) -> Result<Vec<Option<Quantity>>> {
        let plain = |array: Array| Some(Quantity::plain(array));
        Ok(match (self, other) {
            (&Self::One(reduction), _) => {
                let (unit, options) = with_unit(reduction, input.unit, options)?;
                vec![Some(Quantity { array: reduction::reduce(gpu, &input.array, reduction, &options)?, unit })]
            }
            (_, Some(other)) => {
                vec![plain(reduction::dot(
                    gpu,
                    input.without_unit("dot product")?,
                    other.without_unit("dot product")?,
                    options,
                )?)]
            }
            _ => {
                let all = reduction::summary(gpu, &input.array, &with_unit(Reduction::Mean, input.unit, options)?.1)?;
                let measured = [all.min, all.max, Some(all.mean), Some(all.stddev)]
                    .map(|array| array.map(|array| input.with(array)));
                let norm = plain(all.norm).filter(|_| input.unit.is_none());
                [all.count, all.missing, all.nan, all.inf]
                    .map(plain)
                    .into_iter()
                    .chain(measured)
                    .chain([norm])
                    .collect()
            }
        })
    }

    fn result_count(&self) -> usize {
        if matches!(self, Self::Summary) { Self::SUMMARY.len() } else { 1 }
    }
}

/// The columns that take part, and whether each is reduced by itself.
pub(super) fn scoped(table: &Table, scope: &Scope) -> Result<(Table, Option<Vec<usize>>)> {
    let is_key = |column: &Column| scope.by.iter().flatten().any(|name| *name == column.name);
    let table = table.filtered(|column| !(is_key(column) || scope.numeric_only && column.holds_no_numbers()));
    table.check_numeric()?;
    let axes = resolve_axes(scope.options.axes.as_deref().unwrap_or(&[0]), &[table.rows, table.columns.len()])?;
    Ok((table, (!axes.contains(&1)).then_some(axes)))
}

/// One result for each that the statistic has. In a table's, a column that a result does not apply to is left out.
///
/// Before the work, `admit` is shown the shape that each result will have, and may refuse it.
pub fn reduce(
    gpu: &Gpu,
    data: &Data,
    statistic: &Statistic,
    scope: &Scope,
    admit: &dyn Fn(Planned) -> Result<()>,
) -> Result<Vec<Option<Reduced>>> {
    let other = if let Statistic::Dot(other) = statistic { Some(other) } else { None };
    let whole = |input: &Quantity, other: Option<Quantity>| {
        let shape = broadcast_shapes(input.array.shape(), other.as_ref().map_or(&[], |other| other.array.shape()))?;
        admit(Planned::Array(reduction::result_shape(&shape, &scope.options)?))?;
        Ok(statistic
            .of(gpu, input, other.as_ref(), &scope.options)?
            .into_iter()
            .map(|result| result.map(Reduced::Array))
            .collect())
    };
    let full_table = match data {
        Data::Array(_) if scope.by.is_some() => {
            return Err(Error::Options(Remedy::GroupTable.after("this input has no column names")));
        }
        Data::Array(input) => return whole(input, other.map(|other| other.matrix(gpu)).transpose()?),
        Data::Table(table) => table,
    };
    let grouping = scope.by.as_ref().map(|names| full_table.grouped_by(gpu, names)).transpose()?;
    let (table, axes) = scoped(full_table, scope)?;
    if grouping.is_some() && (axes.as_deref() != Some(&[0]) || scope.options.chunks.is_some()) {
        return Err(Error::Options(Remedy::GroupRowsOnly.after("the rows of each group are what is reduced")));
    }
    let others = other.map(|other| matching_columns(gpu, &table, other)).transpose()?;
    let Some(axes) = axes else {
        let other = others.map(|others| others.matrix(gpu)).transpose()?;
        return whole(&table.matrix(gpu)?, other);
    };
    let groups = grouping.as_ref().map(|grouping| grouping.groups.clone());
    let options = Options { axes: Some(vec![0; axes.len()]), groups, ..scope.options.clone() };
    let rows = match (&grouping, options.chunks) {
        (Some(grouping), _) => Some(grouping.groups.count()),
        (_, Some(len)) => Some(table.rows.div_ceil(len.max(1))),
        _ if axes.is_empty() => Some(table.rows),
        _ => options.keep_dims.then_some(1),
    };
    let keys = grouping.as_ref().map_or(0, |grouping| grouping.keys.len());
    admit(Planned::Table { rows: rows.unwrap_or(1), columns: table.columns.len(), keys })?;
    let results = if grouping.is_none() && others.is_none() {
        table.by_blocks(|block| statistic.of(gpu, block, None, &options))?
    } else {
        let one = |(index, column): (usize, &Column)| {
            let other = others.as_ref().map(|others| others.columns[index].quantity()).transpose()?;
            statistic.of(gpu, column.quantity()?, other, &options).map_err(|error| column.blame(error))
        };
        table.columns.iter().enumerate().map(one).collect::<Result<_>>()?
    };
    let assemble = |which: usize| {
        let named = table
            .columns
            .iter()
            .zip(&results)
            .filter_map(|(column, all)| Some((column.name.clone(), all[which].clone()?)));
        let Some(rows) = rows else { return Some(Reduced::Record(named.collect())) };
        let keys = grouping.iter().flat_map(|grouping| &grouping.keys);
        let keys = keys.map(|(name, cells)| Column {
            name: name.clone(),
            numbers: Err(Problem::NoNumbers(0)),
            cells: Some(cells.clone()),
        });
        Some(Reduced::Table(Table::new(
            rows,
            keys.chain(named.map(|(name, numbers)| Column::computed(&name, numbers))).collect(),
        )))
    };
    Ok((0..statistic.result_count()).map(assemble).collect())
}
