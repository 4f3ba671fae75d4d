//! Moves cells along their column, to shift them or to fill gaps. That needs no arithmetic, so the cells may be of any
//! type.

use super::scope::Scope;
use crate::columnar::{Cell, Cells, Column};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Groups, Nan, Options};
use crate::running;
use crate::table::batch::Batch;
use crate::table::bind::{OutputForm, Request};
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};

#[derive(Clone, Copy)]
pub enum Move {
    Shift(i64),
    FillForward { nan_too: bool },
}

impl Move {
    pub(super) fn of_array(self, gpu: &Gpu, cells: &Quantity, options: &Options) -> Result<Quantity> {
        Ok(cells.with(match self {
            Self::Shift(by) => running::shift(gpu, &cells.array, by, options),
            Self::FillForward { nan_too } => {
                let nan = if nan_too { Nan::Skip } else { Nan::Propagate };
                running::fill_forward(gpu, &cells.array, &options.clone().nan(nan))
            }
        }?))
    }

    pub(super) fn of_column(self, column: &Column, groups: Option<&Groups>) -> Column {
        column.with_cells(match self {
            Self::Shift(by) => shifted(&column.cells, by, groups),
            Self::FillForward { nan_too } => column.cells.take(&last_filled_rows(column, nan_too, groups)),
        })
    }

    /// Returns the whole table, in which only the cells of the scope's columns have moved.
    pub(super) fn in_place(self, gpu: &Gpu, table: &Table, scope: &Scope) -> Result<Batch> {
        table.places_of_columns(scope.columns.iter().flatten())?;
        let Request { columns: moving, keys, .. } = scope.request(table, OutputForm::Cells)?;
        let mut all = run(gpu, table, &Request { keys, ..Request::of_all(table, OutputForm::Cells) }, |plan| {
            Batches::new(plan)?.rest()
        })?;
        for (place, _) in moving {
            if !(scope.leaves_columns_out() && all.columns[place].column_type.is_non_numeric) {
                all.columns[place] = self.of_column(&all.columns[place], all.groups.as_ref());
            }
        }
        Ok(all.with(all.rows, all.columns.clone()))
    }
}

fn shifted(cells: &Cells, by: i64, groups: Option<&Groups>) -> Cells {
    let back = by.saturating_neg();
    let source = |row: usize| row.checked_add_signed(back as isize).filter(|&source| source < cells.len());
    let sources =
        groups.map_or_else(|| (0..cells.len()).map(source).collect(), |groups| running::shifted_places(groups, back));
    // A row without a source is masked, so any row can stand in for it. Rows in order are the quickest to take.
    let stand_in = if by > 0 { 0 } else { cells.len().saturating_sub(1) };
    let moved = cells.take(&Vec::from_iter(sources.iter().map(|source| source.unwrap_or(stand_in))));
    let mut has_source = sources.iter().map(Option::is_some);
    moved.chunks().iter().map(|chunk| chunk.masked(&has_source.by_ref().take(chunk.len()).collect())).collect()
}

/// Returns, for each row, the last row up to it in its group that is no gap. If there is none, that is the row itself.
fn last_filled_rows(column: &Column, nan_too: bool, groups: Option<&Groups>) -> Vec<usize> {
    let fills_nan = nan_too && !column.column_type.is_non_numeric;
    let gaps = column.cells.chunks().iter().flat_map(|chunk| {
        // A cell that cannot be read is not missing.
        let presence = chunk.presence().unwrap_or(None);
        let is_nan = |row: usize| matches!(chunk.get(row).resolved(), Cell::Float(float) if float.is_nan());
        (0..chunk.len())
            .map(move |row| presence.as_ref().is_some_and(|own| own.is_null(row)) || fills_nan && is_nan(row))
    });
    let mut last_of_groups = vec![None; groups.map_or(1, Groups::count)];
    let source = |(row, is_gap): (usize, bool)| {
        let last = &mut last_of_groups[groups.map_or(0, |groups| groups.of_rows()[row] as usize)];
        if is_gap { last.unwrap_or(row) } else { *last.insert(row) }
    };
    gaps.enumerate().map(source).collect()
}
