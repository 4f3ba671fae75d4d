//! Holds a reduction that has had all its rows, until it is finished or exported as a partial state.

use super::operands::Operands;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::reduction::{Accumulator, FoldedColumn, Options, State, Statistic};
use crate::shape::Unit;

pub struct Unfinished {
    /// The places of the columns that are reduced. The list is empty for whole rows or for an array.
    pub columns: Vec<usize>,
    pub unit: Option<Unit>,
    pub lanes: LaneStates,
}

/// The form in which the lanes of a reduction wait to be finished.
pub enum LaneStates {
    /// The rows are all in memory, so one sweep can finish them without keeping a state for each lane.
    AtHand(Vec<Array>, Options),
    /// Kernels have added the rows to an accumulator, a batch at a time.
    Accumulated(Box<Accumulator>),
    /// The threads that decoded the rows have added them up on the host.
    Folded { column: Box<FoldedColumn>, shape: Vec<usize>, rows: usize, is_stated: bool },
}

impl From<Operands> for Unfinished {
    fn from(Operands { columns, arrays, options, unit }: Operands) -> Self {
        Self { columns, unit, lanes: LaneStates::AtHand(arrays, options) }
    }
}

impl Unfinished {
    pub fn results(&self, gpu: &Gpu, statistic: Statistic) -> Result<Vec<Array>> {
        match &self.lanes {
            LaneStates::AtHand(arrays, options) => statistic.of(gpu, &Vec::from_iter(arrays), options),
            LaneStates::Accumulated(accumulator) => accumulator.finish_all(),
            LaneStates::Folded { column, shape, rows, .. } => column.results(gpu, shape, *rows),
        }
    }

    pub fn state(&self, gpu: &Gpu, statistic: Statistic) -> Result<State> {
        match &self.lanes {
            LaneStates::AtHand(arrays, options) => State::of_arrays(gpu, &Vec::from_iter(arrays), statistic, options),
            LaneStates::Accumulated(accumulator) => accumulator.export(),
            LaneStates::Folded { column, shape, rows, is_stated } => column.state(gpu, shape, *rows, *is_stated),
        }
    }
}
