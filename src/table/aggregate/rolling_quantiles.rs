//! Takes one or several quantiles of rolling windows.

use super::quantile::Quantiles;
use super::results::Reduced;
use super::running::{RunningStatistic, run_along};
use super::scope::Scope;
use super::window_extent::WindowExtent;
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::running::Rolling;
use crate::table::dataset::Dataset;
use crate::table::quantity::Quantity;

/// Returns the quantiles of windows. A list of quantiles adds a first axis to an array.
pub fn rolling_quantiles(
    gpu: &Gpu,
    dataset: &Dataset,
    scope: &Scope,
    asked: Quantiles,
    extent: &WindowExtent,
) -> Result<Reduced> {
    let one = |&fraction: &f64| {
        run_along(
            gpu,
            dataset,
            scope,
            &RunningStatistic::Window(Rolling::Quantile(fraction, asked.method), extent.clone()),
        )
    };
    if !asked.is_list {
        return one(&asked.fractions[0]);
    }
    if dataset.is_table() {
        return Err(Error::Options("the windows of a table take one quantile at a time".into()));
    }
    let array = |fraction| match one(fraction)?.into_array(gpu)? {
        Some(Reduced::Array(results)) => Ok(results),
        _ => unreachable!("an array gives an array"),
    };
    let all: Vec<Quantity> = asked.fractions.iter().map(array).collect::<Result<_>>()?;
    let first = all.first().ok_or_else(|| Error::Value("give at least one quantile".into()))?;
    let rows = all.iter().map(|own| own.array.viewed(own.array.layout.with_axis(0, 1, 0)));
    Ok(Reduced::Array(first.with(gpu::joined(gpu, rows.collect())?)))
}
