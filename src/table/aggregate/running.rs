//! Takes the operations that run along an axis: cumulative statistics, windows, differences and moves.

use super::feed::{blame, naming_overflow};
use super::moves::Move;
use super::operands::{form_for, options_for, result_unit};
use super::results::{Columns, Grouping, Reduced, keys_of, repeated};
use super::scope::{Direction, Scope};
use super::window_extent::WindowExtent;
use crate::columnar::Column;
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::order::Method;
use crate::reduction::{Options, Reduction, Statistic, check_row_groups};
use crate::running::{self, Rolling, Window};
use crate::shape::Unit;
use crate::table::arithmetic::Operand;
use crate::table::batch::{Batch, Block};
use crate::table::bind::{OutputForm, Request};
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::operation::Binary;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{self, Batches};

/// An operation that runs along an axis. Its windows are a [`WindowExtent`] until any times have been read, and then a
/// [`Window`].
#[derive(Clone)]
pub enum RunningStatistic<Windows = WindowExtent> {
    Cumsum,
    Cummin,
    Cummax,
    Diff,
    Move(Move),
    Window(Rolling, Windows),
}

/// Returns each number less the one before it. The difference of two dates is a duration.
fn differences(gpu: &Gpu, numbers: &Quantity, options: &Options) -> Result<Quantity> {
    if numbers.digits.is_some() {
        let before = Move::Shift(1).of_array(gpu, numbers, options)?.into();
        let subtract = Binary::Operator(Operator::Subtract);
        return Dataset::from(numbers.clone()).binary(gpu, subtract, Operand::new(gpu, &before, false)?)?.matrix(gpu);
    }
    let differences = running::diff(gpu, &numbers.array, options);
    let Some(dates) = Unit::dates(numbers.unit) else { return Ok(Quantity::new(differences?, numbers.unit)) };
    let in_a_tick = &Array::scalar(gpu, dates.tick.nanoseconds());
    match differences.and_then(|ticks| elementwise::apply(gpu, &ticks, Operator::Multiply, in_a_tick)) {
        Err(Error::Overflow { .. }) => {
            Err(Error::Value("two dates lie further apart than a duration reaches, which is 292 years".into()))
        }
        nanoseconds => Ok(Quantity::new(nanoseconds?, Some(Unit::Duration))),
    }
}

impl RunningStatistic<Window> {
    fn of_array(&self, gpu: &Gpu, numbers: &Quantity, options: &Options) -> Result<Quantity> {
        let reduce = |reduction, numbers: &Quantity, along: &dyn Fn(&Array, &Options) -> Result<Array>| {
            let statistic = Statistic::One(reduction);
            let options = numbers.described_in(&options_for(statistic, numbers.number_type(), options)?);
            Ok(Quantity::new(along(&numbers.array, &options)?, result_unit(statistic, numbers.unit)?))
        };
        match *self {
            Self::Cumsum => reduce(Reduction::Sum, numbers, &|array, options| running::cumsum(gpu, array, options)),
            Self::Cummin => running::cummin(gpu, &numbers.array, options).map(|least| numbers.with(least)),
            Self::Cummax => running::cummax(gpu, &numbers.array, options).map(|greatest| numbers.with(greatest)),
            Self::Diff => differences(gpu, numbers, options),
            Self::Move(how) => how.of_array(gpu, numbers, options),
            Self::Window(statistic, ref windows) => {
                // Rounding keeps order, so a statistic that only picks or counts values needs no exact digits.
                let adds_nothing = match statistic {
                    Rolling::Reduction(own) => matches!(own, Reduction::Min | Reduction::Max | Reduction::Count),
                    Rolling::Quantile(_, method) => method != Method::Linear,
                };
                let numbers = if adds_nothing { &numbers.without_digits(gpu)? } else { numbers };
                let along =
                    |array: &Array, options: &Options| running::of_windows(gpu, array, statistic, windows, options);
                match statistic {
                    Rolling::Reduction(reduction) => reduce(reduction, numbers, &along),
                    Rolling::Quantile(..) => {
                        Ok(Quantity::new(along(&numbers.array, &numbers.described_in(options))?, numbers.unit))
                    }
                }
            }
        }
    }

    /// Runs the operation down each of the columns at some `places`.
    fn down(&self, gpu: &Gpu, batch: &Batch, places: &[usize], scope: &Scope) -> Result<Columns> {
        if let Self::Move(how) = self {
            let moved = |&place: &usize| how.of_column(&batch.columns[place], batch.groups.as_ref());
            return Ok(Vec::from_iter(places.iter().map(moved)).into());
        }
        let (names, options) =
            (batch.names(), Options { groups: batch.groups.clone(), ..scope.options.clone().axes([0]) });
        naming_overflow(|together| {
            let mut all = Columns::default();
            for Block { columns, numbers } in batch.blocks(gpu, places, together && batch.groups.is_none())? {
                let results = self.of_array(gpu, &numbers, &options).map_err(|error| blame(error, &names, &columns))?;
                all.add(gpu, &names, &columns, &results)?;
            }
            Ok(all)
        })
    }
}

impl RunningStatistic {
    fn form(&self) -> OutputForm {
        match *self {
            Self::Cumsum => OutputForm::Numbers,
            Self::Window(Rolling::Reduction(reduction), _) => form_for(Statistic::One(reduction)),
            _ => OutputForm::NumbersOrDates,
        }
    }

    fn column_of_times(&self) -> Option<&String> {
        if let Self::Window(_, extent) = self { extent.column() } else { None }
    }

    /// Returns the number of results for a group of so many rows, or `None` if each row has one.
    fn shortened(&self, rows: usize) -> Option<usize> {
        if let Self::Window(_, WindowExtent::Known(windows)) = self { windows.shortened(rows) } else { None }
    }

    fn with_windows(&self, gpu: &Gpu, times: Option<&Column>) -> Result<RunningStatistic<Window>> {
        Ok(match *self {
            Self::Cumsum => RunningStatistic::Cumsum,
            Self::Cummin => RunningStatistic::Cummin,
            Self::Cummax => RunningStatistic::Cummax,
            Self::Diff => RunningStatistic::Diff,
            Self::Move(how) => RunningStatistic::Move(how),
            Self::Window(statistic, ref extent) => RunningStatistic::Window(statistic, extent.windows(gpu, times)?),
        })
    }

    /// Returns a request for the keys, the columns that take part, and any times.
    fn request(&self, table: &Table, scope: &Scope, direction: Direction) -> Result<Request> {
        let form =
            if matches!(self, Self::Move(_)) && direction == Direction::Down { OutputForm::Cells } else { self.form() };
        let mut request = scope.request_with(table, form, self.column_of_times())?;
        let times = request.columns.iter_mut().filter(|(place, _)| request.required == Some(*place));
        times.for_each(|(_, form)| *form = OutputForm::NumbersOrDates);
        Ok(request)
    }

    /// Runs the operation on a table. The results are about as large as the table, so the columns that it needs are
    /// read into memory.
    fn of_table(&self, gpu: &Gpu, table: &Table, scope: &Scope) -> Result<Reduced> {
        let (direction, on) = (scope.direction(table)?, self.column_of_times());
        running::axis_of(&[0, 0], &scope.options)?;
        if let Self::Window(statistic, extent) = self {
            statistic.check(&extent.without_times()?)?;
        }
        if on.is_some() && direction != Direction::Down {
            return Err(Error::Axis("the times of a column run along axis 0, and so do their windows".into()));
        }
        let (batch, keys) = scheduler::run(gpu, table, &self.request(table, scope, direction)?, |plan| {
            let mut batches = Batches::new(plan)?;
            Ok((batches.rest()?, keys_of(batches.ids())))
        })?;
        let times = batch.columns.iter().find(|column| Some(&column.name) == on);
        // The times label the results, unless they are asked for.
        let labelling = times.filter(|times| !scope.columns.iter().flatten().any(|name| *name == times.name));
        let mut places = batch.places();
        places.retain(|&place| labelling.is_none_or(|times| times.name != batch.columns[place].name));
        let ready = self.with_windows(gpu, times)?;
        let columns = if direction == Direction::Across {
            let results = ready.of_array(gpu, &batch.matrix(gpu, &places, false)?, &scope.options)?;
            if self.shortened(0).is_some() {
                return Ok(Reduced::Array(results));
            }
            let mut columns = Columns::default();
            columns.add(gpu, &batch.names(), &places, &results).map(|()| columns)?
        } else {
            ready.down(gpu, &batch, &places, scope)?
        };
        let leading = match (self.shortened(batch.rows), batch.groups.clone()) {
            (Some(_), Some(groups)) => self.keys_of_rows(&Grouping { groups, keys }),
            (Some(rows), None) => Batch::new(rows, Vec::new()),
            (None, _) => labels_of_rows(gpu, table, scope, batch.rows, times, labelling.is_some())?,
        };
        columns.after(leading.rows, leading.columns).map(Reduced::Table)
    }

    /// Returns the keys of each row of the results, where the operation runs within groups.
    pub fn keys_of_rows(&self, Grouping { groups, keys }: &Grouping) -> Batch {
        if self.shortened(0).is_none() {
            return keys.take(&Vec::from_iter(groups.of_rows().iter().map(|&group| group as usize)));
        }
        let sizes = groups.sizes();
        repeated(keys, |group| self.shortened(sizes[group] as usize).expect("it shortens"))
    }
}

/// Returns the key and index columns, which label the results where each row has one. Any `times` come last, if they
/// `are_labels`.
fn labels_of_rows(
    gpu: &Gpu,
    table: &Table,
    scope: &Scope,
    rows: usize,
    times: Option<&Column>,
    are_labels: bool,
) -> Result<Batch> {
    let keys = table.places_of(scope.by.iter().flatten())?;
    let mut labels = table.columns_at(keys.into_iter().chain(table.places_where(|field| field.is_index)));
    labels.columns.retain(|(field, _)| times.is_none_or(|times| times.name != field.name));
    let mut columns = if labels.width() > 0 { labels.collect(gpu)?.columns } else { Vec::new() };
    columns.extend(times.filter(|_| are_labels).cloned());
    columns.iter_mut().for_each(|column| column.is_index = true);
    Ok(Batch::new(rows, columns))
}

/// Runs an operation along an axis of a dataset. A table keeps its column names, unless windows make its rows shorter.
pub fn run_along(gpu: &Gpu, dataset: &Dataset, scope: &Scope, running: &RunningStatistic) -> Result<Reduced> {
    match (dataset, running) {
        (Dataset::Table(table), RunningStatistic::Move(how @ Move::FillForward { .. }))
            if scope.direction(table)? == Direction::Down =>
        {
            return how.in_place(gpu, table, scope).map(Reduced::Table);
        }
        (Dataset::Table(table), RunningStatistic::Move(_)) => return running.of_table(gpu, table, scope),
        (Dataset::Table(table), _) => running.of_table(gpu, table, scope)?,
        (Dataset::Column(table), RunningStatistic::Move(how)) => {
            scope.check_names_nothing()?;
            let (Batch { rows, columns, .. }, options) = (table.collect(gpu)?, &scope.options);
            running::axis_of(&[rows], options)?;
            options.groups.iter().try_for_each(|groups| check_row_groups(&[rows], groups, options))?;
            return Ok(Reduced::Column(Batch::new(rows, vec![how.of_column(&columns[0], options.groups.as_ref())])));
        }
        _ => {
            let numbers = scope.numbers_of(gpu, dataset, running.form())?;
            Reduced::Array(running.with_windows(gpu, None)?.of_array(gpu, &numbers, &scope.options)?)
        }
    }
    .with_own_offsets(gpu, dataset, scope)
}
