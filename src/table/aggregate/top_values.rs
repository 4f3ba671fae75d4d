//! Finds the largest or the smallest values of each lane of an array or a table (top-k), or their positions.

use super::lanes::{Lanes, OrderStatistic};
use super::results::{Columns, Reduced};
use super::scope::{Direction, Scope};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::layout;
use crate::order::{self, Giving, Ranking};
use crate::remedy::Remedy;
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;

/// Returns the top values of each lane, or their positions. The results for a table's columns keep their names.
pub fn top(gpu: &Gpu, dataset: &Dataset, scope: &Scope, ranking: Ranking, giving: Giving) -> Result<Reduced> {
    let results_of =
        |numbers: &Quantity, results| Quantity::new(results, numbers.unit.filter(|_| giving == Giving::Values));
    let of_array = |gpu: &Gpu, numbers: &Quantity| {
        let rank = if giving == Giving::Values { order::top } else { order::arg_top };
        Ok(results_of(numbers, rank(gpu, &numbers.array, ranking, &scope.options)?))
    };
    let of_lanes = |lanes: &mut Lanes| {
        let results = order::top_of(gpu, lanes, ranking, giving, &scope.options)?;
        let (rows, mut columns) = (results.iter().map(|(_, longest)| *longest).max().unwrap_or(0), Columns::default());
        for (block, (results, _)) in lanes.blocks.iter().zip(results) {
            let by_rows = results_of(&block.numbers, layout::slice(&layout::transpose(&results), 0, 0, rows, 1)?);
            columns.add(gpu, &lanes.plan().program.names(), &block.columns, &by_rows)?;
        }
        columns.after(rows, Vec::new()).map(Reduced::Table)
    };
    let of_table = |table: &Table, statistic: OrderStatistic| match statistic.scope.direction(table)? {
        Direction::Across => statistic.across(gpu, table, of_array).map(Reduced::Array),
        Direction::Both | Direction::Neither => Err(Error::Axis("a ranking runs along exactly one axis".into())),
        Direction::Down if scope.by.is_some() => {
            Err(Error::Options(Remedy::NameRankedColumn.after("the rows of each group are ranked by one column")))
        }
        Direction::Down => statistic.with_lanes(gpu, table, OutputForm::NumbersOrDates, Direction::Down, of_lanes),
    };
    let statistic = OrderStatistic { scope, needs_digits: giving == Giving::Positions };
    statistic
        .of_any(gpu, dataset, |numbers| of_array(gpu, numbers).map(Reduced::Array), of_table)?
        .with_own_offsets(gpu, dataset, scope)
}
