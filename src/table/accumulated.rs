//! Reduces the rows of a table as they come: an accumulator for each input, and the numbers of the groups.

use super::answer::Answer;
use super::groups::Numbering;
use super::inputs::{Input, Place, Sharing, check_same_places};
use super::question::{Direction, Question};
use super::reader::{Portion, Sink};
use super::sinks::Portions;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Accumulator, Groups, Options, State};

/// A group's slot on a device takes about as much memory as this many of its rows, and a push there visits every slot. So
/// rows wait until there are that many for each group. If the table ends first, one sweep needs no slots but a slab's.
const ROWS_FOR_A_SLOT: usize = 64;

pub struct Accumulated<'a> {
    question: Question<'a>,
    direction: Direction,
    sharing: Sharing,
    accumulators: Vec<(Place, Accumulator)>,
    /// It is there if there are keys, once a portion has come.
    pub numbering: Option<Numbering>,
    /// The columns that take part of the portions that have not been pushed, and the groups of their rows.
    waiting: Portions,
}

impl<'a> Accumulated<'a> {
    /// If the question has chunks, what it is given is one of them.
    pub fn new(question: Question<'a>, direction: Direction, sharing: Sharing) -> Self {
        let (accumulators, waiting) = Default::default();
        Self { question, direction, sharing, accumulators, numbering: None, waiting }
    }

    /// The inputs of all the rows that wait, and their groups.
    fn take_waiting(&mut self, gpu: &Gpu) -> Result<(Vec<Input>, Option<Groups>)> {
        if self.waiting.frames.is_empty() {
            return Ok((Vec::new(), None));
        }
        let (table, groups) = self.waiting.take(gpu, self.numbering.as_ref())?;
        Ok((self.question.inputs(gpu, &table, self.direction, self.sharing)?, groups))
    }

    fn push_waiting(&mut self, gpu: &Gpu) -> Result<()> {
        let (inputs, groups) = self.take_waiting(gpu)?;
        if !inputs.is_empty() {
            check_same_places(
                self.accumulators.iter().map(|(place, _)| place),
                inputs.iter().map(|input| &input.place),
            )?;
        }
        for (index, input) in inputs.into_iter().enumerate() {
            if index == self.accumulators.len() {
                let keep_dims = input.options.keep_dims || input.options.chunks.is_some();
                let options = Options { chunks: None, keep_dims, ..input.options.clone() };
                self.accumulators.push((input.place.clone(), Accumulator::of(gpu, self.question.statistic, &options)?));
            }
            let (place, accumulator) = &mut self.accumulators[index];
            let pushed = match &groups {
                Some(groups) => accumulator.push_inputs_by_groups(&input.arrays(), &input.groups(groups)?),
                None => accumulator.push_inputs(&input.arrays()),
            };
            pushed.map_err(|error| place.blame(error))?;
        }
        Ok(())
    }

    pub fn answers(mut self, gpu: &Gpu) -> Result<Vec<Answer>> {
        if self.accumulators.is_empty() {
            let (inputs, groups) = self.take_waiting(gpu)?;
            return inputs
                .into_iter()
                .map(|input| Answer::of(gpu, self.question.statistic, input, groups.as_ref()))
                .collect();
        }
        self.push_waiting(gpu)?;
        let answer = |(place, accumulator): (Place, Accumulator)| {
            Ok(Answer { results: accumulator.finish_all().map_err(|error| place.blame(error))?, place })
        };
        self.accumulators.into_iter().map(answer).collect()
    }

    pub fn states(&mut self, gpu: &Gpu) -> Result<Vec<(Place, State)>> {
        let groups = self.numbering.as_ref().map_or(1, Numbering::count);
        State::new(self.question.statistic, &self.question.scope.options).check_storable(&[groups])?;
        self.push_waiting(gpu)?;
        self.accumulators.drain(..).map(|(place, accumulator)| Ok((place, accumulator.export()?))).collect()
    }
}

impl Sink for Accumulated<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, keys }: Portion) -> Result<()> {
        let table = self.question.scoped(gpu, &frame)?;
        self.question.numbering(&mut self.numbering, &table)?;
        self.waiting.frames.push(table);
        let Some(numbering) = &mut self.numbering else { return self.push_waiting(gpu) };
        numbering.add_groups(gpu, &keys, &mut self.waiting.groups)?;
        // The fold's groups are as small as a few rows.
        let rows_for_a_group = if gpu.folds_every_file() { 1 } else { ROWS_FOR_A_SLOT };
        let is_time =
            self.waiting.groups.len() >= (rows_for_a_group * numbering.count()).clamp(1, u32::MAX as usize / 2);
        if is_time { self.push_waiting(gpu) } else { Ok(()) }
    }
}
