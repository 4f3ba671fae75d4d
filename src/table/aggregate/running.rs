//! Cumulative sums, and reductions of windows.

use super::labelled::Grouping;
use super::operands::{form_for, options_for, result_unit};
use super::results::{Columns, Reduced, keys_of, repeated};
use super::scope::{Direction, Scope};
use super::states::{blame, naming_overflow};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Options, Reduction, Statistic};
use crate::running;
use crate::table::batch::{Batch, Block};
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{self, Batches};

#[derive(Clone, Copy)]
pub enum Run {
    Cumsum,
    Window(Reduction, usize),
}

impl Run {
    fn statistic(self) -> Statistic {
        Statistic::One(if let Self::Window(reduction, _) = self { reduction } else { Reduction::Sum })
    }

    fn of_array(self, gpu: &Gpu, numbers: &Quantity, options: &Options) -> Result<Quantity> {
        // Rounding keeps order, so these need no digits.
        let adds_nothing = matches!(self, Self::Window(Reduction::Min | Reduction::Max | Reduction::Count, _));
        let numbers = if adds_nothing { &numbers.without_digits(gpu)? } else { numbers };
        let options = &numbers.described_in(&options_for(self.statistic(), numbers.number_type(), options)?);
        let results = match self {
            Self::Cumsum => running::cumsum(gpu, &numbers.array, options),
            Self::Window(reduction, len) => running::window(gpu, &numbers.array, reduction, len, options),
        };
        Ok(Quantity::new(results?, result_unit(self.statistic(), numbers.unit)?))
    }

    /// Its results are about as large as the table, so the columns that it needs are read into memory.
    fn of_table(self, gpu: &Gpu, table: &Table, scope: &Scope) -> Result<Reduced> {
        let (direction, len) = (scope.direction(table)?, if let Self::Window(_, len) = self { len } else { 1 });
        running::window_shape(&[0, 0], len, &scope.options)?;
        let (batch, keys) = scheduler::run(gpu, table, &scope.request(table, form_for(self.statistic()))?, |plan| {
            let mut batches = Batches::new(plan)?;
            Ok((batches.rest()?, keys_of(batches.ids())))
        })?;
        let (names, places) = (batch.names(), batch.places());
        let columns = if direction == Direction::Across {
            let results = self.of_array(gpu, &batch.matrix(gpu, &places, false)?, &scope.options)?;
            let mut columns = Columns::default();
            if let Self::Window(..) = self {
                return Ok(Reduced::Array(results));
            }
            columns.add(gpu, &names, &places, &results).map(|()| columns)?
        } else {
            let options = Options { groups: batch.groups.clone(), ..scope.options.clone().axes([0]) };
            naming_overflow(|together| {
                let mut all = Columns::default();
                for Block { columns, numbers } in batch.blocks(gpu, &places, together && batch.groups.is_none())? {
                    let results =
                        self.of_array(gpu, &numbers, &options).map_err(|error| blame(error, &names, &columns))?;
                    all.add(gpu, &names, &columns, &results)?;
                }
                Ok(all)
            })?
        };
        let leading = match (self, batch.groups.clone()) {
            (Self::Window(..), Some(groups)) => keys_of_rows(&Grouping { groups, keys }, self),
            (Self::Window(..), None) => Batch::new(batch.rows.saturating_sub(len - 1), Vec::new()),
            // The rows stay, and so do their labels.
            (Self::Cumsum, _) => {
                let labels = table
                    .places_of(scope.by.iter().flatten())?
                    .into_iter()
                    .chain(table.places_where(|field| field.is_index));
                let mut labels = table.columns_at(labels);
                labels.columns.iter_mut().for_each(|(field, _)| field.is_index = true);
                if labels.width() > 0 { labels.collect(gpu)? } else { Batch::new(batch.rows, Vec::new()) }
            }
        };
        columns.after(leading.rows, leading.columns).map(Reduced::Table)
    }
}

/// The keys of each row of the results within groups.
pub fn keys_of_rows(Grouping { groups, keys }: &Grouping, run: Run) -> Batch {
    let Run::Window(_, len) = run else {
        return keys.take(&Vec::from_iter(groups.of_rows().iter().map(|&group| group as usize)));
    };
    let sizes = groups.sizes();
    repeated(keys, |group| (sizes[group] as usize + 1).saturating_sub(len))
}

/// A table keeps its names, unless windows run across its rows.
pub fn run(gpu: &Gpu, dataset: &Dataset, scope: &Scope, run: Run) -> Result<Reduced> {
    match dataset {
        Dataset::Table(table) => run.of_table(gpu, table, scope),
        _ => run
            .of_array(gpu, &scope.numbers_of(gpu, dataset, form_for(run.statistic()))?, &scope.options)
            .map(Reduced::Array),
    }
}
