//! Reads what a table describes: its types, the number of its rows, or the rows themselves.

use super::batch::Batch;
use super::bind::{OutputForm, Request};
use super::description::Table;
use super::expr::Expr;
use super::scheduler::{self, Batches, Plan, fold, run};
use crate::columnar::{Chunk, Clocks, ColumnType, DayMonthOrder, Nesting, holding_both, record_batch};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::{DateKind, DateType, Tick, Unit};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use std::sync::Arc;

/// The rows of a table as Arrow's batches, which are read as they are asked for.
pub struct RecordBatches {
    pub schema: SchemaRef,
    /// The first batch, which had to be read to get the schema.
    first: Option<RecordBatch>,
    /// The rows that are still to be read. An error ends them.
    rest: Option<Batches>,
    nestings: Vec<Nesting>,
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let read = |rest: &mut Batches| rest.has_more()?.then(|| next_record_batch(rest, &self.nestings)).transpose();
        let next = self.first.take().map(Ok).or_else(|| read(self.rest.as_mut()?).transpose());
        self.rest.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    }
}

fn next_record_batch(batches: &mut Batches, nestings: &[Nesting]) -> Result<RecordBatch> {
    batches.portion(batches.rows_to_copy()).and_then(|batch| record_batch(&batch.columns, nestings, batch.rows))
}

impl Table {
    /// Returns the number of rows. A filtered table, or a text file that is streamed, is read once to count them.
    pub fn rows(&self, gpu: &Gpu) -> Result<usize> {
        self.rows_if_known()
            .map_or_else(|| run(gpu, self, &Request::default(), |plan| Ok(fold(plan, Vec::new(), ())?.rows)), Ok)
    }

    /// Returns a plan whose types are certain rather than guessed, for a caller that cannot take back rows once it has
    /// passed them on.
    pub(super) fn settled_plan(&self, gpu: &Gpu, request: &Request) -> Result<Arc<Plan>> {
        run(gpu, self, request, |plan| Ok(plan.clone()))
    }

    pub(super) fn column_types(&self, gpu: &Gpu) -> Result<Vec<ColumnType>> {
        let plan = self.settled_plan(gpu, &Request::of_all(self, OutputForm::Types))?;
        Ok(plan.program.outputs.iter().map(|output| output.column_type.clone()).collect())
    }

    /// Reads the whole table into memory. Columns that are there already are shared, and so are any copies that a
    /// device has of them.
    pub(crate) fn collect(&self, gpu: &Gpu) -> Result<Batch> {
        let read = |table: &Self| {
            run(gpu, table, &Request::of_all(table, OutputForm::Cells), |plan| Batches::new(plan)?.rest())
        };
        let Some(held) = self.source.held.as_ref().filter(|_| self.filters.is_empty()) else { return read(self) };
        let defined = (0..self.width()).filter(|&place| self.columns[place].1 >= held.columns.len());
        let computed = read(&self.columns_at(defined))?;
        let mut next = 0..;
        let origin = |&(_, id): &(_, usize)| {
            if id < held.columns.len() { (held, id) } else { (&computed, next.next().unwrap_or(0)) }
        };
        let mut batch = held.gathered(self.columns.iter().map(origin));
        for (column, field) in batch.columns.iter_mut().zip(self.fields()) {
            (column.name, column.is_index) = (field.name.clone(), field.is_index);
        }
        Ok(batch)
    }

    /// Returns the table with its rows in memory, or `None` if they turn out to take more than `limit` bytes.
    pub(crate) fn held_within(&self, gpu: &Gpu, limit: usize) -> Result<Option<Self>> {
        let held = run(gpu, self, &Request::of_all(self, OutputForm::Cells), |plan| {
            let mut batches = Batches::new(plan)?;
            let batch = batches.take(usize::MAX, |_, bytes, _| bytes > limit)?;
            if batches.has_more()? { Err(Error::TooLarge("it is to be streamed".into())) } else { Ok(batch) }
        });
        if let Err(Error::TooLarge(_)) = held { Ok(None) } else { held.map(|batch| Some(batch.into())) }
    }

    /// Applies the pending filters and definitions at once if the table is in memory, so that any error comes with the
    /// operation that caused it.
    pub(crate) fn settled(self, gpu: &Gpu) -> Result<Self> {
        if self.source.held.is_some() { self.collect(gpu).map(Self::from) } else { Ok(self) }
    }

    /// Returns some rows, in the given order. Of a streamed table, only those rows are kept in memory.
    pub(crate) fn rows_at(&self, gpu: &Gpu, rows: &[usize]) -> Result<Batch> {
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let kept = run(gpu, self, &Request::of_all(self, OutputForm::Cells), |plan| {
            let (mut batches, mut kept, mut wanted) = (Batches::new(plan)?, Vec::new(), &sorted[..]);
            while kept.is_empty() || !wanted.is_empty() && batches.has_more()? {
                let batch = batches.portion(wanted.last().map_or(1, |last| last + 1 - batches.given))?;
                let own = wanted.split_off(..wanted.partition_point(|&row| row < batches.given)).unwrap_or_default();
                kept.push(batch.take(&Vec::from_iter(own.iter().map(|row| row - batch.first_row))));
                kept.pop_if(|last| last.rows == 0 && batch.first_row > 0);
            }
            Ok(Batch::joined(kept))
        })?;
        let places = rows.iter().map(|row| sorted.partition_point(|kept| kept < row));
        Ok(if rows == sorted { kept } else { kept.take(&Vec::from_iter(places)) }.retyped_where_mixed())
    }

    /// Returns the flat table that goes into Arrow's batches, and the nesting and date type that each of this table's
    /// columns gets there.
    pub(super) fn for_arrow(&self, gpu: &Gpu) -> Result<(Self, Vec<Nesting>)> {
        fn give(nestings: &mut [Nesting], types: &mut impl Iterator<Item = Option<DateType>>) {
            for nesting in nestings {
                nesting.dates = types.next().flatten();
                give(&mut nesting.members, types);
            }
        }
        let (table, mut nestings) = self.unnested(gpu)?;
        give(&mut nestings, &mut table.plainest_date_types(gpu)?.into_iter());
        Ok((table, nestings))
    }

    /// Returns for each column of dates the plainest type that loses nothing. Those columns are read to find it.
    fn plainest_date_types(&self, gpu: &Gpu) -> Result<Vec<Option<DateType>>> {
        let mut types = Vec::from_iter(self.column_types(gpu)?.iter().map(|own| Unit::dates(own.unit())));
        let places = Vec::from_iter((0..types.len()).filter(|&place| types[place].is_some()));
        let mut found: Vec<(Option<DateType>, Clocks)> = vec![Default::default(); places.len()];
        if !places.is_empty() {
            Batches::new(&self.settled_plan(gpu, &Request::of(places.clone(), OutputForm::Cells))?)?.for_each(
                |_, batch| {
                    for ((found, clocks), column) in found.iter_mut().zip(&batch.columns) {
                        let chunks = column.cells.chunks().iter();
                        let noted = chunks.clone().try_for_each(|chunk| clocks.note(Clocks::of(chunk)));
                        noted.map_err(|error| error.in_column(&column.name))?;
                        *found = chunks.filter_map(Chunk::plainest_date_type).chain(*found).reduce(holding_both);
                    }
                    Ok(())
                },
            )?;
        }
        for (dates, (found, _)) in types.iter_mut().flatten().zip(found) {
            let DateType { tick, kind } = found.unwrap_or(DateType { tick: Tick::Microsecond, ..*dates });
            // Seconds reach every calendar date, and nanoseconds only the columns that are counted in them.
            *dates = DateType { tick: if kind == DateKind::Day { Tick::Second } else { tick.min(dates.tick) }, kind };
        }
        Ok(types)
    }

    /// Returns the order of day and month in the text of the table's one column. The column is read to its end, unless
    /// its first rows need no order.
    pub(crate) fn date_order(&self, gpu: &Gpu) -> Result<DayMonthOrder> {
        let order_of = |plan: &Arc<Plan>| Ok(plan.program.outputs[0].column_type.date_order());
        match scheduler::glance(gpu, self, &Request::of_all(self, OutputForm::Types), 1, order_of)? {
            DayMonthOrder::Unneeded => Ok(DayMonthOrder::Unneeded),
            _ => Ok(self.column_types(gpu)?[0].date_order()),
        }
    }

    pub(crate) fn record_batches(&self, gpu: &Gpu) -> Result<RecordBatches> {
        let (table, nestings) = self.for_arrow(gpu)?;
        let mut rest = Batches::new(&table.settled_plan(gpu, &Request::of_all(&table, OutputForm::Cells))?)?;
        let first = next_record_batch(&mut rest, &nestings)?;
        Ok(RecordBatches { schema: first.schema(), first: Some(first), rest: Some(rest), nestings })
    }

    pub(super) fn request_for_numbers(&self) -> Request {
        Request::of(self.places_where(|field| !field.is_index), OutputForm::Numbers)
    }

    /// Reads every column but the index into memory. They must all hold numbers.
    pub(super) fn collect_numbers(&self, gpu: &Gpu) -> Result<Batch> {
        run(gpu, self, &self.request_for_numbers(), |plan| Batches::new(plan)?.rest())
    }

    /// Returns the row at which each part of the scan starts, if the expression has arrays. Fails unless those arrays
    /// have a value for each row.
    pub(super) fn part_starts_for(&self, gpu: &Gpu, expr: &Expr) -> Result<Option<Arc<[usize]>>> {
        let starts = expr.shapes().next().map(|_| scheduler::part_starts(gpu, self)).transpose()?;
        starts.iter().try_for_each(|starts| expr.check_rows(starts[starts.len() - 1])).map(|()| starts)
    }
}
