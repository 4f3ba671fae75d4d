//! Reduces the rows of a table as they come: an accumulator for each input, and the numbers of the groups.

use super::answer::Answer;
use super::groups::Numbering;
use super::inputs::{Place, Sharing};
use super::question::{Direction, Question};
use super::stream::{Portion, Sink};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Accumulator, Options};

pub struct Accumulated<'a> {
    question: Question<'a>,
    direction: Direction,
    sharing: Sharing,
    pub accumulators: Vec<(Place, Accumulator)>,
    /// It is there if there are keys, once a portion has come.
    pub numbering: Option<Numbering>,
}

impl<'a> Accumulated<'a> {
    /// If the question has chunks, what it is given is one of them.
    pub fn new(question: Question<'a>, direction: Direction, sharing: Sharing) -> Self {
        Self { question, direction, sharing, accumulators: Vec::new(), numbering: None }
    }

    pub fn answers(&self) -> Result<Vec<Answer>> {
        let answer = |(place, accumulator): &(Place, Accumulator)| {
            Ok(Answer { place: place.clone(), results: accumulator.finish_all().map_err(|error| place.blame(error))? })
        };
        self.accumulators.iter().map(answer).collect()
    }
}

impl Sink for Accumulated<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, keys }: Portion) -> Result<()> {
        let table = self.question.scoped(&frame)?;
        let inputs = self.question.inputs(gpu, &table, self.direction, self.sharing)?;
        if let (Some(names), None) = (&self.question.scope.by, &self.numbering) {
            self.numbering = Some(Numbering::new(names, names.len() + table.columns.len())?);
        }
        let groups = self.numbering.as_mut().map(|numbering| numbering.groups(gpu, &keys)).transpose()?;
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

    /// A push on the device visits every group.
    fn rows_wanted(&self) -> usize {
        self.numbering.as_ref().map_or(0, Numbering::count)
    }
}
