//! Says which columns of a table a statistic is about, and along which axes it is taken.

use crate::columnar::{Declared, Field, check_key_names};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{Options, WithoutGroups, rows_only};
use crate::remedy::Remedy;
use crate::shape::resolve_axes;
use crate::table::bind::{OutputForm, Request};
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::program::Output;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};
use std::collections::HashSet;

/// The choice of which columns of a table to reduce, and how. By default each column is reduced by itself, over all the
/// rows.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The options of the reduction. If they name no axes, an array is reduced along all its axes, and a table along
    /// its rows.
    pub(crate) options: Options,
    pub(crate) numeric_only: bool,
    pub(crate) by: Option<Vec<String>>,
    /// The column that weighs the rows of a mean.
    pub(crate) weights: Option<String>,
    /// The column that a slope is taken against.
    pub(crate) against: Option<String>,
    /// The columns that take part, even if they are keys or an index.
    pub(crate) columns: Option<Vec<String>>,
}

impl Scope {
    /// Returns the default scope, which reduces each column by itself over all the rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what to do with NaN, the type of the results, and so on. Axis 0 is the rows, and axis 1 the columns.
    pub fn options<Lanes: WithoutGroups>(self, options: Options<Lanes>) -> Self {
        Self { options: options.unmarked(), ..self }
    }

    /// Leaves out the columns that hold no numbers, which are otherwise an error.
    pub fn numeric_only(self, numeric_only: bool) -> Self {
        Self { numeric_only, ..self }
    }

    /// Reduces each group of rows that agree in these columns.
    pub fn by(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { by: Some(keys.into_iter().map(Into::into).collect()), ..self }
    }

    /// Takes just these columns, in this order. It is an error if the statistic cannot take one of them.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Returns the name of the column that is read beside each of the others: the weights, or the x of a slope.
    pub(crate) fn second_column(&self) -> Option<&String> {
        self.weights.as_ref().or(self.against.as_ref())
    }

    /// Returns the place of the [second column](Self::second_column) among the outputs of a request.
    pub(super) fn second_among(&self, outputs: &[Output]) -> Option<usize> {
        outputs.iter().position(|output| Some(&output.name) == self.second_column())
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        self.by.iter().flatten().any(|key| key == name)
    }

    /// Returns a request for the keys, and for the columns that take part in the given `form`.
    pub(super) fn request(&self, table: &Table, form: OutputForm) -> Result<Request> {
        self.request_with(table, form, self.second_column())
    }

    /// Does what [`Self::request`] does, and includes the `needed` column whichever others take part.
    pub(super) fn request_with(&self, table: &Table, form: OutputForm, needed: Option<&String>) -> Result<Request> {
        self.by.as_deref().map(check_key_names).transpose()?;
        let (keys, required) = (table.places_of(self.by.iter().flatten())?, table.places_of(needed)?.pop());
        let may_take = |field: &Field| {
            let is_left_out = field.is_index
                || self.is_key(&field.name)
                || self.numeric_only && field.declared == Declared::NonNumeric;
            !is_left_out || needed == Some(&field.name)
        };
        let mut places = match &self.columns {
            Some(names) => table.places_of(names.iter().chain(needed))?,
            None => table.places_where(may_take).into_iter().chain(required).collect(),
        };
        let mut taken = HashSet::new();
        places.retain(|&place| taken.insert(place));
        let (numeric_only, are_named) = (self.leaves_columns_out(), self.columns.is_some());
        Ok(Request {
            numeric_only,
            needs_numbers: numeric_only,
            are_named,
            required,
            keys,
            ..Request::of(places, form)
        })
    }

    /// Returns whether the columns without numbers are left out. A column that is named is never left out.
    pub(super) fn leaves_columns_out(&self) -> bool {
        self.numeric_only && self.columns.is_none()
    }

    pub(crate) fn direction(&self, table: &Table) -> Result<Direction> {
        let axes = self.options.axes_or(0, &table.known_shape())?;
        let direction = match (axes.contains(&0), axes.contains(&1)) {
            (false, false) => Direction::Neither,
            (true, false) => Direction::Down,
            (false, true) => Direction::Across,
            (true, true) => Direction::Both,
        };
        if self.by.is_some() && (direction != Direction::Down || self.options.chunks.is_some()) {
            return Err(rows_only());
        }
        Ok(direction)
    }

    /// Fails if the scope names columns, keys or the x of a slope. This is for an input that has no column names.
    pub(super) fn check_names_nothing(&self) -> Result<()> {
        if let Some(name) = self.columns.iter().flatten().chain(&self.against).next() {
            return Err(has_no_column(name));
        }
        self.by
            .as_ref()
            .map_or(Ok(()), |_| Err(Error::Options(Remedy::GroupTable.after("this input has no column names"))))
    }

    /// Returns the numbers of an array, or reads those of a column into memory.
    pub(super) fn numbers_of(&self, gpu: &Gpu, array: &Dataset, form: OutputForm) -> Result<Quantity> {
        self.check_names_nothing()?;
        let Some(table) = array.table() else { return array.matrix(gpu) };
        of_one_column(run(gpu, table, &Request::of_all(table, form), |plan| Batches::new(plan)?.rest()))?
            .quantity(gpu, 0)
    }

    /// Takes a statistic of a lone column by treating it as a table of one column. `statistic` is called with the scope
    /// that means the same for that table.
    pub(super) fn as_table<T>(
        &self,
        gpu: &Gpu,
        column: &Table,
        statistic: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        self.check_names_nothing()?;
        let mut options = self.options.clone();
        if let Some(axes) = &mut options.axes {
            // The rows are counted only for the message.
            let valid = resolve_axes(axes, &[0]).or_else(|_| resolve_axes(axes, &[column.rows(gpu)?]))?;
            *axes = valid.into_iter().map(|axis| axis as i64).collect();
        }
        of_one_column(statistic(&Self::new().options(options)))
    }
}

/// Returns the error for naming a column of an array.
pub fn has_no_column(name: &str) -> Error {
    Error::Options(message!("this input has no column names, so it has no column `{name}`"))
}

/// Removes from an error the advice to leave columns out, for an input that has only one column.
pub fn of_one_column<T>(outcome: Result<T>) -> Result<T> {
    outcome
        .map_err(|error| if error.remedy() == Some(Remedy::LeaveOutColumns) { error.without_remedy() } else { error })
}

/// The axes of a table that are reduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Neither,
    /// Axis 0 is reduced, so each column has a result.
    Down,
    /// Axis 1 is reduced, so each row has a result.
    Across,
    Both,
}

impl Direction {
    /// Returns whether each column is reduced by itself.
    pub fn keeps_columns(self) -> bool {
        matches!(self, Self::Neither | Self::Down)
    }

    pub fn keeps_rows(self) -> bool {
        matches!(self, Self::Neither | Self::Across)
    }
}
