//! Compares what two handles stand for: arrays with their units, and tables column by column.
//!
//! Two tables are scanned side by side, and their batches are cut to the same rows. Text and dates are compared on the
//! host.

#[cfg(feature = "plugin")]
mod arrays;
mod cells;
mod columns;
mod matching;

#[cfg(feature = "plugin")]
pub use arrays::compare_arrays;

use super::batch::Batch;
use super::bind::{OutputForm, Request};
use super::description::Table;
use super::scheduler::{Batches, run};
use crate::columnar::Column;
use crate::comparison::{Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::Unit;
use columns::ColumnComparer;
use matching::Matching;
use std::collections::HashMap;

/// The result of comparing two arrays, or two columns.
pub struct Compared {
    pub comparison: Comparison,
    /// The unit of the differences.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    pub unit: Option<Unit>,
    /// The actual and the expected cell that are furthest off, each as a column of one row.
    pub worst: Option<[Column; 2]>,
    /// The keys of the worst cells, as one row, if the rows were matched by key.
    pub keys: Option<Batch>,
}

impl From<Comparison> for Compared {
    fn from(comparison: Comparison) -> Self {
        Self { comparison, unit: None, worst: None, keys: None }
    }
}

/// Compares the columns of each name that either table has.
pub fn compare_tables(gpu: &Gpu, sides: [&Table; 2], tolerance: Tolerance) -> Result<Vec<(String, Compared)>> {
    tolerance.check()?;
    let names = paired(&sides[0].names(), &sides[1].names());
    let shared: Vec<[usize; 2]> =
        names.iter().filter_map(|&(_, [actual, expected])| Some([actual?, expected?])).collect();
    let tables = [0, 1].map(|side| sides[side].columns_at(shared.iter().map(|places| places[side])));
    let mut compared =
        if shared.is_empty() { Vec::new() } else { compare_columns(gpu, tables.each_ref(), tolerance)? }.into_iter();
    let row = |(name, places): (&str, [Option<usize>; 2])| match places {
        [Some(_), Some(_)] => (name.into(), compared.next().expect("there is one for each shared name")),
        [actual, _] => (name.into(), Comparison::of_one_side(actual.is_some()).into()),
    };
    Ok(names.into_iter().map(row).collect())
}

/// Compares the columns as [`compare_tables`] does, with the rows matched by key. The position of the worst cell is
/// then a row of the actual side, or else a row that only the expected side has.
pub fn compare_by_keys(
    gpu: &Gpu,
    sides: [&Table; 2],
    keys: &[String],
    tolerance: Tolerance,
) -> Result<Vec<(String, Compared)>> {
    tolerance.check()?;
    let matching = Matching::new(gpu, sides, keys)?;
    let matched =
        |side: usize| Ok::<_, Error>(Table::from(sides[side].reject(keys)?.rows_at(gpu, &matching.rows[side])?));
    let mut others: HashMap<_, _> = compare_tables(gpu, [&matched(0)?, &matched(1)?], tolerance)?.into_iter().collect();
    let compared = |name: &str| match others.remove(name) {
        None => matching.of_key(name),
        Some(mut compared) => {
            if let Some([row]) = compared.comparison.worst.as_deref_mut() {
                *row = matching.rows[0][*row];
                compared.keys = Some(matching.keys[0].take(&[*row]));
            }
            compared
        }
    };
    let names = Vec::from_iter(paired(&sides[0].names(), &sides[1].names()).into_iter().map(|(name, _)| name));
    Ok(names.iter().map(|&name| name.into()).zip(names.iter().copied().map(compared)).collect())
}

/// Compares two tables of one width, the first column with the first and so on.
fn compare_columns(gpu: &Gpu, tables: [&Table; 2], tolerance: Tolerance) -> Result<Vec<Compared>> {
    let width = tables[0].width();
    let unequal = |[actual, expected]: [usize; 2]| {
        Vec::from_iter((0..width).map(|_| Comparison::of_other_shapes(&[actual], &[expected]).into()))
    };
    if let [Some(actual), Some(expected)] = tables.map(Table::rows_if_known)
        && actual != expected
    {
        return Ok(unequal([actual, expected]));
    }
    let compare = |mut sides: [Batches; 2]| {
        let mut columns = Vec::from_iter((0..width).map(|_| ColumnComparer::new(tolerance)));
        let (gpu, rows) = (&gpu.for_steps(), sides[0].portion_rows().min(sides[1].portion_rows()));
        loop {
            let [actual, expected] = [sides[0].next_rows(rows)?, sides[1].next_rows(rows)?];
            if actual.rows == expected.rows {
                for (place, column) in columns.iter_mut().enumerate() {
                    column.push(gpu, [&actual, &expected], place)?;
                }
            }
            if !(sides[0].has_more()? | sides[1].has_more()?) {
                break;
            }
        }
        let rows = sides.map(|side| side.given);
        Ok(if rows[0] == rows[1] {
            columns.into_iter().map(|own| own.finish(rows[0])).collect()
        } else {
            unequal(rows)
        })
    };
    let [actual, expected] = tables.map(|table| Request::of_all(table, OutputForm::Cells));
    run(gpu, tables[0], &actual, |left| {
        run(gpu, tables[1], &expected, |right| compare([Batches::new(left)?, Batches::new(right)?]))
    })
}

/// Returns the names of both sides, those of the actual side first. Each name comes with its place on each side that
/// has it.
pub fn paired<'a>(actual: &[&'a str], expected: &[&'a str]) -> Vec<(&'a str, [Option<usize>; 2])> {
    let mut unpaired: HashMap<&str, usize> = expected.iter().copied().zip(0..).collect();
    let mut names =
        Vec::from_iter(actual.iter().zip(0..).map(|(&name, place)| (name, [Some(place), unpaired.remove(name)])));
    names.extend(expected.iter().filter_map(|&name| Some((name, [None, Some(unpaired.remove(name)?)]))));
    names
}
