//! Matches the rows of two tables by their keys.

use super::Compared;
use crate::columnar::{Cell, Chunk, Column, Date, GroupIds, Mixed, check_key_names, read_date};
use crate::comparison::Comparison;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plan::runs_of;
use crate::table::batch::Batch;
use crate::table::description::Table;
use std::ops::Range;

const SIDES: [&str; 2] = ["actual", "expected"];

/// A one-to-one join of the actual and the expected table.
pub struct Matching {
    /// The key columns of each side.
    pub keys: [Batch; 2],
    /// The rows of each side that have a partner, in the order of the actual side's rows.
    pub rows: [Vec<usize>; 2],
    /// The side and the number of the first row that has no partner.
    first_alone: Option<(usize, usize)>,
}

/// Converts some `rows` of a key column, so that they can be matched with the `other` side's. A text file can hold a
/// date or a code only as text, and each format has its own type for the same number.
fn as_keys(column: &Column, other: &Column, rows: Range<usize>) -> Chunk {
    let (own_type, other_type) = (&column.column_type, &other.column_type);
    let (as_dates, as_text) = (other_type.holds_dates(), own_type.has_text() || other_type.has_text());
    let is_on_wall = other_type.date_type().is_some_and(|dates| dates.kind.is_zoneless());
    let as_key = |date: Date| Cell::Date(if is_on_wall { date.wall_clock() } else { date });
    let mut keys = Mixed::default();
    for (_, chunk) in column.cells.within(rows) {
        for cell in chunk.as_it_came().iter().map(Cell::without_empty_field) {
            match cell {
                Cell::Date(date) => keys.push(as_key(date)),
                Cell::Text(_) | Cell::Spelled(..)
                    if as_dates && let Ok(date) = read_date(cell, own_type.date_order()) =>
                {
                    keys.push(as_key(date))
                }
                _ if as_text && let Some(text) = cell.text() => keys.push(Cell::Text(&text)),
                Cell::Decimal(..) if other_type.scale().is_some() => keys.push(cell),
                // As a key, `NA` is not null.
                Cell::Text(text) | Cell::Spelled(text, _) if matches!(cell.resolved(), Cell::Null) => {
                    keys.push(Cell::Text(text))
                }
                _ => keys.push(own_type.show(cell)),
            }
        }
    }
    Chunk::of_mixed(keys)
}

impl Matching {
    pub fn new(gpu: &Gpu, sides: [&Table; 2], names: &[String]) -> Result<Self> {
        check_key_names(names)?;
        let keys = [sides[0].select(names)?.collect(gpu)?, sides[1].select(names)?.collect(gpu)?];
        let mut ids = GroupIds::new(names, true);
        // Each key may have one row on each side.
        let mut places = Vec::<[Option<usize>; 2]>::new();
        for (side, own) in keys.iter().enumerate() {
            for rows in runs_of(0..own.rows, gpu.tuning().morsel_rows) {
                gpu.report_progress(rows.start, own.rows)?;
                let columns = own
                    .columns
                    .iter()
                    .zip(&keys[1 - side].columns)
                    .map(|(column, other)| as_keys(column, other, rows.clone()));
                let of_rows = ids.of_rows(&Vec::from_iter(columns))?;
                ids.check_room(2 * size_of::<[Option<usize>; 2]>())?;
                places.resize(ids.count(), [None; 2]);
                for (row, id) in rows.zip(of_rows) {
                    if let Some(earlier) = places[id as usize][side].replace(row) {
                        let key = Vec::from_iter(
                            own.columns.iter().map(|column| format!("`{}` is {}", column.name, column.cells.get(row))),
                        );
                        return Err(Error::Value(message!(
                            "a key is repeated on the {} side: in rows {earlier} and {row}, {}; sum by it first, or add another key",
                            SIDES[side],
                            key.join(" and ")
                        )));
                    }
                }
            }
        }
        let matched = |side: usize| Vec::from_iter(places.iter().filter_map(|rows| rows[1 - side].and(rows[side])));
        let first_alone = places.iter().find_map(|rows| match *rows {
            [Some(row), None] => Some((0, row)),
            [None, Some(row)] => Some((1, row)),
            _ => None,
        });
        Ok(Self { keys, rows: [matched(0), matched(1)], first_alone })
    }

    /// Returns the comparison of the key column `name`, in which each row without a partner is a mismatch.
    pub fn of_key(&self, name: &str) -> Compared {
        let count = self.keys[0].rows + self.keys[1].rows - self.rows[0].len();
        let worst = self.first_alone.map(|(_, row)| vec![row]);
        let mut compared = Compared::from(Comparison {
            count,
            mismatches: count - self.rows[0].len(),
            worst,
            ..Comparison::default()
        });
        if let Some((side, row)) = self.first_alone {
            let keys = self.keys[side].take(&[row]);
            let own = keys.columns.iter().find(|column| column.name == name).expect("it is a key");
            let mut cells = [own.clone(), Column::inferred(name, Chunk::missing(1).into())];
            cells.rotate_left(side);
            (compared.worst, compared.keys) = (Some(cells), Some(keys));
        }
        compared
    }
}
