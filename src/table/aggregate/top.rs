//! Finds the rows of a table that have the largest or the smallest values of a column (top-k).

use super::lanes::{Lanes, OrderStatistic};
use super::leaders::Leaders;
use super::results::{Columns, keys_of};
use super::route::prefers_host;
use super::scope::{Direction, Scope};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::order::{self, Giving, Ranking};
use crate::shape::DType;
use crate::table::batch::Batch;
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{fold, run};

struct Leading {
    /// The group and the row number of each row that is among the top ones.
    found: Vec<[usize; 2]>,
    keys: Batch,
    /// The cells of the top rows, if the pass that found them has kept them.
    rows: Option<Batch>,
}

/// Finds the top rows of each group, on the host if it can and otherwise with kernels.
fn leading_rows(gpu: &Gpu, table: &Table, scope: &Scope, ranking: Ranking, giving: Giving) -> Result<Leading> {
    order::check_ranking_options(&scope.options)?;
    let (mut request, width) =
        (scope.request(table, OutputForm::NumbersOrDates)?, if giving == Giving::Values { table.width() } else { 0 });
    request.columns.splice(..0, (0..width).map(|place| (place, OutputForm::Cells)));
    let on_host = run(gpu, table, &request, |plan| {
        let outputs = &plan.program.outputs;
        let leaders = Leaders::new(outputs[width].column_type.number_type(&outputs[width].name)?, ranking, width);
        let Some(leaders) = leaders.filter(|_| prefers_host(plan) && scope.options.chunks.is_none()) else {
            return Ok(None);
        };
        if plan.has_long_decimals_in(width..width + 1, false)? {
            return Ok(None);
        }
        let (folded, row_of) = (fold(plan, (0..=width).collect(), leaders)?, plan.row_of_position());
        let found = Vec::from_iter(folded.state.positions().map(|(group, position)| [group, row_of(position)]));
        // Without any row, the kept cells would not say what each column holds.
        let mut rows =
            (width > 0 && !found.is_empty()).then(|| Batch::new(found.len(), folded.state.into_columns(outputs)));
        rows.iter_mut().for_each(|rows| rows.origin = table.source.origin);
        Ok(Some(Leading { found, keys: keys_of(folded.ids.as_ref()), rows }))
    })?;
    let of_lanes = |lanes: &mut Lanes| {
        Ok(Leading {
            found: order::top_positions(gpu, lanes, ranking, &scope.options)?,
            keys: lanes.keys.clone(),
            rows: None,
        })
    };
    let by_kernels = || {
        OrderStatistic { scope, needs_digits: true }.with_lanes(
            gpu,
            table,
            OutputForm::NumbersOrDates,
            Direction::Down,
            of_lanes,
        )
    };
    on_host.map_or_else(by_kernels, Ok)
}

/// Returns the rows of a table that rank first by a column, group after group. If positions are asked for, they come as
/// a list, or as a column after the keys.
pub fn top_rows(
    gpu: &Gpu,
    table: &Table,
    scope: &Scope,
    column: &str,
    ranking: Ranking,
    giving: Giving,
) -> Result<Dataset> {
    let scope = &scope.clone().columns([column]);
    if table.places_of([column]).and_then(|_| scope.direction(table))? != Direction::Down {
        return Err(Error::Axis("a column ranks the rows of a table, which are axis 0".into()));
    }
    let Leading { found, keys, rows: kept } = leading_rows(gpu, table, scope, ranking, giving)?;
    let rows = Vec::from_iter(found.iter().map(|&[_, row]| row));
    if giving == Giving::Values {
        return Ok(kept.map_or_else(|| table.rows_at(gpu, &rows), Ok)?.into());
    }
    let positions = Values::whole(DType::Int64, rows.iter().flat_map(|&row| (row as i64).to_le_bytes()).collect());
    let positions = Quantity::from(Array::lazy(gpu, positions.into_unread(&[rows.len()])));
    let mut columns = Columns::default();
    if scope.by.is_none() {
        return Ok(positions.into());
    }
    columns.add(gpu, &[column], &[0], &positions)?;
    Ok(columns.after(rows.len(), keys.take(&Vec::from_iter(found.iter().map(|&[group, _]| group))).columns)?.into())
}
