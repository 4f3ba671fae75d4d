//! Reads a column of Arrow's lists, either as a matrix or list by list.

use super::chunk::{Chunk, Meaning};
use super::column::Column;
use super::from_arrow::item_of;
use crate::error::{Error, Result};
use crate::shape::Span;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, UInt64Array};
use arrow_schema::DataType;
use std::ops::Range;

/// The items of all the lists of a chunk, and the range of them that each row has.
pub struct Lists {
    pub items: Chunk,
    pub rows: Vec<Option<Range<usize>>>,
}

impl Lists {
    fn new(lists: &dyn Array, items: &ArrayRef, range: impl Fn(usize) -> Range<usize>) -> Self {
        // A slice of some lists keeps the items of them all.
        let own = lists.len().checked_sub(1).map_or(0..0, |last| range(0).start..range(last).end);
        let among_own = |row: usize| range(row).start - own.start..range(row).end - own.start;
        let rows = (0..lists.len()).map(|row| lists.is_valid(row).then(|| among_own(row))).collect();
        let field = item_of(lists.data_type()).expect("they are lists");
        Self { items: Chunk::of_arrow(&items.slice(own.start, own.len()), field), rows }
    }

    fn with_offsets<O: OffsetSizeTrait>(array: &dyn Array) -> Self {
        let (lists, offsets) = (array.as_list::<O>(), array.as_list::<O>().value_offsets());
        Self::new(lists, lists.values(), |row| offsets[row].as_usize()..offsets[row + 1].as_usize())
    }

    pub fn of(chunk: &Chunk) -> Option<Self> {
        Some(match (&chunk.meaning, chunk.array.data_type()) {
            (Meaning::Missing, _) => Self { items: Chunk::missing(0), rows: vec![None; chunk.len()] },
            (Meaning::Lists(_), DataType::List(_)) => Self::with_offsets::<i32>(&chunk.array),
            (Meaning::Lists(_), DataType::LargeList(_)) => Self::with_offsets::<i64>(&chunk.array),
            (Meaning::Lists(_), &DataType::FixedSizeList(_, len)) => {
                let len = len as usize;
                Self::new(&chunk.array, chunk.array.as_fixed_size_list().values(), |row| row * len..(row + 1) * len)
            }
            _ => return None,
        })
    }

    /// Returns the items row after row, given that each list has `width` of them. A missing list becomes a row of
    /// missing cells.
    fn elements(&self, width: usize) -> Chunk {
        let follows =
            |pair: &[Option<Range<usize>>]| matches!(pair, [Some(first), Some(next)] if first.end == next.start);
        match self.rows.first() {
            _ if self.rows.iter().all(Option::is_none) => Chunk::missing(self.rows.len() * width),
            Some(Some(first)) if self.rows.windows(2).all(follows) => {
                self.items.select(Span::run(first.start, self.rows.len() * width))
            }
            _ => {
                let places =
                    self.rows.iter().flat_map(|row| (0..width).map(move |at| Some((row.as_ref()?.start + at) as u64)));
                self.items.take(&UInt64Array::from_iter(places))
            }
        }
    }
}

pub fn has_lists_of_numbers(chunk: &Chunk) -> bool {
    let item = item_of(chunk.array.data_type()).map(|item| item.data_type());
    item.is_some_and(|item| item.is_numeric() || *item == DataType::Boolean)
}

/// Returns the lists of each chunk, if the column is one of lists of numbers.
fn lists_of(column: &Column) -> Option<Vec<Lists>> {
    let chunks = column.cells.chunks();
    chunks.iter().any(has_lists_of_numbers).then(|| chunks.iter().map(Lists::of).collect())?
}

/// Returns the items of a column of lists of numbers, row after row, and the length of a list. It fails unless the
/// lists are equally long, and returns `None` for any other column.
pub fn lists_as_matrix(column: &Column) -> Result<Option<(Column, usize)>> {
    let Some(all) = lists_of(column) else { return Ok(None) };
    let mut lengths = all
        .iter()
        .flat_map(|lists| &lists.rows)
        .enumerate()
        .filter_map(|(row, items)| Some((row, items.as_ref()?.len())));
    let (first, width) = lengths.next().unwrap_or_default();
    if let Some((row, len)) = lengths.find(|&(_, len)| len != width) {
        let problem = format!("its lists must be equally long: row {row} has {len} items, and row {first} has {width}");
        return Err(Error::Value(problem.into()).in_column(&column.name));
    }
    Ok(Some((Column::inferred(&column.name, all.iter().map(|lists| lists.elements(width)).collect()), width)))
}
