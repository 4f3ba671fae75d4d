//! All the cells of a column that is in memory.

use super::cell::Cell;
use super::chunk::Chunk;
use super::survey::Survey;
use crate::shape::Span;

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
        let index = self.ends.partition_point(|&end| end <= row);
        self.chunks[index].as_it_came().get(row + self.chunks[index].len() - self.ends[index])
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
