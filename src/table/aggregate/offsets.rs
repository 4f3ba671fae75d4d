//! Restores the UTC offsets of the dates that a statistic has picked. Kernels and states know only the instants, so
//! each result is looked up among the cells that it was picked from.

use super::results::{Reduced, keys_of};
use super::scope::{Direction, Scope};
use crate::columnar::{self, Chunk, Column, GroupIds, NumberType};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::{DateKind, DateType, Unit};
use crate::table::batch::Batch;
use crate::table::bind::{OutputForm, Request};
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};
use foldhash::{HashMap, HashSet};

/// The rows of a table that each result was picked from.
#[derive(Clone, Copy)]
pub enum SourceRows<'a> {
    /// A result is from the rows that agree in their keys. The first list has the places of the keys in the table, and
    /// the second the key columns of the results. With no keys, a result is from all the rows.
    Keys(&'a [usize], &'a [Column]),
    /// A result is from the rows that have one label. There is a result for each label, or else for each row.
    Labels(&'a [u32]),
    /// Each result is from its own row.
    Rows,
}

/// A column of results, and the offsets that have been found so far for its instants.
struct OffsetLookup {
    number_type: NumberType,
    /// The results, as ticks.
    chunks: Vec<Chunk>,
    instants: HashSet<i64>,
    /// For each lane and instant, the offset of the first cell of the lane that has that instant. A date without a zone
    /// has no offset.
    offsets: HashMap<(usize, i64), Option<i32>>,
}

impl OffsetLookup {
    fn new(results: &Column) -> Result<Self> {
        let number_type = results.number_type()?;
        let chunks = Vec::from_iter(results.cells.chunks().iter().map(|chunk| columnar::numbers(chunk, number_type)));
        let instants = chunks.iter().flat_map(|chunk| columnar::ticks_of(chunk).iter().flatten()).collect();
        Ok(Self { number_type, chunks, instants, offsets: HashMap::default() })
    }

    /// Notes the offset of each cell whose instant is among the results.
    fn note(&mut self, cells: &Column, lane_of: impl Fn(usize) -> usize) {
        for (first_row, chunk) in cells.cells.within(0..cells.cells.len()) {
            let dates = columnar::numbers(&chunk, self.number_type);
            let cells = columnar::ticks_of(&dates).iter().zip(dates.offsets.iter().flatten());
            for (row, (ticks, offset)) in (first_row..).zip(cells) {
                if let Some(ticks) = ticks.filter(|ticks| self.instants.contains(ticks)) {
                    self.offsets.entry((lane_of(row), ticks)).or_insert(offset);
                }
            }
        }
    }

    /// Returns the results with their offsets. A result that equals no cell, as an interpolated one may, is in UTC.
    fn restored(self, lane_of: impl Fn(usize) -> usize) -> impl Iterator<Item = Chunk> {
        let mut rows = 0..;
        self.chunks.into_iter().map(move |chunk| {
            let offset =
                |(ticks, row): (Option<i64>, usize)| *self.offsets.get(&(lane_of(row), ticks?)).unwrap_or(&Some(0));
            Chunk { offsets: Some(columnar::ticks_of(&chunk).iter().zip(&mut rows).map(offset).collect()), ..chunk }
        })
    }
}

/// Returns the id that each row of the `keys` has among the groups that a pass has `found`.
fn groups_of(keys: &[Column], found: &GroupIds) -> Result<Vec<u32>> {
    let chunks = |keys: &[Column]| Vec::from_iter(keys.iter().map(|key| (*key.cells).clone().into_chunk()));
    let mut ids = GroupIds::new(&Vec::from_iter(keys.iter().map(|key| key.name.clone())), found.in_file);
    ids.of_rows(&chunks(&keys_of(Some(found)).columns))?;
    ids.of_rows(&chunks(keys))
}

/// Gives columns of results their lost offsets back, all in one pass. Each of the `results` comes with the places of
/// the table's columns that it was picked from.
pub fn restore_offsets(
    gpu: &Gpu,
    table: &Table,
    source_rows: SourceRows,
    mut results: Vec<(&mut Column, Vec<usize>)>,
) -> Result<()> {
    results.retain(|(column, _)| column.cells.chunks().iter().any(Chunk::has_lost_offsets));
    if results.is_empty() {
        return Ok(());
    }
    let places = Vec::from_iter(results.iter().flat_map(|(_, places)| places).copied());
    let keys = if let SourceRows::Keys(places, _) = source_rows { places.into() } else { Vec::new() };
    let (all, of_results) =
        run(gpu, table, &Request { keys, ..Request::of(places, OutputForm::NumbersOrDates) }, |plan| {
            let mut all: Vec<OffsetLookup> =
                results.iter().map(|(column, _)| OffsetLookup::new(column)).collect::<Result<_>>()?;
            let mut batches = Batches::new(plan)?;
            batches.for_each(|_, batch| {
                let lane_of = |row: usize| match source_rows {
                    SourceRows::Keys(..) => batch.groups.as_ref().map_or(0, |groups| groups.of_rows()[row] as usize),
                    SourceRows::Labels(labels) => labels[batch.first_row + row] as usize,
                    SourceRows::Rows => batch.first_row + row,
                };
                let mut columns = batch.columns.iter();
                for (lookup, (_, places)) in all.iter_mut().zip(&results) {
                    columns.by_ref().take(places.len()).for_each(|cells| lookup.note(cells, lane_of));
                }
                Ok(())
            })?;
            let keyed = if let SourceRows::Keys(_, keys) = source_rows {
                batches.ids().map(|ids| groups_of(keys, ids))
            } else {
                None
            };
            Ok((all, keyed.transpose()?))
        })?;
    for (lookup, (column, _)) in all.into_iter().zip(results) {
        let lane_of = |row: usize| match source_rows {
            SourceRows::Keys(..) => of_results.as_ref().map_or(0, |groups| groups[row] as usize),
            SourceRows::Labels(labels) if labels.len() == column.cells.len() => labels[row] as usize,
            SourceRows::Labels(_) | SourceRows::Rows => row,
        };
        *column = column.with_cells(lookup.restored(lane_of).collect());
    }
    Ok(())
}

impl Reduced {
    /// Applies [`restore_offsets`] to this result of a statistic of the `input`.
    pub(super) fn with_own_offsets(self, gpu: &Gpu, input: &Dataset, scope: &Scope) -> Result<Self> {
        let Some(table) = input.table() else { return Ok(self) };
        let of_columns = |batch: Batch| {
            let has_lost = |column: &Column| !column.is_index && column.column_type.has_own_offsets();
            if !batch.columns.iter().any(has_lost) {
                return Ok(batch);
            }
            let (places, mut columns) = (table.places_of(scope.by.iter().flatten())?, batch.columns.clone());
            let keys = Vec::from_iter(
                batch.columns.iter().filter(|column| column.is_index && scope.is_key(&column.name)).cloned(),
            );
            let places = if keys.len() == places.len() { &places[..] } else { &[] };
            let results = columns.iter_mut().filter(|column| has_lost(column));
            let results = results.map(|column| table.places_of([&column.name]).map(|places| (column, places)));
            restore_offsets(gpu, table, SourceRows::Keys(places, &keys), results.collect::<Result<_>>()?)?;
            Ok(batch.with(batch.rows, columns))
        };
        match self {
            Self::Record(row) => of_columns(row).map(Self::Record),
            Self::Table(rows) => of_columns(rows).map(Self::Table),
            Self::Array(dates)
                if let Some(own @ DateType { kind: DateKind::Offsets, .. }) = Unit::dates(dates.unit)
                    && dates.shape().len() <= 1 =>
            {
                let source_rows = match &scope.options.groups {
                    Some(groups) => SourceRows::Labels(groups.of_rows()),
                    None if input.is_table() && scope.direction(table)? == Direction::Across => SourceRows::Rows,
                    None => SourceRows::Keys(&[], &[]),
                };
                let taken = run(gpu, table, &scope.request(table, OutputForm::NumbersOrDates)?, |plan| {
                    table.places_of(plan.program.names())
                })?;
                let mut column = dates.to_column(gpu, input.item_name())?;
                restore_offsets(gpu, table, source_rows, vec![(&mut column, taken)])?;
                Ok(match column.cells.chunks()[0].kind_of_dates().expect("they are dates") {
                    DateKind::Offsets if dates.shape().len() == 1 => {
                        Self::Column(Batch::new(column.cells.len(), vec![column]))
                    }
                    kind => Self::Array(Quantity { unit: Some(Unit::Date(DateType { kind, ..own })), ..dates }),
                })
            }
            other => Ok(other),
        }
    }
}
