//! Compares what two handles stand for: arrays with their units, and tables column by column.

mod abreast;
mod cells;
mod columns;

use super::column::Column;
use super::contents::Contents;
use super::data::Data;
use super::quantity::Quantity;
use crate::comparison::{self, Comparison, Tolerance, paired};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::layout;
use crate::shape::{Unit, mixed_units, unravel};
use columns::Columns;

pub struct Compared {
    pub comparison: Comparison,
    /// That of the differences.
    pub unit: Option<Unit>,
    /// The actual and the expected cell that are furthest off, each as a column of one row.
    pub worst: Option<[Column; 2]>,
}

impl From<Comparison> for Compared {
    fn from(comparison: Comparison) -> Self {
        Self { comparison, unit: None, worst: None }
    }
}

/// The actual and the expected side are both arrays, or columns that stand for them.
pub fn compare_arrays(gpu: &Gpu, sides: [&Contents; 2], tolerance: Tolerance) -> Result<Compared> {
    tolerance.check()?;
    if let [Contents::AtHand(Data::Array(actual)), Contents::AtHand(Data::Array(expected))] = sides
        && ![actual, expected].iter().any(|side| matches!(side.unit, Some(Unit::Date(_))))
    {
        return of_numbers(gpu, [actual, expected], tolerance);
    }
    // The rows of a streamed column are counted as they are compared.
    let shape = match sides.map(Contents::rank) {
        [1, 1] => None,
        _ => match [sides[0].shape(gpu)?, sides[1].shape(gpu)?] {
            [actual, expected] if actual != expected => {
                return Ok(Comparison::of_other_shapes(&actual, &expected).into());
            }
            [shape, _] => Some(shape),
        },
    };
    let mut compared = of_columns(gpu, [&as_table(gpu, sides[0])?, &as_table(gpu, sides[1])?], tolerance)?.remove(0);
    if let (Some(worst), Some(shape)) = (&mut compared.comparison.worst, shape) {
        *worst = unravel(worst[0], &shape);
    }
    Ok(compared)
}

/// One for each name that either table has.
pub fn compare_tables(gpu: &Gpu, sides: [&Contents; 2], tolerance: Tolerance) -> Result<Vec<(String, Compared)>> {
    tolerance.check()?;
    let names = paired(&sides[0].names(), &sides[1].names());
    let shared: Vec<[usize; 2]> =
        names.iter().filter_map(|&(_, [actual, expected])| Some([actual?, expected?])).collect();
    let tables = [0, 1].map(|side| sides[side].columns_at(shared.iter().map(|places| places[side]).collect(), true));
    let mut compared =
        if shared.is_empty() { Vec::new() } else { of_columns(gpu, tables.each_ref(), tolerance)? }.into_iter();
    let row = |(name, places): (&str, [Option<usize>; 2])| match places {
        [Some(_), Some(_)] => (name.into(), compared.next().expect("there is one for each shared name")),
        [actual, _] => (name.into(), Comparison::of_one_side(actual.is_some()).into()),
    };
    Ok(names.into_iter().map(row).collect())
}

fn of_numbers(gpu: &Gpu, sides @ [actual, expected]: [&Quantity; 2], tolerance: Tolerance) -> Result<Compared> {
    if actual.unit != expected.unit {
        return Ok(Comparison::impossible(mixed_units(actual.unit, expected.unit)).into());
    }
    let comparison = comparison::compare(gpu, &actual.array, &expected.array, tolerance)?;
    let cell_at = |index: &[usize], side: &Quantity| {
        Column::computed("", side.with(side.array.viewed(side.array.layout.at(index))).as_column())
    };
    let worst = comparison.worst.as_ref().map(|index| sides.map(|side| cell_at(index, side)));
    Ok(Compared { comparison, unit: actual.unit, worst })
}

/// All the cells of an array as one column.
fn as_table(gpu: &Gpu, array: &Contents) -> Result<Contents> {
    match array {
        Contents::AtHand(Data::Array(numbers)) => {
            let flat = Contents::from(Data::Array(numbers.with(layout::reshape(gpu, &numbers.array, &[-1])?)));
            Ok(Data::Table(flat.frame(gpu)?).into())
        }
        Contents::Column(table) => Ok((**table).clone()),
        table => Ok(table.clone()),
    }
}

/// Compares two tables of one width, the first column with the first and so on.
fn of_columns(gpu: &Gpu, tables: [&Contents; 2], tolerance: Tolerance) -> Result<Vec<Compared>> {
    let width = tables[0].names().len();
    let unequal = |[actual, expected]: [usize; 2]| {
        Vec::from_iter((0..width).map(|_| Comparison::of_other_shapes(&[actual], &[expected]).into()))
    };
    if let [Some(actual), Some(expected)] = tables.map(Contents::rows_if_known)
        && actual != expected
    {
        return Ok(unequal([actual, expected]));
    }
    let steps = gpu.for_steps();
    loop {
        let mut columns = Vec::from_iter((0..width).map(|_| Columns::new(tolerance)));
        let rows = abreast::read(gpu, tables, |[actual, expected], first_row| {
            let mut pairs = columns.iter_mut().zip(actual.columns.iter().zip(&expected.columns));
            pairs.try_for_each(|(own, (left, right))| own.push(&steps, [left, right], first_row, actual.rows))
        })?;
        match rows {
            None => {}
            Some([rows, expected]) if rows == expected => {
                return Ok(columns.into_iter().map(|own| own.finish(rows)).collect());
            }
            Some(rows) => return Ok(unequal(rows)),
        }
    }
}
