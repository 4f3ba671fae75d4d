//! Gives the dates that a statistic has picked their own offsets back. Kernels and states know only their instants.

use super::results::Reduced;
use super::scope::Scope;
use crate::columnar::{self, Chunk, Column};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::{DateKind, DateType, Unit};
use crate::table::batch::Batch;
use crate::table::bind::{Form, Request};
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};
use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    /// The offset of every cell that has the instant. A date without a zone has none.
    One(Option<i32>),
    Several,
}

/// Looks the results up among the cells that a request gives. One that is no cell, or that is there at several offsets, is in UTC.
pub fn with_own_offsets(gpu: &Gpu, table: &Table, request: &Request, results: Column) -> Result<Column> {
    if !results.cells.chunks().iter().any(Chunk::has_lost_offsets) {
        return Ok(results);
    }
    let number_type = results.number_type()?;
    let chunks = Vec::from_iter(results.cells.chunks().iter().map(|chunk| columnar::numbers(chunk, number_type)));
    let found = run(gpu, table, request, |plan| {
        let instants = chunks.iter().flat_map(|chunk| columnar::ticks_of(chunk).iter().flatten());
        let mut found = HashMap::from_iter(instants.map(|ticks| (ticks, Found::Nothing)));
        Batches::new(plan)?.for_each(|_, batch| {
            let cells = batch.columns.iter().flat_map(|column| column.cells.chunks());
            cells.for_each(|chunk| note(&mut found, &columnar::numbers(chunk, number_type)));
            Ok(())
        })?;
        Ok(found)
    })?;
    let restored = |chunk: Chunk| {
        let offset = |ticks: Option<i64>| if let Found::One(offset) = found[&ticks?] { offset } else { Some(0) };
        Chunk { offsets: Some(columnar::ticks_of(&chunk).iter().map(offset).collect()), ..chunk }
    };
    Ok(results.with_cells(chunks.into_iter().map(restored).collect()))
}

fn note(found: &mut HashMap<i64, Found>, dates: &Chunk) {
    for (ticks, offset) in columnar::ticks_of(dates).iter().zip(dates.offsets.iter().flatten()) {
        if let Some(known) = ticks.and_then(|ticks| found.get_mut(&ticks)) {
            *known =
                if [Found::Nothing, Found::One(offset)].contains(known) { Found::One(offset) } else { Found::Several };
        }
    }
}

impl Reduced {
    /// [`with_own_offsets`] for the result of a statistic of some columns.
    pub(super) fn with_own_offsets(self, gpu: &Gpu, input: &Dataset, scope: &Scope) -> Result<Self> {
        let Some(table) = input.table() else { return Ok(self) };
        let of_columns = |batch: Batch| {
            let has_lost = |column: &Column| !column.is_index && column.column_type.has_own_offsets();
            if !batch.columns.iter().any(has_lost) {
                return Ok(batch);
            }
            let restored = |column: &Column| match has_lost(column) {
                true => {
                    let request = Request::of(table.places_of([&column.name])?, Form::NumbersOrDates);
                    with_own_offsets(gpu, table, &request, column.clone())
                }
                false => Ok(column.clone()),
            };
            batch.columns.iter().map(restored).collect::<Result<_>>().map(|columns| batch.with(batch.rows, columns))
        };
        match self {
            Self::Record(row) => of_columns(row).map(Self::Record),
            Self::Table(rows) => of_columns(rows).map(Self::Table),
            Self::Array(dates)
                if let Some(own @ DateType { kind: DateKind::Offsets, .. }) = Unit::dates(dates.unit)
                    && dates.shape().len() <= 1 =>
            {
                let request = scope.request(table, Form::NumbersOrDates)?;
                let column = with_own_offsets(gpu, table, &request, dates.to_column(gpu, input.item_name())?)?;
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
