//! Reduces a table as it comes, where each row or chunk of rows has results of its own.

use super::accumulated::Accumulated;
use super::answer::Answer;
use super::frame::Frame;
use super::inputs::{Place, Sharing, check_same_places};
use super::question::{Direction, Question};
use super::reader::{Portion, Sink};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Room, Values};
use crate::shape::Span;

pub struct Appended<'a> {
    question: Question<'a>,
    direction: Direction,
    sharing: Sharing,
    /// The rows of a chunk, if there are chunks of rows.
    chunk_rows: Option<usize>,
    /// The chunk that the last portion ended in, and the rows that it has had.
    open: Option<(Accumulated<'a>, usize)>,
    growing: Vec<Growing>,
    room: Room,
}

/// The results of one input so far. Their first axis grows.
struct Growing {
    place: Place,
    shape: Vec<usize>,
    results: Vec<Values>,
}

impl<'a> Appended<'a> {
    pub fn new(question: Question<'a>, direction: Direction, sharing: Sharing) -> Self {
        let chunk_rows = question.scope.options.chunks.filter(|_| direction == Direction::Down);
        Self { question, direction, sharing, chunk_rows, open: None, growing: Vec::new(), room: Room::default() }
    }

    fn append(&mut self, gpu: &Gpu, answers: Vec<Answer>) -> Result<()> {
        check_same_places(
            self.growing.iter().map(|growing| &growing.place),
            answers.iter().map(|answer| &answer.place),
        )?;
        for (index, Answer { place, results }) in answers.into_iter().enumerate() {
            let shape = results[0].shape();
            if index == self.growing.len() {
                let empty = results.iter().map(|array| Values::zeroed(array.dtype(), 0)).collect();
                self.growing.push(Growing { place, shape: [&[0], &shape[1..]].concat(), results: empty });
            }
            let growing = &mut self.growing[index];
            growing.shape[0] += shape[0];
            for (values, array) in growing.results.iter_mut().zip(&results) {
                values.append(&gpu::download_values(gpu, array)?);
            }
        }
        let bytes: usize =
            self.growing.iter().flat_map(|growing| &growing.results).map(|values| values.bytes.len()).sum();
        if !self.room.fits(2 * bytes, bytes) {
            return Err(Error::TooLarge("the results do not fit the host's memory".into()));
        }
        Ok(())
    }

    fn add_whole(&mut self, gpu: &Gpu, frame: &Frame) -> Result<()> {
        let inputs = self.question.inputs(gpu, &self.question.scoped(gpu, frame)?, self.direction, self.sharing)?;
        let answers = inputs.into_iter().map(|input| Answer::of(gpu, self.question.statistic, input, None));
        let answers = answers.collect::<Result<_>>()?;
        self.append(gpu, answers)
    }

    /// Adds rows to the open chunk, and ends that once it has `len`.
    fn add_to_open(&mut self, gpu: &Gpu, frame: Frame, len: usize) -> Result<()> {
        if frame.rows == 0 {
            return Ok(());
        }
        let (open, rows) =
            self.open.get_or_insert_with(|| (Accumulated::new(self.question, self.direction, self.sharing), 0));
        *rows += frame.rows;
        open.take(gpu, Portion { frame, keys: Vec::new() })?;
        if *rows == len { self.end_open(gpu) } else { Ok(()) }
    }

    fn end_open(&mut self, gpu: &Gpu) -> Result<()> {
        self.open.take().map_or(Ok(()), |(open, _)| self.append(gpu, open.answers(gpu)?))
    }

    pub fn answers(mut self, gpu: &Gpu) -> Result<Vec<Answer>> {
        self.end_open(gpu)?;
        let answer = |Growing { place, shape, results }| Answer {
            place,
            results: results.into_iter().map(|values| Array::lazy(gpu, values.stored(&shape))).collect(),
        };
        Ok(self.growing.into_iter().map(answer).collect())
    }
}

impl Sink for Appended<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, .. }: Portion) -> Result<()> {
        let Some(len) = self.chunk_rows else { return self.add_whole(gpu, &frame) };
        // The portion ends the open chunk, has some whole ones, and opens the next.
        let head = self.open.as_ref().map_or(0, |(_, rows)| len - rows).min(frame.rows);
        let middle = (frame.rows - head) / len * len;
        self.add_to_open(gpu, frame.rows_of(Span::run(0, head)), len)?;
        if middle > 0 || frame.rows == 0 {
            self.add_whole(gpu, &frame.rows_of(Span::run(head, middle)))?;
        }
        self.add_to_open(gpu, frame.rows_of(Span::run(head + middle, frame.rows - head - middle)), len)
    }
}
