use super::rereading::lanes;
use super::subjects::{Subject, across, asked_as, columns_of, of_any, repeated, table_of};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::layout;
use crate::order::{self, Giving, Ranking};
use crate::reduction::Reduction;
use crate::remedy::Remedy;
use crate::shape::DType;
use crate::table::answer::Reduced;
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::data::Data;
use crate::table::inputs::Input;
use crate::table::lone::of_one_column;
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Question, Scope};

/// The largest or smallest values of each lane, or their positions. Those of a table's columns keep their names.
pub fn top(gpu: &Gpu, contents: &Contents, scope: &Scope, ranking: Ranking, giving: Giving) -> Result<Reduced> {
    let unit_of = |unit: Option<_>| unit.filter(|_| giving == Giving::Values);
    let of_input = |gpu: &Gpu, input: &Input| {
        let rank = if giving == Giving::Values { order::top } else { order::arg_top };
        Ok(Quantity { array: rank(gpu, &input.arrays[0], ranking, &input.options)?, unit: unit_of(input.place.unit) })
    };
    let of_table = |table: &Contents, question: Question| match question.direction(&table.known_shape())? {
        Direction::Across => across(gpu, table, question, &of_input).map(Reduced::Array),
        Direction::Both | Direction::Neither => Err(Error::Axis("a ranking runs along exactly one axis".into())),
        Direction::Down if question.scope.by.is_some() => {
            Err(Error::Options(Remedy::NameRankedColumn.after("the rows of each group are ranked by one column")))
        }
        Direction::Down => {
            let mut lanes = lanes(gpu, table, question, Direction::Down)?;
            let results = order::top_of(gpu, &mut *lanes.passes, ranking, giving, &question.scope.options)?;
            let (rows, mut columns) = (results.iter().map(|(_, longest)| *longest).max().unwrap_or(0), Vec::new());
            for (place, (results, _)) in lanes.places.iter().zip(results) {
                let by_rows = layout::slice(&layout::transpose(&results), 0, 0, rows, 1)?;
                let own = if place.has_column_axis { by_rows } else { layout::index(&by_rows, 1, 0)? };
                columns.extend(columns_of(place, unit_of(place.unit), own));
            }
            table_of(rows, Vec::new(), columns).map(Reduced::Table)
        }
    };
    // Rounding keeps order, so only positions need the digits of decimals.
    let reduction = if giving == Giving::Values { Reduction::Max } else { Reduction::ArgMax };
    of_any(gpu, contents, asked_as(reduction, scope), true, |subject, question| match subject {
        Subject::Array(input) => of_input(gpu, &input).map(Reduced::Array),
        Subject::Table(table) => of_table(table, question),
    })
}

/// The rows of a table that rank first by a column, group after group. Their positions are a list, or follow their
/// keys.
pub fn top_rows(
    gpu: &Gpu,
    table: &Contents,
    scope: &Scope,
    column: &str,
    ranking: Ranking,
    giving: Giving,
) -> Result<Contents> {
    table.select(&[column.into()])?;
    let scope = &Scope { only: Some(column.into()), numeric_only: false, ..scope.clone() };
    let question = asked_as(Reduction::ArgMax, scope);
    if question.direction(&table.known_shape())? != Direction::Down {
        return Err(Error::Axis("a column ranks the rows of a table, which are axis 0".into()));
    }
    let mut lanes = of_one_column(lanes(gpu, table, question, Direction::Down))?;
    let (mut sizes, mut rows) = (vec![0; lanes.groups], Vec::new());
    for [group, row] in order::top_positions(gpu, &mut *lanes.passes, ranking, &scope.options)? {
        sizes[group] += 1;
        rows.push(row as i64);
    }
    if giving == Giving::Values {
        return table.take(gpu, 0, &rows);
    }
    let positions = Values::whole(DType::Int64, bytemuck::cast_slice(&rows).into());
    let positions = Quantity::plain(Array::lazy(gpu, positions.stored(&[rows.len()])));
    if lanes.keys.is_empty() {
        return Ok(Data::Array(positions).into());
    }
    let keys = repeated(gpu, &lanes.keys, sizes.into_iter())?;
    Ok(table_of(rows.len(), keys, vec![(0, Column::computed(column, positions))])?.into())
}
