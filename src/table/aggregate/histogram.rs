//! Takes the histogram of an array, or of a table's one column.

use super::lanes::{Lanes, OrderStatistic};
use super::results::{Columns, keys_of, repeated};
use super::scope::{Direction, Scope, of_one_column};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::order::{self, Bins, Histogram};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};
use crate::table::batch::Batch;
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::quantity::Quantity;

/// Returns a histogram as a table with the columns `from`, `to` and `count`, after any keys. Unless `bins` is only a
/// count, its numbers are in `unit`.
pub fn histogram(gpu: &Gpu, dataset: &Dataset, scope: &Scope, bins: &Bins, unit: Option<Unit>) -> Result<Batch> {
    let check_unit = |own: Option<Unit>| match own {
        Some(Unit::Date(_)) => Err(Error::Type("a date has no histogram".into())),
        _ if own != unit && !matches!(bins, Bins::Count(_)) => Err(Error::Type(mixed_units(own, unit))),
        _ => Ok(own),
    };
    if scope.by.is_some() && !dataset.is_table() {
        return Err(Error::Options("a histogram is grouped by a table's key columns, and this input has none".into()));
    }
    if !dataset.is_table() {
        scope.check_names_nothing()?;
    }
    bins.check()?;
    let Some(table) = dataset.table() else {
        let numbers = dataset.matrix(gpu)?;
        let (unit, options) = (check_unit(numbers.unit)?, numbers.described_in(&scope.options));
        return as_table(gpu, order::histogram(gpu, &numbers.array, bins, &options)?, unit, &keys_of(None));
    };
    let of_lanes = |lanes: &mut Lanes| {
        let [output] = &lanes.plan().program.outputs[..] else {
            let names = Vec::from_iter(lanes.plan().program.names().iter().map(|name| format!("`{name}`")));
            let found = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(Error::Shape(
                Remedy::PickColumn.after(format!("a histogram is of one column, and the table has {found:.300}")),
            ));
        };
        let unit = check_unit(output.column_type.unit())?;
        let options = lanes.blocks[0].numbers.described_in(&scope.options);
        let histogram = order::histogram_of(gpu, lanes, bins, output.column_type.narrow_floats, &options)?;
        as_table(gpu, histogram, unit, &lanes.keys)
    };
    let found = OrderStatistic { scope, needs_digits: true }.with_lanes(
        gpu,
        table,
        OutputForm::Numbers,
        Direction::Down,
        of_lanes,
    );
    if dataset.is_table() { found } else { of_one_column(found) }
}

/// Lays a histogram out as a table. An edge with a unit must be a whole number, so it is shown as the one that parts
/// the values in the same way.
fn as_table(gpu: &Gpu, Histogram { edges, counts }: Histogram, unit: Option<Unit>, keys: &Batch) -> Result<Batch> {
    let (bins, rows, mut columns) = (edges.len() - 1, counts.len(), Columns::default());
    let bytes_of = |place: usize| match (unit, edges[place]) {
        (None, edge) => edge.to_le_bytes(),
        (Some(_), edge) => {
            let whole = order::digits_beside(edge, 0, place < bins);
            i64::try_from(whole).unwrap_or(if edge < 0.0 { i64::MIN } else { i64::MAX }).to_le_bytes()
        }
    };
    let ends = Vec::from_iter((0..bins).flat_map(|bin| [bin, bin + 1]).flat_map(bytes_of)).repeat(keys.rows);
    let ends = Values::whole(if unit.is_some() { DType::Int64 } else { DType::Float64 }, ends);
    let names = ["from", "to", "count"];
    columns.add(gpu, &names, &[0, 1], &Quantity::new(Array::lazy(gpu, ends.into_unread(&[rows, 2])), unit))?;
    columns.add(gpu, &names, &[2], &counts.into())?;
    columns.after(rows, repeated(keys, |_| bins).columns)
}
