//! What a picture knows of some cells, which is their summary.

use super::scale::{Point, Scale, as_float};
use crate::columnar::{Cell, Column};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Options, Statistic, WithoutGroups};
use crate::shape::Unit;
use crate::table::aggregate::{self, Aggregate, Reduced, SUMMARY};
use crate::table::{Dataset, Scope};
use indicatif::HumanCount;
use std::collections::HashMap;

/// The summary of one lane.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub missing: u64,
    pub nan: u64,
    pub inf: u64,
    /// The least and the greatest finite value, if there is one.
    pub range: Option<Scale>,
    /// Dates have none.
    pub mean: Option<Point>,
    pub stddev: Option<f64>,
}

/// The summaries of the lanes of one column, or of an array.
pub struct Series {
    pub name: String,
    /// Whether it has numbers or dates. Text has only counts.
    pub has_values: bool,
    pub unit: Option<Unit>,
    pub lanes: Vec<Spread>,
}

impl Series {
    /// Returns the scale that holds all its finite values, if there are any.
    pub fn scale(&self) -> Option<Scale> {
        Scale::of(self.lanes.iter().filter_map(|lane| lane.range).flat_map(|range| [range.least, range.greatest]))
    }

    /// Returns the numbers of its cells that are NaN, infinite and missing, each with a word for them.
    pub fn gap_counts(&self) -> [(u64, &'static str); 3] {
        let total = |count: fn(&Spread) -> u64| self.lanes.iter().map(count).sum();
        [(total(|own| own.nan), "NaN"), (total(|own| own.inf), "infinite"), (total(|own| own.missing), "missing")]
    }

    /// Says how many of its cells have no place on a scale, as in "1 NaN, 3 missing". It is empty if all have one.
    pub fn gaps(&self) -> String {
        let present = self.gap_counts().into_iter().filter(|&(count, _)| count > 0);
        Vec::from_iter(present.map(|(count, kind)| format!("{} {kind}", HumanCount(count)))).join(", ")
    }
}

/// Returns a cell as a point, if it has a place on a scale.
pub fn point(cell: Cell) -> Option<Point> {
    match cell {
        Cell::Bool(value) => Some(Cell::Int(value.into())),
        Cell::Int(value) => Some(Cell::Int(value)),
        Cell::Large(value) => Some(Cell::Large(value)),
        Cell::Float(value) if value.is_finite() => Some(Cell::Float(value)),
        Cell::Measure(value, unit) => Some(Cell::Measure(value, unit)),
        Cell::Date(date) => Some(Cell::Date(date)),
        _ => None,
    }
}

fn columns_of(gpu: &Gpu, result: Option<Reduced>) -> Result<Vec<Column>> {
    Ok(match result {
        None => Vec::new(),
        Some(Reduced::Array(numbers)) => vec![numbers.to_column(gpu, "")?],
        Some(Reduced::Column(column)) => vec![Column { name: String::new(), ..column.columns[0].clone() }],
        Some(Reduced::Record(table) | Reduced::Table(table)) => table.columns,
    })
}

/// Summarizes each column of a table, or an array. Returns the keys of any groups too.
pub fn summarize(gpu: &Gpu, dataset: &Dataset, scope: &Scope) -> Result<(Vec<Column>, Vec<Series>)> {
    let results =
        aggregate::reduce(gpu, dataset, Aggregate { statistic: Statistic::Summary, other: None, scope }, &|_| Ok(()))?;
    let results = results.into_iter().map(|result| columns_of(gpu, result)).collect::<Result<Vec<_>>>()?;
    let mut by_name = HashMap::new();
    for (field, columns) in SUMMARY.into_iter().zip(&results) {
        by_name.extend(columns.iter().filter(|column| !column.is_index).map(|column| ((field, &column.name), column)));
    }
    let series = |counts: &Column| {
        let column = |field| by_name.get(&(field, &counts.name));
        let spread = |lane: usize| {
            let get = |field| point(column(field)?.cells.get(lane));
            let count = |field| if let Some(Cell::Int(count)) = get(field) { count as u64 } else { 0 };
            Spread {
                missing: count("missing"),
                nan: count("nan"),
                inf: count("inf"),
                range: get("min").zip(get("max")).map(|(least, greatest)| Scale { least, greatest }),
                mean: get("mean"),
                stddev: get("stddev").map(as_float),
            }
        };
        Series {
            name: counts.name.clone(),
            has_values: column("min").is_some(),
            unit: column("min").and_then(|least| least.column_type.unit()),
            lanes: (0..counts.cells.len()).map(spread).collect(),
        }
    };
    let (keys, counts): (Vec<&Column>, Vec<&Column>) = results[0].iter().partition(|column| column.is_index);
    Ok((keys.into_iter().cloned().collect(), counts.into_iter().map(series).collect()))
}

/// Summarizes an array, or a table's only column, with some options.
pub fn summarize_one(gpu: &Gpu, dataset: &Dataset, options: Options<impl WithoutGroups>) -> Result<Series> {
    Ok(summarize(gpu, dataset, &Scope::new().options(options))?.1.remove(0))
}
