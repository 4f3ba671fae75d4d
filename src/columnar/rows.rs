//! Gathers records into columns. A record may have any fields, in any order.

use super::cell::Cell;
use super::chunk::Chunk;
use super::mixed::Mixed;
use crate::error::{Error, Result};
use crate::host::MemoryGuard;
use std::collections::HashMap;

#[derive(Default)]
pub struct Rows {
    len: usize,
    columns: Vec<Column>,
    numbers: HashMap<String, usize>,
    /// The column that the next field is likely to belong to. Most records have the fields of the first record, in the
    /// same order.
    expected: usize,
    held_bytes: usize,
    extra_bytes: usize,
    memory_guard: MemoryGuard,
}

struct Column {
    name: String,
    /// The row of the column's first cell. The rows before it take no memory until the end, so a table that will not
    /// fit is refused while it is small.
    first_row: usize,
    cells: Mixed,
}

impl Rows {
    /// Starts a table whose first `len` rows have no fields.
    #[cfg(feature = "plugin")]
    pub fn after(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds a field to the open row. If the row has a field of that name already, the last value counts.
    pub fn push(&mut self, name: &str, cell: Cell) -> Result<()> {
        let number = match self.columns.get(self.expected) {
            Some(expected) if expected.name == name => self.expected,
            _ => self.number_of(name)?,
        };
        let Column { first_row, cells, .. } = &mut self.columns[number];
        let (extra_before, len_before) = (cells.extra_bytes(), cells.len());
        cells.resize(self.len - *first_row);
        cells.push(cell);
        let extra = cells.extra_bytes() - extra_before;
        self.extra_bytes += extra;
        self.held_bytes += extra + (cells.len() - len_before) * Mixed::CELL_BYTES;
        self.expected = number + 1;
        Ok(())
    }

    fn number_of(&mut self, name: &str) -> Result<usize> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        }
        self.numbers.insert(name.into(), self.width());
        self.columns.push(Column { name: name.into(), first_row: self.len, cells: Mixed::default() });
        self.check_room().map(|()| self.width() - 1)
    }

    pub fn end_row(&mut self) -> Result<()> {
        (self.len, self.expected) = (self.len + 1, 0);
        self.check_room()
    }

    /// Fails unless the finished table would fit the host's memory. Every column will have a cell for every row,
    /// however few the records name, and each cell may be copied once.
    fn check_room(&mut self) -> Result<()> {
        let (rows, columns) = (self.len, self.width());
        let bytes = rows.saturating_mul(columns).saturating_mul(Mixed::CELL_BYTES).saturating_add(self.extra_bytes);
        if self.memory_guard.fits(bytes.saturating_mul(2), self.held_bytes) {
            return Ok(());
        }
        Err(Error::TooLarge(message!("{rows} rows of {columns} columns do not fit the host's memory")))
    }

    /// Returns the name and the cells of each column. `keeps_text` sets [`Mixed::keeps_text`].
    pub fn finish(self, keeps_text: bool) -> Vec<(String, Chunk)> {
        let finish = |Column { name, first_row, mut cells }| {
            cells.prepend_nulls(first_row);
            cells.resize(self.len);
            cells.keeps_text = keeps_text;
            (name, Chunk::of_mixed(cells))
        };
        self.columns.into_iter().map(finish).collect()
    }
}
