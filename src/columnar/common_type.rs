//! Finds the one type in which the cells of several columns meet.

use super::column::Column;
use super::column_type::{Decimals, NumberType, Width};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, DateKind, DateType, Unit, mixed_units};

/// Returns the type in which two types of date meet. It has the coarser tick, which reaches further. Dates without a
/// zone are read in the zone of the others.
fn common_date_type(a: DateType, b: DateType) -> DateType {
    let kind = match (a.kind, b.kind) {
        (DateKind::Day | DateKind::Wall, zoned @ DateKind::Zoned(_))
        | (zoned @ DateKind::Zoned(_), DateKind::Day | DateKind::Wall) => zoned,
        (own, other) => own.merged(other),
    };
    DateType { tick: a.tick.min(b.tick), kind }
}

/// Returns the type in which the cells of a row meet. A column whose cells are all missing has no say, and decimals
/// stay exact unless they meet floats.
pub fn common_type(columns: &[&Column]) -> Result<NumberType> {
    let types = columns.iter().map(|column| Ok((*column, column.number_type()?))).collect::<Result<Vec<_>>>()?;
    let typed = || types.iter().filter(|(column, _)| !column.column_type.is_blank);
    let deciding = if typed().next().is_some() { typed().collect() } else { Vec::from_iter(&types) };
    if let Some(&&(first, NumberType { unit: Some(mut unit), .. })) =
        deciding.iter().find(|(_, own)| own.unit.is_some())
    {
        for (column, own) in typed() {
            unit = match (unit, own.unit) {
                (Unit::Date(a), Some(Unit::Date(b))) => Unit::Date(common_date_type(a, b)),
                (a, b) if Some(a) == b => a,
                (a, b) => {
                    let mixed = mixed_units(Some(a), b);
                    return Err(Error::Type(message!("{mixed}: columns `{}` and `{}`", first.name, column.name)));
                }
            };
        }
        let is_zoneless = |(_, own): &(_, NumberType)| Unit::dates(own.unit).is_some_and(|own| own.kind.is_zoneless());
        if Unit::dates(Some(unit)).is_some_and(|all| all.kind == DateKind::Offsets) && typed().any(is_zoneless) {
            return Err(Error::Type(
                Remedy::NameZone.after("dates without a zone meet instants that have no one zone"),
            ));
        }
        return Ok(NumberType::measuring(unit));
    }
    let dtype = DType::common_of(deciding.iter().map(|(_, own)| own.dtype)).unwrap_or(DType::Float64);
    let are_exact = deciding.iter().all(|(_, own)| own.decimals.is_some() || own.dtype.is_integer());
    Ok(match deciding.iter().filter_map(|(_, own)| own.scale()).max() {
        Some(scale) if are_exact => {
            Decimals { scale, width: if dtype == DType::Int64 { Width::Int64 } else { Width::Int256 } }.into()
        }
        _ => dtype.into(),
    })
}
