//! All the cells of a column that is in memory.

use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use super::picked::Picked;
use super::survey::Survey;
use crate::shape::Span;
use arrow_array::{Array, UInt64Array};

#[derive(Clone, Debug, Default)]
pub struct Cells {
    chunks: Vec<Chunk>,
    /// The rows up to the end of each chunk.
    ends: Vec<usize>,
}

impl Cells {
    pub fn push(&mut self, chunk: Chunk) {
        self.ends.push(self.len() + chunk.len());
        self.chunks.push(chunk);
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// The cell as it came.
    pub fn get(&self, row: usize) -> Cell<'_> {
        let (index, row) = self.locate(row);
        self.chunks[index].as_it_came().get(row)
    }

    /// The chunk of a row, and its place in that.
    fn locate(&self, row: usize) -> (usize, usize) {
        let index = self.ends.partition_point(|&end| end <= row);
        (index, row + self.chunks[index].len() - self.ends[index])
    }

    /// The cells as they came.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| chunk.as_it_came().iter())
    }

    pub fn select(&self, rows: Span) -> Self {
        let share = |(chunk, &end): (&Chunk, &usize)| Some(chunk.select(rows.within(end - chunk.len()..end)?));
        let shares = self.chunks.iter().zip(&self.ends).filter_map(share);
        if rows.step < 0 { shares.rev().collect() } else { shares.collect() }
    }

    /// A copy of some rows.
    pub fn take(&self, picked: &Picked) -> Self {
        let chunks = self.chunks.iter().zip(&self.ends).map(|(chunk, &end)| (chunk, end - chunk.len()));
        let mut rest = match picked {
            Picked::Where(keeps) => {
                return chunks.map(|(chunk, first)| chunk.filter(keeps.slice(first, chunk.len()))).collect();
            }
            Picked::At(rows) if self.chunks.len() > 1 && !rows.is_sorted() => return self.shuffled(rows).into(),
            Picked::At(rows) => &rows[..],
        };
        let share = |(chunk, first): (&Chunk, usize)| {
            let own = rest.split_off(..rest.partition_point(|&row| row < first + chunk.len()))?;
            Some(chunk.take(&UInt64Array::from_iter_values(own.iter().map(|&row| (row - first) as u64))))
        };
        chunks.filter_map(share).collect()
    }

    /// Rows from any chunks as one chunk. It has their type, if they share one.
    fn shuffled(&self, rows: &[usize]) -> Chunk {
        let first = &self.chunks[0];
        let is_alike = |chunk: &Chunk| {
            let has_its_meaning = match (&chunk.meaning, &first.meaning) {
                (Meaning::Ints(unit), Meaning::Ints(first_unit)) => unit == first_unit,
                (Meaning::Floats(dtype), Meaning::Floats(first_dtype)) => dtype == first_dtype,
                (Meaning::Decimals(scale), Meaning::Decimals(first_scale)) => scale == first_scale,
                (Meaning::Text, Meaning::Text) | (Meaning::Names, Meaning::Names) => true,
                (Meaning::Lists(_), Meaning::Lists(_)) => true,
                _ => false,
            };
            has_its_meaning && chunk.spellings.is_none() && chunk.array.data_type() == first.array.data_type()
        };
        let interleaved = self.chunks.iter().all(is_alike).then(|| {
            let arrays: Vec<&dyn Array> = self.chunks.iter().map(|chunk| &*chunk.array).collect();
            arrow_select::interleave::interleave(&arrays, &Vec::from_iter(rows.iter().map(|&row| self.locate(row))))
                .ok()
        });
        match interleaved.flatten() {
            Some(array) => Chunk::of_array(array, first.meaning.clone()),
            None => Chunk::of_mixed(rows.iter().map(|&row| self.get(row)).collect()),
        }
    }

    pub fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        self.chunks.iter().for_each(|chunk| survey.merge(&Survey::of(chunk)));
        survey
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
