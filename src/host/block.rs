//! Columns of cells as sources of elements.

use super::column::Cells;
use super::source::{Source, Stored};
use super::typing::Typed;
use crate::error::Result;
use crate::shape::{DType, Layout};
use std::ops::Range;
use std::sync::Arc;

/// Equally long columns of one type, one after another.
pub struct Block {
    columns: Vec<Arc<Cells>>,
    dtype: DType,
}

impl Block {
    pub fn stored(columns: Vec<Arc<Cells>>, typed: Typed, shape: &[usize]) -> Stored {
        let block = Self { columns, dtype: typed.dtype };
        Stored { masked: typed.masked, declared: false, ..Stored::new(typed.dtype, Layout::packed(shape), block) }
    }

    fn cells_from(&self, start: usize) -> impl Iterator<Item = (&Cells, usize)> {
        let rows = self.columns[0].len().max(1);
        let columns = self.columns.iter().enumerate().skip(start / rows);
        columns.flat_map(move |(index, cells)| {
            (start.saturating_sub(index * rows)..cells.len()).map(|row| (&**cells, row))
        })
    }
}

impl Source for Block {
    fn read(&self, start: usize, mut into: &mut [u8]) -> Result<()> {
        let (size, rows) = (self.dtype.bytes(), self.columns[0].len());
        let mut index = start / size;
        while !into.is_empty() {
            let (cells, first) = (&self.columns[index / rows], index % rows);
            let count = (rows - first).min(into.len() / size);
            let part = into.split_off_mut(..count * size).expect("the count fits");
            match cells.uniform().filter(|uniform| uniform.0 == self.dtype) {
                Some((_, words)) => part.copy_from_slice(bytemuck::cast_slice(&words[first..first + count])),
                None => {
                    let elements = part.chunks_exact_mut(size).zip(first..);
                    elements.for_each(|(bytes, row)| {
                        bytes.copy_from_slice(&cells.bits(row, self.dtype).to_le_bytes()[..size])
                    });
                }
            }
            index += count;
        }
        Ok(())
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        let column_bytes = self.columns[0].len() * self.dtype.bytes();
        let (_, words) =
            self.columns[bytes.start / column_bytes].uniform().filter(|uniform| uniform.0 == self.dtype)?;
        bytemuck::cast_slice(words)[bytes.start % column_bytes..].get(..bytes.len())
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        for (index, (cells, row)) in self.cells_from(start).take(count).enumerate() {
            bits[index / 8] |= u8::from(cells.is_missing(row)) << (index % 8);
        }
    }
}

/// Complex numbers from cells that hold real and imaginary parts in turn.
pub fn complex_pairs(cells: Cells, masked: bool, shape: &[usize]) -> Stored {
    let parts = Block { columns: vec![Arc::new(cells)], dtype: DType::Float64 };
    Stored { masked, ..Stored::new(DType::Complex128, Layout::packed(shape), Pairs(parts)) }
}

struct Pairs(Block);

impl Source for Pairs {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(start, into)
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        for (index, (cells, row)) in self.0.cells_from(2 * start).take(2 * count).enumerate() {
            bits[index / 16] |= u8::from(cells.is_missing(row)) << (index / 2 % 8);
        }
    }
}
