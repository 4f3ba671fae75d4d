//! Takes several statistics of each group at once, and evaluates expressions over them.
//!
//! ```text
//! fields ──split──▶ measures of columns ──share──▶ jobs ──one pass──▶ a column for each measure ──formulas──▶ fields
//! ```
//!
//! A *measure* is one statistic of one expression, and a column that is narrowed to some rows is one with missing
//! cells. Measures of one input share a *job* if they can: sums, means and variances; the two extremes; quantiles. All
//! jobs take one pass, by either route, and the formulas are then new columns of the table of results.
//!
//! A distinct count, or a quantile on the processor, gives up when it outgrows its memory, and the rest of the pass
//! goes on. `passes.rs` then makes the further passes that it needs.

mod jobs;
mod on_host;
mod on_kernels;
mod partial;
mod passes;
mod split;
mod steps;

pub use partial::{merge_fields, partial_fields};

use super::results::Columns;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::table::batch::Batch;
use crate::table::description::Table;
use crate::table::expr::Expr;
use jobs::Jobs;
use split::Split;

/// Returns the keys and then the fields, with a row for each group. Without keys, there is one group.
pub fn aggregate(gpu: &Gpu, table: &Table, keys: Option<&[String]>, fields: &[(String, Expr)]) -> Result<Batch> {
    let split = Split::new(table, keys, fields, false)?;
    let (keys, measures) = match Jobs::shared(&split).columns(gpu) {
        // There are no rows, so a mean has no value. A sum that shares its state does have one, so the measures are
        // taken again apart.
        Err(Error::Empty(_)) => Jobs::apart(&split).columns(gpu),
        found => found,
    }?;
    let fields = split::evaluate_formulas(gpu, Batch::new(keys.rows, measures), &split.formulas)?;
    let mut result = Columns::from(fields.columns).after(keys.rows, keys.columns)?;
    result.origin = table.source.origin;
    Ok(result)
}
