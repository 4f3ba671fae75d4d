//! All the cells of a column that is in memory, as a sequence of chunks.

use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use super::mixed::Mixed;
use super::outline::Outline;
use crate::shape::Span;
use arrow_array::{Array, UInt64Array};
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Cells {
    chunks: Vec<Chunk>,
    /// The number of rows up to the end of each chunk.
    ends: Vec<usize>,
}

impl Cells {
    pub fn push(&mut self, chunk: Chunk) {
        self.ends.push(self.len() + chunk.len());
        self.chunks.push(chunk);
    }

    /// Adds a chunk that starts at `first_row`, and fills any gap before it with missing cells. Returns the bytes of
    /// memory that this adds. A chunk without rows is kept only as the first, where it says what an empty column holds.
    pub fn push_at(&mut self, first_row: usize, chunk: Chunk) -> usize {
        if chunk.len() == 0 && !self.chunks.is_empty() {
            return 0;
        }
        let bytes = chunk.bytes(self.chunks.last());
        self.pad(first_row);
        self.push(chunk);
        bytes
    }

    /// Adds missing cells up to a length.
    pub fn pad(&mut self, len: usize) {
        if len > self.len() {
            self.push(Chunk::missing(len - self.len()));
        }
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// Returns the cell of a row, as it came.
    pub fn get(&self, row: usize) -> Cell<'_> {
        let (index, row) = self.locate(row);
        self.chunks[index].as_it_came().get(row)
    }

    /// Returns the index of the chunk that has a row, and the row's place in that chunk.
    fn locate(&self, row: usize) -> (usize, usize) {
        let index = self.ends.partition_point(|&end| end <= row);
        (index, row + self.chunks[index].len() - self.ends[index])
    }

    /// Returns all the cells, as they came.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| chunk.as_it_came().iter())
    }

    /// Returns the slices of the chunks that a range of rows lies in, each with its first row.
    pub fn within(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, Chunk)> {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        let chunks = self.chunks[first..].iter().zip(&self.ends[first..]).filter(|(chunk, _)| chunk.len() > 0);
        chunks.map_while(move |(chunk, &end)| {
            let (start, from) = (end - chunk.len(), rows.start.max(end - chunk.len()));
            (from < rows.end).then(|| (from, chunk.select(Span::run(from - start, end.min(rows.end) - from))))
        })
    }

    pub fn select(&self, rows: Span) -> Self {
        let share = |(chunk, &end): (&Chunk, &usize)| Some(chunk.select(rows.within(end - chunk.len()..end)?));
        let shares = self.chunks.iter().zip(&self.ends).filter_map(share);
        let selected: Self = if rows.step < 0 { shares.rev().collect() } else { shares.collect() };
        // Without any chunk, a column of lists or of bytes would not say so.
        self.chunks.first().filter(|_| rows.len == 0).map_or(selected, |first| first.select(Span::run(0, 0)).into())
    }

    /// Returns a copy of some rows, in the given order.
    pub fn take(&self, mut rows: &[usize]) -> Self {
        if self.chunks.len() > 1 && !rows.is_sorted() {
            return self.gathered(rows).into();
        }
        let share = |(chunk, &end): (&Chunk, &usize)| {
            let own = rows.split_off(..rows.partition_point(|&row| row < end))?;
            Some(chunk.take(&UInt64Array::from_iter_values(own.iter().map(|&row| (row + chunk.len() - end) as u64))))
        };
        self.chunks.iter().zip(&self.ends).filter_map(share).collect()
    }

    pub fn into_chunk(mut self) -> Chunk {
        if self.chunks.len() == 1 { self.chunks.remove(0) } else { self.gathered(&Vec::from_iter(0..self.len())) }
    }

    /// Copies rows from any of the chunks into one chunk. It has the type of the chunks if they share one, and is mixed
    /// otherwise.
    fn gathered(&self, rows: &[usize]) -> Chunk {
        let first =
            self.chunks.iter().find(|chunk| !matches!(chunk.meaning, Meaning::Missing)).unwrap_or(&self.chunks[0]);
        if self.chunks.iter().all(|chunk| matches!(chunk.meaning, Meaning::Records(_) | Meaning::Missing))
            && matches!(first.meaning, Meaning::Records(_))
        {
            return self.gathered_records(rows);
        }
        let is_alike = |chunk: &Chunk| {
            let has_its_meaning = match (&chunk.meaning, &first.meaning) {
                (Meaning::Missing, Meaning::Lists(_)) => return true,
                (Meaning::Ints(unit), Meaning::Ints(first_unit)) => unit == first_unit,
                (Meaning::Floats(dtype), Meaning::Floats(first_dtype)) => dtype == first_dtype,
                (Meaning::Decimals(scale), Meaning::Decimals(first_scale)) => scale == first_scale,
                (Meaning::Text, Meaning::Text) | (Meaning::Names, Meaning::Names) => true,
                (Meaning::Lists(_), Meaning::Lists(_)) => true,
                _ => false,
            };
            has_its_meaning
                && chunk.spellings.is_none()
                && chunk.offsets.is_none()
                && chunk.symbols.first.is_none()
                && chunk.array.data_type() == first.array.data_type()
        };
        let interleaved = self.chunks.iter().all(is_alike).then(|| {
            let owned = Vec::from_iter(self.chunks.iter().map(|chunk| chunk.array_of_type(first.array.data_type())));
            let arrays: Vec<&dyn Array> = owned.iter().map(|array| &**array).collect();
            arrow_select::interleave::interleave(&arrays, &Vec::from_iter(rows.iter().map(|&row| self.locate(row))))
                .ok()
        });
        match interleaved.flatten() {
            Some(array) => Chunk { has_amounts: first.has_amounts, ..Chunk::of_array(array, first.meaning.clone()) },
            None => {
                let mut cells = Mixed::from_iter(rows.iter().map(|&row| self.get(row)));
                cells.keeps_text = self.chunks.iter().any(Chunk::keeps_text);
                Chunk::of_mixed(cells)
            }
        }
    }

    /// Copies rows of records into one chunk. The records need not have the same members in every chunk.
    fn gathered_records(&self, rows: &[usize]) -> Chunk {
        let mut outline = Outline::default();
        self.chunks.iter().for_each(|chunk| outline.note(chunk));
        let member = |name: &String| Self::from_iter(self.chunks.iter().map(|chunk| chunk.member(name))).gathered(rows);
        let members = outline.members().iter().map(|own| (own.name.clone(), member(&own.name)));
        let nulls = rows.iter().map(|&row| self.get(row).present().is_some()).collect();
        Chunk::of_records(rows.len(), Some(&nulls), members)
    }

    /// Returns the bytes of memory that the cells keep.
    pub fn bytes(&self) -> usize {
        let before = [None].into_iter().chain(self.chunks.iter().map(Some));
        self.chunks.iter().zip(before).map(|(chunk, before)| chunk.bytes(before)).sum()
    }
}

impl FromIterator<Chunk> for Cells {
    fn from_iter<I: IntoIterator<Item = Chunk>>(chunks: I) -> Self {
        let mut cells = Self::default();
        chunks.into_iter().for_each(|chunk| cells.push(chunk));
        cells
    }
}

impl From<Chunk> for Cells {
    fn from(chunk: Chunk) -> Self {
        Self::from_iter([chunk])
    }
}
