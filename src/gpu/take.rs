//! Copies chosen rows of an array, which are its places along axis 0.

use super::array::Array;
use super::context::Gpu;
use super::job::Job;
use super::output_buffer::OutputBuffer;
use super::reader::Reader;
use crate::error::Result;
use crate::kernels::take::Rows;
use crate::plan::tuning::{MOST_SPARSE_PORTIONS, TAKEN_ELEMENTS, TAKEN_RUN};
use crate::shape::{Layout, Span, element_count};
use std::collections::BTreeMap;

/// A row of the input, and the row of the result that it becomes.
type Move = (usize, usize);

/// A copy in progress, from rows of `array` to rows of a new array.
pub struct RowCopier<'a> {
    job: Job<'a>,
    array: &'a Array,
    reader: Reader,
    output: OutputBuffer,
    shape: Vec<usize>,
    row_len: usize,
}

impl<'a> RowCopier<'a> {
    pub fn new(gpu: &'a Gpu, array: &'a Array, rows: usize, has_gaps: bool) -> Result<Self> {
        array.check_device(gpu)?;
        let shape = [&[rows], &array.shape()[1..]].concat();
        let (len, row_len) = (element_count(&shape)?, shape[1..].iter().product());
        let (job, output) =
            (Job::new(gpu, array.len())?, OutputBuffer::new(gpu, array.dtype(), len, has_gaps || array.is_masked())?);
        Ok(Self { job, array, reader: array.reader_of_parts(gpu)?, output, shape, row_len })
    }

    /// Copies the rows of some moves. They must be in order of the input's rows, so that the input is read once, and
    /// only near those rows.
    pub fn add(&mut self, mut moves: &[Move]) -> Result<()> {
        let elements = self.job.gpu.portion_len(self.array.dtype()).min(TAKEN_ELEMENTS);
        if self.row_len >= TAKEN_RUN.min(elements) {
            let (from, to) = (&self.array.layout, Layout::packed(&self.shape));
            let copy = |&(row, place): &Move| {
                self.output.convert(&mut self.job, &self.reader, &from.indexed(0, row), &to.indexed(0, place))
            };
            return moves.iter().try_for_each(copy);
        }
        let Some(most_rows) = elements.checked_div(self.row_len) else { return Ok(()) };
        while let Some(&(first, _)) = moves.first() {
            // A wide gap is cheaper to skip than to copy.
            let joins = |pair: &&[Move]| {
                pair[1].0 - first < most_rows && pair[1].0 - pair[0].0 <= most_rows / MOST_SPARSE_PORTIONS + 1
            };
            let count = 1 + moves.windows(2).take(most_rows - 1).take_while(joins).count();
            self.add_neighbours(moves.split_off(..count).expect("they were counted"))?;
        }
        Ok(())
    }

    /// Packs all the rows from the first to the last into a portion, and picks from that.
    fn add_neighbours(&mut self, moves: &[Move]) -> Result<()> {
        let (dtype, first, row_len) = (self.array.dtype(), moves[0].0, self.row_len);
        let view = self.array.layout.sliced(0, Span::run(first, moves[moves.len() - 1].0 + 1 - first));
        let portion = OutputBuffer::portion(self.job.gpu, dtype, view.len(), self.array.is_masked())?;
        portion.convert(&mut self.job, &self.reader, &view, &Layout::packed(&view.shape))?;
        let (portion, piece_len) = (portion.into_piece(0), self.output.resident.piece_len);
        let mut by_piece = BTreeMap::<usize, Rows>::new();
        for &(row, place) in moves {
            let start = place * row_len;
            for piece in start / piece_len..=(start + row_len - 1) / piece_len {
                let rows = by_piece.entry(piece).or_insert_with(|| Rows { dtype, len: row_len, starts: Vec::new() });
                rows.starts.push([((row - first) * row_len) as i64, start as i64 - (piece * piece_len) as i64]);
            }
        }
        for (piece, rows) in by_piece {
            self.job.dispatch(|launch| launch.take(&rows, &portion, &self.output.resident.pieces[piece], piece_len))?;
        }
        // Without this wait, the portions of all the rows could be queued at once.
        self.job.wait()
    }

    pub fn finish(self) -> Result<Array> {
        let gpu = self.job.gpu;
        let mut result = Array::written(gpu, self.output, &self.shape, self.job.finish()?);
        result.is_declared = self.array.is_declared;
        Ok(result)
    }
}

/// Copies the rows at these indices, in that order. Every index must be within the array.
pub fn take(gpu: &Gpu, array: &Array, rows: &[usize]) -> Result<Array> {
    let mut copier = RowCopier::new(gpu, array, rows.len(), false)?;
    let mut moves: Vec<Move> = rows.iter().copied().zip(0..).collect();
    moves.sort_unstable();
    copier.add(&moves)?;
    copier.finish()
}

/// Makes an array of `rows` rows, and copies each row of `array` to its entry in `places`, if it has one. No two rows
/// may have the same place. A row of the result that none is copied to is missing.
pub fn scatter(gpu: &Gpu, array: &Array, places: &[Option<usize>], rows: usize) -> Result<Array> {
    let moves = Vec::from_iter(places.iter().enumerate().filter_map(|(row, place)| Some((row, (*place)?))));
    let missing = Array::missing(gpu, array.dtype(), &[&[1], &array.shape()[1..]].concat())?;
    let mut copier = RowCopier::new(gpu, array, rows, moves.len() < rows)?;
    copier.add(&moves)?;
    if moves.len() < rows {
        let mut is_left = vec![true; rows];
        moves.iter().for_each(|&(_, place)| is_left[place] = false);
        (copier.array, copier.reader) = (&missing, missing.reader_of_parts(gpu)?);
        copier.add(&Vec::from_iter((0..rows).filter(|&place| is_left[place]).map(|place| (0, place))))?;
        copier.array = array;
    }
    copier.finish()
}
