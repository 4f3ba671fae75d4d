use super::rereading::lanes;
use super::subjects::{asked_as, repeated, table_of};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::order::{self, Bins, Histogram};
use crate::reduction::Reduction;
use crate::remedy::Remedy;
use crate::shape::{DType, Unit, mixed_units};
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::data::Data;
use crate::table::frame::Frame;
use crate::table::lone::of_one_column;
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Scope};

/// The table `from to count`, after any keys. Unless the bins are only counted, their numbers are of `unit`.
pub fn histogram(gpu: &Gpu, contents: &Contents, scope: &Scope, bins: &Bins, unit: Option<Unit>) -> Result<Frame> {
    let check_unit = |own: Option<Unit>| match own {
        Some(Unit::Date(_)) => Err(Error::Type("a date has no histogram".into())),
        _ if own != unit && !matches!(bins, Bins::Count(_)) => Err(Error::Type(mixed_units(own, unit))),
        _ => Ok(own),
    };
    if scope.by.is_some() && !contents.is_table() {
        return Err(Error::Options("a histogram is grouped by a table's key columns, and this input has none".into()));
    }
    bins.check()?;
    let question = asked_as(Reduction::Stddev { sample: false }, scope);
    let mut lanes = match contents {
        Contents::AtHand(Data::Array(numbers)) => {
            let unit = check_unit(numbers.unit)?;
            return as_table(gpu, order::histogram(gpu, &numbers.array, bins, &scope.options)?, unit, &[], 1);
        }
        Contents::Column(table) => of_one_column(lanes(gpu, table, question, Direction::Down))?,
        _ => lanes(gpu, contents, question, Direction::Down)?,
    };
    let names: Vec<String> =
        lanes.places.iter().flat_map(|place| &place.columns).map(|(_, name)| format!("`{name}`")).collect();
    if names.len() != 1 {
        let found = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(Error::Shape(
            Remedy::PickColumn.after(format!("a histogram is of one column, and the table has {found:.300}")),
        ));
    }
    let unit = check_unit(lanes.places[0].unit)?;
    let scale = lanes.options[0].scale();
    let found = order::histogram_of(gpu, &mut *lanes.passes, bins, scale, lanes.narrow_floats, &scope.options)?;
    as_table(gpu, found, unit, &lanes.keys, lanes.groups)
}

/// An edge with a unit is a whole number: the one at which the same values cross it.
fn as_table(
    gpu: &Gpu,
    Histogram { edges, counts }: Histogram,
    unit: Option<Unit>,
    keys: &[Column],
    groups: usize,
) -> Result<Frame> {
    let (bins, rows) = (edges.len() - 1, counts.len());
    let of_edges = |first: usize| {
        let bytes_of = |place: usize| match (unit, edges[place]) {
            (None, edge) => edge.to_le_bytes(),
            (Some(_), edge) => {
                let whole = order::digits_beside(edge, 0, place < bins);
                i64::try_from(whole).unwrap_or(if edge < 0.0 { i64::MIN } else { i64::MAX }).to_le_bytes()
            }
        };
        let bytes = Vec::from_iter((first..first + bins).flat_map(bytes_of)).repeat(groups);
        let dtype = if unit.is_some() { DType::Int64 } else { DType::Float64 };
        Quantity { array: Array::lazy(gpu, Values::whole(dtype, bytes).stored(&[rows])), unit }
    };
    let own = [("from", of_edges(0)), ("to", of_edges(1)), ("count", Quantity::plain(counts.whole_storage()))];
    let own = own.map(|(name, numbers)| Column::computed(name, numbers)).into_iter().enumerate().collect();
    table_of(rows, repeated(gpu, keys, std::iter::repeat_n(bins, groups))?, own)
}
