//! Keeps copies of the rows that a state has chosen so far. Later rows displace some of them.

use crate::columnar::{Cell, Cells, Chunk, Column};
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use arrow_array::cast::AsArray;
use arrow_array::{StringViewArray, UInt64Array};

/// The displaced rows are dropped once they outnumber the rows that can be wanted by this many.
const SPARE_ROWS: usize = 1 << 12;

/// The copied cells of the first [`Self::width`] outputs of a pass.
pub struct KeptRows {
    columns: Vec<Cells>,
    len: usize,
}

/// Copies some rows of a chunk. Text from a dictionary is copied too, so that the whole dictionary is not kept.
fn copied(chunk: &Chunk, rows: &UInt64Array) -> Chunk {
    let some = chunk.take(rows);
    if some.array.as_any_dictionary_opt().is_none() {
        return some;
    }
    let texts =
        some.iter().map(|cell| if let Cell::Text(text) | Cell::Spelled(text, _) = cell { Some(text) } else { None });
    Chunk::new(StringViewArray::from_iter(texts), some.meaning.clone())
}

impl KeptRows {
    pub fn new(width: usize) -> Self {
        Self { columns: vec![Cells::default(); width], len: 0 }
    }

    pub fn fresh(&self) -> Self {
        Self::new(self.width())
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Returns the number of rows, which is the place that the next row gets.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Estimates the bytes for each row that is wanted. It takes each cell to be a short text, and allows for one
    /// displaced row too.
    pub fn row_bytes(&self) -> usize {
        self.width() * 2 * 32
    }

    pub fn push(&mut self, morsel: &Evaluated, rows: &[usize]) {
        let rows = UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64));
        self.len += rows.len();
        for (place, cells) in self.columns.iter_mut().enumerate().filter(|_| !rows.is_empty()) {
            cells.push(morsel.output(place).map_or_else(|| Chunk::missing(rows.len()), |chunk| copied(chunk, &rows)));
        }
    }

    pub fn append(&mut self, other: Self) {
        self.len += other.len;
        for (cells, more) in self.columns.iter_mut().zip(other.columns) {
            more.chunks().iter().for_each(|chunk| cells.push(chunk.clone()));
        }
    }

    /// Drops the displaced rows if there are enough of them. `wanted` has the place of each row that is still wanted,
    /// of which there are at most `most_wanted`. Those places are updated.
    pub fn drop_displaced<'a>(&mut self, wanted: impl Iterator<Item = &'a mut usize>, most_wanted: usize) {
        if self.len < 2 * most_wanted + SPARE_ROWS {
            return;
        }
        let places = Vec::from_iter(wanted.enumerate().map(|(new, place)| std::mem::replace(place, new)));
        self.columns.iter_mut().for_each(|cells| *cells = cells.take(&places).into_chunk().into());
        self.len = places.len();
    }

    /// Returns the rows at some `places`. The place [`Self::len`] stands for a row whose cells are all missing.
    pub fn into_columns<'a>(self, outputs: impl IntoIterator<Item = &'a Output>, places: &[usize]) -> Vec<Column> {
        let len = self.len + usize::from(places.contains(&self.len));
        let column = |(mut cells, output): (Cells, &Output)| {
            cells.pad(len);
            output.column(cells.take(places)).retyped_if_mixed()
        };
        self.columns.into_iter().zip(outputs).map(column).collect()
    }
}
