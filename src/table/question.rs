//! What is asked of an array or a table, and which of its columns that is about.

use super::batches::{Declared, Field};
use super::column::Column;
use super::data::Data;
use super::frame::{Frame, Origin};
use super::groups::{Grouping, Numbering};
use super::quantity::Quantity;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::reduction::Groups;
use crate::reduction::rows_only;
use crate::reduction::{Options, Reduction, Statistic, Summary, Units};
use crate::remedy::Remedy;
use crate::shape::Unit;
use std::sync::Arc;

/// Which columns of a table to reduce, and how. By default each is reduced by itself, over all the rows.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Without axes, an array reduces them all, and a table its rows.
    pub(crate) options: Options,
    pub(crate) numeric_only: bool,
    pub(crate) by: Option<Vec<String>>,
    /// The column that weighs the rows of a mean.
    pub(crate) weights: Option<String>,
    /// The one column that takes part, even if it is a key or an index.
    pub(crate) only: Option<String>,
}

impl Scope {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to do with NaN, the type of the results, and so on. Axis 0 is the rows, and axis 1 the columns.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Leaves out the columns that hold no numbers, which are otherwise an error.
    pub fn numeric_only(self, numeric_only: bool) -> Self {
        Self { numeric_only, ..self }
    }

    /// Reduces each group of rows that agree in these columns.
    pub fn by(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { by: Some(keys.into_iter().map(Into::into).collect()), ..self }
    }

    /// Makes a mean the weighted one, by a column that is then left out of the result.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { weights: Some(column.into()), ..self }
    }

    /// Whether a column takes part.
    fn takes(&self, name: &str, is_index: bool, is_label: bool) -> bool {
        match &self.only {
            Some(only) => only == name,
            None if self.weights.as_deref() == Some(name) => true,
            None => !(is_index || self.is_key(name) || self.numeric_only && is_label),
        }
    }

    /// The same, as far as is known without reading it.
    pub(super) fn may_take(&self, field: &Field) -> bool {
        self.takes(&field.name, field.is_index, field.declared == Declared::Label)
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        self.by.iter().flatten().any(|key| key == name)
    }
}

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub statistic: Statistic,
    /// The second factor of a dot product, or the weights of a mean.
    pub other: Option<&'a Data>,
    pub scope: &'a Scope,
}

/// The axes of a table that are reduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Neither,
    Down,
    Across,
    Both,
}

impl Direction {
    /// Whether each column is reduced by itself.
    pub fn keeps_columns(self) -> bool {
        matches!(self, Self::Neither | Self::Down)
    }

    pub fn keeps_rows(self) -> bool {
        matches!(self, Self::Neither | Self::Across)
    }
}

/// A table that is in memory, as a question takes it.
pub struct Held {
    /// The columns that take part.
    pub table: Frame,
    pub grouping: Option<Arc<Grouping>>,
}

impl Held {
    pub fn groups(&self) -> Option<&Groups> {
        self.grouping.as_ref().map(|grouping| &grouping.groups)
    }

    pub fn keys(&self) -> Vec<Column> {
        self.grouping.as_ref().map_or_else(Vec::new, |grouping| grouping.keys.clone())
    }
}

impl Question<'_> {
    pub(super) fn held(&self, gpu: &Gpu, whole: &Frame) -> Result<Held> {
        let grouping = self.scope.by.as_ref().map(|names| whole.grouped_by(gpu, names)).transpose()?;
        Ok(Held { table: self.scoped(gpu, whole)?, grouping })
    }

    pub(super) fn direction(&self, shape: &[usize]) -> Result<Direction> {
        let axes = self.scope.options.axes_or(0, shape)?;
        let direction = match (axes.contains(&0), axes.contains(&1)) {
            (false, false) => Direction::Neither,
            (true, false) => Direction::Down,
            (false, true) => Direction::Across,
            (true, true) => Direction::Both,
        };
        if self.scope.by.is_some() && (direction != Direction::Down || self.scope.options.chunks.is_some()) {
            return Err(rows_only());
        }
        Ok(direction)
    }

    /// The numbers of its groups if it has keys, begun at the first portion of a table that has been scoped.
    pub(super) fn numbering<'b>(
        &self,
        held: &'b mut Option<Numbering>,
        table: &Frame,
    ) -> Result<Option<&'b mut Numbering>> {
        if let (Some(names), None) = (&self.scope.by, &held) {
            *held = Some(Numbering::new(names, names.len() + table.columns.len(), table.origin.in_file)?);
        }
        Ok(held.as_mut())
    }

    /// The columns that take part.
    pub(super) fn scoped(&self, gpu: &Gpu, table: &Frame) -> Result<Frame> {
        let scope = self.scope;
        scope.weights.as_ref().map(|name| table.column(name)).transpose()?;
        let mut table = table.filtered(|column| scope.takes(&column.name, column.is_index, column.kind.is_label));
        table.columns.iter_mut().for_each(|column| column.is_index = false);
        if self.statistic == Statistic::One(Reduction::Count) {
            for column in table.columns.iter_mut().filter(|column| column.kind.is_label) {
                *column = countable(gpu, column, table.origin)?;
            }
        }
        table.check_numeric(takes_dates(self.statistic)).map(|()| table)
    }
}

/// A label as plain numbers that are missing where it is.
fn countable(gpu: &Gpu, label: &Column, origin: Origin) -> Result<Column> {
    Ok(match (&label.numbers, &label.cells) {
        (Some(_), _) if !label.holds_dates() => label.clone(),
        (Some(dates), None) => Column::computed(&label.name, Quantity::plain(dates.array.clone())),
        _ => Frame::lone_column(gpu, label.presence()?, origin),
    })
}

pub fn takes_dates(statistic: Statistic) -> bool {
    use Reduction::*;
    matches!(statistic, Statistic::One(Min | Max | ArgMin | ArgMax | Count))
}

/// The unit of a statistic's results, as far as they have one.
pub fn result_unit(statistic: Statistic, unit: Option<Unit>) -> Result<Option<Unit>> {
    let units = match statistic {
        Statistic::One(reduction) => reduction.descriptor().facts().units,
        Statistic::Summary | Statistic::WeightedMean => Units::Preserved,
        Statistic::Dot => Units::Refused,
    };
    let refusal = || format!("a {} has no {}", Unit::describe(unit), statistic.name());
    match (units, unit) {
        (_, Some(Unit::Date(_))) if !takes_dates(statistic) => Err(Error::Type(refusal())),
        (Units::Refused, Some(_)) => Err(Error::Type(Remedy::DropUnit.after(refusal()))),
        (Units::Refused | Units::Dropped, _) => Ok(None),
        (Units::Preserved, _) => Ok(unit),
    }
}

/// The options for input of a unit, unless the statistic cannot take that.
pub fn with_unit(statistic: Statistic, unit: Option<Unit>, options: &Options) -> Result<Options> {
    if result_unit(statistic, unit)?.is_some() && options.out_dtype.is_some() {
        return Err(Error::Type(Remedy::KeepResultType.after(format!("a {} is a whole number", Unit::describe(unit)))));
    }
    Ok(Options { has_unit: unit.is_some(), ..options.clone() })
}

/// A statistic's results with their units, a summary's in the order in which it is shown. One that does not apply is absent.
pub fn with_units(statistic: Statistic, unit: Option<Unit>, mut results: Vec<Array>) -> Result<Vec<Option<Quantity>>> {
    let unit = result_unit(statistic, unit)?;
    let (measured, plain) = (|array| Quantity { array, unit }, |array| Some(Quantity::plain(array)));
    if statistic != Statistic::Summary {
        return Ok(vec![results.pop().map(measured)]);
    }
    let all = Summary::of(results);
    let counts = [all.count, all.missing, all.nan, all.inf].map(plain);
    let statistics = [all.min, all.max, Some(all.mean), Some(all.stddev)].map(|array| array.map(measured));
    Ok(counts.into_iter().chain(statistics).chain([plain(all.norm).filter(|_| unit.is_none())]).collect())
}
