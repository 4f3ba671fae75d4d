//! Gathers records into columns. A record may have any fields, in any order.

use super::cell::Cell;
use super::chunk::Chunk;
use super::mixed::Mixed;
use crate::error::{Error, Result};
use crate::host::Room;
use std::collections::HashMap;

#[derive(Default)]
pub struct Rows {
    len: usize,
    columns: Vec<(String, Mixed)>,
    numbers: HashMap<String, usize>,
    /// The column that the next field is likely to be of. Most records have the fields of the first, in its order.
    expected: usize,
    held_bytes: usize,
    extra_bytes: usize,
    room: Room,
}

impl Rows {
    /// The first `len` rows have no fields.
    pub fn after(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds a field to the open row. If that has the name already, the last value counts.
    pub fn push(&mut self, name: &str, cell: Cell) -> Result<()> {
        let number = match self.columns.get(self.expected) {
            Some((expected, _)) if expected == name => self.expected,
            _ => self.number_of(name)?,
        };
        let cells = &mut self.columns[number].1;
        let (extra_before, len_before) = (cells.extra_bytes(), cells.len());
        cells.resize(self.len);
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
        self.columns.push((name.into(), Mixed::default()));
        self.check_room().map(|()| self.width() - 1)
    }

    pub fn end_row(&mut self) -> Result<()> {
        (self.len, self.expected) = (self.len + 1, 0);
        self.check_room()
    }

    /// Every column will have a cell for every row, however few the records name. Each may be copied once.
    fn check_room(&mut self) -> Result<()> {
        let (rows, columns) = (self.len, self.width());
        let bytes = rows.saturating_mul(columns).saturating_mul(Mixed::CELL_BYTES).saturating_add(self.extra_bytes);
        if self.room.fits(bytes.saturating_mul(2), self.held_bytes) {
            return Ok(());
        }
        Err(Error::TooLarge(format!("{rows} rows of {columns} columns do not fit the host's memory")))
    }

    /// `keeps_text` is that of [`Mixed`].
    pub fn finish(self, keeps_text: bool) -> Vec<(String, Chunk)> {
        let finish = |(name, mut cells): (String, Mixed)| {
            cells.resize(self.len);
            cells.keeps_text = keeps_text;
            (name, Chunk::of_mixed(cells))
        };
        self.columns.into_iter().map(finish).collect()
    }
}
